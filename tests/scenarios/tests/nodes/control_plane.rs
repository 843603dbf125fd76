//! An etcd that must keep its quorum.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    kubernetes::kind,
    nodes::{NEWER, NodesEnv, patiently},
    throughout,
};
use serde_json::json;

use crate::{deploy, disruptions};

/// Whatever Mooring meant to repair, it would within seconds.
const HASTY: [&str; 5] = [
    "--brake-percent=100",
    "--guest-boot-grace=1s",
    "--restart-guest-after=10s",
    "--missing-vm-grace=5s",
    "--replace-after-unreadable-lease=5s",
];

pub async fn it_grows_and_outlasts_one_loss_and_is_left_alone_after_two(
    env: &NodesEnv,
) -> Result<()> {
    env.reconciler.restart_with(&HASTY).await?;
    let cluster = env.boot_cluster(NEWER, 1, 1).await?;
    deploy(&cluster).await?;
    let first = cluster.control_planes().await?.remove(0);
    let schema = env
        .on_node(&first, "cloud-init schema --config-file /var/lib/cloud/instance/cloud-config.txt")
        .await?;
    assert!(schema.starts_with("Valid"), "{schema}");
    cluster.scale_control_plane(3).await?;
    cluster.running(3, 1).await?;

    cluster
        .kube
        .create(&kind::CONFIG_MAP.object("note", json!({"data": {"written": "before"}})))
        .await?;
    env.vcenter.govc(&["vm.destroy", &first]).await?;
    patiently("the lost Machine to go", async || {
        ensure!(!cluster.control_planes().await?.contains(&first));
        Ok(())
    })
    .await?;
    cluster.running(3, 1).await?;
    assert_eq!(cluster.kube.get(kind::CONFIG_MAP, "note").await?.text("/data/written"), "before");

    let lost = cluster.control_planes().await?.split_off(1);
    env.vcenter.govc(&["vm.destroy", &lost[0], &lost[1]]).await?;
    for name in &lost {
        env.kube
            .reason(kind::VSPHERE_MACHINE, name, ("RepairPending", "QuorumAtRisk"), &[])
            .await?;
    }
    throughout(Duration::from_secs(90), "nothing is deleted or restarted", async || {
        let machines = cluster.machines().await?;
        ensure!(machines.len() == 4 && !machines.iter().any(|machine| machine.is_deleting()));
        assert_eq!(disruptions(env).await?, []);
        Ok(())
    })
    .await
}

pub async fn a_first_node_that_loses_its_address_is_restarted_once(env: &NodesEnv) -> Result<()> {
    env.reconciler.restart_with(&HASTY).await?;
    let cluster = env.boot_cluster(NEWER, 1, 0).await?;
    let first = env.vcenter.vms().await?.pop().context("no VM")?;
    cluster.scale_control_plane(3).await?;
    patiently("the second to be joining etcd", async || {
        ensure!(cluster.etcd_members(&first.name).await?.len() > 1);
        Ok(())
    })
    .await?;
    let lose =
        "systemctl stop systemd-networkd.socket systemd-networkd; ip -4 address flush dev eth0";
    env.on_node(&first.name, lose).await?;

    cluster.running(3, 0).await?;
    assert_eq!(env.vcenter.guest(&first.name).await?.boots, 2);
    let mut to_the_first = disruptions(env).await?;
    to_the_first.retain(|(_, vm)| *vm == first.reference);
    assert_eq!(to_the_first, [("RebootGuest".to_owned(), first.reference)]);
    Ok(())
}
