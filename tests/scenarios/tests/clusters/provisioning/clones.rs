//! Clones that are mistyped, refused, unanswered, or many.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::{Cut, kind},
    vcenter::{CLUSTER_USER, Fault, FaultKind, RESOURCE_POOL, TEMPLATE},
};
use serde_json::json;

use crate::support::{calls_of, changes, govc};

pub async fn a_lost_reply_or_status_write_still_makes_one_whole_vm(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let lose_reply = Fault::new(FaultKind::LoseReply).on("CloneVM_Task").times(1);
    let lost = env.vcenter.inject(lose_reply).await?;
    cluster.provision("unanswered").await?;
    env.vcenter.struck(lost).await?;

    // The clone ends, and nothing that is written of it arrives before both services die.
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.add_machine("unrecorded", json!({})).await?;
    env.vcenter.struck(slow).await?;
    env.reconciler_network.cut(Cut::Everyone).await?;
    env.vcenter.clear(slow).await?;
    eventually("the clone to end", async || env.vcenter.vm("unrecorded").await).await?;
    tokio::try_join!(env.reconciler.kill(), env.gateway.kill())?;
    env.reconciler_network.heal().await?;
    assert_eq!(env.kube.get(kind::VSPHERE_VM, "unrecorded").await?.text("/spec/biosUUID"), "");
    tokio::try_join!(env.reconciler.start(), env.gateway.start())?;
    cluster.provisioned("unrecorded").await?;

    let steps = ["CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task"];
    assert_eq!(changes(env).await?, [steps, steps].concat());
    for name in ["unanswered", "unrecorded"] {
        assert_eq!(env.vcenter.guest(name).await?.hostname, name);
    }
    Ok(())
}

pub async fn a_clone_whose_mark_is_reported_late_is_not_refused(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let is_never_refused = async |name: &str| {
        eventually("the machine to be provisioned", async || {
            let vm = env.kube.get(kind::VSPHERE_VM, name).await?;
            let record = vm["metadata"]["annotations"].to_string();
            assert!(!record.contains("refusal"), "{record}");
            vm.has("VirtualMachineProvisioned", "True").map(drop)
        })
        .await
    };
    env.vcenter.inject(Fault::new(FaultKind::NoKeys)).await?;

    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.add_machine("by-another-gateway", json!({})).await?;
    env.vcenter.struck(slow).await?;
    env.gateway.kill().await?;
    env.vcenter.clear(slow).await?;
    env.gateway.start().await?;
    is_never_refused("by-another-gateway").await?;

    cluster.add_machine("by-this-gateway", json!({})).await?;
    is_never_refused("by-this-gateway").await?;
    cluster.delete().await?;
    assert_eq!(env.vcenter.vm_names().await?, [""; 0]);
    Ok(())
}

pub async fn each_mistyped_locator_is_named_until_mended(env: &ClusterEnv) -> Result<()> {
    // The simulator's views miss a pool that is made later.
    govc(env, &format!("pool.create {RESOURCE_POOL}/silver")).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let (folder, pool) = ("/DC0/vm/staging", &format!("{RESOURCE_POOL}/gold"));
    let network = json!({"devices": [{"networkName": "backbone", "dhcp4": true}]});
    let mistakes = [
        ("folder", json!({"folder": folder}), ["spec.folder", folder]),
        ("template", json!({"template": "next-image"}), ["spec.template", "next-image"]),
        ("pool", json!({"resourcePool": pool}), ["spec.resourcePool", pool]),
        ("datastore", json!({"datastore": "fast"}), ["spec.datastore", "fast"]),
        ("network", json!({"network": network}), ["spec.network.devices", "backbone"]),
        ("given-up", json!({"folder": "nowhere"}), ["spec.folder", "nowhere"]),
    ];
    for (name, spec, _) in &mistakes {
        cluster.add_machine(name, spec.clone()).await?;
    }
    for (name, _, words) in &mistakes {
        env.kube.complaint(kind::MACHINE, name, "InfrastructureReady", words).await?;
    }
    cluster.delete_machine("given-up").await?;
    assert_eq!(changes(env).await?, [""; 0]);

    // A machine's spec cannot change, so the mending is done in vCenter.
    let directory = env.directory.join("fast");
    fs::create_dir(&directory)?;
    let path = format!("-path={}", directory.display());
    // The simulator puts a clone on its template's host.
    let host = govc(env, &format!("object.collect -s /DC0/vm/{TEMPLATE} runtime.host")).await?;
    env.vcenter
        .govc(&["datastore.create", "-type=local", "-name=fast", &path, host.trim()])
        .await?;
    govc(env, &format!("folder.create {folder}")).await?;
    govc(env, &format!("pool.change -name gold {RESOURCE_POOL}/silver")).await?;
    govc(env, "object.rename /DC0/network/DC0_DVPG0 backbone").await?;
    let place = format!("-pool {RESOURCE_POOL} -ds LocalDS_0");
    govc(env, &format!("vm.clone -template -on=false {place} -vm {TEMPLATE} next-image")).await?;
    for name in ["folder", "template", "pool", "datastore", "network"] {
        cluster.provisioned(name).await?;
    }
    Ok(())
}

pub async fn a_missing_privilege_is_named_until_granted(env: &ClusterEnv) -> Result<()> {
    const DEPLOY: &str = "VirtualMachine.Provisioning.DeployTemplate";
    env.reconciler.restart_with(&["--missing-vm-grace=3s"]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let denied = env.vcenter.inject(Fault::no_permission(DEPLOY).on("CloneVM_Task")).await?;
    for name in ["patient", "given-up"] {
        cluster.add_machine(name, json!({})).await?;
        env.kube.complaint(kind::VSPHERE_MACHINE, name, "Ready", &[DEPLOY]).await?;
    }
    let template = env.vcenter.requests("CloneVM_Task").await?.remove(0).target;
    env.kube.complaint(kind::VSPHERE_MACHINE, "patient", "Ready", &[DEPLOY, &template]).await?;
    cluster.delete_machine("given-up").await?;

    env.vcenter.clear(denied).await?;
    cluster.provisioned("patient").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["patient"]);
    Ok(())
}

pub async fn a_field_that_has_no_effect_earns_a_warning(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("linked", json!({"diskGiB": 50})).await?;
    assert_eq!(cluster.provisioned("linked").await?.disks_gib, [20]);
    env.kube.event("linked", "FieldHasNoEffect", &["50 GiB is ignored"]).await?;

    cluster
        .add_machine("full", json!({"diskGiB": 50, "snapshot": "golden", "cloneMode": "fullClone"}))
        .await?;
    assert_eq!(cluster.provisioned("full").await?.disks_gib, [50]);
    env.kube.event("full", "FieldHasNoEffect", &["golden", "not used by a full clone"]).await?;

    for (name, mode) in [("linked", "linkedClone"), ("full", "fullClone")] {
        assert_eq!(env.kube.get(kind::VSPHERE_VM, name).await?.text("/status/cloneMode"), mode);
    }
    Ok(())
}

pub async fn a_burst_queues_backs_off_together_and_needs_one_login(env: &ClusterEnv) -> Result<()> {
    const MACHINES: u64 = 12;
    env.gateway.restart_with(&["--max-concurrent-clones=2"]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let full = env.vcenter.inject(Fault::task("NoDiskSpace").on("CloneVM_Task")).await?;
    let names: Vec<_> = (0..MACHINES).map(|number| format!("m{number}")).collect();
    for name in &names {
        cluster.add_machine(name, json!({})).await?;
    }
    so_many_say(env, MACHINES - 2, "queued").await?;
    so_many_say(env, 2, "vCenter is cloning").await?;
    assert_eq!(calls_of(env, "CloneVM_Task").await?, 2);

    // Each fails once. From then on one at a time tries, after 1, 2, 4 ... and at most 60 s.
    let filled = Instant::now();
    env.vcenter.clear(slow).await?;
    for name in &names {
        env.kube
            .complaint(kind::VSPHERE_VM, name, "Ready", &[r#""LocalDS_0" has no room"#])
            .await?;
    }
    let attempts = eventually("two retries", async || {
        let attempts = calls_of(env, "CloneVM_Task").await?;
        ensure!(attempts >= MACHINES + 2, "{attempts} attempts");
        Ok(attempts)
    })
    .await?;
    let seconds = filled.elapsed().as_secs();
    let turns = u64::from((seconds + 1).ilog2()) + seconds / 60;
    assert!(attempts <= MACHINES + turns, "{attempts} attempts in {seconds} s");

    env.vcenter.clear(full).await?;
    for name in &names {
        cluster.provisioned(name).await?;
    }
    assert_eq!(env.vcenter.vms().await?.len(), names.len());
    starting_up_takes_one_login(env).await?;
    cluster.delete_machine("m0").await?;
    assert_eq!(calls_of(env, "Login").await?, 2);

    // Each of these needs a privilege of the Sessions group.
    for request in env.vcenter.requests("").await? {
        let needs = ["SessionIsActive", "TerminateSession", "sessionList"];
        assert!(!needs.iter().any(|word| request.body.contains(word)), "{}", request.body);
    }
    Ok(())
}

async fn starting_up_takes_one_login(env: &ClusterEnv) -> Result<()> {
    env.reconciler.stop().await?;
    env.gateway.stop().await?;
    assert_eq!(env.vcenter.sessions().await?, [""; 0]);
    env.gateway.start().await?;
    env.reconciler.start().await?;
    eventually("a session", async || {
        let sessions = env.vcenter.sessions().await?;
        ensure!(sessions == [CLUSTER_USER.name], "{sessions:?}");
        Ok(())
    })
    .await
}

async fn so_many_say(env: &ClusterEnv, count: u64, words: &str) -> Result<()> {
    eventually(&format!("{count} VSphereVMs to say {words:?}"), async || {
        let objects = env.kube.list(kind::VSPHERE_VM).await?;
        let said = objects.iter().filter_map(|object| object.has("Ready", "False").ok());
        let found = said.filter(|ready| ready.message.contains(words)).count();
        ensure!(found as u64 == count, "{found} do");
        Ok(())
    })
    .await
}

pub async fn a_vm_with_other_contents_or_no_encryption_never_runs(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("unlinked", json!({"snapshot": "golden"})).await?;
    let policy = json!({"cloneMode": "fullClone", "cryptoProfile": "VM Encryption Policy"});
    cluster.add_machine("plain", policy).await?;
    for (name, words) in [("unlinked", "no snapshot \"golden\""), ("plain", "is not encrypted")] {
        env.kube.complaint(kind::VSPHERE_MACHINE, name, "Ready", &[words]).await?;
    }
    assert_eq!(env.vcenter.vm_names().await?, ["plain"]);
    assert_eq!(calls_of(env, "PowerOnVM_Task").await?, 0);
    Ok(())
}
