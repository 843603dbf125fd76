//! An observation with its verdict, and the questions that every stage asks of it.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    relations,
    status::{reason::Reason, wait::Wait},
    stored::vm_record::{Stage, VmRecord},
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    ErrorReason, Operation, Problem, VirtualMachine, VmIdentity,
    operation::{Kind, State},
};

use super::{
    Action, Observation, guest,
    phases::delete,
    spec::validation,
    step::{Progress, Step},
};
use crate::{
    controllers::vm::state::ChangeKind,
    rules::{
        absence::{self, Gone, Verdict},
        permit::{Intent, Ours, Permit, Standing, VmAct, was_last_ours},
    },
    runtime::{
        settings::Settings,
        world::{Harmless, Session},
    },
    state::{Host, Stranding, VmState},
};

pub struct Situation<'a> {
    pub seen: &'a Observation,
    pub vm: &'a VSphereVM,
    /// With whatever this reconcile has learnt.
    pub record: VmRecord,
    pub verdict: Verdict<'a>,
    /// Set if the VM was found.
    pub standing: Option<Standing>,
    /// Set once the owners of a deleting object have been read uncached.
    pub intent: Option<Intent>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// The fields that every request about the VM has.
pub struct Target {
    pub parent: String,

    pub identity: Option<VmIdentity>,
}

impl Situation<'_> {
    pub fn is_paused(&self) -> bool {
        capi::is_paused(self.vm, self.seen.family.cluster.as_deref())
    }

    pub fn is_tearing_down(&self) -> bool {
        capi::is_deleting(self.vm) && !matches!(self.intent, Some(Intent::Kept(..)))
    }

    /// The right to configure and start the VM, if the object has that.
    pub fn ours(&self) -> Option<&Ours> {
        self.standing.as_ref()?.ours()
    }

    pub fn machine_name(&self) -> String {
        let noted =
            || relations::named_machine(self.vm).map_or_else(|| self.vm.name_any(), str::to_owned);
        self.seen.family.machine.as_ref().map_or_else(noted, |machine| machine.name_any())
    }

    /// A power-off or a destroy that the gateway has not finished.
    pub fn teardown_under_way(&self) -> Option<&Operation> {
        let own =
            self.seen.finding.active_operation().filter(|_| self.record.refused(self.vm).is_none());
        own.filter(|op| matches!(op.kind(), Kind::PowerOff | Kind::Destroy))
    }

    /// Why a missing VM is not reported as lost, if it is not. Health checks would act on that.
    pub fn held_because(&self) -> Option<String> {
        let machine = self.seen.family.machine.as_ref();
        if self.verdict != Verdict::Gone(Gone::Missing)
            || machine
                .is_some_and(|machine| self.seen.policy.released.contains(&machine.name_any()))
        {
            return None;
        }
        let restored = "this object was restored or moved, and has never seen it";
        self.seen
            .brake
            .clone()
            .or_else(|| self.record.is_inherited(self.vm).then(|| restored.to_owned()))
    }

    /// The object with the given record on it.
    pub fn saved(&self, record: &VmRecord) -> Box<VSphereVM> {
        let mut vm = self.vm.clone();
        record.store(&mut vm);
        // A change of the spec needs the webhooks, which a deletion must not.
        if !capi::is_deleting(&vm) {
            vm.spec.bios_uuid = record.bios_uuid.clone().or(vm.spec.bios_uuid);
        }
        Box::new(vm)
    }

    /// Takes a clone out of the gateway's queue, or stops a teardown before its next step.
    pub fn hold_back(&self) -> Option<Action> {
        let queued = self
            .seen
            .finding
            .active_operation()
            .filter(|op| op.state() == State::Queued && op.kind() == Kind::Clone);
        let teardown = self.teardown_under_way().filter(|_| capi::is_deleting(self.vm));
        queued.or(teardown).map(|op| Action::Request(Harmless::Cancel(op.name.clone())))
    }

    /// A wait that only a person can end. In a deletion, it names the way out.
    pub fn blocked(&self, wait: Wait) -> Step {
        match capi::is_deleting(self.vm) {
            true if wait.command.is_some() => Step::failed(Reason::DeletionFailed, wait),
            true => {
                Step::failed(Reason::DeletionFailed, wait.command(delete::abandon_command(self)))
            }
            false if self.has_been_ready() => Step::default(),
            false => Step::failed(Reason::NotProvisioned, wait),
        }
    }

    pub fn has_been_ready(&self) -> bool {
        self.record.stage == Stage::Provisioned
            || self.vm.status.as_ref().is_some_and(|s| s.ready == Some(true))
    }

    /// Why the latest change of this kind failed, if it did.
    pub fn failure_of(&self, kind: Kind) -> Option<&Problem> {
        let attempt =
            self.seen.history.attempt.as_ref().filter(|attempt| attempt.kind.operation() == kind);
        let failed = self.seen.finding.failed_operation().filter(|op| op.kind() == kind);
        attempt
            .and_then(|attempt| attempt.refusal.as_ref())
            .or(failed.and_then(|op| op.problem.as_ref()))
    }

    /// The step to take instead of a change: another is in flight, or this one is backing off.
    pub fn delay(&self, kind: ChangeKind, meanwhile: &Progress) -> Option<Step> {
        if self.seen.finding.active_operation().is_some() {
            return Some(Step::showing(meanwhile.clone()));
        }
        let retry_at = self.seen.history.retry_at(kind, self.now)?;
        let step = match self.failure_of(kind.operation()) {
            Some(_) if self.has_been_ready() && *meanwhile == Progress::Provisioned => {
                Step::showing(meanwhile.clone())
            }
            // Its lease ran out, or it was held back and is wanted again.
            Some(problem) if problem.reason() == ErrorReason::Cancelled && kind.is_leased() => {
                Step::showing(meanwhile.clone())
            }
            Some(problem) if problem.retry_after().is_some() => Step::throttled(&problem.message),
            Some(problem) => {
                if capi::is_deleting(self.vm) {
                    self.blocked(delete::explain(self, problem))
                } else {
                    let reason = match problem.reason() {
                        ErrorReason::DatastoreFull => Reason::DatastoreFull,
                        ErrorReason::InsufficientResources => Reason::InsufficientResources,
                        _ => Reason::TaskFailed,
                    };
                    Step::lacking(reason, validation::in_spec_terms(problem))
                }
            }
            None => Step::showing(meanwhile.clone()),
        };
        Some(step.until(Some(retry_at)))
    }

    /// Sends a change, unless it has to wait.
    pub fn change(&self, kind: ChangeKind, permit: Permit<VmAct>, meanwhile: Progress) -> Step {
        self.delay(kind, &meanwhile)
            .unwrap_or(Step { progress: meanwhile, ..Step::doing(Action::Change(kind, permit)) })
    }

    /// Only an answer from the gateway leads to a change, so there is a session by then.
    pub fn session(&self) -> &Session {
        self.seen.session.as_ref().expect("the gateway has answered")
    }

    pub fn target(&self) -> Target {
        Target {
            parent: self.session().connection.clone(),

            identity: Some(absence::identity(&self.record)),
        }
    }

    /// The VM, unless it is not there or is not this object's.
    pub fn found(&self) -> Option<&VirtualMachine> {
        match self.verdict {
            Verdict::Present(found, _) if self.record.refused(self.vm).is_none() => Some(found),
            _ => None,
        }
    }

    pub fn stranding(&self) -> Option<Stranding> {
        let Observation { finding, session, history, home, .. } = self.seen;
        let last_known = finding.stranded.as_deref()?;
        Some(Stranding {
            host: Host::of(last_known, &session.as_ref()?.vcenter)?,
            status: last_known.host_status.clone()?,
            since: history.stranded_since.unwrap_or(self.now),
            ha_protected: last_known.ha_protected,
            is_ours: was_last_ours(self.vm, &self.record, last_known, home),
        })
    }

    pub fn vm_state(&self) -> VmState {
        let cloning =
            self.seen.finding.active_operation().is_some_and(|op| op.kind() == Kind::Clone);
        let existed = self.record.stage >= Stage::Cloned;
        match &self.verdict {
            _ if self.is_paused() || capi::is_moving(self.vm) => VmState::Unknown,
            _ if self.record.refused(self.vm).is_some() => VmState::Unknown,
            _ if cloning => VmState::Cloning,
            Verdict::Present(found, _) => VmState::Present(guest::summary(self, found)),
            Verdict::Gone(Gone::Destroyed { .. }) => VmState::Destroyed,
            Verdict::Gone(Gone::Missing) if existed => VmState::Missing {
                since: self.seen.history.gone_since.unwrap_or(self.now),
                braked: self.seen.brake.is_some(),
                held: self.held_because().is_some(),
            },
            Verdict::Suspect { .. } if existed => VmState::Suspect,
            _ => self.stranding().map_or(VmState::Unknown, VmState::Stranded),
        }
    }
}
