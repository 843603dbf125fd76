//! What the chart's ServiceAccount and certificates let in.

use std::fs;

use anyhow::Result;
use mooring_lab::{Chart, ClusterEnv, fresh_directory, kubernetes::kind, output, tools};
use serde_json::{Value, json};

pub async fn the_pod_can_run_doctor_and_a_client_only_what_it_was_given(
    env: &ClusterEnv,
) -> Result<()> {
    let vm = env.bare_cluster("c").create().await?.provision("m").await?;

    // Other environments share the management cluster, so this is not `-A`, and their Leases must not count.
    let held = json!({"holderIdentity": "a", "renewTime": "2099-01-01T00:00:00.000000Z"});
    let lease = kind::LEASE.object("capv-controller-manager-runtime", json!({"spec": held}));
    env.kube.create(&lease).await?;
    let mut doctor = env.mooring_in_the_pod()?;
    let report = output(doctor.args(["doctor", "-o", "json", "-n", &env.kube.namespace])).await?;
    assert!(
        !report.contains("forbidden") && !report.contains("Whether the reconciler runs"),
        "{report}"
    );
    let report: Value = serde_json::from_str(&report)?;
    assert_eq!(report["clusters"][0]["machines"][0]["vm"], "on", "{report}");

    let reconciler = env.management.as_reconciler(&env.kube);
    for refused in [
        reconciler.create(&kind::SECRET.object("new", json!({}))).await,
        reconciler.delete(kind::CLUSTER, "c").await,
        reconciler.delete(kind::VSPHERE_MACHINE, "m").await,
        reconciler.list(kind::NODE).await.map(drop),
    ] {
        assert!(refused.unwrap_err().to_string().contains("403 Forbidden"));
    }

    let files = fresh_directory(env.directory.join("example-tool"))?;
    for (name, contents) in
        Chart::of_the_lab().await?.files("Secret", "mooring-client-example-tool")?
    {
        fs::write(files.join(name), contents)?;
    }
    let call = async |server: &str, method: &str, request: Value| {
        let mut grpcurl = tools::command("grpcurl").await?;
        grpcurl.current_dir(&files).args(["-cacert=ca.crt", "-cert=tls.crt", "-key=tls.key"]);
        grpcurl.args(["-servername", server, "-d", &request.to_string(), &env.gateway_address()]);
        output(grpcurl.arg(format!("vcenter.gateway.v1.VirtualMachineService/{method}"))).await
    };
    let request = json!({"parent": "connections/lab", "identity": {"bios_uuid": vm.bios_uuid}});
    for server in ["mooring-gateway", "mooring-gateway.mooring-system.svc", "localhost"] {
        let answer = call(server, "LookupVirtualMachine", request.clone()).await?;
        assert!(answer.contains(&vm.instance_uuid), "{answer}");
    }
    let refusal = call("localhost", "PowerOffVirtualMachine", request).await.unwrap_err();
    assert!(refusal.to_string().contains("PermissionDenied"), "{refusal}");
    Ok(())
}
