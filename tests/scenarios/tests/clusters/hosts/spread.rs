//! A control plane, and the hosts under it.

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    vcenter::{HOSTS, HostEvent},
};

use super::{be_hasty, doctor_finds, lacks, put_on};
use crate::support::{cli::mooring, govc, has_trouble, left, repairs::exactly};

pub async fn a_control_plane_is_kept_apart_and_loses_a_host_only_with_quorum(
    env: &ClusterEnv,
) -> Result<()> {
    be_hasty(env).await?;
    let cluster = env.cluster("c").control_planes(3).workers(1).create().await?;
    cluster.running(3, 1).await?;
    let [a, b, c] = &exactly(cluster.control_planes().await?)?;
    eventually("the control plane, and it alone, to share a module", async || {
        let modules =
            env.kube.get(kind::VSPHERE_CLUSTER, "c").await?["spec"]["clusterModules"].clone();
        ensure!(modules[0]["controlPlane"] == true && modules[1].is_null(), "{modules}");
        let members = govc(
            env,
            &format!(
                "cluster.module.ls -id {}",
                modules[0]["moduleUUID"].as_str().unwrap_or_default()
            ),
        )
        .await?;
        ensure!(members.lines().count() == 3, "{members}");
        Ok(())
    })
    .await?;

    let crowded = async |words: &[&str]| {
        env.kube
            .reason(kind::VSPHERE_CLUSTER, "c", ("ControlPlaneSpread", "SharedHost"), words)
            .await
    };
    let impact = async |host: &str, status: i32, words: &str| {
        let told = mooring(env, &format!("host impact {host}"), "").await?;
        ensure!(
            told.status == status && format!("{}{}", told.printed, told.said).contains(words),
            "{told:?}"
        );
        Ok(())
    };
    crowded(&[HOSTS[0], a, b, c]).await?;
    doctor_finds(env, &["SharedHost"]).await?;
    has_trouble(env, "shared_host").await?;
    impact(HOSTS[1], 1, HOSTS[0]).await?;
    // The lab's etcd is external, so one API server on another host is enough.
    put_on(env, HOSTS[1], &[a, b, c]).await?;
    crowded(&[HOSTS[1], a, b, c]).await?;
    impact(HOSTS[1], 3, "The control plane stops").await?;
    put_on(env, HOSTS[2], &[b, c]).await?;
    lacks(env, kind::VSPHERE_CLUSTER, "c", "ControlPlaneSpread").await?;
    impact(HOSTS[1], 0, "1 of 3").await?;

    env.vcenter.befall(HOSTS[1], HostEvent::Fail).await?;
    env.kube.event(a, "ReplacingMachine", &["2 of the other 2"]).await?;
    env.kube.gone(kind::MACHINE, a).await?;
    cluster.running(3, 1).await?;
    left(env, &[&format!("owed-vm {a}")]).await
}
