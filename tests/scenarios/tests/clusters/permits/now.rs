//! What was true a while ago, or is true only in a cache, permits nothing.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, Traces, eventually,
    kubernetes::kind,
    throughout,
    vcenter::{FOLDER, Fault, FaultKind},
};
use serde_json::json;

use crate::support::{
    HASTY, backup, changes_to,
    cli::mooring,
    govc, left,
    repairs::{guest, partition, reconcile_with, vanish},
};

const PROVISIONED: &str = "VirtualMachineProvisioned";

pub async fn an_abandoned_vm_is_not_destroyed_when_a_long_task_ends(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let vm = cluster.provision("m").await?;
    govc(env, "vm.power -off m").await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowTask)).await?;
    let abandonment = async {
        env.vcenter.struck(slow).await?;
        env.kube.delete(kind::MACHINE, "m").await?;
        env.kube
            .reason(kind::VSPHERE_VM, "m", (PROVISIONED, "Deleting"), &["being destroyed"])
            .await?;
        assert_eq!(mooring(env, "abandon m --yes", "").await?.status, 0);
        env.kube.gone(kind::MACHINE, "m").await?;
        env.vcenter.clear(slow).await
    };
    tokio::try_join!(govc(env, "vm.change -vm m -annotation slow"), abandonment)?;
    throughout(Duration::from_secs(5), "the VM stays", async || {
        env.vcenter.vm("m").await.map(drop)
    })
    .await?;
    assert!(!changes_to(env, &vm).await?.contains(&"Destroy_Task".to_owned()));
    left(env, &["vm m"]).await
}

pub async fn a_missing_vm_whose_node_was_alive_is_waited_for_in_a_partition(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &["--node-lease-timeout=40s"]).await?;
    let cluster = env.cluster("c").create().await?;
    cluster.add_worker("w").await?;
    cluster.running(1, 1).await?;
    vanish(env, &["w"]).await?;
    env.kube.delete(kind::MACHINE, "w").await?;
    let waits = async |words| {
        env.kube.reason(kind::VSPHERE_VM, "w", (PROVISIONED, "Deleting"), &[words]).await
    };
    waits("still renewing its Lease").await?;

    partition(env, &cluster).await?;
    waits("cannot be read now").await?;
    reconcile_with(env, &[]).await?;
    throughout(Duration::from_secs(20), "a restart forgets nothing", async || {
        env.kube.get(kind::VSPHERE_VM, "w").await.map(drop)
    })
    .await?;

    guest(env, "w", |guest| guest.hold_node = true).await?;
    cluster.workload()?.network.heal().await?;
    env.kube.gone(kind::VSPHERE_VM, "w").await?;
    left(env, &["missing-vm w"]).await
}

pub async fn a_clone_whose_task_vcenter_no_longer_lists_is_waited_for(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &["--missing-vm-grace=3s"]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.add_machine("m", json!({})).await?;
    env.vcenter.struck(slow).await?;
    env.kube.delete(kind::MACHINE, "m").await?;
    env.kube
        .reason(kind::VSPHERE_VM, "m", (PROVISIONED, "Deleting"), &["when that task ends"])
        .await?;

    env.reconciler.stop().await?;
    env.vcenter.forget_tasks().await?;
    env.gateway.restart().await?;
    env.reconciler.start().await?;
    throughout(Duration::from_secs(10), "the deletion waits", async || {
        env.kube.get(kind::VSPHERE_VM, "m").await.map(drop)
    })
    .await?;
    env.vcenter.clear(slow).await?;
    env.kube.event("m", "DestroyingVM", &[]).await?;
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_move_behind_silent_watches_costs_no_vm(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(&HASTY).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let vm = cluster.provision("m").await?;
    let changes = changes_to(env, &vm).await?;

    env.reconciler_network.mute_watches(None).await?;
    backup::pause_everything(env).await?;
    backup::delete_for_move(env).await?;
    let writes = env.reconciler_network.writes().await?.len();
    let stale = r#"mooring_reconciles_total{controller="machine",outcome="stale"}"#;
    let before = env.reconciler.metric(stale).await?;
    env.reconciler_network.mute_watches(Some("vspherevms")).await?;
    eventually("the caches to be found wrong", async || {
        ensure!(env.reconciler.metric(stale).await? > before + 2.0);
        Ok(())
    })
    .await?;

    let since = env.reconciler_network.writes().await?.split_off(writes);
    assert!(
        !since.iter().any(|write| write.starts_with("POST") && write.ends_with("vspherevms")),
        "{since:?}"
    );
    assert_eq!(changes_to(env, &vm).await?, changes);
    left(env, &[]).await
}

pub async fn an_unregistration_is_not_missed_when_the_leader_loses_its_lease(
    env: &ClusterEnv,
) -> Result<()> {
    let traces = Traces::start()?;
    let electing = [
        "--leader-elect=true",
        "--leader-elect-lease-duration=60s",
        "--leader-elect-renew-deadline=50s",
    ];
    env.reconciler.restart_with(&electing).await?;
    env.reconciler.trace_to(&traces).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;

    let taken = json!({"spec": {"holderIdentity": "another"}});
    env.kube.patch(kind::LEASE, "capv-controller-manager-runtime", taken).await?;
    assert!(!env.reconciler.ended().await?.success());
    govc(env, "vm.power -off m").await?;
    env.vcenter.unregister("m").await?;

    env.reconciler.restart_with(&HASTY).await?;
    env.kube.delete(kind::MACHINE, "m").await?;
    env.kube
        .reason(
            kind::VSPHERE_VM,
            "m",
            (PROVISIONED, "DeletionFailed"),
            &["without being destroyed"],
        )
        .await?;
    env.vcenter.register("m", FOLDER).await?;
    cluster.delete().await?;
    env.nothing_left().await?;
    eventually("the destroy's span to give its evidence", async || {
        let span = traces
            .spans()
            .into_iter()
            .find(|span| span.name == "permit to destroy the VM")
            .context("no such span")?;
        ensure!(span.attributes["mooring.evidence"].contains("the Machine m is being deleted"));
        Ok(())
    })
    .await
}
