//! A deletion that nobody meant, or whose time has not come, destroys nothing.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind, throughout};
use serde_json::json;

use crate::support::{
    backup::{self, Backup, Owners},
    changes_to,
    cli::mooring,
    collection_is_noted, is_running, left,
    repairs::exactly,
};

const HOOK: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup";

pub async fn a_dump_with_old_owners_costs_no_vm_and_can_be_taken_up_again(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let [name] = exactly(cluster.deploy(1).await?)?;
    let vm = env.vcenter.vm(&name).await?;
    let (dump, changes) = (Backup::take(env).await?, changes_to(env, &vm).await?);
    backup::lose_the_management_cluster(env).await?;

    // The dump is applied unpaused, with the VSphereVMs last. Every owner has a new uid.
    env.reconciler.start().await?;
    dump.restore(env, &[kind::SECRET, kind::CLUSTER, kind::VSPHERE_CLUSTER], Owners::Stripped)
        .await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    dump.restore(env, &[kind::VSPHERE_MACHINE], Owners::Stripped).await?;
    dump.restore(env, &[kind::MACHINE], Owners::Stale).await?;
    // Cluster API cannot delete a Machine whose MachineSet is gone, and `doctor` has the way out.
    eventually("the advice to remove the owner", async || {
        let report = mooring(env, "doctor", "").await?.printed;
        ensure!(report.contains(&format!("patch machine {name} --type merge")), report);
        Ok(())
    })
    .await?;
    remove_owners(env, &name).await?;
    env.kube.gone(kind::MACHINE, &name).await?;
    env.kube.event("c", "VMAbandoned", &[&name, "restored"]).await?;
    dump.restore(env, &[kind::VSPHERE_VM], Owners::Stale).await?;
    env.kube.gone(kind::VSPHERE_VM, &name).await?;
    assert_eq!(changes_to(env, &vm).await?, changes);
    assert!(mooring(env, "left", "").await?.printed.contains(&name));

    // A restore that mends the owners takes the VM up again, and a deletion is then meant.
    backup::lose_the_management_cluster(env).await?;
    dump.restore_mended(env).await?;
    env.reconciler.start().await?;
    assert_eq!(cluster.provisioned(&name).await?.instance_uuid, vm.instance_uuid);
    left(env, &[]).await?;
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_foreground_deletion_waits_for_hooks_and_the_drain(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let [worker] = exactly(cluster.workers().await?)?;
    let workload = &cluster.workload()?.kube;

    // The lab has no kubelet to end a pod, so one that is evicted holds the drain.
    let container = json!({"name": "c", "image": "none"});
    let pod = json!({"spec": {"nodeName": worker, "containers": [container]}});
    let pods = kind::Kind::new("v1", "Pod");
    workload.create(&kind::Kind::new("v1", "ServiceAccount").object("default", json!({}))).await?;
    workload.create(&pods.object("p", pod)).await?;
    env.kube.annotate(kind::MACHINE, &worker, HOOK, Some("")).await?;
    env.kube.delete_in_foreground(kind::MACHINE, &worker).await?;
    let waits = async |reason| {
        env.kube.reason(kind::MACHINE, &worker, ("Deleting", reason), &[]).await?;
        throughout(Duration::from_secs(3), "the VM runs", async || is_running(env, &worker).await)
            .await
    };
    waits("WaitingForPreDrainHook").await?;
    env.kube.annotate(kind::MACHINE, &worker, HOOK, None).await?;
    waits("DrainingNode").await?;

    // Where the webhook could not refuse the collector, the hooks hold all the same.
    let hook = crate::support::repairs::BACKUP_HOOK;
    env.kube.annotate(kind::MACHINE, &worker, hook, Some("")).await?;
    env.kube.delete_in_foreground(kind::VSPHERE_MACHINE, &worker).await?;
    env.kube
        .reason(kind::VSPHERE_VM, &worker, ("VirtualMachineKept", "WaitingForMachine"), &[])
        .await?;
    waits("WaitingForPreTerminateHook").await?;

    env.kube.annotate(kind::MACHINE, &worker, hook, None).await?;
    env.kube.gone(kind::MACHINE, &worker).await?;
    env.kube.event(&worker, "DestroyingVM", &["past its hooks", "keeper"]).await?;
    assert!(env.vcenter.vm(&worker).await.is_err());
    workload.gone(kind::NODE, &worker).await
}

pub async fn an_old_dump_over_live_objects_costs_no_vm(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let [name] = exactly(cluster.deploy(1).await?)?;
    let with_old_owner = async |kind, name: &str| {
        let mut owners = env.kube.get(kind, name).await?["metadata"]["ownerReferences"].clone();
        owners[0]["uid"] = json!("00000000-0000-4000-8000-000000000001");
        env.kube.patch(kind, name, json!({"metadata": {"ownerReferences": owners}})).await
    };
    let refusal =
        with_old_owner(kind::VSPHERE_MACHINE, &name).await.expect_err("admission refuses it");
    assert!(format!("{refusal:#}").contains("as an old dump does"), "{refusal:#}");

    // The collector takes the Machine. Once the stale reference is removed, its MachineSet adopts it.
    env.kube.annotate(kind::MACHINE, &name, HOOK, Some("")).await?;
    cluster.set_paused(true).await?;
    env.kube.condition(kind::MACHINE, &name, "Paused", "True").await?;
    with_old_owner(kind::MACHINE, &name).await?;
    collection_is_noted(env, &name).await?;
    remove_owners(env, &name).await?;
    env.kube.annotate(kind::MACHINE, &name, HOOK, None).await?;
    cluster.set_paused(false).await?;
    env.kube.gone(kind::MACHINE, &name).await?;
    left(env, &[&format!("vm {name}")]).await?;
    is_running(env, &name).await?;

    let mistyped = mooring(env, "left --records-namespace moring", "").await?;
    assert!(mistyped.status != 0 && mistyped.said.contains("does not exist"), "{mistyped:?}");
    Ok(())
}

async fn remove_owners(env: &ClusterEnv, machine: &str) -> Result<()> {
    env.kube.patch(kind::MACHINE, machine, json!({"metadata": {"ownerReferences": null}})).await
}
