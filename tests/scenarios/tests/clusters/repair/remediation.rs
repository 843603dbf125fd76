//! A health check has a machine restarted first, and replaced only if that does not help.

use anyhow::{Context, Result};
use mooring_lab::{
    ClusterEnv,
    kubernetes::{Cut, kind},
    vcenter::{Behaviour, Fault, FaultKind},
};
use serde_json::json;

use super::guest_network::HASTY;
use crate::support::repairs::{
    BRAKED_CLUSTERS, asked, counted, exactly, guest, held_back, reconcile_with, replaced,
    restart_first,
};

pub async fn a_control_plane_that_loses_its_network_while_growing_reaches_three(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &HASTY).await?;
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    let [first] = exactly(cluster.control_planes().await?)?;
    let until_reboot = Behaviour { until_reboot: true, ..Behaviour::default() };

    // The second VM gets an address, and no further.
    let delay = env.vcenter.inject(Fault::new(FaultKind::Delay).on("PowerOnVM_Task")).await?;
    cluster.scale_control_plane(3).await?;
    env.vcenter.struck(delay).await?;
    let mut machines = cluster.control_planes().await?.into_iter();
    let second = machines.find(|name| *name != first).context("no second Machine")?;
    let joining = Behaviour { hold_node: true, ..until_reboot.clone() };
    env.vcenter.guests_behave(&second, joining).await?;
    env.vcenter.clear(delay).await?;
    cluster.provisioned(&second).await?;

    // The first loses its addresses, and the API goes with them until it is restarted.
    let network = &cluster.workload()?.network;
    let offline = Behaviour { no_address: true, cpu_pegged: true, ..until_reboot };
    env.vcenter.guests_behave(&first, offline).await?;
    network.cut(Cut::Everyone).await?;
    env.kube.event(&first, "RestartingGuest", &["lost all its addresses", "CPU use: 100%"]).await?;
    counted(env, "restart-guest", 1).await?;
    cluster.workload()?.kube.condition(kind::NODE, &first, "Ready", "True").await?;
    network.heal().await?;

    restart_first(&cluster, json!({"nodeStartupTimeoutSeconds": 30}), 300).await?;
    env.kube.event(&second, "RestartingGuest", &["MachineHealthCheck"]).await?;
    cluster.running(3, 0).await?;
    env.kube.gone(kind::VSPHERE_REMEDIATION, &second).await?;
    for machine in [&first, &second] {
        let vm = env.vcenter.vm(machine).await?.reference;
        assert_eq!(asked(env, "RebootGuest", &vm).await?, 1, "{machine}'s Tools still answered");
    }
    assert_eq!(env.vcenter.calls().await?.get("ResetVM_Task"), None);
    Ok(())
}

pub async fn a_machine_that_a_restart_does_not_cure_is_replaced_within_limits(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &["--disable-repairs=remediate"]).await?;
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let [worker] = exactly(cluster.workers().await?)?;
    let [control_plane] = exactly(cluster.control_planes().await?)?;
    let silent = json!({"type": "Ready", "status": "Unknown", "timeoutSeconds": 1});
    restart_first(&cluster, json!({"unhealthyNodeConditions": [silent]}), 5).await?;

    guest(env, &worker, |guest| guest.hold_node = true).await?;
    held_back(env, &worker, "RepairDisabled", &["remediate"]).await?;
    cluster.set("repair", Some("report")).await?;
    reconcile_with(env, &["--guest-boot-grace=1s"]).await?;
    held_back(env, &worker, "ReportOnly", &[]).await?;
    assert_eq!(env.vcenter.guest(&worker).await?.boots, 1);

    cluster.set("repair", None).await?;
    env.kube.event(&worker, "RestartingGuest", &["MachineHealthCheck"]).await?;
    replaced(env, &worker, &["after 1 restarts"]).await?;
    assert_eq!(env.vcenter.guest(&worker).await?.boots, 2);
    cluster.running(1, 1).await?;
    counted(env, "remediate", 2).await?;

    // A second failure within the hour casts doubt on the health check.
    guest(env, &control_plane, |guest| guest.hold_node = true).await?;
    held_back(env, &control_plane, "Braked", &["2 of this cluster's 2"]).await?;
    env.reconciler.shows(BRAKED_CLUSTERS, 1).await?;
    assert_eq!(env.vcenter.guest(&control_plane).await?.boots, 1);

    // Even released, the only control plane machine is left alone while it answers.
    cluster.set("release-machines", Some(&control_plane)).await?;
    held_back(env, &control_plane, "QuorumAtRisk", &["the only control plane machine"]).await?;
    assert_eq!(env.vcenter.guest(&control_plane).await?.boots, 1);
    Ok(())
}
