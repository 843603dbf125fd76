//! A VM is removed behind the provider's back.

use std::time::Instant;

use anyhow::Result;
use mooring_lab::{Cluster, Site, kubernetes::kind};
use serde_json::json;

use crate::support::repairs::{
    BACKUP_HOOK, BRAKED_CLUSTERS, add_health_check, counted, destroy, exactly, guest, held_back,
    is_kept, partition, reconcile_with, replaced, vanish,
};

const SKIP_REMEDIATION: &str = "cluster.x-k8s.io/skip-remediation";
const CONTROL_PLANE_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup";

pub async fn a_destroyed_worker_is_replaced_with_or_without_a_health_check(
    site: &Site,
) -> Result<()> {
    reconcile_with(site, &["--disable-repairs=replace-machine"]).await?;
    // CAPV's finalizer marks a cluster that was taken over.
    let finalizers = ["vspherecluster.infrastructure.cluster.x-k8s.io"];
    let plan = site.cluster("c").workers(1);
    let plan = plan.patch(kind::VSPHERE_CLUSTER, json!({"metadata": {"finalizers": finalizers}}));
    let cluster = plan.create().await?;
    cluster.running(1, 1).await?;
    let [worker] = exactly(cluster.workers().await?)?;

    destroy(site, &worker).await?;
    let destroyed = Instant::now();
    for kind in [kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        site.kube.complaint(kind, &worker, "Ready", &["destroyed", "by admin at "]).await?;
        eprintln!("a destroyed VM's {kind} was seen not ready after {:.0?}", destroyed.elapsed());
    }

    held_back(site, &worker, "RepairDisabled", &["replace-machine"]).await?;
    reconcile_with(site, &[]).await?;
    held_back(site, &worker, "ReportOnly", &["delete machine"]).await?;
    site.kube.annotate(kind::MACHINE, &worker, SKIP_REMEDIATION, Some("")).await?;
    cluster.set("repair", Some("replace")).await?;
    held_back(site, &worker, "RemediationSkipped", &[]).await?;
    counted(site, "replace-machine", 0).await?;

    site.kube.annotate(kind::MACHINE, &worker, SKIP_REMEDIATION, None).await?;
    replaced(site, &worker, &["was destroyed", "The Machine is deleted"]).await?;
    cluster.running(1, 1).await?;
    counted(site, "replace-machine", 1).await?;

    a_health_check_becomes_the_route(site, &cluster).await?;

    // Replacing the only control plane machine would not bring the cluster back.
    let [only] = exactly(cluster.control_planes().await?)?;
    destroy(site, &only).await?;
    held_back(site, &only, "QuorumAtRisk", &["0 of the other 0"]).await?;
    assert_eq!(site.vcenter.calls().await?["CloneVM_Task"], 4, "one for each Machine there was");
    Ok(())
}

async fn a_health_check_becomes_the_route(site: &Site, cluster: &Cluster<'_>) -> Result<()> {
    let tolerating = |count: u32| json!({"triggerIf": {"unhealthyLessThanOrEqualTo": count}});
    add_health_check(cluster, json!({"nodeStartupTimeoutSeconds": 0}), tolerating(0)).await?;
    site.kube.condition(kind::MACHINE_HEALTH_CHECK, "health", "RemediationAllowed", "True").await?;
    let [worker] = exactly(cluster.workers().await?)?;

    destroy(site, &worker).await?;
    held_back(site, &worker, "OutsideTriggerIf", &["1 of 2", "health"]).await?;

    let patch = json!({"spec": {"remediation": tolerating(1)}});
    site.kube.patch(kind::MACHINE_HEALTH_CHECK, "health", patch).await?;
    replaced(site, &worker, &["MachineHealthCheck health is asked"]).await?;
    cluster.running(1, 1).await?;
    counted(site, "replace-machine", 2).await?;
    let deletion = |write: &String| {
        write.starts_with("DELETE") && write.ends_with(&format!("/machines/{worker}"))
    };
    let writes = site.reconciler_network.writes().await?;
    assert!(!writes.iter().any(deletion), "it was the MachineSet that deleted it");
    Ok(())
}

pub async fn a_missing_vm_is_replaced_only_once_its_node_has_long_been_silent(
    site: &Site,
) -> Result<()> {
    reconcile_with(site, &[]).await?;
    let cluster = site.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let [worker] = exactly(cluster.workers().await?)?;

    vanish(site, &[&worker]).await?;
    let alive = ("VirtualMachineLocated", "NodeStillAlive");
    site.kube.reason(kind::VSPHERE_MACHINE, &worker, alive, &[]).await?;
    site.kube.get(kind::VSPHERE_MACHINE, &worker).await?.has("Ready", "True")?;

    guest(site, &worker, |guest| guest.hold_node = true).await?;
    site.kube.complaint(kind::VSPHERE_MACHINE, &worker, "Ready", &["missing"]).await?;
    held_back(site, &worker, "WaitingToReplace", &["Lease is stale", "replaced at"]).await?;

    reconcile_with(site, &["--replace-after-stale-lease=1s"]).await?;
    replaced(site, &worker, &["missing"]).await?;
    cluster.running(1, 1).await?;
    counted(site, "replace-machine", 1).await
}

pub async fn many_missing_vms_stop_repair_until_each_is_released(site: &Site) -> Result<()> {
    // These clusters have no API server, so no Lease can be read.
    const HASTY: &str = "--replace-after-unreadable-lease=1s";
    reconcile_with(site, &[]).await?;
    let a = site.bare_cluster("a").create().await?;
    let b = site.bare_cluster("b").create().await?;
    let (in_a, in_b) = tokio::try_join!(a.deploy(3), b.deploy(2))?;
    let ([first, second, destroyed], [neighbour, _]) = (exactly(in_a)?, exactly(in_b)?);

    vanish(site, &[&first, &second]).await?;
    site.kube.condition(kind::VSPHERE_CLUSTER, "a", "RepairBraked", "True").await?;
    for machine in [&first, &second] {
        held_back(site, machine, "Braked", &["2 of this cluster's 3", "mooring release"]).await?;
        // A health check would act on anything else.
        site.kube.get(kind::VSPHERE_MACHINE, machine).await?.has("Ready", "True")?;
    }

    a.set("release-machines", Some(&first)).await?;
    held_back(site, &first, "WaitingToReplace", &["Lease cannot be read"]).await?;
    reconcile_with(site, &[HASTY]).await?;
    replaced(site, &first, &["missing"]).await?;
    a.deployed(3).await?;

    // Only one is missing now, but the one just replaced still counts, even after a restart.
    reconcile_with(site, &[HASTY]).await?;
    site.reconciler.shows(BRAKED_CLUSTERS, 1).await?;
    vanish(site, &[&neighbour]).await?;
    held_back(site, &neighbour, "Braked", &["3 of this vCenter's 5"]).await?;
    held_back(site, &second, "Braked", &["2 of this cluster's 3"]).await?;
    site.reconciler.shows(BRAKED_CLUSTERS, 2).await?;

    // Neither a VM that was seen destroyed nor a deletion that a person asks for is in doubt.
    destroy(site, &destroyed).await?;
    replaced(site, &destroyed, &["destroyed"]).await?;
    counted(site, "replace-machine", 1).await?;
    is_kept(site, &neighbour).await?;
    a.delete_machine(&second).await
}

pub async fn control_plane_machines_are_replaced_one_at_a_time_and_never_blind(
    site: &Site,
) -> Result<()> {
    reconcile_with(site, &[]).await?;
    let cluster = site.cluster("c").control_planes(3).create().await?;
    cluster.running(3, 0).await?;
    let [deleted, lost, survivor] = exactly(cluster.control_planes().await?)?;

    partition(site, &cluster).await?;
    site.kube.annotate(kind::MACHINE, &deleted, BACKUP_HOOK, Some("")).await?;
    site.kube.delete(kind::MACHINE, &deleted).await?;
    let blocked = ("DeletionBlocked", "ControlPlaneHook");
    let ways_out = ["restore that API", "delete the whole Cluster", CONTROL_PLANE_HOOK];
    site.kube.reason(kind::VSPHERE_MACHINE, &deleted, blocked, &ways_out).await?;

    // Even with its VM gone, it is released from the drain and from nothing else.
    destroy(site, &deleted).await?;
    site.kube.event(&deleted, "DeletionReleased", &[]).await?;
    destroy(site, &lost).await?;
    held_back(site, &lost, "WaitingForWorkloadAPI", &[]).await?;
    let machine = site.kube.get(kind::MACHINE, &deleted).await?;
    for hook in [CONTROL_PLANE_HOOK, BACKUP_HOOK] {
        assert!(machine["metadata"]["annotations"][hook].is_string(), "{hook} was removed");
    }

    cluster.workload()?.network.heal().await?;
    held_back(site, &lost, "WaitingForControlPlane", &[]).await?;
    site.kube.annotate(kind::MACHINE, &deleted, BACKUP_HOOK, None).await?;
    replaced(site, &lost, &["was destroyed"]).await?;
    cluster.running(3, 0).await?;
    is_kept(site, &survivor).await?;
    counted(site, "replace-machine", 1).await
}
