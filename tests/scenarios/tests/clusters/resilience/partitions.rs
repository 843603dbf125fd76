//! The management cluster loses sight of a workload cluster.

use anyhow::Result;
use mooring_lab::{
    Site,
    kubernetes::{Cut, kind},
};

pub async fn a_cut_stops_cluster_api_until_it_heals(site: &Site) -> Result<()> {
    let cluster = site.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    let network = &cluster.workload()?.network;

    network.cut(Cut::Everyone).await?;
    cluster.scale_workers(1).await?;
    site.kube.condition(kind::CLUSTER, "c", "RemoteConnectionProbe", "False").await?;
    site.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;
    assert_eq!(site.vcenter.vms().await?.len(), 1, "a new worker has no join token");

    network.heal().await?;
    cluster.running(1, 1).await
}
