//! Machines are lost and deleted while the management cluster cannot reach their cluster.

use std::fs;

use anyhow::Result;
use mooring_lab::{
    Cluster, ClusterEnv,
    kubernetes::{Cut, kind},
};
use serde_json::{Value, json};

use crate::support::repairs::{
    BACKUP_HOOK, add_health_check, asked, counted, destroy, exactly, partition, reconcile_with,
    replaced, workload_api_is,
};

const EXCLUDES: [&str; 2] = [
    "machine.cluster.x-k8s.io/exclude-node-draining",
    "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach",
];

pub async fn vm_work_goes_on_in_a_partition_and_the_nodes_follow_after_it(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[]).await?;
    let cluster = env.cluster("c").workers(2).create().await?;
    let other = env.bare_cluster("other").create().await?;
    cluster.running(1, 2).await?;
    let checks = json!({"nodeStartupTimeoutSeconds": 0});
    add_health_check(&cluster, checks, Value::Null).await?;
    let [lost, deleted] = exactly(cluster.workers().await?)?;
    let workload = cluster.workload()?;

    workload.network.cut(Cut::ClusterApi).await?;
    workload_api_is(env, &cluster, "ClusterAPICutOff", &["Cluster API's pod"]).await?;
    partition(env, &cluster).await?;
    env.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;

    // Bootstrap data that needs no join token lets the cut-off cluster clone too.
    let data = json!({"stringData": {"format": "cloud-config", "value": "#cloud-config\n"}});
    cluster.add(kind::SECRET, "c-bootstrap", data).await?;
    tokio::try_join!(lives_and_dies(env, &cluster, "here"), lives_and_dies(env, &other, "there"))?;

    // The health check is blind, so Mooring deletes the Machine itself.
    destroy(env, &lost).await?;
    replaced(env, &lost, &["The Machine is deleted"]).await?;
    env.kube.event(&lost, "DeletionReleased", &["VM is gone"]).await?;
    counted(env, "release-deletion", 1).await?;

    cluster.set("repair", Some("report")).await?;
    env.kube.delete(kind::MACHINE, &deleted).await?;
    let command = format!("mooring release -n {} {deleted}", env.kube.namespace);
    blocked(env, &deleted, "DrainBlocked", &["may still be serving", &command]).await?;
    reconcile_with(env, &["--disable-repairs=release-deletion"]).await?;
    destroy(env, &deleted).await?;
    blocked(env, &deleted, "RepairDisabled", &["release-deletion", &command]).await?;

    // Someone asked for this deletion, so `report` does not hold it.
    reconcile_with(env, &[]).await?;
    env.kube.gone(kind::MACHINE, &deleted).await?;
    assert_eq!(env.vcenter.vms().await?.len(), 1, "the successors have no join token yet");
    assert_eq!(workload.kube.names(kind::NODE).await?.len(), 3);

    // Under `report` there is no sweep: these Nodes go because they were noted as owed.
    env.reconciler.restart().await?;
    workload.network.heal().await?;
    for node in [&lost, &deleted] {
        env.kube.event("c", "NodeDeleted", &[node, "its Machine was deleted"]).await?;
    }
    cluster.running(1, 2).await?;
    workload_api_is(env, &cluster, "Reachable", &[]).await
}

async fn lives_and_dies(env: &ClusterEnv, cluster: &Cluster<'_>, machine: &str) -> Result<()> {
    cluster.provision(machine).await?;
    cluster.delete_machine(machine).await?;
    assert!(env.vcenter.vm(machine).await.is_err());
    Ok(())
}

pub async fn a_running_worker_is_released_from_its_drain_only_within_limits(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &["--disable-repairs=all"]).await?;
    let cluster = env.cluster("c").workers(3).create().await?;
    cluster.running(1, 3).await?;
    let [first, second, storing] = exactly(cluster.workers().await?)?;
    let first_vm = env.vcenter.vm(&first).await?.reference;
    attach_volume(env, &storing).await?;

    cluster.set("release-after", Some("1s")).await?;
    partition(env, &cluster).await?;
    env.kube.annotate(kind::MACHINE, &first, BACKUP_HOOK, Some("")).await?;
    env.kube.delete(kind::MACHINE, &first).await?;
    blocked(env, &first, "DrainBlocked", &["--disable-repairs"]).await?;

    let kubeconfig = spoil_kubeconfig(env, &cluster).await?;
    reconcile_with(env, &[]).await?;
    workload_api_is(env, &cluster, "AccessRefused", &[]).await?;
    blocked(env, &first, "DrainBlocked", &["refuses Mooring"]).await?;

    cluster.set("release-after", Some("1h")).await?;
    env.kube.patch(kind::SECRET, "c-kubeconfig", kubeconfig).await?;
    blocked(env, &first, "WaitingToRelease", &["released at"]).await?;
    cluster.set("release-after", Some("1s")).await?;
    env.kube.event(&first, "DeletionReleased", &["release-after"]).await?;
    assert_eq!(excludes(env, &first).await?, EXCLUDES);

    env.kube.delete(kind::MACHINE, &second).await?;
    blocked(env, &second, "DrainBlocked", &["another released Machine"]).await?;
    assert_eq!(env.vcenter.vm(&first).await?.power_state, "poweredOn", "the hook still holds it");
    env.kube.annotate(kind::MACHINE, &first, BACKUP_HOOK, None).await?;
    env.kube.gone(kind::MACHINE, &first).await?;
    assert_eq!(asked(env, "ShutdownGuest", &first_vm).await?, 1);
    blocked(env, &second, "DrainBlocked", &["replacements are not ready"]).await?;

    env.kube.delete(kind::MACHINE, &storing).await?;
    blocked(env, &storing, "DrainBlocked", &["volumes attached"]).await?;
    blocked(env, &second, "DrainBlocked", &["the last worker"]).await?;
    counted(env, "release-deletion", 1).await
}

/// Waits until a deletion says why it waits, and checks that it has not been released.
async fn blocked(env: &ClusterEnv, machine: &str, reason: &str, words: &[&str]) -> Result<()> {
    env.kube.reason(kind::VSPHERE_MACHINE, machine, ("DeletionBlocked", reason), words).await?;
    assert_eq!(excludes(env, machine).await?, [""; 0]);
    Ok(())
}

async fn excludes(env: &ClusterEnv, machine: &str) -> Result<Vec<&'static str>> {
    let machine = env.kube.get(kind::MACHINE, machine).await?;
    let annotations = &machine["metadata"]["annotations"];
    Ok(EXCLUDES.into_iter().filter(|key| annotations[key].is_string()).collect())
}

async fn attach_volume(env: &ClusterEnv, vm: &str) -> Result<()> {
    const VOLUME: &str = "volumes/data.vmdk";
    env.vcenter.govc(&["datastore.mkdir", "volumes"]).await?;
    env.vcenter.govc(&["datastore.disk.create", "-size=1M", VOLUME]).await?;
    let attach = ["vm.disk.attach", "-vm", vm, "-link=false", "-disk", VOLUME];
    env.vcenter.govc(&attach).await.map(drop)
}

/// Makes the kubeconfig lead past the partition, to a 401. Returns the patch that restores it.
async fn spoil_kubeconfig(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<Value> {
    let secret = env.kube.get(kind::SECRET, "c-kubeconfig").await?;
    let mut direct: Value =
        serde_json::from_str(&fs::read_to_string(&cluster.workload()?.kubeconfig)?)?;
    direct["users"][0]["user"]["token"] = "expired".into();
    let patch = json!({"stringData": {"value": direct.to_string()}});
    env.kube.patch(kind::SECRET, "c-kubeconfig", patch).await?;
    Ok(json!({"data": secret["data"]}))
}
