//! VMs that a person has changed.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv,
    kubernetes::kind,
    throughout,
    vcenter::{HOSTS, RESOURCE_POOL},
};

use crate::support::{
    changes_to,
    cli::{doctor_finds, finding, json_of},
    govc, has_trouble, lacks,
    repairs::{counted, exactly, held_back, is_kept, reconcile_with, replaced},
};

const DRIFTED: &str = "VirtualMachineDrifted";

pub async fn what_was_changed_by_hand_is_told_with_who_did_it(env: &ClusterEnv) -> Result<()> {
    govc(env, &format!("pool.create {RESOURCE_POOL}/other")).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("m", serde_json::json!({"numCPUs": 4, "memoryMiB": 4096})).await?;
    let (vm, _) = tokio::try_join!(cluster.provisioned("m"), cluster.provision("moved"))?;
    let ours = changes_to(env, &vm).await?;
    let drifts = async |reason, words: &[&str]| {
        env.kube.reason(kind::VSPHERE_MACHINE, "m", (DRIFTED, reason), words).await
    };

    env.vcenter.migrate("moved", HOSTS[2]).await?;
    govc(env, "vm.change -vm m -c 2 -m 2048 -e disk.enableUUID=FALSE").await?;
    let sizes = [
        "2 CPUs, and should have 4",
        "2048 MiB of memory, and should have 4096",
        "disk.enableUUID",
        "last edit was by admin",
    ];
    drifts("SpecDiffers", &sizes).await?;
    has_trouble(env, "drift").await?;
    govc(env, "vm.change -vm m -c 4 -m 4096 -e disk.enableUUID=TRUE").await?;
    lacks(env, kind::VSPHERE_MACHINE, "m", DRIFTED).await?;

    for line in [
        format!("vm.migrate -pool {RESOURCE_POOL}/other m"),
        "folder.create /DC0/vm/aside".to_owned(),
        "object.mv /DC0/vm/kubernetes/m /DC0/vm/aside".to_owned(),
        "object.rename /DC0/vm/aside/m renamed".to_owned(),
    ] {
        govc(env, &line).await?;
    }
    drifts("SpecDiffers", &["named \"renamed\"", "/DC0/vm/aside", "Resources/other"]).await?;
    for name in ["m", "Machine/m", &vm.reference, "/DC0/vm/aside/renamed/"] {
        assert_eq!(json_of(env, &format!("vm get {name}")).await?.1["name"], "renamed");
    }

    reconcile_with(env, &["--snapshot-age=1s"]).await?;
    govc(env, "snapshot.create -vm renamed -m=false before").await?;
    drifts("SpecDiffers", &["the snapshot \"before\""]).await?;
    govc(env, "snapshot.revert -vm renamed before").await?;
    drifts("Reverted", &["admin reverted it"]).await?;
    env.vcenter.forget_tasks().await?;
    tokio::try_join!(env.gateway.restart(), env.reconciler.restart())?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    assert_eq!(finding(env, "", "Reverted").await?["needsPerson"], true);

    env.kube.get(kind::VSPHERE_MACHINE, "m").await?.has("Ready", "True")?;
    assert_eq!(changes_to(env, &vm).await?, ours);
    assert!(env.kube.get(kind::VSPHERE_MACHINE, "moved").await?.has(DRIFTED, "True").is_err());
    cluster.set("drift", Some("ignore")).await?;
    lacks(env, kind::VSPHERE_MACHINE, "m", DRIFTED).await
}

pub async fn drifted_workers_are_replaced_only_if_asked_and_under_the_brake(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.cluster("c").workers(3).create().await?;
    cluster.running(1, 3).await?;
    let [control_plane] = &exactly(cluster.control_planes().await?)?;
    let workers = &exactly::<3>(cluster.workers().await?)?;
    let resize =
        async |name: &str, cpus: u8| govc(env, &format!("vm.change -vm {name} -c {cpus}")).await;
    let all_stay = async |why| {
        throughout(Duration::from_secs(3), why, async || {
            ensure!(cluster.machines().await?.iter().all(|machine| !machine.is_deleting()));
            Ok(())
        })
        .await
    };

    for name in workers {
        resize(name, 7).await?;
        env.kube.condition(kind::VSPHERE_VM, name, DRIFTED, "True").await?;
    }
    all_stay("drift only to be reported").await?;
    cluster.set("drift", Some("replace")).await?;
    held_back(env, &workers[0], "Braked", &[]).await?;
    all_stay("the brake to hold").await?;

    for name in &workers[1..] {
        resize(name, 2).await?;
    }
    replaced(env, &workers[0], &["has drifted"]).await?;
    env.kube.gone(kind::MACHINE, &workers[0]).await?;
    assert_eq!(env.kube.events(&workers[0], "DeletionReleased").await?, [""; 0]);
    cluster.running(1, 3).await?;
    doctor_finds(env, &[]).await?;

    resize(control_plane, 7).await?;
    env.kube.condition(kind::VSPHERE_VM, control_plane, DRIFTED, "True").await?;
    throughout(Duration::from_secs(3), "the control plane to be kept", async || {
        is_kept(env, control_plane).await
    })
    .await?;
    counted(env, "replace-drifted", 1).await
}
