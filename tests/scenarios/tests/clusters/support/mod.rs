//! What scenarios of several subjects do and ask.

pub mod backup;
pub mod cli;
pub mod helm;
pub mod repairs;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    Cluster, ClusterEnv, Port, eventually,
    kubernetes::{Condition, kind},
    vcenter::{Request, Vm},
};
use serde_json::json;
use uuid::Uuid;

pub const OURS: &str = "mooring.infrastructure.cluster.x-k8s.io";

/// With these, whatever Mooring took for lost would be replaced within seconds, and no brake
/// would hide the mistake. A live Lease still counts as one on a machine that stalls.
pub const HASTY: [&str; 5] = [
    "--guest-boot-grace=1s",
    "--missing-vm-grace=3s",
    "--replace-after-stale-lease=1s",
    "--brake-percent=100",
    "--node-lease-timeout=2m",
];

/// With a term that a busy machine does not outlast.
pub const ELECTING: &[&str] = &[
    "--leader-elect=true",
    "--leader-elect-lease-duration=40s",
    "--leader-elect-renew-deadline=35s",
];

/// Runs govc with the words of a line.
pub async fn govc(env: &ClusterEnv, line: &str) -> Result<String> {
    env.vcenter.govc(&line.split_whitespace().collect::<Vec<_>>()).await
}

pub async fn provision_all(cluster: &Cluster<'_>, names: &[&str]) -> Result<Vec<Vm>> {
    try_join_all(names.iter().map(|name| cluster.provision(name))).await
}

/// Waits until Mooring says that it cannot tell where a VM is, for this reason.
pub async fn unlocated(env: &ClusterEnv, name: &str, reason: &str) -> Result<Condition> {
    env.kube.reason(kind::VSPHERE_VM, name, ("VirtualMachineLocated", reason), &[]).await
}

/// Waits until a machine is ready, with no doubt about where its VM is.
pub async fn located(env: &ClusterEnv, name: &str) -> Result<()> {
    eventually(&format!("the VM of {name} to be located"), async || {
        // The VSphereMachine's copy lags, and may not have shown the doubt yet.
        for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE] {
            let object = env.kube.get(kind, name).await?;
            let doubt = object.has("VirtualMachineLocated", "Unknown");
            ensure!(doubt.is_err(), "{doubt:?}");
            object.has("Ready", "True")?;
        }
        Ok(())
    })
    .await
}

/// Each change that Mooring has asked of vCenter, oldest first.
pub async fn changes(env: &ClusterEnv) -> Result<Vec<String>> {
    let methods = env.vcenter.requests("").await?.into_iter().map(|request| request.method);
    Ok(methods.filter(|method| method.ends_with("_Task") || method.ends_with("Guest")).collect())
}

pub async fn calls_of(env: &ClusterEnv, method: &str) -> Result<u64> {
    Ok(env.vcenter.calls().await?.get(method).copied().unwrap_or(0))
}

/// Leaves a VM and its VSphereVM as CAPV does: with no mark, no labels and no record.
pub async fn make_it_capvs(env: &ClusterEnv, name: &str) -> Result<()> {
    govc(env, &format!("vm.change -vm {name} -e mooring.mark= -e mooring.labels=")).await?;
    set_record(env, name, None).await
}

/// Writes a VSphereVM's record with the reconciler's rights, since nobody else may.
pub async fn set_record(env: &ClusterEnv, name: &str, record: Option<&str>) -> Result<()> {
    let kube = env.management.as_reconciler(&env.kube);
    kube.annotate(kind::VSPHERE_VM, name, &format!("{OURS}/vm"), record).await
}

/// Each change to this VM that Mooring has asked of vCenter, but for its labels.
pub async fn changes_to(env: &ClusterEnv, vm: &Vm) -> Result<Vec<String>> {
    let all = changes_but_labels(env).await?.into_iter();
    Ok(all.filter(|(_, target)| *target == vm.reference).map(|(method, _)| method).collect())
}

/// Each change's method and target, leaving out those that write a VM's labels and nothing else.
pub async fn changes_but_labels(env: &ClusterEnv) -> Result<Vec<(String, String)>> {
    let only_labels = |request: &Request| {
        request.method == "ReconfigVM_Task"
            && request.body.contains("mooring.labels")
            && request.body.matches("<key").count() == 1
    };
    let all = env.vcenter.requests("").await?.into_iter().filter(|request| !only_labels(request));
    let all = all.map(|request| (request.method, request.target));
    Ok(all.filter(|(method, _)| method.ends_with("_Task") || method.ends_with("Guest")).collect())
}

pub async fn vms_but_labels(env: &ClusterEnv) -> Result<Vec<Vm>> {
    let mut vms = env.vcenter.vms().await?;
    vms.iter_mut().for_each(|vm| drop(vm.extra_config.remove("mooring.labels")));
    Ok(vms)
}

/// Waits until these are the records of what the namespace's deletions have left.
pub async fn left(env: &ClusterEnv, expected: &[&str]) -> Result<()> {
    eventually(&format!("the records {expected:?}"), async || {
        let found = env.left().await?;
        ensure!(found == expected, "{found:?}");
        Ok(())
    })
    .await
}

/// Waits until a VSphereVM's record says that the garbage collector deleted an object above it.
pub async fn collection_is_noted(env: &ClusterEnv, name: &str) -> Result<()> {
    eventually("the collection to be noted", async || {
        let vm = env.kube.get(kind::VSPHERE_VM, name).await?;
        ensure!(vm["metadata"]["annotations"].to_string().contains("collected"), "it is not");
        Ok(())
    })
    .await
}

pub async fn is_running(env: &ClusterEnv, name: &str) -> Result<()> {
    let state = env.vcenter.vm(name).await?.power_state;
    ensure!(state == "poweredOn", "{name} is {state}");
    Ok(())
}

/// Has these writes in the namespace depend on `down.mooring.test`, a webhook at a closed port.
pub async fn break_a_webhook(env: &ClusterEnv, operation: &str, resource: &str) -> Result<Port> {
    let closed = Port::claim()?;
    let rule = |operation: &str, resource: &str| json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource]});
    let hook = json!({
        "name": "down.mooring.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": format!("https://{closed}")},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": env.kube.namespace}},
        "rules": [rule(operation, resource), rule("CREATE", "configmaps")],
    });
    env.kube
        .create(&helm::HOOKS[1].object(&env.kube.namespace, json!({"webhooks": [hook]})))
        .await?;
    eventually("the webhook to apply", async || {
        let probe = kind::CONFIG_MAP.object(&Uuid::new_v4().to_string(), json!({}));
        env.kube.create(&probe).await.err().context("it was admitted")
    })
    .await?;
    Ok(closed)
}

/// Waits until the metrics name the cluster `c`, and its vCenter, as having this trouble.
pub async fn has_trouble(env: &ClusterEnv, trouble: &str) -> Result<()> {
    let (namespace, vcenter) = (&env.kube.namespace, &env.vcenter.address);
    let labels =
        format!(r#"workload_cluster="{namespace}/c",vcenter="{vcenter}",trouble="{trouble}""#);
    env.reconciler.shows(&format!("mooring_cluster_troubles{{{labels}}}"), 1).await
}

pub async fn lacks(env: &ClusterEnv, kind: kind::Kind, name: &str, condition: &str) -> Result<()> {
    eventually(&format!("{name} to lose the condition {condition}"), async || {
        let all = env.kube.get(kind, name).await?["status"]["conditions"].to_string();
        ensure!(!all.contains(&format!("{condition:?}")), "{all}");
        Ok(())
    })
    .await
}
