//! What the scenarios of repairs and of blocked deletions do and wait for.

use std::{convert::Infallible, time::Duration};

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv,
    kubernetes::{Cut, Kube, kind},
    vcenter::{Behaviour, Fault},
};
use serde_json::{Value, json};

/// Short, but with room for a busy machine to miss a probe or a renewal.
const SHORT_TIMEOUTS: [&str; 3] =
    ["--missing-vm-grace=5s", "--node-lease-timeout=12s", "--workload-probe-interval=6s"];
pub const BRAKED_CLUSTERS: &str = "mooring_braked_clusters";
/// Another controller's hook, which holds a deletion just before the provider hears of it.
pub const BACKUP_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup";

/// Starts the reconciler anew with these flags, and with short timeouts unless they say otherwise.
pub async fn reconcile_with(env: &ClusterEnv, flags: &[&str]) -> Result<()> {
    let name = |flag: &str| flag.split('=').next().map(str::to_owned);
    let usual = SHORT_TIMEOUTS
        .into_iter()
        .filter(|usual| flags.iter().all(|flag| name(flag) != name(usual)));
    env.reconciler.restart_with(&usual.chain(flags.iter().copied()).collect::<Vec<_>>()).await
}

/// Waits until the reconciler has counted so many repairs of a kind since it started.
pub async fn counted(env: &ClusterEnv, repair: &str, count: u32) -> Result<()> {
    env.reconciler.shows(&format!(r#"mooring_repairs_total{{repair="{repair}"}}"#), count).await
}

/// Waits until a machine says why it is not repaired, and checks that it is not being deleted.
pub async fn held_back(
    env: &ClusterEnv,
    machine: &str,
    reason: &str,
    words: &[&str],
) -> Result<()> {
    env.kube.reason(kind::VSPHERE_MACHINE, machine, ("RepairPending", reason), words).await?;
    is_kept(env, machine).await
}

pub async fn is_kept(env: &ClusterEnv, machine: &str) -> Result<()> {
    let deleting = env.kube.get(kind::MACHINE, machine).await?.is_deleting();
    ensure!(!deleting, "Machine {machine} is being deleted");
    Ok(())
}

/// Waits until Mooring has had a Machine deleted, and returns its explanation.
pub async fn replaced(env: &ClusterEnv, machine: &str, words: &[&str]) -> Result<String> {
    let explanation = env.kube.event(machine, "ReplacingMachine", words).await?;
    env.kube.gone(kind::MACHINE, machine).await?;
    Ok(explanation)
}

pub async fn destroy(env: &ClusterEnv, vm: &str) -> Result<()> {
    env.vcenter.govc(&["vm.destroy", vm]).await.map(drop)
}

/// Takes running VMs out of sight while the gateway is away, so that nobody sees how they left.
pub async fn vanish(env: &ClusterEnv, vms: &[&str]) -> Result<()> {
    env.gateway.stop().await?;
    for vm in vms {
        env.vcenter.inject(Fault::hide(vm, &[])).await?;
    }
    env.gateway.start().await
}

/// Changes how a VM's guest behaves, starting from a healthy one.
pub async fn guest(env: &ClusterEnv, vm: &str, change: impl FnOnce(&mut Behaviour)) -> Result<()> {
    let mut behaviour = Behaviour::default();
    change(&mut behaviour);
    env.vcenter.guests_behave(vm, behaviour).await
}

/// Cuts the management cluster off from a workload cluster, and waits until Mooring says so.
pub async fn partition(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<()> {
    cluster.workload()?.network.cut(Cut::Everyone).await?;
    workload_api_is(env, cluster, "Unreachable", &[]).await
}

pub async fn workload_api_is(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    reason: &str,
    words: &[&str],
) -> Result<()> {
    let condition = ("WorkloadAPIReachable", reason);
    env.kube.reason(kind::VSPHERE_CLUSTER, &cluster.name, condition, words).await.map(drop)
}

/// Adds the MachineHealthCheck `health`, which selects every Machine of the cluster.
pub async fn add_health_check(
    cluster: &Cluster<'_>,
    checks: Value,
    remediation: Value,
) -> Result<()> {
    let selector = json!({"matchLabels": {"cluster.x-k8s.io/cluster-name": cluster.name}});
    let spec = json!({
        "clusterName": cluster.name,
        "selector": selector,
        "checks": checks,
        "remediation": remediation,
    });
    cluster.add(kind::MACHINE_HEALTH_CHECK, "health", json!({"spec": spec})).await
}

/// How often vCenter was asked to do this to a VM.
pub async fn asked(env: &ClusterEnv, method: &str, reference: &str) -> Result<usize> {
    let requests = env.vcenter.requests(method).await?;
    Ok(requests.iter().filter(|request| request.target == reference).count())
}

/// The names, if there are as many as the story expects.
pub fn exactly<const N: usize>(names: Vec<String>) -> Result<[String; N]> {
    names.try_into().map_err(|names| anyhow::anyhow!("expected {N} names, but got {names:?}"))
}

pub async fn add_node(
    workload: &Kube,
    name: &str,
    provider_id: &str,
    system_uuid: &str,
) -> Result<()> {
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name},
        "spec": {"providerID": provider_id},
        "status": {"nodeInfo": {"systemUUID": system_uuid}},
    });
    workload.create(&node).await
}

/// Plays a kubelet whose clock is years slow: it is the change that shows life.
pub async fn keep_renewing(workload: &Kube, node: &str) -> Result<Infallible> {
    let leases = workload.in_namespace("kube-node-lease");
    let metadata = json!({"name": node});
    let lease =
        json!({"apiVersion": kind::LEASE.api_version, "kind": "Lease", "metadata": metadata});
    leases.create(&lease).await?;
    let mut renewals = 0;
    loop {
        renewals += 1;
        let time = format!("2001-01-01T00:00:00.{renewals:06}Z");
        leases.patch(kind::LEASE, node, json!({"spec": {"renewTime": time}})).await?;
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

/// Adds a health check that has a machine restarted once, and gives it so long to recover.
pub async fn restart_first(cluster: &Cluster<'_>, checks: Value, seconds: u32) -> Result<()> {
    let (kind, name) = (kind::VSPHERE_REMEDIATION_TEMPLATE, "restart-first");
    let spec = json!({"retryLimit": 1, "timeoutSeconds": seconds});
    cluster.add(kind, name, json!({"spec": {"template": {"spec": spec}}})).await?;
    let template = json!({"apiVersion": kind.api_version, "kind": kind.name, "name": name});
    add_health_check(cluster, checks, json!({"templateRef": template})).await
}
