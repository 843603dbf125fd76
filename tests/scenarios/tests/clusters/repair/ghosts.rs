//! A Machine loses its VSphereMachine.

use anyhow::Result;
use mooring_lab::{
    Site,
    kubernetes::{Kind, kind},
};
use serde_json::json;

use crate::support::repairs::{counted, destroy, exactly, is_kept, reconcile_with, replaced};

pub async fn a_ghost_machine_is_replaced_only_if_its_vm_is_gone(site: &Site) -> Result<()> {
    reconcile_with(site, &[]).await?;
    let cluster = site.bare_cluster("c").create().await?;
    let [deleted, stripped, erased] = exactly(cluster.deploy(3).await?)?;

    // An ordinary deletion takes the VM along, and leaves a Machine with nothing behind it.
    site.kube.delete(kind::VSPHERE_MACHINE, &deleted).await?;
    replaced(site, &deleted, &["The Machine is deleted"]).await?;
    counted(site, "replace-machine", 1).await?;
    cluster.deployed(3).await?;
    assert!(site.vcenter.vm(&deleted).await.is_err());

    site.reconciler.stop().await?;
    erase(site, kind::VSPHERE_MACHINE, &stripped).await?;
    erase(site, kind::VSPHERE_VM, &erased).await?;
    erase(site, kind::VSPHERE_MACHINE, &erased).await?;
    site.reconciler.start().await?;

    // The garbage collector deletes the VSphereVM that lost its owner. That is nobody's wish.
    site.kube.condition(kind::VSPHERE_VM, &stripped, "VirtualMachineKept", "True").await?;
    let stand_in = format!("{erased}-stand-in");
    for (machine, vm) in [(&stripped, &stripped), (&erased, &stand_in)] {
        let reported = ("RepairPending", "GhostMachine");
        site.kube.reason(kind::VSPHERE_VM, vm, reported, &["delete machine"]).await?;
        site.kube.condition(kind::VSPHERE_VM, vm, "Paused", "False").await?;
        is_kept(site, machine).await?;
        assert_eq!(site.vcenter.vm(machine).await?.power_state, "poweredOn");
    }

    // Ghosts count towards the brake, since so many suggest a restore that is half done.
    destroy(site, &erased).await?;
    let braked = ("RepairPending", "Braked");
    site.kube.reason(kind::VSPHERE_VM, &stand_in, braked, &["of this cluster's 3"]).await?;
    is_kept(site, &erased).await?;
    cluster.set("release-machines", Some(&erased)).await?;
    replaced(site, &erased, &["both gone"]).await?;
    site.kube.gone(kind::VSPHERE_VM, &stand_in).await?;

    is_kept(site, &stripped).await?;
    site.vcenter.vm(&stripped).await?;
    cluster.delete_machine(&stripped).await?;
    assert_eq!(cluster.deployed(3).await?, site.vcenter.vm_names().await?);
    Ok(())
}

pub async fn a_ghost_machines_vm_goes_with_it_though_no_object_named_it(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    tokio::try_join!(cluster.provision("ghost"), cluster.provision("bystander"))?;

    site.reconciler.stop().await?;
    erase(site, kind::VSPHERE_VM, "ghost").await?;
    erase(site, kind::VSPHERE_MACHINE, "ghost").await?;
    site.reconciler.start().await?;
    site.kube.event("ghost", "GhostMachine", &["by provider id"]).await?;

    cluster.delete_machine("ghost").await?;
    site.kube.gone(kind::VSPHERE_VM, "ghost-stand-in").await?;
    assert_eq!(site.vcenter.vm_names().await?, ["bystander"]);
    Ok(())
}

/// The accident itself: someone strips an object's finalizer and deletes it.
async fn erase(site: &Site, kind: Kind, name: &str) -> Result<()> {
    site.kube.patch(kind, name, json!({"metadata": {"finalizers": null}})).await?;
    site.kube.delete(kind, name).await?;
    site.kube.gone(kind, name).await
}
