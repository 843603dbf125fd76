//! A VM is removed behind the provider's back.

use std::time::Instant;

use anyhow::Result;
use mooring_lab::{Cluster, ClusterEnv, kubernetes::kind};
use serde_json::json;

use crate::support::repairs::{
    BACKUP_HOOK, BRAKED_CLUSTERS, add_health_check, counted, destroy, exactly, guest, held_back,
    is_kept, partition, reconcile_with, replaced, vanish,
};

const SKIP_REMEDIATION: &str = "cluster.x-k8s.io/skip-remediation";
const CONTROL_PLANE_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup";

pub async fn a_destroyed_worker_is_replaced_with_or_without_a_health_check(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &["--disable-repairs=replace-machine"]).await?;
    // CAPV's finalizer marks a cluster that was taken over.
    let finalizers = ["vspherecluster.infrastructure.cluster.x-k8s.io"];
    let plan = env.cluster("c").workers(1);
    let plan = plan.patch(kind::VSPHERE_CLUSTER, json!({"metadata": {"finalizers": finalizers}}));
    let cluster = plan.create().await?;
    cluster.running(1, 1).await?;
    let [worker] = exactly(cluster.workers().await?)?;

    destroy(env, &worker).await?;
    let destroyed = Instant::now();
    for kind in [kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        env.kube.complaint(kind, &worker, "Ready", &["destroyed", "by admin at "]).await?;
        eprintln!("a destroyed VM's {kind} was seen not ready after {:.0?}", destroyed.elapsed());
    }

    held_back(env, &worker, "RepairDisabled", &["replace-machine"]).await?;
    reconcile_with(env, &[]).await?;
    held_back(env, &worker, "ReportOnly", &["delete machine"]).await?;
    env.kube.annotate(kind::MACHINE, &worker, SKIP_REMEDIATION, Some("")).await?;
    cluster.set("repair", Some("replace")).await?;
    held_back(env, &worker, "RemediationSkipped", &[]).await?;
    counted(env, "replace-machine", 0).await?;

    env.kube.annotate(kind::MACHINE, &worker, SKIP_REMEDIATION, None).await?;
    replaced(env, &worker, &["was destroyed", "The Machine is deleted"]).await?;
    cluster.running(1, 1).await?;
    counted(env, "replace-machine", 1).await?;

    a_health_check_becomes_the_route(env, &cluster).await?;

    // Replacing the only control plane machine would not bring the cluster back.
    let [only] = exactly(cluster.control_planes().await?)?;
    destroy(env, &only).await?;
    held_back(env, &only, "QuorumAtRisk", &["the only control plane machine"]).await?;
    assert_eq!(env.vcenter.calls().await?["CloneVM_Task"], 4, "one for each Machine there was");
    Ok(())
}

async fn a_health_check_becomes_the_route(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<()> {
    let tolerating = |count: u32| json!({"triggerIf": {"unhealthyLessThanOrEqualTo": count}});
    add_health_check(cluster, json!({"nodeStartupTimeoutSeconds": 0}), tolerating(0)).await?;
    env.kube.condition(kind::MACHINE_HEALTH_CHECK, "health", "RemediationAllowed", "True").await?;
    let [worker] = exactly(cluster.workers().await?)?;

    destroy(env, &worker).await?;
    held_back(env, &worker, "OutsideTriggerIf", &["1 of 2", "health"]).await?;

    let patch = json!({"spec": {"remediation": tolerating(1)}});
    env.kube.patch(kind::MACHINE_HEALTH_CHECK, "health", patch).await?;
    replaced(env, &worker, &["MachineHealthCheck health is asked"]).await?;
    cluster.running(1, 1).await?;
    counted(env, "replace-machine", 2).await?;
    let deletion = |write: &String| {
        write.starts_with("DELETE") && write.ends_with(&format!("/machines/{worker}"))
    };
    let writes = env.reconciler_network.writes().await?;
    assert!(!writes.iter().any(deletion), "it was the MachineSet that deleted it");
    Ok(())
}

pub async fn a_missing_vm_is_replaced_only_once_its_node_has_long_been_silent(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[]).await?;
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let [worker] = exactly(cluster.workers().await?)?;

    vanish(env, &[&worker]).await?;
    let alive = ("VirtualMachineLocated", "NodeStillAlive");
    env.kube.reason(kind::VSPHERE_MACHINE, &worker, alive, &[]).await?;
    env.kube.get(kind::VSPHERE_MACHINE, &worker).await?.has("Ready", "True")?;

    guest(env, &worker, |guest| guest.hold_node = true).await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, &worker, "Ready", &["missing"]).await?;
    held_back(env, &worker, "WaitingToReplace", &["Lease is stale", "replaced at"]).await?;

    reconcile_with(env, &["--replace-after-stale-lease=1s"]).await?;
    replaced(env, &worker, &["missing"]).await?;
    cluster.running(1, 1).await?;
    counted(env, "replace-machine", 1).await
}

pub async fn many_missing_vms_stop_repair_until_each_is_released(env: &ClusterEnv) -> Result<()> {
    // These clusters have no API server, so no Lease can be read.
    const HASTY: &str = "--replace-after-unreadable-lease=1s";
    reconcile_with(env, &[]).await?;
    let a = env.bare_cluster("a").create().await?;
    let b = env.bare_cluster("b").create().await?;
    let (in_a, in_b) = tokio::try_join!(a.deploy(3), b.deploy(2))?;
    let ([first, second, destroyed], [neighbour, _]) = (exactly(in_a)?, exactly(in_b)?);

    vanish(env, &[&first, &second]).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "a", "RepairBraked", "True").await?;
    for machine in [&first, &second] {
        held_back(env, machine, "Braked", &["2 of this cluster's 3", "mooring release"]).await?;
        // A health check would act on anything else.
        env.kube.get(kind::VSPHERE_MACHINE, machine).await?.has("Ready", "True")?;
    }

    a.set("release-machines", Some(&first)).await?;
    held_back(env, &first, "WaitingToReplace", &["Lease cannot be read"]).await?;
    reconcile_with(env, &[HASTY]).await?;
    replaced(env, &first, &["missing"]).await?;
    a.deployed(3).await?;

    // Only one is missing now, but the one just replaced still counts, even after a restart.
    reconcile_with(env, &[HASTY]).await?;
    env.reconciler.shows(BRAKED_CLUSTERS, 1).await?;
    vanish(env, &[&neighbour]).await?;
    held_back(env, &neighbour, "Braked", &["3 of this vCenter's 5"]).await?;
    held_back(env, &second, "Braked", &["2 of this cluster's 3"]).await?;
    env.reconciler.shows(BRAKED_CLUSTERS, 2).await?;

    // Neither a VM that was seen destroyed nor a deletion that a person asks for is in doubt.
    destroy(env, &destroyed).await?;
    replaced(env, &destroyed, &["destroyed"]).await?;
    counted(env, "replace-machine", 1).await?;
    is_kept(env, &neighbour).await?;
    a.delete_machine(&second).await
}

pub async fn control_plane_machines_are_replaced_one_at_a_time_and_never_blind(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[]).await?;
    let cluster = env.cluster("c").control_planes(3).create().await?;
    cluster.running(3, 0).await?;
    let [deleted, lost, survivor] = exactly(cluster.control_planes().await?)?;

    partition(env, &cluster).await?;
    env.kube.annotate(kind::MACHINE, &deleted, BACKUP_HOOK, Some("")).await?;
    env.kube.delete(kind::MACHINE, &deleted).await?;
    let blocked = ("DeletionBlocked", "ControlPlaneHook");
    let ways_out = ["restore that API", "delete the whole Cluster", CONTROL_PLANE_HOOK];
    env.kube.reason(kind::VSPHERE_MACHINE, &deleted, blocked, &ways_out).await?;

    // Even with its VM gone, it is released from the drain and from nothing else.
    destroy(env, &deleted).await?;
    env.kube.event(&deleted, "DeletionReleased", &[]).await?;
    destroy(env, &lost).await?;
    held_back(env, &lost, "WaitingForWorkloadAPI", &[]).await?;
    let machine = env.kube.get(kind::MACHINE, &deleted).await?;
    for hook in [CONTROL_PLANE_HOOK, BACKUP_HOOK] {
        assert!(machine["metadata"]["annotations"][hook].is_string(), "{hook} was removed");
    }

    cluster.workload()?.network.heal().await?;
    held_back(env, &lost, "WaitingForControlPlane", &[]).await?;
    env.kube.annotate(kind::MACHINE, &deleted, BACKUP_HOOK, None).await?;
    replaced(env, &lost, &["was destroyed"]).await?;
    cluster.running(3, 0).await?;
    is_kept(env, &survivor).await?;
    counted(env, "replace-machine", 1).await
}
