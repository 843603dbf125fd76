//! An observation with its verdict, and the questions that every stage asks of it.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    capi,
    v1beta2::VSphereVM,
    vm_record::{Stage, VmRecord},
    wait::Wait,
};
use mooring_proto::v1::{
    Problem, VirtualMachine, VmIdentity,
    operation::{Kind, State},
};

use super::{
    Action, Gone, Observation, Verdict, deletion, guest,
    step::{Progress, Step},
    validation,
};
use crate::{settings::Settings, state::Sighting, world::VmChange};

pub struct Situation<'a> {
    pub seen: &'a Observation,
    pub vm: &'a VSphereVM,
    /// With whatever this pass has learnt.
    pub record: VmRecord,
    pub verdict: Verdict<'a>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

impl Situation<'_> {
    pub fn is_paused(&self) -> bool {
        capi::is_paused(self.vm, self.seen.family.cluster.as_deref())
    }

    pub fn is_tearing_down(&self) -> bool {
        capi::is_deleting(self.vm) && !deletion::is_kept_for_machine(self)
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
            true => Step::failed("DeletionFailed", wait.command(deletion::abandon_command(self))),
            false if self.has_been_ready() => Step::default(),
            false => Step::failed("NotProvisioned", wait),
        }
    }

    pub fn has_been_ready(&self) -> bool {
        self.record.stage == Stage::Provisioned
            || self.vm.status.as_ref().is_some_and(|s| s.ready == Some(true))
    }

    /// Why the latest change of this kind failed, if it did.
    pub fn failure_of(&self, kind: Kind) -> Option<&Problem> {
        let attempt = self.seen.memory.attempt.as_ref().filter(|attempt| attempt.kind == kind);
        let failed = self.seen.finding.failed_operation().filter(|op| op.kind() == kind);
        attempt
            .and_then(|attempt| attempt.refusal.as_ref())
            .or(failed.and_then(|op| op.problem.as_ref()))
    }

    /// The step to take instead of a change: another is in flight, or this one is backing off.
    pub fn delay(&self, kind: Kind, soft: bool, meanwhile: &Progress) -> Option<Step> {
        if self.seen.finding.active_operation().is_some() {
            return Some(Step::showing(meanwhile.clone()));
        }
        let retry_at = self.seen.memory.retry_at(kind, soft, self.now)?;
        let step = match self.failure_of(kind) {
            Some(_) if self.has_been_ready() && *meanwhile == Progress::Provisioned => {
                Step::showing(meanwhile.clone())
            }
            Some(problem) if problem.retry_after().is_some() => Step::throttled(&problem.message),
            Some(problem) => {
                let wait = Wait::on(validation::in_spec_terms(problem));
                match capi::is_deleting(self.vm) {
                    true => self.blocked(wait),
                    false => Step::failed("TaskFailed", wait),
                }
            }
            None => Step::showing(meanwhile.clone()),
        };
        Some(step.until(Some(retry_at)))
    }

    /// Sends a change, unless it has to wait.
    pub fn change(&self, kind: Kind, change: VmChange, meanwhile: Progress) -> Step {
        self.delay(kind, false, &meanwhile)
            .unwrap_or(Step { progress: meanwhile, ..Step::doing(Action::Change(change)) })
    }

    /// The `parent`, `request_id` and `identity` of a change.
    pub fn target(&self) -> (String, String, Option<VmIdentity>) {
        (
            self.seen.session.connection.clone(),
            self.seen.request_id.to_string(),
            Some(super::identity(&self.record)),
        )
    }

    pub fn found(&self) -> Option<&VirtualMachine> {
        match self.verdict {
            Verdict::Present(found, _) => Some(found),
            _ => None,
        }
    }

    pub fn sighting(&self) -> Sighting {
        let cloning =
            self.seen.finding.active_operation().is_some_and(|op| op.kind() == Kind::Clone);
        let existed = self.record.stage >= Stage::Cloned;
        match &self.verdict {
            _ if self.is_paused() || capi::is_moving(self.vm) => Sighting::Unknown,
            _ if cloning => Sighting::Cloning,
            Verdict::Present(found, _) => Sighting::Present(guest::summary(self, found)),
            Verdict::Gone(Gone::Destroyed { .. }) => Sighting::Destroyed,
            Verdict::Gone(Gone::Missing) if existed => Sighting::Missing {
                since: self.seen.memory.gone_since.unwrap_or(self.now),
                braked: self.seen.brake.is_some(),
                held: self.held_because().is_some(),
            },
            Verdict::Suspect { .. } if existed => Sighting::Suspect,
            _ => Sighting::Unknown,
        }
    }
}
