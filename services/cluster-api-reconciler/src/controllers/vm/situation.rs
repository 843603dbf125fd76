//! An observation with its verdict, and the questions that every stage asks of it.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{reason::Reason, wait::Wait},
    stored::vm_record::{Stage, VmRecord},
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    Problem, VirtualMachine, VmIdentity,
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
    rules::absence::{self, Gone, Verdict},
    runtime::{
        settings::Settings,
        world::{Session, VmChange},
    },
    state::VmState,
};

pub struct Situation<'a> {
    pub seen: &'a Observation,
    pub vm: &'a VSphereVM,
    /// With whatever this reconcile has learnt.
    pub record: VmRecord,
    pub verdict: Verdict<'a>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// The fields that every request about the VM has.
pub struct Target {
    pub parent: String,
    pub request_id: String,
    pub identity: Option<VmIdentity>,
}

impl Situation<'_> {
    pub fn is_paused(&self) -> bool {
        capi::is_paused(self.vm, self.seen.family.cluster.as_deref())
    }

    pub fn is_tearing_down(&self) -> bool {
        capi::is_deleting(self.vm) && !delete::is_kept_for_machine(self)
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

    /// Takes a clone out of the gateway's queue, if it is still there.
    pub fn hold_back(&self) -> Option<Action> {
        let queued = self.seen.finding.active_operation().filter(|op| op.state() == State::Queued);
        queued.map(|op| Action::Change(VmChange::Cancel(op.name.clone())))
    }

    /// A wait that only a person can end. In a deletion, it names the way out.
    pub fn blocked(&self, wait: Wait) -> Step {
        match capi::is_deleting(self.vm) {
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
            Some(problem) if problem.retry_after().is_some() => Step::throttled(&problem.message),
            Some(problem) => {
                let wait = Wait::on(validation::in_spec_terms(problem));
                if capi::is_deleting(self.vm) {
                    self.blocked(wait)
                } else {
                    Step::failed(Reason::TaskFailed, wait)
                }
            }
            None => Step::showing(meanwhile.clone()),
        };
        Some(step.until(Some(retry_at)))
    }

    /// Sends a change, unless it has to wait.
    pub fn change(&self, kind: ChangeKind, change: VmChange, meanwhile: Progress) -> Step {
        self.delay(kind, &meanwhile)
            .unwrap_or(Step { progress: meanwhile, ..Step::doing(Action::Change(change)) })
    }

    /// Only an answer from the gateway leads to a change, so there is a session by then.
    pub fn session(&self) -> &Session {
        self.seen.session.as_ref().expect("the gateway has answered")
    }

    pub fn target(&self) -> Target {
        Target {
            parent: self.session().connection.clone(),
            request_id: self.seen.request_id.to_string(),
            identity: Some(absence::identity(&self.record)),
        }
    }

    pub fn found(&self) -> Option<&VirtualMachine> {
        match self.verdict {
            Verdict::Present(found, _) => Some(found),
            _ => None,
        }
    }

    pub fn vm_state(&self) -> VmState {
        let cloning =
            self.seen.finding.active_operation().is_some_and(|op| op.kind() == Kind::Clone);
        let existed = self.record.stage >= Stage::Cloned;
        match &self.verdict {
            _ if self.is_paused() || capi::is_moving(self.vm) => VmState::Unknown,
            _ if cloning => VmState::Cloning,
            Verdict::Present(found, _) => VmState::Present(guest::summary(self, found)),
            Verdict::Gone(Gone::Destroyed { .. }) => VmState::Destroyed,
            Verdict::Gone(Gone::Missing) if existed => VmState::Missing {
                since: self.seen.history.gone_since.unwrap_or(self.now),
                braked: self.seen.brake.is_some(),
                held: self.held_because().is_some(),
            },
            Verdict::Suspect { .. } if existed => VmState::Suspect,
            _ => VmState::Unknown,
        }
    }
}
