//! A deletion takes the machine's own VM and disks, and nothing that resembles them.

use anyhow::{Context, Result};
use mooring_lab::{
    ClusterEnv,
    kubernetes::kind,
    vcenter::{FOLDER, Fault, FaultKind, RESOURCE_POOL, Vm},
};
use serde_json::json;

use crate::support::{HASTY, calls_of, changes, govc, make_it_capvs, provision_all, unlocated};

pub async fn the_loser_of_a_name_clash_leaves_the_other_vm_alone(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(&HASTY).await?;
    let (first, second) =
        tokio::try_join!(env.bare_cluster("first").create(), env.bare_cluster("second").create())?;

    // Another cluster's VM has the name. Machines of one namespace cannot share one, so it is renamed.
    first.provision("winner").await?;
    govc(env, "vm.change -vm winner -name taken").await?;
    second.add_machine("taken", json!({})).await?;

    // A person takes the name while the clone is running.
    env.kube.complaint(kind::VSPHERE_MACHINE, "taken", "Ready", &["already named"]).await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    second.add_machine("raced", json!({})).await?;
    env.vcenter.struck(slow).await?;
    govc(
        env,
        &format!("vm.create -on=false -folder {FOLDER} -pool {RESOURCE_POOL} -net DC0_DVPG0 raced"),
    )
    .await?;
    env.vcenter.clear(slow).await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "raced", "Ready", &["already named"]).await?;

    let changes_before = changes(env).await?;
    second.delete().await?;
    assert_eq!(changes(env).await?, changes_before);
    assert_eq!(env.vcenter.vm_names().await?, ["raced", "taken"]);
    assert_eq!(env.vcenter.vm("raced").await?.power_state, "poweredOff");
    env.kube.get(kind::VSPHERE_MACHINE, "winner").await?.has("Ready", "True").map(drop)
}

pub async fn a_replica_is_told_from_its_original_or_neither_is_touched(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let originals = provision_all(&cluster, &["a", "b"]).await?;

    // A replica has an instance UUID of its own. The gateway meets both VMs at once.
    replicate(env, &originals[0], "a-replica").await?;
    env.gateway.restart().await?;
    cluster.delete_machine("a").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["a-replica", "b"]);

    // Here it has not, and the original has lost the reference that told them apart.
    env.vcenter.unregister("b").await?;
    unlocated(env, "b", "Unregistered").await?;
    env.gateway.stop().await?;
    env.vcenter.register("b", FOLDER).await?;
    replicate(env, &originals[1], "b-twin").await?;
    let same_instance = format!("SET.config.instanceUuid={}", originals[1].instance_uuid);
    govc(env, &format!("vm.change -vm b-twin -e {same_instance}")).await?;
    env.gateway.start().await?;
    let changes_before = changes(env).await?;
    env.kube.delete(kind::MACHINE, "b").await?;
    let words = ["none of them is changed", "b (vm-", "b-twin (vm-"];
    env.kube.complaint(kind::VSPHERE_MACHINE, "b", "Ready", &words).await?;
    assert_eq!(changes(env).await?, changes_before);

    govc(env, "vm.destroy b-twin").await?;
    env.kube.gone(kind::MACHINE, "b").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["a-replica"]);
    assert_eq!(
        env.kube.events("c", "OrphanVM").await?,
        [""; 0],
        "a copy is someone else's business"
    );
    Ok(())
}

/// Makes a stopped copy with the original's BIOS UUID and mark.
async fn replicate(env: &ClusterEnv, original: &Vm, name: &str) -> Result<()> {
    govc(env, &format!("vm.clone -on=false -pool {RESOURCE_POOL} -vm {} {name}", original.name))
        .await?;
    let mark = format!("mooring.mark={}", original.extra_config["mooring.mark"]);
    let change = ["vm.change", "-vm", name, "-uuid", &original.bios_uuid, "-e", &mark];
    env.vcenter.govc(&change).await.map(drop)
}

pub async fn a_volume_outlives_the_node_that_it_is_attached_to(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("full", json!({"cloneMode": "fullClone"})).await?;
    provision_all(&cluster, &["linked", "moved", "capv", "snapshotted"]).await?;
    cluster.provisioned("full").await?;

    // A storage move puts a volume in its VM's directory, where it looks like the VM's own disk.
    govc(env, "datastore.mkdir volumes").await?;
    let volumes = [
        ("full", "volumes/full-data.vmdk"),
        ("linked", "volumes/linked-data.vmdk"),
        ("snapshotted", "volumes/snapshotted-data.vmdk"),
        ("moved", "moved/moved_1.vmdk"),
        ("capv", "capv/capv_1.vmdk"),
    ];
    for (vm, file) in volumes {
        govc(env, &format!("vm.disk.create -vm {vm} -name {file} -size 1M")).await?;
    }
    govc(env, "snapshot.create -vm snapshotted nightly").await?;
    make_it_capvs(env, "capv").await?;

    env.kube.delete(kind::CLUSTER, "c").await?;
    let words = ["nightly", "volumes/snapshotted-data.vmdk"];
    let told = env.kube.complaint(kind::VSPHERE_MACHINE, "snapshotted", "Ready", &words).await?;
    let (_, command) = told.message.split_once("Command: govc ").context(told.message.clone())?;
    govc(env, command).await?;
    env.nothing_left().await?;

    // The simulator deletes a VM's directory whatever is left in it, which vCenter does not. So
    // for a volume there, the proof is that it was detached, with its file, before the destroy.
    let files = govc(env, "datastore.ls volumes").await?;
    let reconfigurations = env.vcenter.requests("ReconfigVM_Task").await?;
    for (vm, file) in volumes {
        let kept = env.kube.event(vm, "DiskKept", &[file]).await?;
        env.kube.event(vm, "Deleted", &[]).await?;
        assert_eq!(env.kube.events(vm, "DiskKept").await?, [kept], "its own disk goes with it");
        let detach = reconfigurations.iter().find(|request| request.body.contains(file));
        assert!(detach.is_some_and(|request| !request.body.contains("fileOperation")), "{file}");
        assert!(file.strip_prefix("volumes/").is_none_or(|name| files.contains(name)), "{files}");
    }
    assert_eq!(calls_of(env, "Destroy_Task").await?, 5);
    assert_eq!(
        env.left().await?,
        ["capv", "full", "linked", "moved", "snapshotted"].map(|vm| format!("disks {vm}"))
    );
    Ok(())
}
