//! From an observation to the next step and the status. Pure, like all that it calls.

use std::sync::Arc;

use jiff::Timestamp;
use kube::core::FinalizerExt;
use mooring_api::{
    external::{capi, ipam::IPAddressClaim},
    finalizers,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{
        ledger::Entry,
        left::Left,
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{CloneVirtualMachineRequest, DiagnoseVirtualMachineRequest};

use super::{
    Observation, drift, guest,
    learn::learn,
    phases::{clone, delete, keeper, memberships::Membership, parting, start},
    situation::Situation,
    state::ChangeKind,
    status,
    step::{Progress, Step},
};
use crate::{
    controllers::vm::situation::Target,
    rules::{
        absence::{Gone, Verdict, weigh},
        permit::{Intent, Parting, Permit, Standing, VmAct},
    },
    runtime::{
        metadata::with_finalizer,
        resync::RESYNC,
        settings::Settings,
        status_debounce::Debounced,
        time::earliest,
        world::{Enrolment, Event, Harmless},
    },
    state::VmState,
};

#[derive(Debug, PartialEq)]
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

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Find out more, and decide again.
    Observe(Need),
    /// Write the object's metadata and spec.
    Save(Box<VSphereVM>),
    /// Save the object, and only then send the clone.
    SaveAndClone(Box<VSphereVM>, Box<CloneVirtualMachineRequest>),
    Change(ChangeKind, Permit<VmAct>),
    /// Extend the lease of a power-off or a destroy.
    Renew(Permit<VmAct>),
    /// Keep a clone in the gateway's queue, or cancel an operation.
    Request(Harmless),
    Join(Membership, Enrolment),
    /// Write a claim that is to outlive this object.
    SaveClaim {
        old: Arc<IPAddressClaim>,
        new: Box<IPAddressClaim>,
    },
    Release(Release),
    /// Remove the finalizer, and then delete the object: a stand-in is no longer needed.
    Retire,
}

/// Records what is left, puts the entries in the cluster's ledger, and then removes the finalizer.
#[derive(Debug, PartialEq)]
pub struct Release {
    pub permit: Permit<Parting>,
    pub left: Option<Box<Left>>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    /// An uncached read of the object and all that is above it.
    Confirmation,
    Preparation(Box<CloneVirtualMachineRequest>),
    Diagnosis(DiagnoseVirtualMachineRequest),
    Events(DiagnoseVirtualMachineRequest),
    Bootstrap,
}

pub fn decide(seen: &Observation, settings: &Settings, now: Timestamp) -> Decision {
    let stored = seen.record.clone().unwrap_or_default();
    let verdict = weigh(&seen.finding, &stored, seen.heartbeat, settings, now);
    let (record, standing) = learn(seen, &stored, &verdict, settings, now);
    let lineage = seen.lineage.as_ref().and_then(|lineage| lineage.as_ref().ok());
    let intent = lineage
        .filter(|_| capi::is_deleting(&*seen.vm))
        .map(|lineage| Intent::of(&seen.vm, &record, lineage));
    let situation =
        Situation { seen, vm: &seen.vm, record, verdict, standing, intent, settings, now };

    let mut step = next_step(&situation, &stored);
    if let Some(Standing::OnProbation(_, until)) = situation.standing {
        step.requeue_at = earliest(step.requeue_at, Some(until));
    } else if keeper::is_claim_in_question(&situation) && !situation.is_paused() {
        // Its Machine's owners are not watched.
        step.requeue_at = earliest(step.requeue_at, Some(now + RESYNC));
    }
    if let Verdict::Suspect { until, .. } = situation.verdict {
        step.requeue_at = earliest(step.requeue_at, until);
    }
    // Without a session, its return brings the next reconcile.
    if seen.session.is_some() {
        step.requeue_at = earliest(step.requeue_at, seen.history.look_again_at(now));
    }
    let trouble =
        guest::trouble(&situation).filter(|it| !status::can_follow(situation.vm, &step, it));
    if step.action.is_none() && guest::needs_diagnosis(&situation, trouble.as_ref()) {
        let Target { parent, identity } = situation.target();
        let request = DiagnoseVirtualMachineRequest { parent, identity, ..Default::default() };
        step.action = Some(Action::Observe(Need::Diagnosis(request)));
    }
    let drift = drift::of(&situation);
    if step.action.is_none()
        && !situation.is_paused()
        && drift.as_ref().is_some_and(|drift| drift::needs_events(&situation, drift))
    {
        let Target { parent, identity } = situation.target();
        let request = DiagnoseVirtualMachineRequest {
            parent,
            identity,
            with_events: true,
            ..Default::default()
        };
        step.action = Some(Action::Observe(Need::Events(request)));
    }
    step.requeue_at = earliest(step.requeue_at, drift::due(&situation));
    let (reported, wait) = status::describe(&situation, &step, trouble.as_ref(), drift.as_ref());
    let Step { action, requeue_at, events, .. } = step;
    Decision { action, reported, wait, vm_state: situation.vm_state(), requeue_at, events }
}

fn next_step(situation: &Situation, stored: &VmRecord) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    let deleting = capi::is_deleting(*vm);
    if situation.is_paused() || (capi::is_moving(*vm) && !deleting) {
        return situation
            .hold_back()
            .map(Step::doing)
            .or_else(|| keeper::note_while_paused(situation, stored))
            .or_else(|| keeper::defend(situation))
            .unwrap_or_default();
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
    if let Some(abandoned) = parting::inherit_abandonment(situation) {
        return Step::doing(Action::Save(abandoned));
    }
    if deleting && let Some(release) = parting::release(situation) {
        return release;
    }
    if let Err(error) = &seen.record {
        return situation.blocked(status::unreadable_record(situation, error));
    }
    let is_newly_refused = record.refused(vm).is_some() && stored.refused(vm).is_none();
    if seen.lineage.is_none() && (is_newly_refused || keeper::is_claim_in_question(situation)) {
        return Step::doing(Action::Observe(Need::Confirmation));
    }
    let misnamed = !deleting && record.bios_uuid.is_some() && record.bios_uuid != vm.spec.bios_uuid;
    if record != stored || misnamed || vm_record::rests_on_status(vm) {
        return Step::doing(Action::Save(situation.saved(record)));
    }
    if let Some(step) = keeper::settle(situation) {
        return step;
    }
    if situation.is_tearing_down() {
        return delete::tear_down(situation);
    }
    if let Some(Intent::Kept(reason, _)) = &situation.intent {
        // What was asked for before is asked for no longer.
        if let Some(cancel) = situation.hold_back() {
            return Step::doing(cancel);
        }
        if *reason == Reason::WaitingForMachine {
            return Step::default();
        }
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
