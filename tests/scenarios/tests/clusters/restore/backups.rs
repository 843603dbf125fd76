//! The management cluster is moved, or comes back from a backup.

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::{Kind, kind},
};
use serde_json::{Value, json};

use crate::support::{
    HASTY,
    backup::{self, Backup, KINDS, Owners},
    changes, collection_is_noted, is_running, left, located, provision_all, unlocated,
};

pub async fn a_moved_cluster_keeps_its_vms_and_addresses(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let names = ["a", "b"];
    provision_all(&cluster, &names).await?;
    let identities = async || -> Result<Vec<Value>> {
        let machines = env.kube.list(kind::VSPHERE_MACHINE).await?;
        let parts = ["/spec/providerID", "/status/addresses"];
        let all = machines.iter().flat_map(|machine| parts.map(|part| machine.pointer(part)));
        all.map(|part| part.cloned().context("no provider id or address")).collect()
    };
    let (before, changes_before) = (identities().await?, changes(env).await?);

    // The reconciler runs throughout, as the source's and then as the target's.
    backup::pause_everything(env).await?;
    let copies = Backup::take(env).await?;
    backup::delete_for_move(env).await?;
    copies.restore_mended(env).await?;
    for name in names {
        env.kube.condition(kind::VSPHERE_VM, name, "Paused", "True").await?;
    }
    cluster.set_paused(false).await?;

    for name in names {
        cluster.provisioned(name).await?;
    }
    assert_eq!(identities().await?, before);
    assert_eq!(changes(env).await?, changes_before);

    // The new objects are in charge.
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_restore_kind_by_kind_deletes_nothing(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let (machines, changes_before) = (env.kube.names(kind::MACHINE).await?, changes(env).await?);
    let backup = Backup::take(env).await?;
    backup::lose_the_management_cluster(env).await?;
    env.reconciler.restart_with(&HASTY).await?;

    // For a while, every Machine of a running, unpaused cluster has no VSphereMachine.
    let last_three = KINDS.len() - 3;
    backup.restore(env, &KINDS[..last_three], Owners::Stripped).await?;
    for machine in &machines {
        let stand_in = format!("{machine}-stand-in");
        env.kube
            .reason(kind::VSPHERE_VM, &stand_in, ("RepairPending", "GhostMachine"), &[])
            .await?;
    }
    backup.restore(env, &KINDS[last_three..], Owners::Stripped).await?;

    cluster.running(1, 1).await?;
    for machine in &machines {
        env.kube.gone(kind::VSPHERE_VM, &format!("{machine}-stand-in")).await?;
    }
    assert_eq!(env.kube.names(kind::MACHINE).await?, machines);
    assert_eq!(env.kube.names(kind::VSPHERE_VM).await?, machines);
    assert_eq!(changes(env).await?, changes_before);
    Ok(())
}

pub async fn a_day_old_backup_deletes_no_machine_and_no_vm(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let backup = Backup::take(env).await?;
    let yesterday = cluster.workers().await?.remove(0);
    cluster.delete_machine(&yesterday).await?;
    cluster.running(1, 1).await?;
    let today = cluster.workers().await?.remove(0);
    let changes_before = changes(env).await?;

    // By now neither vCenter nor the gateway remembers the old worker's destroy.
    backup::lose_the_management_cluster(env).await?;
    env.vcenter.forget_tasks().await?;
    env.gateway.restart().await?;
    backup.restore_mended(env).await?;
    env.reconciler.restart_with(&HASTY).await?;

    let held = unlocated(env, &yesterday, "Braked").await?;
    assert!(
        held.message.contains("restored") && held.message.contains("mooring release"),
        "{held}"
    );
    env.kube.event("c", "OrphanVM", &[&today]).await?;
    located(env, &cluster.control_planes().await?[0]).await?;
    assert!(!env.kube.get(kind::MACHINE, &yesterday).await?.is_deleting());
    assert_eq!(changes(env).await?, changes_before);

    // Once a person vouches for the loss, it is repaired. Today's worker is still left alone.
    cluster.set("release-machines", Some(&yesterday)).await?;
    env.kube.gone(kind::MACHINE, &yesterday).await?;
    assert_eq!(env.vcenter.vm(&today).await?.power_state, "poweredOn");
    cluster.workload()?.kube.get(kind::NODE, &today).await.map(drop)
}

pub async fn stale_owner_references_cost_no_vm(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    let changes_before = changes(env).await?;
    let backup = Backup::take(env).await?;
    backup::lose_the_management_cluster(env).await?;
    let roots = [kind::SECRET, kind::CLUSTER, kind::VSPHERE_CLUSTER];
    backup.restore(env, &roots, Owners::Stripped).await?;

    // The garbage collector takes our objects when they arrive before their Machine.
    let ours = [kind::VSPHERE_MACHINE, kind::VSPHERE_VM];
    env.reconciler.start().await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    backup.restore(env, &ours, Owners::Stale).await?;
    env.kube.event("c", "VMAbandoned", &["restored without its Machine"]).await?;
    for kind in ours {
        env.kube.gone(kind, "m").await?;
    }

    // It takes them after their Machine too. The pause keeps anyone from mending them first.
    env.reconciler.stop().await?;
    backup.restore(env, &[kind::MACHINE], Owners::Stripped).await?;
    backup::pause_everything(env).await?;
    backup.restore(env, &ours, Owners::Stale).await?;
    for kind in ours {
        is_collected(env, kind, "m").await?;
    }
    cluster.set_paused(false).await?;
    env.reconciler.start().await?;
    env.kube.gone(kind::VSPHERE_MACHINE, "m").await?;
    backup::machines_are_adopted(env, "c").await?;
    let (kept, promise) = (("VirtualMachineKept", "MachineExists"), "is destroyed when");
    env.kube.reason(kind::VSPHERE_VM, "m", kept, &[promise]).await?;
    assert_eq!(changes(env).await?, changes_before);

    // The VM that was kept does not leak.
    cluster.delete_machine("m").await?;
    assert!(env.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn a_restore_that_the_garbage_collector_takes_apart_costs_no_vm(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    let changes_before = changes(env).await?;
    backup::pause_everything(env).await?;
    let backup = Backup::take(env).await?;
    backup::lose_the_management_cluster(env).await?;
    env.reconciler.start().await?;

    // A dump is applied as it is. While the cluster is paused, nobody mends an owner reference.
    backup.restore(env, &KINDS, Owners::Stale).await?;
    for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        is_collected(env, kind, "m").await?;
    }
    cluster.set_paused(false).await?;

    for kind in [kind::MACHINE, kind::VSPHERE_VM] {
        env.kube.gone(kind, "m").await?;
    }
    assert_eq!(changes(env).await?, changes_before);
    env.kube.event("c", "VMAbandoned", &["restored"]).await.map(drop)
}

pub async fn a_cluster_that_is_collected_for_its_own_stale_owner_costs_no_vm(
    env: &ClusterEnv,
) -> Result<()> {
    let create = async |name| -> Result<_> {
        let cluster = env.bare_cluster(name).create().await?;
        cluster.provision(name).await?;
        Ok(cluster)
    };
    let (stale, mended, owned) =
        tokio::try_join!(create("stale"), create("mended"), create("owned"))?;
    backup::pause_everything(env).await?;
    let backup = Backup::take(env).await?;
    backup::lose_the_management_cluster(env).await?;
    backup.restore(env, &KINDS, Owners::Stripped).await?;
    env.reconciler.start().await?;

    // The ConfigMap stands for an object of a platform that makes Clusters, which Mooring cannot read.
    let platform = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "p"}});
    env.kube.create(&platform).await?;
    let new_uid = env.kube.get(kind::CONFIG_MAP, "p").await?["metadata"]["uid"].clone();
    let old_uid = json!("00000000-0000-4000-8000-000000000001");
    let set_owners = async |name, owners: Value| {
        env.kube.patch(kind::CLUSTER, name, json!({"metadata": {"ownerReferences": owners}})).await
    };
    for (name, uid) in [("stale", &old_uid), ("mended", &old_uid), ("owned", &new_uid)] {
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "p", "uid": uid});
        set_owners(name, json!([owner])).await?;
    }
    is_collected(env, kind::CLUSTER, "stale").await?;
    stale.set_paused(false).await?;
    backup::machines_are_adopted(env, "stale").await?;
    env.kube.gone(kind::CLUSTER, "stale").await?;
    is_running(env, "stale").await?;

    // Removing the stale reference does not make the deletion one that a person asked for.
    collection_is_noted(env, "mended").await?;
    set_owners("mended", Value::Null).await?;
    mended.set_paused(false).await?;
    backup::machines_are_adopted(env, "mended").await?;
    env.kube.gone(kind::CLUSTER, "mended").await?;
    is_running(env, "mended").await?;

    // A Cluster that has lived here takes its VMs along when its owner is deleted.
    owned.set_paused(false).await?;
    backup::machines_are_adopted(env, "owned").await?;
    owned.provisioned("owned").await?;
    env.kube.delete(kind::CONFIG_MAP, "p").await?;
    env.kube.gone(kind::CLUSTER, "owned").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["mended", "stale"]);
    left(env, &["vm mended", "vm stale"]).await
}

async fn is_collected(env: &ClusterEnv, kind: Kind, name: &str) -> Result<()> {
    eventually(&format!("the garbage collector to delete {kind} {name}"), async || {
        ensure!(env.kube.get(kind, name).await?.is_deleting(), "no deletion");
        Ok(())
    })
    .await
}
