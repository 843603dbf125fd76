//! The management cluster loses sight of a workload cluster.

use anyhow::Result;
use mooring_lab::{
    ClusterEnv,
    kubernetes::{Cut, kind},
};

pub async fn a_cut_stops_cluster_api_until_it_heals(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    let network = &cluster.workload()?.network;

    network.cut(Cut::Everyone).await?;
    cluster.scale_workers(1).await?;
    env.kube.condition(kind::CLUSTER, "c", "RemoteConnectionProbe", "False").await?;
    env.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;
    assert_eq!(env.vcenter.vms().await?.len(), 1, "a new worker has no join token");

    network.heal().await?;
    cluster.running(1, 1).await
}
