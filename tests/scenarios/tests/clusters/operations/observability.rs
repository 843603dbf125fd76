//! What other tools can see.

use anyhow::{Context, Result};
use mooring_lab::ClusterEnv;
use serde_json::{Value, json};

pub async fn grpcurl_and_the_cli_find_a_machines_vm(env: &ClusterEnv) -> Result<()> {
    let vm = env.bare_cluster("c").create().await?.provision("worker-a").await?;

    let lookup = "vcenter.gateway.v1.VirtualMachineService/LookupVirtualMachine";
    let answer = env.grpcurl(lookup, &json!({"identity": {"bios_uuid": vm.bios_uuid}})).await?;
    assert_eq!(answer["present"]["vm"]["instanceUuid"], vm.instance_uuid, "{answer:#}");

    assert!(env.mooring(&["vm", "find", &vm.bios_uuid]).await?.contains("worker-a"));
    assert!(env.mooring(&["vm", "list"]).await?.contains(&vm.address));
    Ok(())
}

pub async fn both_services_serve_metrics_and_log_json(env: &ClusterEnv) -> Result<()> {
    env.bare_cluster("c").create().await?.provision("m").await?;

    for (service, subject) in [(&env.gateway, "CloneVM_Task"), (&env.reconciler, "reconcil")] {
        let metrics = service.metrics().await?;
        let mut samples =
            metrics.lines().filter(|line| !line.starts_with('#') && line.contains(subject));
        let counted = samples.any(|line| {
            line.rsplit(' ').next().and_then(|value| value.parse::<f64>().ok()) >= Some(1.0)
        });
        assert!(counted, "nothing counts {subject} in:\n{metrics}");

        service.stop().await?;
        let log = service.log()?;
        assert!(!log.is_empty());
        for line in log.lines() {
            let entry: Value =
                serde_json::from_str(line).with_context(|| format!("not JSON: {line}"))?;
            assert!(entry["level"].is_string(), "{line}");
        }
    }
    Ok(())
}
