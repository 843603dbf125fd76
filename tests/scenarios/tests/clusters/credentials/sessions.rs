//! A session lasts as long as some cluster needs it.

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    vcenter::{Fault, FaultKind},
};
use serde_json::json;

use super::logged_in;
use crate::support::calls_of;

pub async fn a_cluster_deleted_during_its_login_is_logged_out(env: &ClusterEnv) -> Result<()> {
    let held = env.vcenter.inject(Fault::new(FaultKind::HoldReply).on("Login")).await?;
    let cluster = env.bare_cluster("c").create().await?;
    env.vcenter.struck(held).await?;
    // Cluster API deletes only a VSphereCluster that it has adopted.
    eventually("the VSphereCluster to have its owner", async || {
        let own = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
        ensure!(own["metadata"]["ownerReferences"].is_array(), "it has none");
        Ok(())
    })
    .await?;
    cluster.delete().await?;
    env.vcenter.clear(held).await?;
    env.nothing_left().await
}

/// The API server does the same to an object whose finalizer arrives in the middle of its deletion.
pub async fn a_cluster_that_vanishes_does_not_hold_its_secret(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    eventually("the Secret to be held", async || {
        let secret = env.kube.get(kind::SECRET, "c").await?;
        ensure!(secret["metadata"]["finalizers"].is_array(), "it has no finalizer");
        Ok(())
    })
    .await?;
    cluster.set_paused(true).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "Paused", "True").await?;
    env.kube.patch(kind::VSPHERE_CLUSTER, "c", json!({"metadata": {"finalizers": null}})).await?;
    env.kube.delete(kind::VSPHERE_CLUSTER, "c").await?;

    env.kube.gone(kind::SECRET, "c").await?;
    cluster.set_paused(false).await?;
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_start_logs_in_and_out_before_the_machines_are_listed(
    env: &ClusterEnv,
) -> Result<()> {
    let sessions_become = async |wanted: &[&str]| {
        eventually("the sessions", async || {
            let sessions = env.vcenter.sessions().await?;
            ensure!(sessions == wanted, "{sessions:?}");
            Ok(())
        })
        .await
    };
    env.bare_cluster("c").create().await?;
    logged_in(env, "c").await?;
    env.reconciler.stop().await?;
    env.gateway.stop().await?;

    env.reconciler_network.stall("vspheremachines").await?;
    env.gateway.start().await?;
    env.reconciler.start().await?;
    sessions_become(&["cluster"]).await?;

    env.kube.patch(kind::VSPHERE_CLUSTER, "c", json!({"metadata": {"finalizers": null}})).await?;
    env.kube.delete(kind::VSPHERE_CLUSTER, "c").await?;
    sessions_become(&[]).await?;
    env.reconciler_network.heal().await
}

pub async fn two_spellings_of_a_server_share_one_session(env: &ClusterEnv) -> Result<()> {
    let url = format!("https://{}", env.vcenter.address);
    let first = env.bare_cluster("a").set("VSPHERE_SERVER", url).create().await?;
    let second = env.bare_cluster("b").create().await?;
    tokio::try_join!(logged_in(env, "a"), logged_in(env, "b"))?;

    first.delete().await?;
    second.provision("m").await?;
    assert_eq!((calls_of(env, "Login").await?, calls_of(env, "Logout").await?), (1, 0));
    Ok(())
}
