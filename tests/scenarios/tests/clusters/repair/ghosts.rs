//! A Machine loses its VSphereMachine.

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::{Kind, kind},
};
use serde_json::json;
use uuid::Uuid;

use crate::support::repairs::{counted, destroy, exactly, is_kept, reconcile_with, replaced};

pub async fn a_ghost_machine_is_replaced_only_if_its_vm_is_gone(env: &ClusterEnv) -> Result<()> {
    reconcile_with(env, &[]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let [deleted, stripped, erased] = exactly(cluster.deploy(3).await?)?;

    // An ordinary deletion takes the VM along, and leaves a Machine with nothing behind it.
    env.kube.delete(kind::VSPHERE_MACHINE, &deleted).await?;
    replaced(env, &deleted, &["The Machine is deleted"]).await?;
    counted(env, "replace-machine", 1).await?;
    cluster.deployed(3).await?;
    assert!(env.vcenter.vm(&deleted).await.is_err());

    env.reconciler.stop().await?;
    erase(env, kind::VSPHERE_MACHINE, &stripped).await?;
    erase(env, kind::VSPHERE_VM, &erased).await?;
    erase(env, kind::VSPHERE_MACHINE, &erased).await?;
    env.reconciler.start().await?;

    // The garbage collector deletes the VSphereVM that lost its owner. That is nobody's wish.
    env.kube.condition(kind::VSPHERE_VM, &stripped, "VirtualMachineKept", "True").await?;
    let stand_in = format!("{erased}-stand-in");
    for (machine, vm) in [(&stripped, &stripped), (&erased, &stand_in)] {
        let reported = ("RepairPending", "GhostMachine");
        env.kube.reason(kind::VSPHERE_VM, vm, reported, &["delete machine"]).await?;
        env.kube.condition(kind::VSPHERE_VM, vm, "Paused", "False").await?;
        is_kept(env, machine).await?;
        assert_eq!(env.vcenter.vm(machine).await?.power_state, "poweredOn");
    }

    // Ghosts count towards the brake, since so many suggest a restore that is half done.
    destroy(env, &erased).await?;
    let braked = ("RepairPending", "Braked");
    env.kube.reason(kind::VSPHERE_VM, &stand_in, braked, &["of this cluster's 3"]).await?;
    is_kept(env, &erased).await?;
    cluster.set("release-machines", Some(&erased)).await?;
    replaced(env, &erased, &["both gone"]).await?;
    env.kube.gone(kind::VSPHERE_VM, &stand_in).await?;
    eventually("the name to be taken out of release-machines", async || {
        let settings =
            env.kube.get(kind::VSPHERE_CLUSTER, "c").await?["metadata"]["annotations"].to_string();
        ensure!(!settings.contains("release-machines"), "{settings}");
        Ok(())
    })
    .await?;

    is_kept(env, &stripped).await?;
    env.vcenter.vm(&stripped).await?;
    cluster.delete_machine(&stripped).await?;
    assert_eq!(cluster.deployed(3).await?, env.vcenter.vm_names().await?);
    Ok(())
}

pub async fn a_ghost_machines_vm_goes_with_it_though_no_object_named_it(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    tokio::try_join!(cluster.provision("ghost"), cluster.provision("bystander"))?;

    // No replica answers the webhooks from here on, and a deletion must not need them.
    let replica = env.another_reconciler("stopped")?;
    env.management.require_webhooks(&env.kube.namespace, &replica).await?;
    eventually("the webhooks to be required", async || {
        let edit = json!({"spec": {"customVMXKeys": {"edit": Uuid::new_v4()}}});
        let refusal = env
            .kube
            .patch(kind::VSPHERE_MACHINE, "bystander", edit)
            .await
            .err()
            .context("it was admitted")?;
        ensure!(refusal.to_string().contains("failed calling webhook"), refusal);
        Ok(())
    })
    .await?;

    env.reconciler.stop().await?;
    erase(env, kind::VSPHERE_VM, "ghost").await?;
    erase(env, kind::VSPHERE_MACHINE, "ghost").await?;
    env.reconciler.start().await?;
    env.kube.event("ghost", "GhostMachine", &["by provider id"]).await?;

    cluster.delete_machine("ghost").await?;
    env.kube.gone(kind::VSPHERE_VM, "ghost-stand-in").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["bystander"]);
    Ok(())
}

/// The accident itself: someone strips an object's finalizer and deletes it.
async fn erase(env: &ClusterEnv, kind: Kind, name: &str) -> Result<()> {
    env.kube.patch(kind, name, json!({"metadata": {"finalizers": null}})).await?;
    env.kube.delete(kind, name).await?;
    env.kube.gone(kind, name).await
}
