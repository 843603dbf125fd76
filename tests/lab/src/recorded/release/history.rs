//! Takes an installation to the state that is recorded, with a machine at every stage.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use crate::{
    Cluster, ClusterEnv, eventually,
    kubernetes::{AddressPool, Cut, kind},
    vcenter::{Behaviour, Fault, FaultId, FaultKind, NETWORK},
};

const PROVISIONED: &str = "VirtualMachineProvisioned";
const REPAIR_PENDING: &str = "RepairPending";
pub(super) const CLONING: &str = "cloning";

pub(super) struct History<'a> {
    /// The one cluster with Nodes.
    pub reporting: Cluster<'a>,
    /// By their part, the Machines whose names Cluster API made up.
    pub machines: BTreeMap<String, String>,
    /// It holds the clone of [`CLONING`].
    pub slow_clone: FaultId,
}

pub(super) async fn play(env: &ClusterEnv) -> Result<History<'_>> {
    let hasty = ["--missing-vm-grace=3s", "--replace-after-unreadable-lease=1s"];
    env.reconciler.restart_with(&hasty).await?;
    let (reporting, destroyed) = cluster_under_report(env).await?;
    let missing = cluster_under_the_brake(env).await?;
    let slow_clone = cluster_of_stages(env).await?;
    let machines = [("destroyed".into(), destroyed), ("missing".into(), missing)].into();
    Ok(History { reporting, machines, slow_clone })
}

/// `reporting` is cut off. It is owed the Node of `departed`, and only reports a worker's destroyed
/// VM. Returns that worker's name too.
async fn cluster_under_report(env: &ClusterEnv) -> Result<(Cluster<'_>, String)> {
    // CAPV's finalizer marks a cluster that was taken over, for which `report` is the default.
    let taken_over =
        json!({"metadata": {"finalizers": ["vspherecluster.infrastructure.cluster.x-k8s.io"]}});
    // A loaded VM has the template's disk.
    let same_disk = json!({"spec": {"template": {"spec": {"diskGiB": null}}}});
    let plan = env.cluster("reporting").workers(2).patch(kind::VSPHERE_CLUSTER, taken_over);
    let cluster = plan.patch(kind::VSPHERE_MACHINE_TEMPLATE, same_disk).create().await?;
    cluster.running(1, 2).await?;
    let destroyed = cluster.workers().await?.remove(0);
    cluster.add_worker("departed").await?;
    cluster.running(1, 3).await?;

    env.vcenter.govc(&["vm.destroy", &destroyed]).await?;
    env.kube.reason(kind::VSPHERE_MACHINE, &destroyed, (REPAIR_PENDING, "ReportOnly"), &[]).await?;

    cluster.workload()?.network.cut(Cut::Everyone).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "reporting", "WorkloadAPIReachable", "False").await?;
    env.vcenter.govc(&["vm.destroy", "departed"]).await?;
    cluster.delete_machine("departed").await?;
    Ok((cluster, destroyed))
}

/// `braked` has had one missing VM replaced. Only the ledger knows, and so the brake holds for the
/// second, whose Machine's name is returned.
async fn cluster_under_the_brake(env: &ClusterEnv) -> Result<String> {
    let cluster = env.bare_cluster("braked").create().await?;
    let [replaced, missing, _]: [String; 3] =
        cluster.deploy(3).await?.try_into().map_err(|names| anyhow!("workers {names:?}"))?;
    destroy_unseen(env, &replaced).await?;
    env.kube.gone(kind::MACHINE, &replaced).await?;
    cluster.deployed(3).await?;
    destroy_unseen(env, &missing).await?;
    env.kube.reason(kind::VSPHERE_MACHINE, &missing, (REPAIR_PENDING, "Braked"), &[]).await?;
    Ok(missing)
}

async fn destroy_unseen(env: &ClusterEnv, vm: &str) -> Result<()> {
    env.gateway.stop().await?;
    env.vcenter.govc(&["vm.destroy", vm]).await?;
    env.vcenter.forget_tasks().await?;
    env.gateway.start().await
}

/// Each machine of `stages` is named for where it stands. Returns the fault that holds the clone.
async fn cluster_of_stages(env: &ClusterEnv) -> Result<FaultId> {
    let cluster = env.bare_cluster("stages").create().await?;
    let pool = AddressPool::start(&env.kube);
    for name in ["running", "abandoned", "deleting", "ghost"] {
        cluster.add_machine(name, pooled()).await?;
        cluster.provisioned(name).await?;
    }
    drop(pool);

    let abandon = "mooring.infrastructure.cluster.x-k8s.io/abandon-vm";
    env.kube.annotate(kind::MACHINE, "abandoned", abandon, Some("true")).await?;
    cluster.delete_machine("abandoned").await?;
    make_ghost(env, "ghost").await?;

    cluster.add_machine("mistyped", json!({"template": "no-such-template"})).await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "mistyped", PROVISIONED, &["no-such"]).await?;

    cluster.add_machine("unaddressed", pooled()).await?;
    let no_address = (PROVISIONED, "WaitingForIPAddress");
    env.kube.reason(kind::VSPHERE_MACHINE, "unaddressed", no_address, &[]).await?;

    let stubborn = Behaviour { ignore_shutdown: true, ..Behaviour::default() };
    env.vcenter.guests_behave("deleting", stubborn).await?;
    env.kube.delete(kind::MACHINE, "deleting").await?;
    env.kube.condition(kind::VSPHERE_VM, "deleting", "GuestSoftPowerOffSucceeded", "False").await?;

    let slow_clone = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.add_machine(CLONING, json!({})).await?;
    env.vcenter.struck(slow_clone).await?;
    env.kube.reason(kind::VSPHERE_MACHINE, CLONING, (PROVISIONED, "WaitingForClone"), &[]).await?;
    Ok(slow_clone)
}

fn pooled() -> Value {
    let device = json!({"networkName": NETWORK, "addressesFromPools": [AddressPool::reference()]});
    json!({"network": {"devices": [device]}})
}

/// Someone strips the finalizers of a Machine's two vSphere objects, and deletes them.
async fn make_ghost(env: &ClusterEnv, name: &str) -> Result<()> {
    env.reconciler.stop().await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE] {
        env.kube.patch(kind, name, json!({"metadata": {"finalizers": null}})).await?;
        env.kube.delete(kind, name).await?;
    }
    eventually("the garbage collector to delete its address claim", async || {
        let claim = env.kube.get(kind::IP_ADDRESS_CLAIM, &format!("{name}-0-0")).await?;
        ensure!(claim.is_deleting(), "{}", claim["metadata"]);
        Ok(())
    })
    .await?;
    env.reconciler.start().await?;
    let (stand_in, reported) = (format!("{name}-stand-in"), (REPAIR_PENDING, "GhostMachine"));
    env.kube.reason(kind::VSPHERE_VM, &stand_in, reported, &[]).await.map(drop)
}
