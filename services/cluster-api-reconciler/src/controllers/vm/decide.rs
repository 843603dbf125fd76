//! From an observation to the next step and the status. Pure, like all that it calls.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{
    external::{capi, ipam::IPAddressClaim},
    finalizers,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{
        annotations,
        ledger::Entry,
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{CloneVirtualMachineRequest, DiagnoseVirtualMachineRequest};

use super::{
    Observation, guest,
    phases::{clone, delete, memberships::Membership, start},
    situation::Situation,
    status,
    step::{Progress, Step},
};
use crate::{
    controllers::vm::situation::Target,
    rules::absence::{self, Gone, Verdict, weigh},
    runtime::{
        metadata::with_finalizer,
        settings::Settings,
        status_debounce::Debounced,
        time::earliest,
        world::{Enrolment, Event, VmChange},
    },
    state::VmState,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    pub action: Option<Action>,
    /// The object with the status that it should have.
    pub reported: VSphereVM,
    /// Set if that status tells of a wait, which is written only once it has lasted.
    pub wait: Option<Debounced>,
    pub vm_state: VmState,
    pub requeue_at: Option<Timestamp>,
    /// To publish once the action has succeeded.
    pub events: Vec<Event>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Find out more, and decide again.
    Observe(Need),
    /// Write the object's metadata and spec.
    Save(Box<VSphereVM>),
    /// Save the object, and only then send the clone.
    SaveAndClone(Box<VSphereVM>, Box<CloneVirtualMachineRequest>),
    Change(VmChange),
    Join(Membership, Enrolment),
    /// Write a claim that is to outlive this object.
    SaveClaim {
        old: Arc<IPAddressClaim>,
        new: Box<IPAddressClaim>,
    },
    /// Put the entries in the cluster's ledger, and then remove the finalizer.
    Release(Vec<Entry>),
    /// The same, though the VM may still exist.
    Abandon(Vec<Entry>),
    /// Remove the finalizer, and then delete the object: a stand-in is no longer needed.
    Retire,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    /// An uncached read of the object and its family.
    Confirmation,
    Preparation(Box<CloneVirtualMachineRequest>),
    Diagnosis(DiagnoseVirtualMachineRequest),
}

pub fn decide(seen: &Observation, settings: &Settings, now: Timestamp) -> Decision {
    let stored = seen.record.clone().unwrap_or_default();
    let answer = &seen.finding.answer;
    let verdict = weigh(answer, &stored, &seen.history.missing, seen.heartbeat, settings, now);
    let record = learn(seen, &stored, &verdict);
    let situation = Situation { seen, vm: &seen.vm, record, verdict, settings, now };

    let mut step = next_step(&situation, &stored);
    if let Verdict::Suspect { until, .. } = situation.verdict {
        step.requeue_at = earliest(step.requeue_at, until);
    }
    // Without a session, its return brings the next reconcile.
    if seen.session.is_some() {
        step.requeue_at = earliest(step.requeue_at, seen.history.look_again_at(now));
    }
    let trouble = guest::trouble(&situation);
    if step.action.is_none() && guest::needs_diagnosis(&situation, trouble.as_ref()) {
        let Target { parent, identity, .. } = situation.target();
        let request = DiagnoseVirtualMachineRequest { parent, identity };
        step.action = Some(Action::Observe(Need::Diagnosis(request)));
    }
    let (reported, wait) = status::describe(&situation, &step, trouble.as_ref());
    let Step { action, requeue_at, events, .. } = step;
    Decision { action, reported, wait, vm_state: situation.vm_state(), requeue_at, events }
}

fn next_step(situation: &Situation, stored: &VmRecord) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    let deleting = capi::is_deleting(*vm);
    if situation.is_paused() || (capi::is_moving(*vm) && !deleting) {
        return situation.hold_back().map(Step::doing).unwrap_or_default();
    }
    if deleting && !vm.has_finalizer(finalizers::VM) {
        return Step::default();
    }
    if seen.superseded {
        return Step::doing(Action::Retire);
    }
    if !deleting && !vm.has_finalizer(finalizers::VM) {
        return Step::doing(Action::Save(Box::new(with_finalizer(*vm, finalizers::VM))));
    }
    if let Some(abandoned) = delete::inherit_abandonment(situation) {
        return Step::doing(Action::Save(abandoned));
    }
    if deleting && let Some(release) = delete::release(situation) {
        return release;
    }
    if let Err(error) = &seen.record {
        let what = format!(
            "The annotation {} cannot be read ({error}); restore it from a backup",
            annotations::VM_RECORD
        );
        return situation.blocked(Wait::on(what));
    }
    let misnamed = !deleting && record.bios_uuid.is_some() && record.bios_uuid != vm.spec.bios_uuid;
    if record != stored || misnamed || vm_record::rests_on_status(vm) {
        return Step::doing(Action::Save(situation.saved(record)));
    }
    if situation.is_tearing_down() {
        return delete::tear_down(situation);
    }
    match &situation.verdict {
        Verdict::Present(found, _) if record.stage == Stage::Provisioned => {
            start::keep(situation, found)
        }
        Verdict::Present(found, _) if !deleting => start::start(situation, found),
        Verdict::Gone(gone) if record.stage >= Stage::Cloned || *gone != Gone::Missing => {
            lost(situation, gone)
        }
        _ if record.stage < Stage::Cloned && !deleting => clone::clone(situation),
        Verdict::Suspect { until: None, .. } => in_doubt(situation),
        Verdict::VCenterUnavailable(cause) if !situation.has_been_ready() => {
            clone::waiting_for_vcenter(cause)
        }
        _ => Step::default(),
    }
}

/// The record, brought up to date with the verdict.
fn learn(seen: &Observation, stored: &VmRecord, verdict: &Verdict) -> VmRecord {
    let mut record = stored.clone();
    record.departure = absence::departure(&seen.finding.answer, verdict, record.departure);
    if annotations::has(&*seen.vm, annotations::STAND_IN)
        && record.seen_by.is_none()
        && (seen.made_here || seen.family.machine.is_some())
    {
        record.seen_by = seen.vm.uid();
    }
    let Verdict::Present(found, _) = verdict else { return record };
    // A VSphereVM that was made anew assumes that its VM has run. With no metadata, ours has not.
    let is_unstarted =
        found.own_mark().is_some() && found.metadata_sha256.is_empty() && !start::is_on(found);
    if record.stage < Stage::Cloned || record.instance_uuid.is_none() && is_unstarted {
        record.stage = Stage::Cloned;
        // Nothing attaches volumes to a machine that has never run.
        if !start::is_on(found) {
            record.own_disks =
                found.disks.iter().filter(|disk| !disk.foreign).map(|disk| disk.key).collect();
        }
    }
    record.instance_uuid = found.instance_uuid.parse().ok().or(record.instance_uuid);
    record.bios_uuid = Some(found.bios_uuid.clone());
    record.vcenter = seen.session.as_ref().map(|session| session.vcenter.clone());
    record.reference = Some(found.reference.clone());
    record.folder = found.folder.as_ref().map(|folder| folder.reference.clone()).or(record.folder);
    record.host = found.host.as_ref().map(|host| host.reference.clone()).or(record.host);
    // CAPV gives a VM its object's uid, which shows whether this is that object or a copy.
    record.seen_by.get_or_insert_with(|| found.instance_uuid.to_ascii_lowercase());
    if delete::is_vouched_for(&seen.vm, &record, &seen.family) {
        record.seen_by = seen.vm.uid();
    }
    record
}

/// The VM is gone, and is never cloned again under the same Machine.
fn lost(situation: &Situation, gone: &Gone) -> Step {
    match situation.held_because() {
        Some(_) => in_doubt(situation),
        None => Step::failed(Reason::NotFoundByBIOSUUID, Wait::on(gone.describe())),
    }
}

/// Takes back a report that the VM is lost, which health checks would go on acting on.
fn in_doubt(situation: &Situation) -> Step {
    let reported = situation
        .vm
        .condition(conditions::VM_PROVISIONED)
        .is_some_and(|condition| condition.has_reason(Reason::NotFoundByBIOSUUID));
    if reported && situation.has_been_ready() {
        Step::showing(Progress::Provisioned)
    } else {
        Step::default()
    }
}
