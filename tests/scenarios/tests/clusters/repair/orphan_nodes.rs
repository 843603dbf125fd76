//! A Node outlives its Machine.

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv, eventually,
    kubernetes::{Cut, kind},
    vcenter::{self, Fault, FaultKind},
};
use serde_json::json;
use uuid::Uuid;

use crate::support::repairs::{
    BRAKED_CLUSTERS, add_node, counted, destroy, exactly, guest, keep_renewing, reconcile_with,
};

/// The six ways in which Cluster API alone leaves a Node behind.
pub async fn a_machine_deleted_as_its_node_joins_leaves_no_node(env: &ClusterEnv) -> Result<()> {
    reconcile_with(env, &[]).await?;
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;

    the_machine_is_not_provisioned_yet(env, &cluster, "early").await?;
    the_node_has_no_provider_id_yet(env, &cluster, "nameless").await?;
    for (name, id) in [("rke2", "rke2://rke2"), ("bare", "vsphere://")] {
        the_provider_id_names_no_vm(env, &cluster, name, id).await?;
    }
    the_node_joins_as_its_vm_is_stopped(env, &cluster, "late").await?;
    the_workload_api_is_down(env, &cluster, "unseen").await?;

    // Cluster API never deletes the Node of the last control plane machine.
    let [last] = exactly(cluster.control_planes().await?)?;
    cluster.delete_machine(&last).await?;
    mooring_deletes(env, &cluster, &last).await
}

async fn the_machine_is_not_provisioned_yet(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    name: &str,
) -> Result<()> {
    guest(env, name, |guest| guest.tools_silent = true).await?;
    let delay = env.vcenter.inject(Fault::new(FaultKind::Delay).on("PowerOnVM_Task")).await?;
    cluster.add_worker(name).await?;
    env.vcenter.struck(delay).await?;
    let vm = env.vcenter.vm(name).await?;
    let published = env.kube.get(kind::VSPHERE_MACHINE, name).await?;
    assert_eq!(vm.power_state, "poweredOff");
    assert_eq!(published.text("/spec/providerID"), format!("vsphere://{}", vm.bios_uuid));
    env.vcenter.clear(delay).await?;

    joins_unclaimed(env, cluster, name, name).await?;
    cluster.delete_machine(name).await?;
    cluster.workload()?.kube.gone(kind::NODE, name).await
}

async fn the_node_has_no_provider_id_yet(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    name: &str,
) -> Result<()> {
    // With another name than its Machine, only its `systemUUID` tells whose it is.
    let domain = Some("lab.invalid".to_owned());
    guest(env, name, |guest| (guest.hold_provider_id, guest.domain) = (true, domain)).await?;
    let node = format!("{name}.lab.invalid");
    cluster.add_worker(name).await?;
    joins_unclaimed(env, cluster, name, &node).await?;

    cluster.delete_machine(name).await?;
    mooring_deletes(env, cluster, &node).await
}

async fn the_provider_id_names_no_vm(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    name: &str,
    id: &str,
) -> Result<()> {
    guest(env, name, |guest| guest.hold_provider_id = true).await?;
    cluster.add_worker(name).await?;
    joins_unclaimed(env, cluster, name, name).await?;
    cluster.workload()?.kube.patch(kind::NODE, name, json!({"spec": {"providerID": id}})).await?;
    cluster.delete_machine(name).await?;
    mooring_deletes(env, cluster, name).await
}

async fn the_node_joins_as_its_vm_is_stopped(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    name: &str,
) -> Result<()> {
    guest(env, name, |guest| (guest.tools_silent, guest.hold_node) = (true, true)).await?;
    cluster.add_worker(name).await?;
    eventually("the guest to boot", async || env.vcenter.guest(name).await).await?;

    let delay = env.vcenter.inject(Fault::new(FaultKind::Delay).on("PowerOffVM_Task")).await?;
    env.kube.delete(kind::MACHINE, name).await?;
    env.vcenter.struck(delay).await?;
    // Cluster API must not get another look while it has an id to look for.
    let network = &cluster.workload()?.network;
    network.cut(Cut::ClusterApi).await?;
    guest(env, name, |guest| guest.tools_silent = true).await?;
    joins_unclaimed(env, cluster, name, name).await?;
    env.vcenter.clear(delay).await?;

    env.kube.gone(kind::VSPHERE_MACHINE, name).await?;
    network.heal().await?;
    env.kube.gone(kind::MACHINE, name).await?;
    mooring_deletes(env, cluster, name).await
}

async fn the_workload_api_is_down(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    name: &str,
) -> Result<()> {
    guest(env, name, |guest| guest.hold_node = true).await?;
    cluster.add_worker(name).await?;
    cluster.provisioned(name).await?;

    let workload = cluster.workload()?;
    workload.network.cut(Cut::Everyone).await?;
    guest(env, name, |_| ()).await?;
    joins_unclaimed(env, cluster, name, name).await?;
    cluster.delete_machine(name).await?;
    workload.kube.get(kind::NODE, name).await?;

    workload.network.heal().await?;
    mooring_deletes(env, cluster, name).await
}

/// Waits for a Node, and checks that its Machine does not know of it.
async fn joins_unclaimed(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    machine: &str,
    node: &str,
) -> Result<()> {
    cluster.workload()?.kube.condition(kind::NODE, node, "Ready", "True").await?;
    assert_eq!(env.kube.get(kind::MACHINE, machine).await?.text("/status/nodeRef/name"), "");
    Ok(())
}

async fn mooring_deletes(env: &ClusterEnv, cluster: &Cluster<'_>, node: &str) -> Result<()> {
    env.kube.event(&cluster.name, "NodeDeleted", &[&format!("Node {node} was")]).await?;
    cluster.workload()?.kube.gone(kind::NODE, node).await
}

pub async fn the_sweep_deletes_only_silent_nodes_whose_vm_is_gone(env: &ClusterEnv) -> Result<()> {
    const HASTY: &str = "--replace-after-stale-lease=1s";
    const SPARED: [&str; 4] = ["foreign", "living", "physical", "renewing"];
    reconcile_with(env, &[HASTY, "--disable-repairs=delete-node"]).await?;
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    let workload = &cluster.workload()?.kube;
    let living = clone_by_hand(env, "living").await?;

    // Those to be spared come first, so every verdict on the others has passed over them too.
    let absent = || Uuid::new_v4().to_string();
    add_node(workload, "foreign", "aws:///zone/i-1", &absent()).await?;
    add_node(workload, "living", &format!("vsphere://{living}"), &living).await?;
    add_node(workload, "renewing", &format!("vsphere://{}", absent()), "").await?;
    add_node(workload, "physical", "", &absent()).await?;
    add_node(workload, "gone-a", &format!("vsphere://{}", absent()), "").await?;
    add_node(workload, "gone-b", &format!("vsphere://{}", absent()), "").await?;

    let story = async {
        let spared_for = async |reason| {
            for node in ["gone-a", "gone-b"] {
                env.kube.event("c", reason, &[node]).await?;
            }
            let nodes = workload.names(kind::NODE).await?;
            ensure!(nodes.len() == 7, "under {reason}, only {nodes:?} are left");
            Ok(())
        };
        spared_for("RepairDisabled").await?;
        cluster.set("repair", Some("report")).await?;
        reconcile_with(env, &[HASTY]).await?;
        spared_for("ReportOnly").await?;
        cluster.set("repair", None).await?;
        spared_for("Braked").await?;
        env.reconciler.shows(BRAKED_CLUSTERS, 1).await?;

        // A release lifts the brake, and none of the other conditions.
        let everything = format!("gone-a,gone-b,{}", SPARED.join(","));
        cluster.set("release-machines", Some(&everything)).await?;
        mooring_deletes(env, &cluster, "gone-a").await?;
        mooring_deletes(env, &cluster, "gone-b").await?;
        counted(env, "delete-node", 2).await?;
        let left = workload.names(kind::NODE).await?;
        assert_eq!(left[1..], SPARED);

        destroy(env, "living").await?;
        mooring_deletes(env, &cluster, "living").await
    };
    tokio::select! {
        told = story => told,
        Err(failure) = keep_renewing(workload, "renewing") => Err(failure),
    }
}

/// Makes a VM that Mooring has no object for, and returns its BIOS UUID.
async fn clone_by_hand(env: &ClusterEnv, name: &str) -> Result<String> {
    let (template, pool) = (vcenter::TEMPLATE, vcenter::RESOURCE_POOL);
    env.vcenter.govc(&["vm.clone", "-on=false", "-vm", template, "-pool", pool, name]).await?;
    Ok(env.vcenter.vm(name).await?.bios_uuid)
}
