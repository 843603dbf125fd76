//! A VM leaves vCenter's inventory without being destroyed.

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, Site, eventually,
    kubernetes::kind,
    vcenter::{FOLDER, Fault, FaultKind},
};

use crate::support::{HASTY, calls_of, govc, located, unlocated};

pub async fn a_worker_that_vcenter_loses_sight_of_is_never_replaced(site: &Site) -> Result<()> {
    site.reconciler.restart_with(&HASTY).await?;
    let cluster = site.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let worker = &cluster.workers().await?.remove(0);
    let node = cluster.workload()?.kube.get(kind::NODE, worker).await?;

    vcenter_is_restored_from_before_it(site, worker).await?;
    it_moves_to_another_vcenter(site, worker).await?;
    its_host_is_removed(site, &cluster, worker).await?;
    it_is_registered_again_elsewhere(site, worker).await?;

    cluster.running(1, 1).await?;
    assert_eq!(cluster.workers().await?, [worker.as_str()]);
    let same_node = cluster.workload()?.kube.get(kind::NODE, worker).await?;
    assert_eq!(same_node.text("/metadata/uid"), node.text("/metadata/uid"));
    assert_eq!(calls_of(site, "CloneVM_Task").await?, 2);
    assert_eq!(site.kube.events(worker, "ReplacingMachine").await?, [""; 0]);

    // It is managed under its new reference.
    cluster.scale_workers(0).await?;
    site.kube.gone(kind::MACHINE, worker).await?;
    assert_eq!(site.vcenter.vm_names().await?, cluster.control_planes().await?);
    Ok(())
}

/// Nobody sees it go, so only its Node's Lease speaks for it.
async fn vcenter_is_restored_from_before_it(site: &Site, worker: &str) -> Result<()> {
    let down = site.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    let forgotten = site.vcenter.inject(Fault::hide(worker, &[])).await?;
    site.vcenter.clear(down).await?;
    is_only_reported(site, worker, "NodeStillAlive").await?;

    site.vcenter.clear(forgotten).await?;
    located(site, worker).await
}

/// The old vCenter shows a migration task, and then no VM.
async fn it_moves_to_another_vcenter(site: &Site, worker: &str) -> Result<()> {
    govc(site, &format!("vm.migrate -ds LocalDS_0 {worker}")).await?;
    let away = site.vcenter.inject(Fault::hide(worker, &[])).await?;
    is_only_reported(site, worker, "Migrated").await?;

    site.vcenter.clear(away).await?;
    located(site, worker).await
}

async fn its_host_is_removed(site: &Site, cluster: &Cluster<'_>, worker: &str) -> Result<()> {
    let host_of = async |name: &str| -> Result<String> {
        Ok(site.kube.get(kind::VSPHERE_VM, name).await?.text("/status/host").to_owned())
    };
    let shared = host_of(&cluster.control_planes().await?[0]).await?;
    let own = if shared == "DC0_C0_H0" { "DC0_C0_H1" } else { "DC0_C0_H0" };
    govc(site, &format!("vm.migrate -host {own} {worker}")).await?;
    eventually("the worker to have a host of its own", async || {
        let host = host_of(worker).await?;
        ensure!(host == own, "{host}");
        Ok(())
    })
    .await?;

    site.vcenter.remove_host(own).await?;
    is_only_reported(site, worker, "HostRemoved").await?;

    site.vcenter.register(worker, FOLDER).await?;
    located(site, worker).await
}

async fn it_is_registered_again_elsewhere(site: &Site, worker: &str) -> Result<()> {
    let old = site.vcenter.vm(worker).await?;
    govc(site, &format!("vm.power -off {worker}")).await?;
    site.vcenter.unregister(worker).await?;
    unlocated(site, worker, "Unregistered").await?;

    govc(site, "folder.create /DC0/vm/recovered").await?;
    site.vcenter.register(worker, "/DC0/vm/recovered").await?;
    govc(site, &format!("vm.power -on {worker}")).await?;
    located(site, worker).await?;
    let new = site.vcenter.vm(worker).await?.reference;
    assert_ne!(new, old.reference);
    let object = site.kube.get(kind::VSPHERE_VM, worker).await?;
    assert_eq!(object.text("/status/vmRef"), format!("VirtualMachine:{new}"));
    Ok(())
}

/// The doubt has no deadline, and the machine keeps its readiness and its addresses.
async fn is_only_reported(site: &Site, worker: &str, reason: &str) -> Result<()> {
    let doubt = unlocated(site, worker, reason).await?;
    assert!(!doubt.message.contains("Next:"), "{doubt}");
    let object = site.kube.get(kind::VSPHERE_VM, worker).await?;
    object.has("Ready", "True")?;
    assert_ne!(object.text("/status/addresses/0"), "");
    assert!(!site.kube.get(kind::MACHINE, worker).await?.is_deleting());
    site.kube.condition(kind::VSPHERE_MACHINE, worker, "VirtualMachineLocated", "Unknown").await?;
    Ok(())
}
