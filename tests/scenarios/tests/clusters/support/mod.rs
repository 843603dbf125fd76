//! What scenarios of several subjects do and ask.

pub mod backup;
pub mod cli;
pub mod helm;
pub mod repairs;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    Cluster, ClusterEnv, eventually,
    kubernetes::{Condition, kind},
    vcenter::Vm,
};

pub const OURS: &str = "mooring.infrastructure.cluster.x-k8s.io";

/// With these, whatever Mooring took for lost would be replaced within seconds, and no brake
/// would hide the mistake. A live Lease still counts as one on a machine that stalls.
pub const HASTY: [&str; 4] = [
    "--missing-vm-grace=3s",
    "--replace-after-stale-lease=1s",
    "--brake-percent=100",
    "--node-lease-timeout=2m",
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
