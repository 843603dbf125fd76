//! Mooring starts on a cluster that CAPV left.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, Installation, Uids, capv_crds, eventually,
    kubernetes::{Kind, kind},
    throughout,
    vcenter::{Behaviour, Fault, FaultKind},
};
use serde_json::{Value, json};

use super::way_back::{capv_could_take_over, obstacles};

pub const WORKERS: [&str; 2] = ["demo-md-0-55wwn-6nzqp", "demo-md-0-55wwn-xpss2"];
pub const NEWEST_CONTROL_PLANE: &str = "demo-zss27";
const PROVISIONED: &str = "VirtualMachineProvisioned";
/// With these, whatever Mooring took for lost would be cloned again or replaced within seconds.
const HASTY: [&str; 2] = ["--missing-vm-grace=3s", "--brake-percent=100"];
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub async fn capv_s_cluster_is_untouched_and_then_lives_as_ours_do(env: &ClusterEnv) -> Result<()> {
    let mut installation = Installation::prepare(env, Uids::Original).await?;
    let machines = installation.machines();
    installation.boot(&machines).await?;
    let cluster = installation.load().await?;
    cluster.running(3, 2).await?;
    let (objects, vms) = (what_users_see(env).await?, env.vcenter.vms().await?);

    env.reconciler.restart_with(&HASTY).await?;
    for machine in &machines {
        taken_over(env, machine).await?;
    }
    env.kube.condition(kind::VSPHERE_CLUSTER, "demo", "WorkloadAPIReachable", "True").await?;
    throughout(Duration::from_secs(5), "nothing happens", async || {
        assert_eq!(env.vcenter.changes().await?, []);
        assert_eq!(what_users_see(env).await?, objects);
        Ok(())
    })
    .await?;
    assert_eq!(env.vcenter.vms().await?, vms);
    cluster.workload()?.define(capv_crds()?).await?;
    capv_could_take_over(env, &cluster).await?;

    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.scale_workers(3).await?;
    env.vcenter.struck(slow).await?;
    assert_eq!(obstacles(env).await?, ["CloneUnfinished"]);
    env.vcenter.clear(slow).await?;
    cluster.running(3, 3).await?;
    let [deleted, destroyed] = WORKERS;
    cluster.delete_machine(deleted).await?;
    assert!(!env.vcenter.vm_names().await?.contains(&deleted.into()));
    cluster.running(3, 3).await?;

    env.vcenter.govc(&["vm.destroy", destroyed]).await?;
    let held = ("RepairPending", "ReportOnly");
    env.kube.reason(kind::VSPHERE_MACHINE, destroyed, held, &["destroyed"]).await?;
    assert!(!env.kube.get(kind::MACHINE, destroyed).await?.is_deleting());
    // By now there are objects of Mooring's making, and conditions that CAPV does not have.
    capv_could_take_over(env, &cluster).await?;
    cluster.set("repair", Some("replace")).await?;
    env.kube.gone(kind::MACHINE, destroyed).await?;
    cluster.running(3, 3).await?;

    assert!(env.vcenter.guests().await?.iter().all(|guest| guest.boots == 1));
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn what_capv_left_half_done_is_finished(env: &ClusterEnv) -> Result<()> {
    let ([cloning, deleting], booting) = (WORKERS, NEWEST_CONTROL_PLANE);
    let mut installation = Installation::prepare(env, Uids::New).await?;
    let mut running = installation.machines();
    running.retain(|machine| machine != cloning);
    installation.boot(&running).await?;
    leave_deleting(&mut installation, deleting)?;

    let offline = Behaviour { no_address: true, ..Behaviour::default() };
    env.vcenter.guests_behave(booting, offline).await?;
    leave_unprovisioned(&mut installation, booting, "WaitingForIPAllocation")?;

    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let uid = leave_unprovisioned(&mut installation, cloning, "WaitingForClone")?;
    let no_metadata = json!({"guestinfo.metadata": null, "guestinfo.metadata.encoding": null});
    let fresh = json!({"instanceUuid": uid, "powerOn": false, "extraConfig": no_metadata});
    let task = installation.start_clone(cloning, fresh).await?;
    let awaiting = json!({"spec": {"biosUUID": null}, "status": {"taskRef": task}});
    installation.edit(kind::VSPHERE_VM, cloning, awaiting)?;
    env.vcenter.struck(slow).await?;

    let cluster = installation.load().await?;
    let doomed = env.vcenter.vm(deleting).await?.reference;
    env.reconciler.restart_with(&HASTY).await?;
    env.kube.gone(kind::MACHINE, deleting).await?;
    // A wait is written after 5 s, by when a missing VM would have been cloned again.
    let waits = [(cloning, "WaitingForClone"), (booting, "WaitingForIPAllocation")];
    for (machine, reason) in waits {
        env.kube.reason(kind::VSPHERE_MACHINE, machine, (PROVISIONED, reason), &["Next: "]).await?;
        assert!(env.kube.get(kind::VSPHERE_VM, machine).await?["status"]["ready"].is_null());
    }

    env.vcenter.clear(slow).await?;
    env.vcenter.guests_behave(booting, Behaviour::default()).await?;
    cluster.running(3, 1).await?;
    let cloned = env.vcenter.vm(cloning).await?;
    assert_eq!(cloned.instance_uuid, uid);
    let expected = [
        ("ShutdownGuest", &doomed),
        ("Destroy_Task", &doomed),
        ("ReconfigVM_Task", &cloned.reference),
        ("PowerOnVM_Task", &cloned.reference),
    ];
    let expected = expected.map(|(method, vm)| (method.to_owned(), vm.clone()));
    assert_eq!(env.vcenter.changes().await?, expected);
    Ok(())
}

/// Takes a machine back to before its first address. Returns its VSphereVM's uid.
fn leave_unprovisioned(installation: &mut Installation, name: &str, why: &str) -> Result<String> {
    let waiting = [condition(PROVISIONED, "False", why), condition("Ready", "False", "NotReady")];
    let blank = json!({"spec": {"providerID": null}, "status": null});
    installation.edit(kind::MACHINE, name, blank.clone())?;
    installation.edit(kind::VSPHERE_MACHINE, name, blank)?;
    installation.edit(kind::VSPHERE_MACHINE, name, json!({"status": {"conditions": waiting}}))?;

    installation.edit(kind::VSPHERE_VM, name, json!({"status": null}))?;
    let conditions = [&waiting[..], &[condition("VCenterAvailable", "True", "Available")]].concat();
    let vm =
        installation.edit(kind::VSPHERE_VM, name, json!({"status": {"conditions": conditions}}))?;
    Ok(vm["metadata"]["uid"].as_str().unwrap_or_default().to_owned())
}

/// The workers were scaled down, and the deletion has come as far as the VSphereVM.
fn leave_deleting(installation: &mut Installation, name: &str) -> Result<()> {
    let one = json!({"spec": {"replicas": 1}});
    installation.edit(kind::MACHINE_DEPLOYMENT, "demo-md-0", one.clone())?;
    installation.edit(kind::MACHINE_SET, "demo-md-0-55wwn", one)?;
    for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        let metadata = json!({"deletionTimestamp": LONG_AGO, "deletionGracePeriodSeconds": 0});
        installation.edit(kind, name, json!({"metadata": metadata}))?;
    }
    Ok(())
}

fn condition(type_: &str, status: &str, reason: &str) -> Value {
    json!({"type": type_, "status": status, "reason": reason, "message": "", "lastTransitionTime": LONG_AGO})
}

/// Waits until Mooring has recorded the VM, and removed what only CAPV would keep up to date.
async fn taken_over(env: &ClusterEnv, machine: &str) -> Result<()> {
    eventually(&format!("{machine} to be taken over"), async || {
        let vm = env.kube.get(kind::VSPHERE_VM, machine).await?;
        let record = vm.text("/metadata/annotations/mooring.infrastructure.cluster.x-k8s.io~1vm");
        ensure!(record.contains(vm.text("/metadata/uid")), "the record is {record:?}");
        let types: Vec<_> = vm.conditions().into_iter().map(|found| found.r#type).collect();
        ensure!(!types.contains(&"VCenterAvailable".into()), "{types:?}");
        Ok(())
    })
    .await
}

/// Each object's identity, spec and addresses, and since when it has been ready.
async fn what_users_see(env: &ClusterEnv) -> Result<Vec<Value>> {
    const KINDS: [Kind; 4] =
        [kind::MACHINE, kind::VSPHERE_CLUSTER, kind::VSPHERE_MACHINE, kind::VSPHERE_VM];
    let mut seen = vec![];
    for kind in KINDS {
        for object in env.kube.list(kind).await? {
            let (metadata, status) = (&object["metadata"], &object["status"]);
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let ready = conditions.find(|condition| condition["type"] == "Ready");
            seen.push(json!({
                "identity": [metadata["uid"], metadata["deletionTimestamp"], metadata["finalizers"]],
                "owners": metadata["ownerReferences"],
                "spec": object["spec"],
                "network": [status["addresses"], status["network"]],
                "ready": ready.map(|ready| [&ready["status"], &ready["lastTransitionTime"]]),
            }));
        }
    }
    Ok(seen)
}
