//! What other tools can see.

use anyhow::{Context, Result};
use mooring_lab::Site;
use serde_json::{Value, json};

pub async fn grpcurl_and_the_cli_find_a_machines_vm(site: &Site) -> Result<()> {
    let vm = site.bare_cluster("c").create().await?.provision("worker-a").await?;

    let lookup = "vcenter.gateway.v1.VirtualMachineService/LookupVirtualMachine";
    let answer = site.grpcurl(lookup, &json!({"identity": {"bios_uuid": vm.bios_uuid}})).await?;
    assert_eq!(answer["present"]["vm"]["instanceUuid"], vm.instance_uuid, "{answer:#}");

    assert!(site.mooring(&["vm", "find", &vm.bios_uuid]).await?.contains("worker-a"));
    assert!(site.mooring(&["vm", "list"]).await?.contains(&vm.address));
    Ok(())
}

pub async fn both_services_serve_metrics_and_log_json(site: &Site) -> Result<()> {
    site.bare_cluster("c").create().await?.provision("m").await?;

    for (service, subject) in [(&site.gateway, "CloneVM_Task"), (&site.reconciler, "reconcil")] {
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
