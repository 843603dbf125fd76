//! A guest drops off the network.

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    vcenter::{self, Behaviour},
};
use serde_json::{Value, json};

use crate::support::repairs::{
    asked, counted, exactly, guest, held_back, partition, reconcile_with,
};

pub const HASTY: [&str; 2] = ["--restart-guest-after=3s", "--guest-boot-grace=1s"];

pub async fn each_kind_of_network_trouble_is_named(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let (_, _, _, _, original) = tokio::try_join!(
        cluster.provision("lost"),
        cluster.provision("moved"),
        cluster.provision("silent"),
        cluster.provision("thief"),
        cluster.provision("original"),
    )?;
    let device =
        json!({"networkName": vcenter::NETWORK, "dhcp4": true, "macAddr": "00:50:56:00:00:07"});
    for twin in ["twin-a", "twin-b"] {
        cluster.add_machine(twin, json!({"network": {"devices": [device]}})).await?;
    }

    guest(env, "lost", |guest| guest.no_address = true).await?;
    guest(env, "moved", |guest| guest.address = Some("198.51.100.7".into())).await?;
    guest(env, "silent", |guest| (guest.tools_silent, guest.cpu_pegged) = (true, true)).await?;
    guest(env, "thief", |guest| guest.address = Some(original.address.clone())).await?;
    let troubles: [(&str, &str, &[&str]); 6] = [
        ("lost", "AddressesLost", &["CPU use: 5%", "Alarms: none"]),
        ("moved", "AddressChanged", &["now has 198.51.100.7"]),
        ("silent", "ToolsSilent", &["CPU use: 100%", "Alarms: Virtual machine CPU usage"]),
        ("thief", "AddressDuplicated", &["VM original", &original.address]),
        ("original", "AddressDuplicated", &["VM thief"]),
        ("twin-a", "MACDuplicated", &["VM twin-b", "00:50:56:00:00:07"]),
    ];
    for (machine, reason, words) in troubles {
        troubled(env, machine, reason, words).await?;
        // Only a guest that itself reports no address is known not to be serving.
        let ready = if reason == "AddressesLost" { "False" } else { "True" };
        env.kube.condition(kind::VSPHERE_MACHINE, machine, "Ready", ready).await?;
    }
    has_addresses(env, "lost", &[]).await?;
    has_addresses(env, "moved", &["198.51.100.7"]).await?;

    // When a neighbour loses its address too, neither machine is to blame.
    guest(env, "moved", |guest| guest.no_address = true).await?;
    for machine in ["lost", "moved"] {
        troubled(env, machine, "NetworkOutage", &[vcenter::NETWORK, "DHCP"]).await?;
        env.kube.condition(kind::VSPHERE_MACHINE, machine, "Ready", "True").await?;
    }

    env.vcenter.guests_behave("*", Behaviour::default()).await?;
    for machine in ["lost", "moved", "silent", "thief", "original"] {
        eventually(&format!("the trouble of {machine} to end"), async || {
            let conditions = env.kube.get(kind::VSPHERE_MACHINE, machine).await?.conditions();
            let trouble = conditions.iter().find(|found| found.r#type == "GuestNetworkHealthy");
            ensure!(trouble.is_none(), "{trouble:?}");
            Ok(())
        })
        .await?;
        has_addresses(env, machine, &[&env.vcenter.vm(machine).await?.address]).await?;
    }
    Ok(())
}

pub async fn a_control_plane_vm_is_reset_only_on_good_evidence_and_only_once(
    env: &ClusterEnv,
) -> Result<()> {
    reconcile_with(env, &[HASTY[0], HASTY[1], "--disable-repairs=restart-guest"]).await?;
    let cluster = env.cluster("c").control_planes(2).create().await?;
    cluster.running(2, 0).await?;
    let [first, second] = exactly(cluster.control_planes().await?)?;
    let stuck = |guest: &mut Behaviour| (guest.tools_silent, guest.cpu_pegged) = (true, true);

    guest(env, &first, |guest| guest.no_address = true).await?;
    guest(env, &second, |guest| guest.no_address = true).await?;
    partition(env, &cluster).await?;
    held_back(env, &first, "RepairDisabled", &["restart-guest"]).await?;

    // Each objection is raised before the last is lifted, and they are weighed in this order.
    cluster.set("repair", Some("report")).await?;
    reconcile_with(env, &HASTY).await?;
    held_back(env, &first, "ReportOnly", &[]).await?;
    cluster.set("repair", None).await?;
    held_back(env, &first, "NetworkOutage", &["DHCP is probably down"]).await?;

    env.vcenter.govc(&["host.disconnect", "/DC0/host/DC0_C0/DC0_C0_H*"]).await?;
    guest(env, "*", |guest| guest.tools_silent = true).await?;
    for machine in [&first, &second] {
        troubled(env, machine, "ToolsSilent", &[]).await?;
        held_back(env, machine, "HostNotConnected", &[]).await?;
    }
    env.vcenter.govc(&["host.reconnect", "/DC0/host/DC0_C0/DC0_C0_H*"]).await?;
    held_back(env, &first, "ToolsSilent", &["alone"]).await?;

    // The evidence is good now, but by default a VM is left alone for 15 minutes after a boot.
    env.reconciler.stop().await?;
    guest(env, "*", stuck).await?;
    reconcile_with(env, &HASTY[..1]).await?;
    held_back(env, &first, "WaitingToRestart", &[]).await?;
    for machine in [&first, &second] {
        assert_eq!(env.vcenter.guest(machine).await?.boots, 1);
    }

    reconcile_with(env, &HASTY).await?;
    for machine in [&first, &second] {
        env.kube.event(machine, "RestartingGuest", &["Tools has stopped answering"]).await?;
        held_back(env, machine, "AlreadyRestarted", &[]).await?;
    }
    counted(env, "restart-guest", 2).await?;
    for machine in [&first, &second] {
        let vm = env.vcenter.vm(machine).await?.reference;
        eventually(&format!("one reset of {machine}"), async || {
            let resets = asked(env, "ResetVM_Task", &vm).await?;
            ensure!(resets == 1, "{resets}");
            Ok(())
        })
        .await?;
    }
    let [one, other] = exactly(restart_times(env).await?)?;
    assert_ne!(one, other, "both were reset at once");
    Ok(())
}

/// When each restart of this outage was decided on, to the second.
async fn restart_times(env: &ClusterEnv) -> Result<Vec<String>> {
    let cluster = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
    let annotations = cluster["metadata"]["annotations"].as_object().into_iter().flatten();
    let restarts = annotations.filter(|(key, _)| key.contains("/ledger.restarted."));
    let time = |entry: &Value| {
        let entry: Value = serde_json::from_str(entry.as_str().unwrap_or_default())?;
        Ok(entry["time"].to_string())
    };
    restarts.map(|(_, entry)| time(entry)).collect()
}

async fn troubled(env: &ClusterEnv, machine: &str, reason: &str, words: &[&str]) -> Result<()> {
    let condition = ("GuestNetworkHealthy", reason);
    env.kube.reason(kind::VSPHERE_MACHINE, machine, condition, words).await.map(drop)
}

async fn has_addresses(env: &ClusterEnv, machine: &str, wanted: &[&str]) -> Result<()> {
    eventually(&format!("Machine {machine} to have the addresses {wanted:?}"), async || {
        let machine = env.kube.get(kind::MACHINE, machine).await?;
        let all = machine["status"]["addresses"].as_array().into_iter().flatten();
        let found: Vec<_> =
            all.filter(|entry| entry["type"] == "ExternalIP").map(|ip| &ip["address"]).collect();
        ensure!(json!(found) == json!(wanted), "{found:?}");
        Ok(())
    })
    .await
}
