//! A deletion meets saved references that are unset, right, stale or another VM's.

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    Cluster, ClusterEnv, eventually,
    kubernetes::{UNCHECKED_LABEL, kind},
    vcenter::{Fault, FaultKind},
};
use serde_json::{Value, json};

use crate::support::{repairs::reconcile_with, set_record};

const CONFLICT: &str = "-conflict";
const SIDE_BY_SIDE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Saved {
    Unset,
    Right,
    Stale,
    Others,
}

#[derive(Clone, Copy, PartialEq)]
enum Vm {
    Present,
    Gone,
    Cloning,
}

#[derive(Clone, Copy)]
struct Case {
    /// `biosUUID`, `vmRef` and `taskRef`.
    saved: [Saved; 3],
    /// Whether the objects are as CAPV leaves them, with no record of Mooring's.
    from_capv: bool,
    conflict: bool,
}

/// Values for [`Case::saved`].
type References = [Option<String>; 3];

pub async fn a_present_vm_is_destroyed_whatever_was_saved(env: &ClusterEnv) -> Result<()> {
    every_deletion_finishes(env, Vm::Present).await
}

pub async fn a_gone_vms_machine_deletes_whatever_was_saved(env: &ClusterEnv) -> Result<()> {
    every_deletion_finishes(env, Vm::Gone).await
}

pub async fn a_clone_in_flight_leaves_no_vm_whatever_was_saved(env: &ClusterEnv) -> Result<()> {
    every_deletion_finishes(env, Vm::Cloning).await
}

pub async fn a_clone_that_cannot_be_read_is_not_taken_for_finished(env: &ClusterEnv) -> Result<()> {
    reconcile_with(env, &[]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.add_machine("m", json!({})).await?;
    env.vcenter.struck(slow).await?;

    let outage = env.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    env.kube.delete(kind::MACHINE, "m").await?;
    deletion_waits(env, "m", "vCenter is not available").await?;
    env.vcenter.clear(outage).await?;
    deletion_waits(env, "m", "when that task ends").await?;

    env.vcenter.clear(slow).await?;
    env.kube.gone(kind::MACHINE, "m").await?;
    assert_eq!(env.vcenter.calls().await?["Destroy_Task"], 1);
    assert_eq!(env.vcenter.vm_names().await?, [""; 0]);
    Ok(())
}

async fn every_deletion_finishes(env: &ClusterEnv, vm: Vm) -> Result<()> {
    reconcile_with(env, &[]).await?;
    env.gateway.restart_with(&[&format!("--max-concurrent-clones={SIDE_BY_SIDE}")]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let bystander = cluster.provision("bystander").await?;
    let others = references_of(env, "bystander").await?;

    for cases in cases(vm).chunks(SIDE_BY_SIDE) {
        delete_side_by_side(env, &cluster, vm, cases, &others).await?;
        assert_eq!(env.vcenter.vm_names().await?, ["bystander"]);
    }
    assert_eq!(cluster.provisioned("bystander").await?.instance_uuid, bystander.instance_uuid);
    assert_eq!(env.vcenter.guest("bystander").await?.boots, 1);
    Ok(())
}

/// Every combination with `MOORING_FULL`, and otherwise four in which each field has each value.
fn cases(vm: Vm) -> Vec<Case> {
    const VALUES: [Saved; 4] = [Saved::Unset, Saved::Right, Saved::Stale, Saved::Others];
    let full = mooring_lab::is_full();
    let digits = (0..256).map(|number: usize| [0, 2, 4, 6].map(|shift| number >> shift & 3));
    let sampled = |&[bios, reference, task, rest]: &[usize; 4]| {
        [reference, task, rest] == [bios ^ 1, bios ^ 2, bios ^ 3]
    };
    let cases = digits.filter(|digits| full || sampled(digits));
    let cases = cases.map(|[bios, reference, task, rest]| Case {
        saved: [bios, reference, task].map(|digit| VALUES[digit]),
        from_capv: rest & 1 == 1,
        conflict: rest & 2 == 2,
    });
    // A VM that does not exist yet has neither a BIOS UUID nor a reference.
    cases.filter(|case| vm != Vm::Cloning || !case.saved[..2].contains(&Saved::Right)).collect()
}

impl Case {
    fn name(&self) -> String {
        let [bios, reference, task] = self.saved;
        let maker = if self.from_capv { "capv" } else { "ours" };
        let ending = if self.conflict { CONFLICT } else { "" };
        format!("{maker}-{bios:?}-{reference:?}-{task:?}{ending}").to_lowercase()
    }
}

async fn delete_side_by_side(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    vm: Vm,
    cases: &[Case],
    others: &References,
) -> Result<()> {
    let names: Vec<_> = cases.iter().map(Case::name).collect();
    if vm == Vm::Cloning {
        env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    }
    env.reconciler.stop().await?;
    try_join_all(cases.iter().map(|case| add_machine(env, cluster, case))).await?;
    env.reconciler.start().await?;
    let mut own = vec![];
    for name in &names {
        own.push(match vm {
            Vm::Cloning => [None, None, Some(clone_task_of(env, name).await?)],
            _ => {
                cluster.provisioned(name).await?;
                references_of(env, name).await?
            }
        });
    }

    // Neither service sees what follows, or remembers what went before.
    env.reconciler.stop().await?;
    env.gateway.stop().await?;
    if vm == Vm::Gone {
        let mut command = vec!["vm.destroy"];
        command.extend(names.iter().map(String::as_str));
        env.vcenter.govc(&command).await?;
    }
    for (case, own) in cases.iter().zip(&own) {
        save_references(env, case, own, others).await?;
        env.kube.delete(kind::MACHINE, &case.name()).await?;
    }
    env.reconciler_network.contend(CONFLICT).await?;
    let destroys_before = destroys(env).await?;
    env.gateway.start().await?;
    env.reconciler.start().await?;

    if vm == Vm::Cloning {
        for name in &names {
            deletion_waits(env, name, "when that task ends").await?;
        }
        env.vcenter.clear_all().await?;
    }
    for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        eventually(&format!("every {kind} but one to go"), async || {
            let left = env.kube.names(kind).await?;
            ensure!(left == ["bystander"], "{left:?}");
            Ok(())
        })
        .await?;
    }
    let expected = if vm == Vm::Gone { 0 } else { cases.len() };
    assert_eq!(destroys(env).await? - destroys_before, expected);
    let contended = env.reconciler_network.contended().await?;
    for name in names.iter().filter(|name| name.ends_with(CONFLICT)) {
        let met = contended.iter().filter(|path| path.ends_with(&format!("/{name}"))).count();
        assert_eq!(met, 2, "both finalizers of {name} met a conflict");
    }
    env.reconciler_network.heal().await
}

async fn add_machine(env: &ClusterEnv, cluster: &Cluster<'_>, case: &Case) -> Result<()> {
    let name = case.name();
    cluster.add_machine(&name, json!({})).await?;
    if !case.from_capv {
        return Ok(());
    }
    // With no record, the VM is cloned as CAPV would: its instance UUID is the object's uid.
    let owner = env.kube.get(kind::VSPHERE_MACHINE, &name).await?;
    let mut spec = owner["spec"].clone();
    spec["bootstrapRef"] = json!({"name": "c-bootstrap"});
    let metadata = json!({
        "finalizers": ["vspherevm.infrastructure.cluster.x-k8s.io"],
        "ownerReferences": [{
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": name,
            "uid": owner["metadata"]["uid"],
        }],
    });
    cluster.add(kind::VSPHERE_VM, &name, json!({"metadata": metadata, "spec": spec})).await
}

async fn save_references(
    env: &ClusterEnv,
    case: &Case,
    own: &References,
    others: &References,
) -> Result<()> {
    const STALE: [&str; 3] =
        ["42000000-0000-4000-8000-000000000000", "VirtualMachine:vm-99999", "task-99999"];
    let [bios, reference, task] = [0, 1, 2].map(|field| match case.saved[field] {
        Saved::Unset => None,
        Saved::Right => own[field].as_deref(),
        Saved::Stale => Some(STALE[field]),
        Saved::Others => others[field].as_deref(),
    });
    let name = case.name();
    let mut status = json!({"vmRef": reference, "taskRef": task});
    if case.from_capv {
        set_record(env, &name, None).await?;
        // After this, CAPV would never look at either object again.
        let failed = json!({"v1beta1": {"failureReason": "UpdateError", "failureMessage": "gone"}});
        let patch = json!({"status": {"deprecated": failed}});
        env.kube.patch(kind::VSPHERE_MACHINE, &format!("{name}/status"), patch).await?;
        status["deprecated"] = failed;
    }
    // Admission keeps a biosUUID as it is, so the one wanted here dates from before it.
    let unchecked = |value: Option<&str>| json!({"metadata": {"labels": {UNCHECKED_LABEL: value}}});
    for patch in [unchecked(Some("")), json!({"spec": {"biosUUID": bios}}), unchecked(None)] {
        env.kube.patch(kind::VSPHERE_VM, &name, patch).await?;
    }
    env.kube.patch(kind::VSPHERE_VM, &format!("{name}/status"), json!({"status": status})).await
}

async fn references_of(env: &ClusterEnv, name: &str) -> Result<References> {
    let vm = env.vcenter.vm(name).await?;
    let reference = format!("VirtualMachine:{}", vm.reference);
    let read = env.vcenter.govc(&["collect", "-json", &reference, "recentTask"]).await?;
    let read: Value = serde_json::from_str(&read)?;
    let task = read.pointer("/0/val/_value/0/value").and_then(Value::as_str);
    let task = task.with_context(|| format!("{name} has no task in {read}"))?;
    Ok([Some(vm.bios_uuid), Some(reference), Some(task.to_owned())])
}

async fn clone_task_of(env: &ClusterEnv, name: &str) -> Result<String> {
    eventually(&format!("{name} to be cloning"), async || {
        let task = env.kube.get(kind::VSPHERE_VM, name).await?.text("/status/taskRef").to_owned();
        ensure!(!task.is_empty(), "no taskRef");
        Ok(task)
    })
    .await
}

async fn deletion_waits(env: &ClusterEnv, name: &str, words: &str) -> Result<()> {
    let deleting = ("VirtualMachineProvisioned", "Deleting");
    env.kube.reason(kind::VSPHERE_VM, name, deleting, &[words]).await.map(drop)
}

async fn destroys(env: &ClusterEnv) -> Result<usize> {
    Ok(env.vcenter.requests("Destroy_Task").await?.len())
}
