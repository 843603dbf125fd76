//! From a manifest to running Machines, and back to nothing.

use anyhow::Result;
use mooring_lab::{ClusterEnv, kubernetes::kind, vcenter::CLUSTER_USER};
use serde_json::json;

pub async fn a_cluster_scales_rolls_and_leaves_nothing(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").workers(2).create().await?;
    cluster.running(1, 2).await?;

    for workers in [5, 1] {
        cluster.scale_workers(workers).await?;
        cluster.running(1, workers).await?;
        assert_eq!(env.vcenter.vms().await?.len(), 1 + workers);
    }

    cluster.scale_control_plane(3).await?;
    cluster.running(3, 1).await?;

    cluster.roll_workers("larger", json!({"numCPUs": 6})).await?;
    cluster.running(3, 1).await?;
    assert_eq!(env.vcenter.vm(&cluster.workers().await?[0]).await?.cpus, 6);
    assert_eq!(env.vcenter.vms().await?.len(), 4);

    assert_eq!(
        env.vcenter.calls().await?["CloneVM_Task"],
        9,
        "one clone for each Machine that ever was"
    );
    let sessions = env.vcenter.sessions().await?;
    assert_eq!(sessions.iter().filter(|user| *user == CLUSTER_USER.name).count(), 1);

    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_destroyed_vm_is_noticed_and_its_machine_deletes(env: &ClusterEnv) -> Result<()> {
    // A Machine with no owner is never replaced, so the report stays to be read.
    let cluster = env.bare_cluster("c").create().await?;
    tokio::try_join!(cluster.provision("victim"), cluster.provision("bystander"))?;

    env.vcenter.govc(&["vm.destroy", "victim"]).await?;
    env.kube.condition(kind::VSPHERE_MACHINE, "victim", "Ready", "False").await?;
    env.kube.condition(kind::MACHINE, "victim", "InfrastructureReady", "False").await?;

    cluster.delete_machine("victim").await?;
    env.kube.get(kind::VSPHERE_MACHINE, "bystander").await?.has("Ready", "True")?;
    assert_eq!(env.vcenter.vm_names().await?, ["bystander"]);
    assert_eq!(env.vcenter.calls().await?["CloneVM_Task"], 2, "the victim is not cloned again");
    Ok(())
}

pub async fn a_vm_is_built_to_its_spec(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let devices =
        ["VM Network", "DC0_DVPG0"].map(|name| json!({"networkName": name, "dhcp4": true}));
    let spec = json!({
        "cloneMode": "fullClone", "numCPUs": 6, "memoryMiB": 6144, "diskGiB": 50,
        "customVMXKeys": {"lab.colour": "green"}, "network": {"devices": devices},
    });
    cluster.add_machine("full", spec).await?;
    let vm = cluster.provisioned("full").await?;
    assert_eq!((vm.cpus, vm.memory_mib, vm.disks_gib, vm.macs.len()), (6, 6144, vec![50], 2));
    assert_eq!(vm.extra_config["lab.colour"], "green");

    // The simulator ignores how disks are copied, so that is read from the requests.
    cluster.provision("linked").await?;
    let clones = env.vcenter.requests("CloneVM_Task").await?;
    let [full, linked] = [0, 1].map(|n| &clones[n].arguments["spec"]);
    assert!(full["snapshot"].is_null(), "{full}");
    assert_eq!(linked["snapshot"]["type"], "VirtualMachineSnapshot");
    assert_eq!(linked["location"]["diskMoveType"], "createNewChildDiskBacking");
    Ok(())
}
