//! A session lasts as long as some cluster needs it.

use anyhow::Result;
use mooring_lab::{
    ClusterEnv,
    vcenter::{Fault, FaultKind},
};

use super::logged_in;
use crate::support::calls_of;

pub async fn a_cluster_deleted_during_its_login_is_logged_out(env: &ClusterEnv) -> Result<()> {
    let held = env.vcenter.inject(Fault::new(FaultKind::HoldReply).on("Login")).await?;
    let cluster = env.bare_cluster("c").create().await?;
    env.vcenter.struck(held).await?;
    cluster.delete().await?;
    env.vcenter.clear(held).await?;
    env.nothing_left().await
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
