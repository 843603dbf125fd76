//! Lets a deleting VSphereVM go, with a record of whatever that leaves behind.

use std::collections::BTreeSet;

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{reason::Reason, wait::Wait},
    stored::{
        annotations,
        ledger::{self, Entry, Ledger},
        left::{self, Debt, Left},
        vm_record,
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::operation::Kind;

use super::delete;
use crate::{
    controllers::vm::{
        decide::{Action, Need, Release},
        situation::Situation,
        step::Step,
    },
    rules::{
        absence::Gone,
        addresses,
        disks::own_disks,
        other_vcenters,
        permit::{Intent, Parting, Permit, to_let_vm_go},
    },
    runtime::{time::clock, world::Event},
};

/// The step towards removing the finalizer. With none, the VM is kept or must be destroyed first.
pub fn release(situation: &Situation) -> Option<Step> {
    let Situation { seen, vm, record, verdict, intent, .. } = situation;
    let is_readable = seen.record.is_ok();
    let Some(permit) =
        to_let_vm_go(vm, record, &seen.family, verdict, intent.as_ref().filter(|_| is_readable))
            .or_else(|| to_owe(situation))
    else {
        let needs_reading =
            seen.lineage.is_none() && is_readable && delete::renewal_due(situation).is_none();
        return needs_reading.then(|| Step::doing(Action::Observe(Need::Confirmation)));
    };
    Some(match permit.act().clone() {
        Parting::Moving | Parting::NeverAttempted => {
            Step::doing(Action::Release(Release { permit, left: None, entries: vec![] }))
        }
        Parting::Gone(gone) => after_its_vm(situation, permit, &gone),
        // A refusal is for good, so it is not acted on before it has been confirmed.
        Parting::Left(_) if seen.lineage.is_none() => {
            Step::doing(Action::Observe(Need::Confirmation))
        }
        Parting::Abandoned | Parting::Left(_) => leave_behind(situation, permit),
        Parting::Owed => owe(situation, permit)?,
    })
}

fn to_owe(situation: &Situation) -> Option<Permit<Parting>> {
    let Situation { seen, intent: Some(Intent::Asked(asked)), settings, now, .. } = situation
    else {
        return None;
    };
    asked.to_owe(
        &situation.stranding()?,
        seen.write_off.as_deref(),
        seen.family.cluster.as_deref(),
        settings,
        *now,
    )
}

fn owe(situation: &Situation, permit: Permit<Parting>) -> Option<Step> {
    let Situation { seen, vm, record, .. } = situation;
    for old in &seen.claims.all {
        if let Some(new) = addresses::reserved_for_owed_vm(old) {
            return Some(Step::doing(Action::SaveClaim { old: old.clone(), new: Box::new(new) }));
        }
    }
    let (last_known, cluster) =
        (seen.finding.stranded.as_deref()?, seen.family.vsphere_cluster.as_deref()?);
    let own = own_disks(record, &vm.spec.vm, last_known);
    let debt = Debt {
        host: situation.stranding()?.host.name,
        host_reference: last_known.host.clone()?.reference,
        reference: last_known.reference.clone(),
        installation: seen.home.cluster.clone(),
        own_disks: own.keys,
        own_disk_uuids: own.uuids,
        ..Debt::default()
    };
    let vcenter = Some(situation.session().vcenter.clone());
    let owed = Left {
        vcenter,
        debt: Some(debt),
        ..left(situation, left::Kind::OwedVm, permit.evidence())
    };
    let note = format!(
        "The VM {} is owed, since {}. It is destroyed as soon as vCenter can reach it",
        vm.name_any(),
        permit.evidence()
    );
    let entries = owed_node(situation, &Gone::Missing).into_iter().collect();
    Some(
        Step::doing(Action::Release(Release { permit, left: Some(Box::new(owed)), entries }))
            .telling([Event::new(cluster, Reason::VMOwed, note)]),
    )
}

fn after_its_vm(situation: &Situation, permit: Permit<Parting>, gone: &Gone) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    let detached = seen.finding.operation.iter().flat_map(|op| &op.detached_disk_files);
    let files =
        Vec::from_iter(BTreeSet::from_iter(record.kept_disks.iter().chain(detached).cloned()));
    let kept = files.iter().map(|file| {
        Event::new(*vm, Reason::DiskKept, format!("{file} was detached, and not deleted"))
    });
    let events: Vec<_> =
        kept.chain([Event::new(*vm, Reason::Deleted, permit.evidence())]).collect();
    // A VM that was never seen is missing because its clone failed.
    let left = if *gone == Gone::Missing && record.stage >= vm_record::Stage::Cloned {
        Some(Left {
            files,
            ..left(
                situation,
                left::Kind::MissingVm,
                "it could not be found, and nobody was seen to destroy it",
            )
        })
    } else {
        let why = "they are not the VM's own, and were detached before it was destroyed";
        (!files.is_empty()).then(|| Left { files, ..left(situation, left::Kind::Disks, why) })
    };
    let entries = owed_node(situation, gone).into_iter().collect();
    Step::doing(Action::Release(Release { permit, left: left.map(Box::new), entries }))
        .telling(events)
}

/// An abandonment or a collection goes into the ledger, where it binds later objects for that VM.
fn leave_behind(situation: &Situation, permit: Permit<Parting>) -> Step {
    let Situation { seen, vm, now, .. } = situation;
    if let Some(until) = seen.history.leased_until.filter(|until| now < until) {
        let wait = Wait::on(
            "The VM is to be kept, and the gateway may still hold a request to stop or destroy it",
        );
        let step = Step::waiting(
            Reason::Deleting,
            wait.then(format!("That request has expired by {}", clock(until))),
        );
        return Step { action: situation.hold_back(), ..step.until(Some(until)) };
    }
    if let Some(cancel) = situation.hold_back().filter(|_| situation.teardown_under_way().is_none())
    {
        return Step::doing(cancel);
    }
    let is_uninstall = matches!(permit.act(), Parting::Left(leaving) if leaving.is_uninstall);
    // The VM may still be using its addresses.
    for old in &seen.claims.all {
        if let Some(new) = addresses::disowned(old, is_uninstall) {
            return Step::doing(Action::SaveClaim { old: old.clone(), new: Box::new(new) });
        }
    }
    let uuid = vm_record::bios_uuid(vm).or_else(|| vm_record::instance_uuid(vm));
    let entry = uuid
        .filter(|_| *permit.act() == Parting::Abandoned || situation.record.was_collected(vm))
        .and_then(|uuid| new_entry(situation, ledger::Kind::Abandoned, uuid));
    let is_destroying = situation
        .teardown_under_way()
        .is_some_and(|op| op.kind() == Kind::Destroy && !op.task_reference.is_empty());
    let outlook = if is_destroying {
        "A task that vCenter had begun cannot be taken back, and may yet destroy it"
    } else {
        "It may still exist"
    };
    let note = format!(
        "The VM {} ({}) was left as it is, since {}. {outlook}; `mooring left` lists such VMs",
        vm.name_any(),
        uuid.unwrap_or_default(),
        permit.evidence()
    );
    let event = match seen.family.vsphere_cluster.as_deref() {
        Some(cluster) => Event::new(cluster, Reason::VMAbandoned, note),
        None => Event::new(*vm, Reason::VMAbandoned, note),
    };
    // A VM that another VSphereVM here has is not lost.
    let is_anothers = seen.holder.is_some() && situation.record.refused(vm).is_some();
    let left = (!is_anothers).then(|| left(situation, left::Kind::Vm, permit.evidence()));
    Step::doing(Action::Release(Release {
        permit,
        left: left.map(Box::new),
        entries: entry.into_iter().collect(),
    }))
    .telling([event])
}

fn left(situation: &Situation, kind: left::Kind, why: &str) -> Left {
    let Situation { vm, record, now, .. } = situation;
    let bios_uuid = vm_record::bios_uuid(vm);
    Left {
        kind,
        time: *now,
        why: why.to_owned(),
        namespace: vm.namespace().unwrap_or_default(),
        cluster: vm.labels().get(capi::CLUSTER_NAME_LABEL).cloned().unwrap_or_default(),
        name: vm.name_any(),
        id: record.instance_uuid.or(bios_uuid).or(vm_record::instance_uuid(vm)).unwrap_or_default(),
        bios_uuid,
        vcenter: record.vcenter.clone(),
        files: vec![],
        debt: None,
    }
}

/// A stand-in is deleted after its Machine, when that can no longer ask for anything.
pub fn inherit_abandonment(situation: &Situation) -> Option<Box<VSphereVM>> {
    let vm = situation.vm;
    let asked = situation.seen.family.machine.as_deref().is_some_and(annotations::abandons_vm);
    (asked && annotations::has(vm, annotations::STAND_IN) && !annotations::abandons_vm(vm)).then(
        || {
            let mut vm = Box::new(vm.clone());
            annotations::set(&mut *vm, annotations::ABANDON_VM, "true");
            vm
        },
    )
}

/// Cluster API may fail to delete the Node, or never learn of it.
fn owed_node(situation: &Situation, gone: &Gone) -> Option<Entry> {
    let cluster = situation.seen.family.cluster.as_deref()?;
    let has_node = situation
        .seen
        .family
        .machine
        .as_ref()
        .is_some_and(|machine| machine.status.node_ref.is_some());
    let has_nodes = (cluster.status.initialization.control_plane_initialized || has_node)
        && !capi::is_deleting(cluster);
    new_entry(
        situation,
        if *gone == Gone::Missing { ledger::Kind::DoubtedNode } else { ledger::Kind::OwedNode },
        situation.record.bios_uuid.as_ref()?.parse().ok().filter(|_| has_nodes)?,
    )
}

fn new_entry(situation: &Situation, kind: ledger::Kind, vm: uuid::Uuid) -> Option<Entry> {
    let cluster = situation
        .seen
        .family
        .vsphere_cluster
        .as_deref()
        .filter(|&c| !annotations::has(c, capi::MANAGED_BY))?;
    Ledger::of(cluster).can_add(kind, vm).then(|| Entry {
        kind,
        vm,
        name: situation.machine_name(),
        time: situation.now,
        vcenter: other_vcenters::id_of(cluster, situation.vm),
    })
}
