//! Puts a VM in its zone's VM group and in its anti-affinity module.
//!
//! Joining is safe to repeat, so what has been done is only remembered, never stored.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use mooring_api::status::{reason::Reason, wait::Wait};
use mooring_proto::v1::{
    AddClusterModuleMemberRequest, AddVmGroupMemberRequest, ErrorReason, Problem,
};

use crate::{
    controllers::vm::{
        Action,
        situation::{Situation, Target},
        step::Step,
    },
    runtime::world::Enrolment,
};

const RETRY: Duration = Duration::from_secs(15);
/// A module only expresses a wish, so a VM that cannot join one is in no hurry.
const MODULE_RETRY: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Membership {
    Group(String),
    /// The same again once the VM runs, since another writer of the group's list may have dropped it.
    GroupStill(String),
    Module(String),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Memberships(BTreeMap<Membership, Result<(), (Problem, Timestamp)>>);

impl Memberships {
    /// Returns whether this is the first failure in a row.
    pub fn note(
        &mut self,
        which: Membership,
        outcome: Result<(), Problem>,
        now: Timestamp,
    ) -> bool {
        let (failed, pause) = match which {
            Membership::Module(_) => (outcome.is_err(), MODULE_RETRY),
            _ => (outcome.is_err(), RETRY),
        };
        let hint = outcome.as_ref().err().and_then(Problem::retry_after);
        let (failed, pause) = hint.map_or((failed, pause), |delay| (false, delay));
        let before = self.0.insert(which, outcome.map_err(|problem| (problem, now + pause)));
        failed && before.is_none_or(|before| before.is_ok())
    }

    pub fn has_module(&self, id: &str) -> bool {
        self.0.get(&Membership::Module(id.to_owned())) == Some(&Ok(()))
    }
}

impl Membership {
    pub fn failure(&self, problem: &Problem) -> String {
        match self {
            Self::Group(name) | Self::GroupStill(name) => {
                format!("The VM could not join its zone's VM group {name}: {problem}")
            }
            Self::Module(id) => format!("The VM could not join the cluster module {id}: {problem}"),
        }
    }
}

/// DRS picks the host at power-on, so a VM that is not in its group stays off.
pub fn before_power_on(situation: &Situation) -> Option<Step> {
    let mut failures =
        situation.seen.history.memberships.0.values().filter_map(|it| it.as_ref().err());
    if let Some((problem, at)) =
        failures.find(|(why, at)| why.retry_after().is_some() && situation.now < *at)
    {
        return Some(Step::throttled(&problem.message).until(Some(*at)));
    }
    let group = match vm_group(situation) {
        Ok(group) => group.map(Membership::Group),
        Err(why) => return Some(Step::failed(Reason::NotProvisioned, Wait::on(why))),
    };
    let step = group.and_then(|group| match situation.seen.history.memberships.0.get(&group) {
        Some(Ok(())) => None,
        Some(Err((problem, at))) if situation.now < *at => Some(
            Step::failed(Reason::NotProvisioned, Wait::on(group.failure(problem))).until(Some(*at)),
        ),
        _ => Some(join(situation, group)),
    });
    step.or_else(|| join_module(situation).filter(|step| step.action.is_some()))
}

/// One more try for the group, whose failure holds nothing up.
pub fn once_running(situation: &Situation) -> Option<Step> {
    let group =
        Membership::GroupStill(vm_group(situation).ok()?.filter(|_| situation.ours().is_some())?);
    (!situation.seen.history.memberships.0.contains_key(&group)).then(|| join(situation, group))
}

/// The step that joins the module, or one that only says when to try again.
pub fn join_module(situation: &Situation) -> Option<Step> {
    let Situation { seen, vm, now, .. } = situation;
    let id = seen.module.as_ref().filter(|_| situation.ours().is_some())?;
    if vm.status.as_ref().is_some_and(|status| status.module_uuid.as_ref() == Some(id)) {
        return None;
    }
    let module = Membership::Module(id.clone());
    match seen.history.memberships.0.get(&module) {
        Some(Ok(())) => None,
        Some(Err((problem, _))) if problem.reason() == ErrorReason::PlacementMismatch => None,
        Some(Err((_, at))) if now < at => Some(Step::default().until(Some(*at))),
        _ => Some(join(situation, module)),
    }
}

fn vm_group(situation: &Situation) -> Result<Option<String>, String> {
    let zone = situation.seen.zone.clone().transpose()?;
    Ok(zone.and_then(|zone| Some(zone.domain.spec.topology.hosts.as_ref()?.vm_group_name.clone())))
}

fn join(situation: &Situation, which: Membership) -> Step {
    let Target { parent, identity } = situation.target();
    let enrolment = match which.clone() {
        Membership::Group(vm_group) | Membership::GroupStill(vm_group) => {
            Enrolment::Group(AddVmGroupMemberRequest { parent, identity, vm_group })
        }
        Membership::Module(module_id) => {
            Enrolment::Module(AddClusterModuleMemberRequest { parent, module_id, identity })
        }
    };
    Step::doing(Action::Join(which, enrolment))
}
