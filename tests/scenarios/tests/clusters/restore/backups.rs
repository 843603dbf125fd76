//! The management cluster is moved, or comes back from a backup.

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    Site, eventually,
    kubernetes::{Kind, kind},
};
use serde_json::Value;

use crate::support::{
    HASTY,
    backup::{self, Backup, KINDS, Owners},
    changes, located, provision_all, unlocated,
};

pub async fn a_moved_cluster_keeps_its_vms_and_addresses(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    let names = ["a", "b"];
    provision_all(&cluster, &names).await?;
    let identities = async || -> Result<Vec<Value>> {
        let machines = site.kube.list(kind::VSPHERE_MACHINE).await?;
        let parts = ["/spec/providerID", "/status/addresses"];
        let all = machines.iter().flat_map(|machine| parts.map(|part| machine.pointer(part)));
        all.map(|part| part.cloned().context("no provider id or address")).collect()
    };
    let (before, changes_before) = (identities().await?, changes(site).await?);

    // The reconciler runs throughout, as the source's and then as the target's.
    backup::pause_everything(site).await?;
    let copies = Backup::take(site).await?;
    backup::delete_for_move(site).await?;
    copies.restore_mended(site).await?;
    for name in names {
        site.kube.condition(kind::VSPHERE_VM, name, "Paused", "True").await?;
    }
    cluster.set_paused(false).await?;

    for name in names {
        cluster.provisioned(name).await?;
    }
    assert_eq!(identities().await?, before);
    assert_eq!(changes(site).await?, changes_before);

    // The new objects are in charge.
    cluster.delete().await?;
    site.nothing_left().await
}

pub async fn a_restore_kind_by_kind_deletes_nothing(site: &Site) -> Result<()> {
    let cluster = site.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let (machines, changes_before) = (site.kube.names(kind::MACHINE).await?, changes(site).await?);
    let backup = Backup::take(site).await?;
    backup::lose_the_management_cluster(site).await?;
    site.reconciler.restart_with(&HASTY).await?;

    // For a while, every Machine of a running, unpaused cluster has no VSphereMachine.
    let last_three = KINDS.len() - 3;
    backup.restore(site, &KINDS[..last_three], Owners::Stripped).await?;
    for machine in &machines {
        let stand_in = format!("{machine}-stand-in");
        site.kube
            .reason(kind::VSPHERE_VM, &stand_in, ("RepairPending", "GhostMachine"), &[])
            .await?;
    }
    backup.restore(site, &KINDS[last_three..], Owners::Stripped).await?;

    cluster.running(1, 1).await?;
    for machine in &machines {
        site.kube.gone(kind::VSPHERE_VM, &format!("{machine}-stand-in")).await?;
    }
    assert_eq!(site.kube.names(kind::MACHINE).await?, machines);
    assert_eq!(site.kube.names(kind::VSPHERE_VM).await?, machines);
    assert_eq!(changes(site).await?, changes_before);
    Ok(())
}

pub async fn a_day_old_backup_deletes_no_machine_and_no_vm(site: &Site) -> Result<()> {
    let cluster = site.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let backup = Backup::take(site).await?;
    let yesterday = cluster.workers().await?.remove(0);
    cluster.delete_machine(&yesterday).await?;
    cluster.running(1, 1).await?;
    let today = cluster.workers().await?.remove(0);
    let changes_before = changes(site).await?;

    // By now neither vCenter nor the gateway remembers the old worker's destroy.
    backup::lose_the_management_cluster(site).await?;
    site.vcenter.forget_tasks().await?;
    site.gateway.restart().await?;
    backup.restore_mended(site).await?;
    site.reconciler.restart_with(&HASTY).await?;

    let held = unlocated(site, &yesterday, "Braked").await?;
    assert!(
        held.message.contains("restored") && held.message.contains("mooring release"),
        "{held}"
    );
    site.kube.event("c", "OrphanVM", &[&today]).await?;
    located(site, &cluster.control_planes().await?[0]).await?;
    assert!(!site.kube.get(kind::MACHINE, &yesterday).await?.is_deleting());
    assert_eq!(changes(site).await?, changes_before);

    // Once a person vouches for the loss, it is repaired. Today's worker is still left alone.
    cluster.set("release-machines", Some(&yesterday)).await?;
    site.kube.gone(kind::MACHINE, &yesterday).await?;
    assert_eq!(site.vcenter.vm(&today).await?.power_state, "poweredOn");
    cluster.workload()?.kube.get(kind::NODE, &today).await.map(drop)
}

pub async fn stale_owner_references_cost_no_vm(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    let changes_before = changes(site).await?;
    let backup = Backup::take(site).await?;
    backup::lose_the_management_cluster(site).await?;
    let roots = [kind::SECRET, kind::CLUSTER, kind::VSPHERE_CLUSTER];
    backup.restore(site, &roots, Owners::Stripped).await?;

    // The garbage collector takes our objects when they arrive before their Machine.
    let ours = [kind::VSPHERE_MACHINE, kind::VSPHERE_VM];
    site.reconciler.start().await?;
    site.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    backup.restore(site, &ours, Owners::Stale).await?;
    site.kube.event("c", "VMAbandoned", &["restored without its Machine"]).await?;
    for kind in ours {
        site.kube.gone(kind, "m").await?;
    }

    // It takes them after their Machine too. The pause keeps anyone from mending them first.
    site.reconciler.stop().await?;
    backup.restore(site, &[kind::MACHINE], Owners::Stripped).await?;
    backup::pause_everything(site).await?;
    backup.restore(site, &ours, Owners::Stale).await?;
    for kind in ours {
        is_collected(site, kind, "m").await?;
    }
    cluster.set_paused(false).await?;
    site.reconciler.start().await?;
    site.kube.gone(kind::VSPHERE_MACHINE, "m").await?;
    site.kube.reason(kind::VSPHERE_VM, "m", ("VirtualMachineKept", "MachineExists"), &[]).await?;
    assert_eq!(changes(site).await?, changes_before);

    // The VM that was kept does not leak.
    cluster.delete_machine("m").await?;
    assert!(site.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn a_restore_that_the_garbage_collector_takes_apart_costs_no_vm(
    site: &Site,
) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    let changes_before = changes(site).await?;
    backup::pause_everything(site).await?;
    let backup = Backup::take(site).await?;
    backup::lose_the_management_cluster(site).await?;
    site.reconciler.start().await?;

    // A dump is applied as it is. While the cluster is paused, nobody mends an owner reference.
    backup.restore(site, &KINDS, Owners::Stale).await?;
    for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        is_collected(site, kind, "m").await?;
    }
    cluster.set_paused(false).await?;

    for kind in [kind::MACHINE, kind::VSPHERE_VM] {
        site.kube.gone(kind, "m").await?;
    }
    assert_eq!(changes(site).await?, changes_before);
    site.kube.event("c", "VMAbandoned", &["restored"]).await.map(drop)
}

async fn is_collected(site: &Site, kind: Kind, name: &str) -> Result<()> {
    eventually(&format!("the garbage collector to delete {kind} {name}"), async || {
        ensure!(site.kube.get(kind, name).await?.is_deleting(), "no deletion");
        Ok(())
    })
    .await
}
