//! The five failures that Mooring exists to end, and its automatic repairs: `docs/failures.md`.

mod cut_off;
mod ghosts;
mod guest_network;
mod lost_vms;
mod orphan_nodes;
mod remediation;
mod stale_references;

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, Scenario, Site,
    kubernetes::{Cut, kind},
    vcenter::{Behaviour, Fault},
};
use serde_json::{Value, json};

/// Short, but with room for a busy machine to miss a probe or a renewal.
const SHORT_TIMEOUTS: [&str; 3] =
    ["--missing-vm-grace=5s", "--node-lease-timeout=12s", "--workload-probe-interval=6s"];
const BRAKED_CLUSTERS: &str = "mooring_braked_clusters";
/// Another controller's hook, which holds a deletion just before the provider hears of it.
const BACKUP_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup";

/// The longest come first.
pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        cut_off::vm_work_goes_on_in_a_partition_and_the_nodes_follow_after_it,
        lost_vms::control_plane_machines_are_replaced_one_at_a_time_and_never_blind,
        remediation::a_machine_that_a_restart_does_not_cure_is_replaced_within_limits,
        remediation::a_control_plane_that_loses_its_network_while_growing_reaches_three,
        guest_network::a_control_plane_vm_is_reset_only_on_good_evidence_and_only_once,
        cut_off::a_running_worker_is_released_from_its_drain_only_within_limits,
        lost_vms::a_missing_vm_is_replaced_only_once_its_node_has_long_been_silent,
        orphan_nodes::the_sweep_deletes_only_silent_nodes_whose_vm_is_gone,
        orphan_nodes::a_machine_deleted_as_its_node_joins_leaves_no_node,
        lost_vms::a_destroyed_worker_is_replaced_with_or_without_a_health_check,
        lost_vms::many_missing_vms_stop_repair_until_each_is_released,
        stale_references::a_clone_in_flight_leaves_no_vm_whatever_was_saved,
        stale_references::a_gone_vms_machine_deletes_whatever_was_saved,
        stale_references::a_present_vm_is_destroyed_whatever_was_saved,
        stale_references::a_clone_that_cannot_be_read_is_not_taken_for_finished,
        guest_network::each_kind_of_network_trouble_is_named,
        ghosts::a_ghost_machine_is_replaced_only_if_its_vm_is_gone,
        ghosts::a_ghost_machines_vm_goes_with_it_though_no_object_named_it,
    ]
}

/// Starts the reconciler anew, with short timeouts and these flags.
async fn reconcile_with(site: &Site, flags: &[&str]) -> Result<()> {
    site.reconciler.restart_with(&[&SHORT_TIMEOUTS, flags].concat()).await
}

/// Waits until the reconciler has counted so many repairs of a kind since it started.
async fn counted(site: &Site, repair: &str, count: u32) -> Result<()> {
    site.reconciler.shows(&format!(r#"mooring_repairs_total{{repair="{repair}"}}"#), count).await
}

/// Waits until a machine says why it is not repaired, and checks that it is not being deleted.
async fn held_back(site: &Site, machine: &str, reason: &str, words: &[&str]) -> Result<()> {
    site.kube.reason(kind::VSPHERE_MACHINE, machine, ("RepairPending", reason), words).await?;
    is_kept(site, machine).await
}

async fn is_kept(site: &Site, machine: &str) -> Result<()> {
    let deleting = site.kube.get(kind::MACHINE, machine).await?.is_deleting();
    ensure!(!deleting, "Machine {machine} is being deleted");
    Ok(())
}

/// Waits until Mooring has had a Machine deleted, and returns its explanation.
async fn replaced(site: &Site, machine: &str, words: &[&str]) -> Result<String> {
    let explanation = site.kube.event(machine, "ReplacingMachine", words).await?;
    site.kube.gone(kind::MACHINE, machine).await?;
    Ok(explanation)
}

async fn destroy(site: &Site, vm: &str) -> Result<()> {
    site.vcenter.govc(&["vm.destroy", vm]).await.map(drop)
}

/// Takes running VMs out of sight while the gateway is away, so that nobody sees how they left.
async fn vanish(site: &Site, vms: &[&str]) -> Result<()> {
    site.gateway.stop().await?;
    for vm in vms {
        site.vcenter.inject(Fault::hide(vm, &[])).await?;
    }
    site.gateway.start().await
}

/// Changes how a VM's guest behaves, starting from a healthy one.
async fn guest(site: &Site, vm: &str, change: impl FnOnce(&mut Behaviour)) -> Result<()> {
    let mut behaviour = Behaviour::default();
    change(&mut behaviour);
    site.vcenter.guests_behave(vm, behaviour).await
}

/// Cuts the management cluster off from a workload cluster, and waits until Mooring says so.
async fn partition(site: &Site, cluster: &Cluster<'_>) -> Result<()> {
    cluster.workload()?.network.cut(Cut::Everyone).await?;
    workload_api_is(site, cluster, "Unreachable", &[]).await
}

async fn workload_api_is(
    site: &Site,
    cluster: &Cluster<'_>,
    reason: &str,
    words: &[&str],
) -> Result<()> {
    let condition = ("WorkloadAPIReachable", reason);
    site.kube.reason(kind::VSPHERE_CLUSTER, &cluster.name, condition, words).await.map(drop)
}

/// Adds the MachineHealthCheck `health`, which selects every Machine of the cluster.
async fn add_health_check(cluster: &Cluster<'_>, checks: Value, remediation: Value) -> Result<()> {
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
async fn asked(site: &Site, method: &str, reference: &str) -> Result<usize> {
    let requests = site.vcenter.requests(method).await?;
    Ok(requests.iter().filter(|request| request.target == reference).count())
}

/// The names, if there are as many as the story expects.
fn exactly<const N: usize>(names: Vec<String>) -> Result<[String; N]> {
    names.try_into().map_err(|names| anyhow::anyhow!("expected {N} names, but got {names:?}"))
}
