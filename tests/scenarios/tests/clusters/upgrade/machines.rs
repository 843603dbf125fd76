//! A release's clusters, machines and VMs. `tests/lab/src/recorded/release/history.rs` tells how
//! each came to be where it is.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    ClusterEnv, Loaded, Release, eventually,
    kubernetes::{AddressPool, kind},
    throughout,
    vcenter::{TEMPLATE, Vm},
};
use serde_json::{Value, json};

use crate::support::{
    OURS, calls_of, changes_but_labels, govc,
    repairs::{held_back, is_kept, reconcile_with, replaced},
    vms_but_labels,
};

const REPAIR_PENDING: &str = "RepairPending";
const STAND_IN: &str = "ghost-stand-in";

pub async fn carry_on(env: &ClusterEnv, release: &Release) -> Result<()> {
    let loaded = release.load(env).await?;
    let (vms, modules) = (env.vcenter.vms().await?, govc(env, "cluster.module.ls").await?);
    // Whatever the new build took for lost would then be cloned again or replaced within seconds.
    reconcile_with(env, &["--replace-after-unreadable-lease=1s"]).await?;

    what_was_due_is_done(env, &loaded).await?;
    nothing_else_changes(env, &loaded, vms).await?;
    assert_eq!(govc(env, "cluster.module.ls").await?, modules);
    only_vms_under_replace_get_a_keeper(env, &loaded).await?;
    repairs_are_still_held_back(env, release).await?;
    what_was_stored_is_still_known(env, &loaded).await?;

    let _pool = AddressPool::start(&env.kube);
    unfinished_machines_finish(env, &loaded).await?;
    tokio::try_join!(
        the_braked_cluster_is_repaired_and_scales(env, &loaded, release.machine("missing")?),
        the_reporting_cluster_is_repaired_and_scales(env, &loaded, release.machine("destroyed")?),
    )?;
    assert!(env.vcenter.guests().await?.iter().all(|guest| guest.boots == 1));
    everything_deletes_but_the_abandoned_vm(env, &loaded).await
}

async fn what_was_due_is_done(env: &ClusterEnv, loaded: &Loaded<'_>) -> Result<()> {
    env.kube.gone(kind::MACHINE, "deleting").await?;
    env.kube.gone(kind::IP_ADDRESS_CLAIM, "deleting-0-0").await?;
    // Under `report` there is no sweep, so this Node goes only because it is owed.
    env.kube.event("reporting", "NodeDeleted", &["departed"]).await?;
    loaded.clusters["reporting"].workload()?.kube.gone(kind::NODE, "departed").await
}

async fn nothing_else_changes(
    env: &ClusterEnv,
    loaded: &Loaded<'_>,
    mut vms: Vec<Vm>,
) -> Result<()> {
    let deleted = vms.extract_if(.., |vm| vm.name == "deleting").next().context("no such VM")?;
    let machines = surviving(loaded).filter(|object| object["kind"] == kind::MACHINE.name);
    let machines: Vec<_> = machines.map(|machine| &machine["metadata"]["uid"]).collect();
    // Longer than the grace for a missing VM, and the wait before its replacement.
    throughout(Duration::from_secs(10), "nothing else changes", async || {
        let changes = changes_but_labels(env).await?;
        ensure!(changes.iter().all(|(_, vm)| *vm == deleted.reference), "{changes:?}");
        assert_eq!(vms_but_labels(env).await?, vms);
        let now = env.kube.list(kind::MACHINE).await?;
        let kept = now.iter().filter(|machine| !machine.is_deleting());
        assert_eq!(kept.map(|machine| &machine["metadata"]["uid"]).collect::<Vec<_>>(), machines);
        Ok(())
    })
    .await
}

async fn only_vms_under_replace_get_a_keeper(env: &ClusterEnv, loaded: &Loaded<'_>) -> Result<()> {
    let has_keeper = async |name: &str| {
        anyhow::Ok(env.vcenter.vm(name).await?.extra_config.contains_key("mooring.labels"))
    };
    eventually("a running VM to get its keeper", async || {
        ensure!(has_keeper("running").await?);
        Ok(())
    })
    .await?;
    assert!(!has_keeper(&loaded.clusters["reporting"].control_planes().await?[0]).await?);
    Ok(())
}

/// The recorded conditions say so already. They are removed, so that the new build has to say it.
async fn repairs_are_still_held_back(env: &ClusterEnv, release: &Release) -> Result<()> {
    let (missing, destroyed) = (release.machine("missing")?, release.machine("destroyed")?);
    env.reconciler.stop().await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE] {
        for object in env.kube.list(kind).await? {
            let all = object["status"]["conditions"].as_array().into_iter().flatten();
            let rest: Vec<_> = all.filter(|found| found["type"] != REPAIR_PENDING).collect();
            let patch = json!({"status": {"conditions": rest}});
            env.kube.patch(kind, &format!("{}/status", object.name()), patch).await?;
        }
    }
    env.reconciler.start().await?;

    // One of the two is in the ledger alone, and only the record knows of the destroy.
    held_back(env, missing, "Braked", &["2 of this cluster's 3"]).await?;
    held_back(env, destroyed, "ReportOnly", &["destroyed"]).await?;
    env.kube.reason(kind::VSPHERE_VM, STAND_IN, (REPAIR_PENDING, "GhostMachine"), &[]).await?;
    is_kept(env, "ghost").await
}

/// Each object is the same one, and has what Mooring had stored on it. It may have more.
async fn what_was_stored_is_still_known(env: &ClusterEnv, loaded: &Loaded<'_>) -> Result<()> {
    let kinds =
        [kind::VSPHERE_CLUSTER, kind::VSPHERE_MACHINE, kind::VSPHERE_VM, kind::IP_ADDRESS_CLAIM];
    for kind in kinds {
        for recorded in surviving(loaded).filter(|object| object["kind"] == kind.name) {
            let before = &recorded["metadata"];
            let now = env.kube.get(kind, before["name"].as_str().context("no name")?).await?;
            let what = format!("{kind} {}", now.name());
            for field in ["uid", "deletionTimestamp", "ownerReferences"] {
                assert_eq!(now["metadata"][field], before[field], "{field} of {what}");
            }
            assert!(holds(&now["spec"], &recorded["spec"]), "{what} has {}", now["spec"]);
            for (key, stored) in before["annotations"].as_object().into_iter().flatten() {
                let known = &now["metadata"]["annotations"][key];
                if key.starts_with(OURS) && !key.contains("ledger.owed-node.") {
                    let is_known = holds(&decoded(known), &decoded(stored));
                    assert!(is_known, "{key} of {what} was {stored}, and is {known}");
                }
            }
        }
    }
    Ok(())
}

/// The recorded objects, but for those of the machine that was being deleted.
fn surviving<'a>(loaded: &'a Loaded<'_>) -> impl Iterator<Item = &'a Value> {
    let name = |object: &'a Value| object["metadata"]["name"].as_str().unwrap_or_default();
    loaded.objects.iter().filter(move |object| !name(object).starts_with("deleting"))
}

/// An annotation's JSON, if that is what it holds.
fn decoded(annotation: &Value) -> Value {
    let json = annotation.as_str().and_then(|text| serde_json::from_str(text).ok());
    json.unwrap_or_else(|| annotation.clone())
}

/// Whether `whole` has every field of `part`, with the same value.
fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, value)| holds(&whole[name], value)),
        _ => whole == part,
    }
}

/// Each gets the VM whose instance UUID the release chose, and only the one with none is cloned.
async fn unfinished_machines_finish(env: &ClusterEnv, loaded: &Loaded<'_>) -> Result<()> {
    env.vcenter.clear(loaded.slow_clone).await?;
    let mended = json!({"spec": {"template": TEMPLATE}});
    env.kube.patch(kind::VSPHERE_MACHINE, "mistyped", mended).await?;
    for name in ["cloning", "mistyped", "unaddressed", "running"] {
        let vm = loaded.clusters["stages"].provisioned(name).await?;
        let is_it =
            |o: &&Value| o["kind"] == kind::VSPHERE_VM.name && o["metadata"]["name"] == name;
        let recorded = loaded.objects.iter().find(is_it).context("no such VSphereVM")?;
        let record = decoded(&recorded["metadata"]["annotations"][format!("{OURS}/vm")]);
        assert_eq!(record["instanceUuid"], vm.instance_uuid, "{name}");
    }
    assert_eq!(calls_of(env, "CloneVM_Task").await?, 1);
    for name in ["running", "unaddressed", "abandoned", "ghost"] {
        let claimed = env.kube.get(kind::IP_ADDRESS, &format!("{name}-0-0")).await?;
        let vm = env.vcenter.vm(name).await?;
        assert_eq!(vm.address, claimed.text("/spec/address"), "{name}");
    }
    Ok(())
}

async fn the_braked_cluster_is_repaired_and_scales(
    env: &ClusterEnv,
    loaded: &Loaded<'_>,
    missing: &str,
) -> Result<()> {
    let cluster = &loaded.clusters["braked"];
    cluster.set("release-machines", Some(missing)).await?;
    replaced(env, missing, &["missing"]).await?;
    for count in [4, 1] {
        cluster.scale_workers(count).await?;
        cluster.deployed(count).await?;
    }
    Ok(())
}

async fn the_reporting_cluster_is_repaired_and_scales(
    env: &ClusterEnv,
    loaded: &Loaded<'_>,
    destroyed: &str,
) -> Result<()> {
    let cluster = &loaded.clusters["reporting"];
    cluster.set("repair", Some("replace")).await?;
    replaced(env, destroyed, &["was destroyed"]).await?;
    cluster.scale_workers(3).await?;
    cluster.running(1, 3).await
}

async fn everything_deletes_but_the_abandoned_vm(
    env: &ClusterEnv,
    loaded: &Loaded<'_>,
) -> Result<()> {
    loaded.clusters["stages"].delete_machine("ghost").await?;
    env.kube.gone(kind::VSPHERE_VM, STAND_IN).await?;
    try_join_all(loaded.clusters.values().map(|cluster| cluster.delete())).await?;
    assert_eq!(env.vcenter.vm_names().await?, ["abandoned"]);
    assert_eq!(env.vcenter.vm("abandoned").await?.power_state, "poweredOn");
    eventually("only the abandoned VM's address to stay reserved", async || {
        let claims = env.kube.names(kind::IP_ADDRESS_CLAIM).await?;
        ensure!(claims == ["abandoned-0-0"], "{claims:?}");
        Ok(())
    })
    .await?;
    govc(env, "vm.destroy abandoned").await?;
    env.nothing_left().await
}
