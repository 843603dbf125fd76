//! Scenarios whose VMs really boot. `make test-nodes` runs each alone.

mod control_plane;
mod self_managed;
mod upgrade;
mod workers;

use anyhow::{Result, ensure};
use mooring_lab::{
    kubernetes::Kind,
    nodes::{self, NodesEnv, RealCluster, patiently},
};
use serde_json::json;

const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");

fn main() -> Result<std::process::ExitCode> {
    let all = mooring_lab::scenarios![
        control_plane::it_grows_and_outlasts_one_loss_and_is_left_alone_after_two,
        control_plane::a_first_node_that_loses_its_address_is_restarted_once,
        workers::they_outlast_a_partition_a_drain_and_a_reboot,
        upgrade::the_api_answers_throughout,
        self_managed::the_chart_runs_and_the_cluster_is_moved_into_itself,
    ];
    mooring_lab::run(all.into_iter().map(|one| one.needing(nodes::is_isolated)).collect())
}

/// Starts the Deployment `web`, with one pod on a worker.
async fn deploy(cluster: &RealCluster<'_>) -> Result<()> {
    let container = json!({"name": "pause", "image": "images.mooring.test/pause:3.10.1"});
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    cluster.kube.create(&DEPLOYMENT.object("web", json!({"spec": spec}))).await?;
    serving_node(cluster).await.map(drop)
}

/// Waits until `web` has one pod, which is ready, and returns the name of its Node.
async fn serving_node(cluster: &RealCluster<'_>) -> Result<String> {
    patiently("the pod to run", async || {
        let pods = cluster.kube.list(Kind::new("v1", "Pod")).await?;
        ensure!(pods.len() == 1 && !pods[0].is_deleting(), "{} pods", pods.len());
        pods[0].has("Ready", "True")?;
        Ok(pods[0].text("/spec/nodeName").to_owned())
    })
    .await
}

/// Each change to a VM's power, or existence, that Mooring has asked for.
async fn disruptions(env: &NodesEnv) -> Result<Vec<(String, String)>> {
    let harmless = ["CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task"];
    let mut changes = env.vcenter.changes().await?;
    changes.retain(|(method, _)| !harmless.contains(&method.as_str()));
    Ok(changes)
}
