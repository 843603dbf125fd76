//! A machine is restarted or replaced only while it is seen to need that, and can be spared.

use std::time::Duration;

use anyhow::{Context, Result};
use mooring_lab::{
    ClusterEnv,
    kubernetes::{Kube, kind},
    throughout,
    vcenter::{Fault, FaultKind},
};
use serde_json::json;

use crate::support::{
    cli::mooring,
    govc,
    repairs::{
        destroy, exactly, guest, held_back, is_kept, reconcile_with, replaced, restart_first,
    },
};

const BOOTED_LONG_AGO: &str = "--guest-boot-grace=1s";

fn node_is(condition: &str, status: &str) -> serde_json::Value {
    json!({"unhealthyNodeConditions": [{"type": condition, "status": status, "timeoutSeconds": 1}]})
}

pub async fn a_request_counts_only_from_a_check_in_force_and_holds_up_no_other(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[BOOTED_LONG_AGO, "--brake-percent=100", "--health-check-timeout=5s"])
        .await?;
    let cluster = env.cluster("c").workers(2).create().await?;
    cluster.running(1, 2).await?;
    let [ill, lost] = exactly(cluster.workers().await?)?;
    restart_first(&cluster, node_is("Ready", "Unknown"), 3600).await?;
    guest(env, &ill, |guest| guest.hold_node = true).await?;
    held_back(env, &ill, "WaitingForRecovery", &[]).await?;

    // Cluster API's health check stops at a request that stands.
    destroy(env, &lost).await?;
    replaced(env, &lost, &["The Machine is deleted"]).await?;

    env.kube
        .annotate(kind::MACHINE_HEALTH_CHECK, "health", "cluster.x-k8s.io/paused", Some(""))
        .await?;
    env.kube.condition(kind::MACHINE_HEALTH_CHECK, "health", "Paused", "True").await?;
    guest(env, &ill, |_| ()).await?;
    cluster.workload()?.kube.condition(kind::NODE, &ill, "Ready", "True").await?;
    held_back(env, &ill, "NoHealthCheck", &["paused"]).await?;
    env.kube.patch(kind::VSPHERE_REMEDIATION, &ill, json!({"spec": {"timeoutSeconds": 1}})).await?;
    throughout(Duration::from_secs(5), "the Machine stays", async || is_kept(env, &ill).await)
        .await?;
    env.kube
        .annotate(kind::MACHINE_HEALTH_CHECK, "health", "cluster.x-k8s.io/paused", None)
        .await?;
    env.kube.gone(kind::VSPHERE_REMEDIATION, &ill).await?;
    cluster.running(1, 2).await?;

    // A plain health check is asked first, and has only so long.
    env.kube
        .patch(kind::MACHINE_HEALTH_CHECK, "health", json!({"spec": {"remediation": null}}))
        .await?;
    let [set] = exactly(env.kube.names(kind::MACHINE_SET).await?)?;
    env.kube.annotate(kind::MACHINE_SET, &set, "cluster.x-k8s.io/paused", Some("")).await?;
    env.kube.condition(kind::MACHINE_SET, &set, "Paused", "True").await?;
    destroy(env, &ill).await?;
    env.kube.event(&ill, "ReplacingMachine", &["is asked to replace it"]).await?;
    replaced(env, &ill, &["The Machine is deleted"]).await.map(drop)
}

pub async fn a_slow_clone_is_given_its_time(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    restart_first(&cluster, json!({"nodeStartupTimeoutSeconds": 30}), 300).await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    guest(env, "slow", |guest| guest.hold_node = true).await?;
    cluster.add_worker("slow").await?;
    held_back(env, "slow", "WaitingForProvisioning", &["still being made"]).await?;
    env.vcenter.clear(slow).await?;
    cluster.provisioned("slow").await?;
    held_back(env, "slow", "WaitingForProvisioning", &["only just booted"]).await?;
    guest(env, "slow", |_| ()).await?;
    cluster.running(1, 1).await?;
    assert_eq!(env.vcenter.guest("slow").await?.boots, 1);
    Ok(())
}

pub async fn a_first_control_plane_machine_that_never_comes_up_is_replaced(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[BOOTED_LONG_AGO]).await?;
    let delay = env.vcenter.inject(Fault::new(FaultKind::Delay).on("PowerOnVM_Task")).await?;
    let cluster = env.cluster("c").create().await?;
    env.vcenter.struck(delay).await?;
    let [first] = exactly(cluster.control_planes().await?)?;
    guest(env, &first, |guest| guest.no_address = true).await?;
    env.vcenter.clear(delay).await?;
    restart_first(&cluster, json!({"nodeStartupTimeoutSeconds": 30}), 300).await?;
    env.kube.event(&first, "ReplacingMachine", &["never come up"]).await?;
    // The second must not be judged by the first's short time.
    env.kube.delete(kind::MACHINE_HEALTH_CHECK, "health").await?;
    env.kube.gone(kind::MACHINE, &first).await?;
    cluster.running(1, 0).await
}

pub async fn a_control_plane_that_answers_is_not_restarted_without_quorum(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[BOOTED_LONG_AGO]).await?;
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    let [first] = exactly(cluster.control_planes().await?)?;
    let workload = &cluster.workload()?.kube;
    restart_first(&cluster, node_is("NetworkUnavailable", "True"), 1).await?;
    set_cni(workload, &first, false).await?;
    held_back(
        env,
        &first,
        "QuorumAtRisk",
        &["the only control plane machine", "cni plugin not initialized"],
    )
    .await?;
    let diagnosis = mooring(env, "doctor", "").await?;
    assert!(
        diagnosis.printed.contains("QuorumAtRisk") && !diagnosis.printed.contains("delete machine"),
        "{diagnosis:?}"
    );

    set_cni(workload, &first, true).await?;
    env.kube.gone(kind::VSPHERE_REMEDIATION, &first).await?;
    cluster.scale_control_plane(2).await?;
    cluster.running(2, 0).await?;
    let second = cluster
        .control_planes()
        .await?
        .into_iter()
        .find(|name| *name != first)
        .context("no second")?;
    govc(env, &format!("vm.power -off {second}")).await?;
    env.kube.condition(kind::VSPHERE_MACHINE, &second, "Ready", "False").await?;
    set_cni(workload, &first, false).await?;
    held_back(env, &first, "QuorumAtRisk", &["0 of the other 1"]).await?;
    assert_eq!(env.vcenter.guest(&first).await?.boots, 1);
    Ok(())
}

async fn set_cni(workload: &Kube, node: &str, works: bool) -> Result<()> {
    let mut conditions = workload.get(kind::NODE, node).await?["status"]["conditions"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    conditions.retain(|condition| condition["type"] != "NetworkUnavailable");
    conditions.push(json!({
        "type": "NetworkUnavailable",
        "status": if works { "False" } else { "True" },
        "message": "cni plugin not initialized",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }));
    workload
        .patch(kind::NODE, &format!("{node}/status"), json!({"status": {"conditions": conditions}}))
        .await
}
