//! What a guest is given, and what is learnt from it.

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind, vcenter::Behaviour};
use serde_json::json;

pub async fn ignition_boots_a_cluster(env: &ClusterEnv) -> Result<()> {
    let ignition = json!({"format": "ignition"});
    let plan = env
        .cluster("c")
        .patch(kind::KUBEADM_CONTROL_PLANE, json!({"spec": {"kubeadmConfigSpec": ignition}}))
        .patch(kind::KUBEADM_CONFIG_TEMPLATE, json!({"spec": {"template": {"spec": ignition}}}));
    let cluster = plan.workers(1).create().await?;
    cluster.running(1, 1).await?;

    for vm in env.vcenter.vms().await? {
        assert_eq!(env.vcenter.guest(&vm.name).await?.format, "ignition");
        let keys: Vec<_> = vm.extra_config.keys().filter(|k| k.starts_with("guestinfo")).collect();
        assert_eq!(
            keys,
            ["guestinfo.metadata", "guestinfo.metadata.encoding"],
            "the rest is wiped"
        );
    }
    Ok(())
}

pub async fn a_machine_follows_a_node_that_joins_late_and_falls_silent(
    env: &ClusterEnv,
) -> Result<()> {
    let usual = Behaviour { domain: Some("lab.invalid".to_owned()), ..Behaviour::default() };
    env.vcenter.guests_behave("*", Behaviour { hold_node: true, ..usual.clone() }).await?;
    let cluster = env.cluster("c").create().await?;
    let workload = &cluster.workload()?.kube;
    let name =
        eventually("a Machine", async || cluster.control_planes().await?.pop().context("none"))
            .await?;
    cluster.provisioned(&name).await?;
    assert!(workload.names(kind::NODE).await?.is_empty());

    env.vcenter.guests_behave("*", Behaviour { hold_provider_id: true, ..usual.clone() }).await?;
    let node = format!("{name}.lab.invalid");
    workload.condition(kind::NODE, &node, "Ready", "True").await?;
    assert_eq!(workload.get(kind::NODE, &node).await?.text("/spec/providerID"), "");

    env.vcenter.guests_behave("*", usual).await?;
    cluster.running(1, 0).await?;
    assert_eq!(env.kube.get(kind::MACHINE, &name).await?.text("/status/nodeRef/name"), node);

    env.vcenter.govc(&["vm.power", "-off", &name]).await?;
    env.kube.condition(kind::MACHINE, &name, "NodeReady", "Unknown").await.map(drop)
}

pub async fn a_static_address_reaches_the_guest_and_the_machine(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let device = json!({"networkName": "VM Network", "ipAddrs": ["198.51.100.7/24"], "gateway4": "198.51.100.1"});
    cluster.add_machine("m", json!({"network": {"devices": [device]}})).await?;

    assert_eq!(cluster.provisioned("m").await?.address, "198.51.100.7");
    let guest = env.vcenter.guest("m").await?;
    assert_eq!((guest.hostname.as_str(), guest.format.as_str()), ("m", "cloud-config"));
    machine_has_address(env, "m", "198.51.100.7").await
}

pub async fn a_machine_waits_for_its_address(env: &ClusterEnv) -> Result<()> {
    env.vcenter.guests_behave("m", Behaviour { no_address: true, ..Behaviour::default() }).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("m", json!({})).await?;
    eventually("the wait to be explained", async || {
        let waiting =
            env.kube.get(kind::VSPHERE_VM, "m").await?.has("VirtualMachineProvisioned", "False")?;
        ensure!(waiting.reason == "WaitingForIPAllocation", "{waiting}");
        Ok(())
    })
    .await?;

    env.vcenter.guests_behave("m", Behaviour::default()).await?;
    let vm = cluster.provisioned("m").await?;
    machine_has_address(env, "m", &vm.address).await
}

async fn machine_has_address(env: &ClusterEnv, machine: &str, address: &str) -> Result<()> {
    eventually(&format!("Machine {machine} to have {address}"), async || {
        let addresses = &env.kube.get(kind::MACHINE, machine).await?["status"]["addresses"];
        let mut entries = addresses.as_array().into_iter().flatten();
        ensure!(entries.any(|entry| entry["address"] == address), "{addresses}");
        Ok(())
    })
    .await
}

pub async fn only_what_each_boot_reads_stays_in_guestinfo(env: &ClusterEnv) -> Result<()> {
    let commands = json!({"spec": {"kubeadmConfigSpec": {"bootCommands": ["echo each boot"]}}});
    let _cluster = env.cluster("c").patch(kind::KUBEADM_CONTROL_PLANE, commands).create().await?;
    let kept = eventually("the cluster's keys to leave guestinfo", async || {
        let vm = env.vcenter.vms().await?.pop().context("no VM")?;
        let data =
            STANDARD.decode(vm.extra_config.get("guestinfo.userdata").context("no data")?)?;
        let data = String::from_utf8(data)?;
        ensure!(!data.contains("PRIVATE KEY"), "the keys are there");
        Ok(data)
    })
    .await?;
    assert!(kept.contains("#cloud-config\n") && kept.contains("echo each boot"), "{kept}");
    assert!(!kept.contains("kubeadm"), "{kept}");
    Ok(())
}
