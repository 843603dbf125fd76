//! Workers with real kubelets and pods.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    kubernetes::{Kind, kind},
    nodes::{NEWER, NodesEnv, RealCluster, patiently},
    throughout,
};
use serde_json::json;

use crate::{deploy, disruptions, serving_node};

const BUDGET: Kind = Kind::new("policy/v1", "PodDisruptionBudget");

pub async fn they_outlast_a_partition_a_drain_and_a_reboot(env: &NodesEnv) -> Result<()> {
    let cluster = env.boot_cluster(NEWER, 1, 2).await?;
    deploy(&cluster).await?;
    a_vm_lost_in_a_partition_is_replaced(env, &cluster).await?;
    a_drain_waits_for_its_budget(env, &cluster).await?;
    nodes_reboot_with_no_bootstrap_data(env, &cluster).await?;
    cluster.delete().await?;
    // Cluster API gives it no owner.
    env.kube
        .delete(
            Kind::new("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet"),
            "real-cloud-provider",
        )
        .await?;
    env.nothing_left().await
}

async fn a_vm_lost_in_a_partition_is_replaced(
    env: &NodesEnv,
    cluster: &RealCluster<'_>,
) -> Result<()> {
    let serving = serving_node(cluster).await?;
    let idle =
        cluster.workers().await?.into_iter().find(|name| *name != serving).context("one worker")?;
    env.cut().await?;
    env.kube
        .reason(kind::VSPHERE_CLUSTER, &cluster.name, ("WorkloadAPIReachable", "Unreachable"), &[])
        .await?;
    env.vcenter.govc(&["vm.destroy", &idle]).await?;
    env.kube.gone(kind::MACHINE, &idle).await?;
    cluster.kube.get(kind::NODE, &idle).await.context("nobody can have deleted its Node yet")?;

    env.heal().await?;
    cluster.running(1, 2).await?;
    assert_eq!((serving_node(cluster).await?, disruptions(env).await?), (serving, vec![]));
    Ok(())
}

async fn a_drain_waits_for_its_budget(env: &NodesEnv, cluster: &RealCluster<'_>) -> Result<()> {
    let serving = serving_node(cluster).await?;
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    cluster.kube.create(&BUDGET.object("web", json!({"spec": spec}))).await?;
    env.kube.delete(kind::MACHINE, &serving).await?;
    env.kube
        .reason(kind::MACHINE, &serving, ("Deleting", "DrainingNode"), &["disruption budget"])
        .await?;
    throughout(Duration::from_secs(30), "the VM is left to run", async || {
        assert_eq!(disruptions(env).await?, []);
        Ok(())
    })
    .await?;

    cluster.kube.delete(BUDGET, "web").await?;
    env.kube.gone(kind::MACHINE, &serving).await?;
    assert_ne!(serving_node(cluster).await?, serving);
    let methods: Vec<_> = disruptions(env).await?.into_iter().map(|(method, _)| method).collect();
    assert_eq!(methods, ["ShutdownGuest", "Destroy_Task"]);
    cluster.running(1, 2).await
}

async fn nodes_reboot_with_no_bootstrap_data(
    env: &NodesEnv,
    cluster: &RealCluster<'_>,
) -> Result<()> {
    let state = "hostname; cat /var/lib/cloud/data/instance-id; stat --format %Y /etc/kubernetes/kubelet.conf; ip -4 -brief address show eth0 | grep -o '198[.0-9]*'";
    for name in [serving_node(cluster).await?, cluster.control_planes().await?.remove(0)] {
        let before = env.on_node(&name, state).await?;
        env.vcenter.govc(&["vm.power", "-reset", &name]).await?;
        patiently("the node to be back", async || {
            let wiped = "test ! -e /guestinfo/guestinfo.userdata; cloud-init status | grep -q done";
            env.on_node(&name, wiped).await?;
            let kubelet =
                env.on_node(&name, "curl --silent --fail http://127.0.0.1:10248/healthz").await?;
            ensure!(kubelet == "ok", "{kubelet}");
            Ok(())
        })
        .await?;
        assert_eq!(env.on_node(&name, state).await?, before);
        cluster.running(1, 2).await?;
    }
    serving_node(cluster).await.map(drop)
}
