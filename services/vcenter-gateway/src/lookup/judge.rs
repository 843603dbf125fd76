//! What the inventory alone can say.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::v1::{
    Absent, Ambiguous, Destroyed, ErrorReason, Present, Problem, Unknown, VirtualMachine,
    absent::Evidence, lookup_virtual_machine_response::Answer, virtual_machine::ConnectionState,
};
use uuid::Uuid;

use super::{Findings, Probe, Question, absence};
use crate::{
    identity::{Identity, Uuids},
    inventory::{Fate, Inventory, Task, TaskKind, Vm},
    locator::Locators,
    problem::not_current,
};

/// A clone request can be on its way for this long before its task shows.
const REQUEST_LATENESS: Duration = Duration::from_secs(60);
/// A clone's task can be reported this long after the VM that it is making.
const TASK_LATENESS: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub enum Verdict {
    Answer(Answer),
    /// Judge again once these have been run.
    Needs(Vec<Probe>),
}

/// The inventory must be current, and of the vCenter that the question expects.
pub fn judge(inventory: &Inventory, question: &Question, findings: &Findings) -> Verdict {
    match from_inventory(inventory, question) {
        Some(answer) => Verdict::Answer(answer),
        None => absence::prove(inventory, question, findings),
    }
}

/// The answer, if the inventory settles it. The first case that holds decides.
///
/// | Case | Answer |
/// |---|---|
/// | Several VMs have every UUID asked for, and none is at the given reference | Ambiguous |
/// | The one match is a marked copy, found by BIOS UUID alone | Ambiguous |
/// | A clone that may produce the VM has not ended | Unknown |
/// | The VM at the reference hides its UUIDs, or the match cannot be read | Unknown |
/// | A VM matches | Present |
/// | It was seen destroyed, and no other VM has its instance UUID | Destroyed |
/// | It has just left and its fate is unsettled, or its destroy still runs | Unknown |
/// | Other VMs have one of its UUIDs | Ambiguous |
/// | Otherwise | `None`: only probes can show it missing |
///
/// No VM counts as a match once the one at the given reference was seen destroyed.
fn from_inventory(inventory: &Inventory, question: &Question) -> Option<Answer> {
    let identity = &question.identity;
    let hinted = identity.reference.as_deref().and_then(|id| inventory.vm(id));
    let (full, partial): (Vec<_>, Vec<_>) = if identity.uuids.is_empty() {
        (Vec::from_iter(hinted), Vec::new())
    } else {
        let sharing = inventory.vms_sharing(&identity.uuids);
        sharing.into_iter().partition(|vm| identity.uuids.all_in(&vm.uuids))
    };

    // The original was seen to be destroyed, so whatever still looks like it is not it.
    let at_hint = identity.reference.as_deref().and_then(|id| inventory.departure(id));
    let at_hint = at_hint.filter(|gone| identity.uuids.all_in(&gone.uuids));
    let original_destroyed = at_hint.and_then(|gone| gone.destruction());

    let found = match full.as_slice() {
        _ if original_destroyed.is_some() => None,
        [] => None,
        // A BIOS UUID alone cannot tell a copy from an original that is out of sight.
        [one] if one.is_copy() && identity.uuids.instance.is_none() && hinted != Some(*one) => {
            return Some(ambiguous(inventory, &full));
        }
        [one] => Some(*one),
        several => match hinted.filter(|hinted| several.iter().any(|vm| vm.id == hinted.id)) {
            None => return Some(ambiguous(inventory, several)),
            original => original,
        },
    };
    if let Some(task) = pending_clone_of(inventory, question, found.map(|vm| &**vm)) {
        let message = format!("{} is a clone that may produce this VM, and has not ended", task.id);
        let cause = Problem::new(ErrorReason::ClonePending, message).with("object", &*task.id);
        return Some(unknown(cause, found.map(|vm| inventory.render(vm))));
    }
    // A VM at the hinted reference that hides its UUIDs may well be the original.
    let veiled = hinted.filter(|vm| vm.uuids.is_empty());
    if let Some(vm) = veiled.or(found) {
        return Some(match inaccessible(vm) {
            Some(cause) => unknown(cause, Some(inventory.render(vm))),
            None => Answer::Present(Present {
                vm: Some(inventory.render(vm)),
                conflicts: inventory.conflicts(vm),
            }),
        });
    }

    let destroyed = original_destroyed.or_else(|| all_destroyed(inventory, identity));
    // Once the original is destroyed, only a VM with its instance UUID leaves a doubt.
    let original = at_hint.map_or(identity.uuids, |gone| gone.uuids);
    let rivals: Vec<_> = (full.into_iter().chain(partial))
        .filter(|vm| destroyed.is_none() || original.same_instance(&vm.uuids))
        .collect();
    if rivals.is_empty()
        && let Some(evidence) = destroyed
    {
        return Some(absent(Evidence::Destroyed(evidence.clone())));
    }
    let leaving = inventory
        .departures_of(identity)
        .find(|gone| gone.fate == Fate::Unsettled || inventory.is_being_destroyed(&gone.id));
    if let Some(gone) = leaving {
        let cause =
            not_current(format!("{} has just left the inventory; why is not yet known", gone.id));
        return Some(unknown(cause, Some(gone.last_seen.clone())));
    }
    if rivals.is_empty() { None } else { Some(ambiguous(inventory, &rivals)) }
}

/// With no reference to tell them apart, every departed match must have been destroyed. By
/// BIOS UUID alone, the end of a marked copy says nothing of the original.
fn all_destroyed<'a>(inventory: &'a Inventory, identity: &Identity) -> Option<&'a Destroyed> {
    let departures = inventory.departures_of(identity);
    let ends: Option<Vec<_>> =
        departures.map(|gone| Some((gone.was_copy, gone.destruction()?))).collect();
    let is_exact = identity.uuids.instance.is_some() || identity.uuids.is_empty();
    let evidence =
        ends?.into_iter().filter_map(|(was_copy, proof)| (is_exact || !was_copy).then_some(proof));
    evidence.max_by_key(|proof| proof.time.map(|time| (time.seconds, time.nanos)))
}

fn pending_clone_of<'a>(
    inventory: &'a Inventory,
    question: &Question,
    found: Option<&Vm>,
) -> Option<&'a Task> {
    let instance = found.map_or(question.identity.uuids, |vm| vm.uuids).instance;
    let Some(clone) = &question.unresolved_clone else {
        return inventory.unfinished_tasks().find(|task| is_known_to_make(task, instance));
    };
    let locators = Locators::new(inventory, "datacenter", &question.datacenter);
    let template = locators.vm("pending_clone_template", &clone.template).ok();
    pending_clone(inventory, instance, template.map(|vm| &*vm.id), clone.known_since)
}

fn is_known_to_make(task: &Task, instance: Option<Uuid>) -> bool {
    task.target.as_ref().is_some_and(|target| Some(target.instance_uuid) == instance)
}

/// An unfinished clone task that could be making this VM. A task names only its
/// source, so others' clones count too, but only if they showed early enough: steady
/// cloning by someone else cannot hold the answer up for ever.
pub fn pending_clone<'a>(
    inventory: &'a Inventory,
    instance: Option<Uuid>,
    template: Option<&str>,
    known_since: Instant,
) -> Option<&'a Task> {
    // Tasks that began during a break were first seen when the inventory was rebuilt.
    let mut latest = known_since.max(inventory.built_at) + REQUEST_LATENESS;
    if let [vm] = inventory.vms_sharing(&Uuids { bios: None, instance }).as_slice() {
        // A VM cannot be powered on before its clone has ended.
        if vm.has_run {
            return None;
        }
        latest = latest.min(vm.appeared + TASK_LATENESS);
    }
    inventory.unfinished_tasks().find(|task| match task.target {
        Some(_) => is_known_to_make(task, instance),
        None => {
            task.kind == TaskKind::Clone
                && task.first_seen <= latest
                && (template.is_none()
                    || task.entity.is_none()
                    || task.entity.as_deref() == template)
        }
    })
}

/// Why nothing can be said about a VM that is in the inventory, if that is so.
pub fn inaccessible(vm: &Vm) -> Option<Problem> {
    if vm.is_accessible() {
        return None;
    }
    let state = match (vm.connection, vm.withheld.first()) {
        (ConnectionState::Connected | ConnectionState::Unspecified, Some(path)) => {
            format!("withholds its property {path}")
        }
        (ConnectionState::Connected | ConnectionState::Unspecified, None) => {
            "has no configuration for it".to_owned()
        }
        (state, _) => {
            let state = mooring_proto::enum_label(state.as_str_name(), "CONNECTION_STATE_");
            format!("lists it as {state}")
        }
    };
    let message = format!("VM {:?} ({}) cannot be read: vCenter {state}", vm.name, vm.id);
    Some(Problem::new(ErrorReason::VmInaccessible, message).with("object", &*vm.id))
}

/// The VM that an answer singles out, or why a change cannot be made to any.
pub fn present(answer: Option<Answer>, identity: &Identity) -> Result<VirtualMachine, Problem> {
    match answer {
        Some(Answer::Present(Present { vm: Some(vm), .. })) => Ok(vm),
        Some(Answer::Absent(_)) => {
            Err(Problem::new(ErrorReason::VmNotFound, format!("no VM has {identity}")))
        }
        Some(Answer::Ambiguous(ambiguous)) => {
            let ids: Vec<_> = ambiguous.candidates.iter().map(|vm| &*vm.reference).collect();
            let message =
                format!("no one VM has {identity}; the candidates are {}", ids.join(", "));
            Err(Problem::new(ErrorReason::VmAmbiguous, message))
        }
        Some(Answer::Unknown(Unknown { cause: Some(cause), .. })) => Err(cause),
        _ => Err(not_current("the lookup gave no answer")),
    }
}

pub(super) fn unknown(cause: Problem, last_known: Option<VirtualMachine>) -> Answer {
    Answer::Unknown(Unknown { cause: Some(cause), last_known })
}

pub(super) fn absent(evidence: Evidence) -> Answer {
    Answer::Absent(Absent { evidence: Some(evidence) })
}

fn ambiguous(inventory: &Inventory, candidates: &[&Arc<Vm>]) -> Answer {
    let candidates = candidates.iter().map(|vm| inventory.render(vm)).collect();
    Answer::Ambiguous(Ambiguous { candidates })
}
