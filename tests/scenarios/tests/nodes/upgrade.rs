//! A rolling upgrade to another image.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use mooring_lab::{
    kubernetes::kind,
    nodes::{NEWER, NodesEnv, OLDER, RealCluster, patiently},
};
use serde_json::json;

use crate::{deploy, serving_node};

/// A call that is on an API server as that stops can fail, and etcd may have to elect a leader.
const LONGEST_GAP: Duration = Duration::from_secs(20);

pub async fn the_api_answers_throughout(env: &NodesEnv) -> Result<()> {
    let cluster = env.boot_cluster(OLDER, 3, 1).await?;
    deploy(&cluster).await?;
    let mut longest = Duration::ZERO;
    tokio::select! {
        upgraded = upgrade(env, &cluster) => upgraded?,
        Err(silence) = keep_writing(&cluster, &mut longest) => return Err(silence),
    }
    eprintln!("the longest time between two writes was {longest:.1?}");
    assert_eq!(env.vcenter.vm_names().await?.len(), 4);
    serving_node(&cluster).await.map(drop)
}

async fn upgrade(env: &NodesEnv, cluster: &RealCluster<'_>) -> Result<()> {
    let template = kind::VSPHERE_MACHINE_TEMPLATE;
    let mut spec = env.kube.get(template, &cluster.name).await?["spec"].clone();
    spec["template"]["spec"]["template"] = format!("node-{NEWER}").into();
    env.kube.create(&template.object("newer", json!({"spec": spec}))).await?;
    let image = json!({"name": "newer"});
    let control_plane =
        json!({"version": NEWER, "machineTemplate": {"spec": {"infrastructureRef": image}}});
    env.kube
        .patch(kind::KUBEADM_CONTROL_PLANE, &cluster.name, json!({"spec": control_plane}))
        .await?;
    let workers = json!({"template": {"spec": {"version": NEWER, "infrastructureRef": image}}});
    env.kube
        .patch(
            kind::MACHINE_DEPLOYMENT,
            &format!("{}-md-0", cluster.name),
            json!({"spec": workers}),
        )
        .await?;

    for left in (0..4).rev() {
        patiently(&format!("{left} old kubelets to be left"), async || {
            let nodes = cluster.kube.list(kind::NODE).await?;
            let old =
                nodes.iter().filter(|node| node.text("/status/nodeInfo/kubeletVersion") != NEWER);
            ensure!(old.count() <= left);
            Ok(())
        })
        .await?;
    }
    cluster.running(3, 1).await
}

async fn keep_writing(cluster: &RealCluster<'_>, longest: &mut Duration) -> Result<Infallible> {
    let mut answered = Instant::now();
    loop {
        let patch = json!({"metadata": {"annotations": {"written": uuid::Uuid::new_v4()}}});
        let write = tokio::time::timeout(
            Duration::from_secs(5),
            cluster.kube.patch(kind::NAMESPACE, "default", patch),
        )
        .await;
        *longest = answered.elapsed().max(*longest);
        ensure!(*longest < LONGEST_GAP, "the API has taken no write for {longest:?}: {write:?}");
        if matches!(write, Ok(Ok(()))) {
            answered = Instant::now();
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
