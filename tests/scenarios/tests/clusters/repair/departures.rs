//! A VM leaves vCenter's inventory without being destroyed.

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv, eventually,
    kubernetes::kind,
    vcenter::{FOLDER, Fault, FaultKind},
};

use crate::support::{HASTY, calls_of, govc, located, unlocated};

pub async fn a_worker_that_vcenter_loses_sight_of_is_never_replaced(
    env: &ClusterEnv,
) -> Result<()> {
    env.reconciler.restart_with(&HASTY).await?;
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let worker = &cluster.workers().await?.remove(0);
    let node = cluster.workload()?.kube.get(kind::NODE, worker).await?;

    vcenter_is_restored_from_before_it(env, worker).await?;
    it_moves_to_another_vcenter(env, worker).await?;
    its_host_is_removed(env, &cluster, worker).await?;
    it_is_registered_again_elsewhere(env, worker).await?;

    cluster.running(1, 1).await?;
    assert_eq!(cluster.workers().await?, [worker.as_str()]);
    let same_node = cluster.workload()?.kube.get(kind::NODE, worker).await?;
    assert_eq!(same_node.text("/metadata/uid"), node.text("/metadata/uid"));
    assert_eq!(calls_of(env, "CloneVM_Task").await?, 2);
    assert_eq!(env.kube.events(worker, "ReplacingMachine").await?, [""; 0]);

    // It is managed under its new reference.
    cluster.scale_workers(0).await?;
    env.kube.gone(kind::MACHINE, worker).await?;
    assert_eq!(env.vcenter.vm_names().await?, cluster.control_planes().await?);
    Ok(())
}

/// Nobody sees it go, so only its Node's Lease speaks for it.
async fn vcenter_is_restored_from_before_it(env: &ClusterEnv, worker: &str) -> Result<()> {
    let down = env.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    let forgotten = env.vcenter.inject(Fault::hide(worker, &[])).await?;
    env.vcenter.clear(down).await?;
    is_only_reported(env, worker, "NodeStillAlive").await?;

    env.vcenter.clear(forgotten).await?;
    located(env, worker).await
}

/// The old vCenter shows a migration task, and then no VM.
async fn it_moves_to_another_vcenter(env: &ClusterEnv, worker: &str) -> Result<()> {
    govc(env, &format!("vm.migrate -ds LocalDS_0 {worker}")).await?;
    let away = env.vcenter.inject(Fault::hide(worker, &[])).await?;
    is_only_reported(env, worker, "Migrated").await?;

    env.vcenter.clear(away).await?;
    located(env, worker).await
}

async fn its_host_is_removed(env: &ClusterEnv, cluster: &Cluster<'_>, worker: &str) -> Result<()> {
    let host_of = async |name: &str| -> Result<String> {
        Ok(env.kube.get(kind::VSPHERE_VM, name).await?.text("/status/host").to_owned())
    };
    let shared = host_of(&cluster.control_planes().await?[0]).await?;
    let own = if shared == "DC0_C0_H0" { "DC0_C0_H1" } else { "DC0_C0_H0" };
    govc(env, &format!("vm.migrate -host {own} {worker}")).await?;
    eventually("the worker to have a host of its own", async || {
        let host = host_of(worker).await?;
        ensure!(host == own, "{host}");
        Ok(())
    })
    .await?;

    env.vcenter.remove_host(own).await?;
    is_only_reported(env, worker, "HostRemoved").await?;

    env.vcenter.register(worker, FOLDER).await?;
    located(env, worker).await
}

async fn it_is_registered_again_elsewhere(env: &ClusterEnv, worker: &str) -> Result<()> {
    let old = env.vcenter.vm(worker).await?;
    govc(env, &format!("vm.power -off {worker}")).await?;
    env.vcenter.unregister(worker).await?;
    unlocated(env, worker, "Unregistered").await?;

    govc(env, "folder.create /DC0/vm/recovered").await?;
    env.vcenter.register(worker, "/DC0/vm/recovered").await?;
    govc(env, &format!("vm.power -on {worker}")).await?;
    located(env, worker).await?;
    let new = env.vcenter.vm(worker).await?.reference;
    assert_ne!(new, old.reference);
    let object = env.kube.get(kind::VSPHERE_VM, worker).await?;
    assert_eq!(object.text("/status/vmRef"), format!("VirtualMachine:{new}"));
    Ok(())
}

/// The doubt has no deadline, and the machine keeps its readiness and its addresses.
async fn is_only_reported(env: &ClusterEnv, worker: &str, reason: &str) -> Result<()> {
    let doubt = unlocated(env, worker, reason).await?;
    assert!(!doubt.message.contains("Next:"), "{doubt}");
    let object = env.kube.get(kind::VSPHERE_VM, worker).await?;
    object.has("Ready", "True")?;
    assert_ne!(object.text("/status/addresses/0"), "");
    assert!(!env.kube.get(kind::MACHINE, worker).await?.is_deleting());
    env.kube.condition(kind::VSPHERE_MACHINE, worker, "VirtualMachineLocated", "Unknown").await?;
    Ok(())
}
