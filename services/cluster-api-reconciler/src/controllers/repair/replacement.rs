//! How a Machine is got rid of so that its owner makes another, and when it must not be.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use mooring_api::{
    external::capi::{self, Machine, MachineHealthCheck, TriggerIf},
    status::{reason::Reason, wait::Wait},
    stored::annotations,
    v1beta2::ConditionStatus,
};

use super::{Act, Member, Plan, View};
use crate::{
    rules::replacement::{Objection, objection},
    runtime::{settings::RepairKind, world::Event},
};

/// The value of a `remediate-machine` annotation that we set, and so may take back.
pub const OUR_REQUEST: &str = "mooring";

struct Refusal {
    reason: Reason,
    why: String,
    next: Option<&'static str>,
}

/// Plans the Machine's replacement, or says why there is none. `what` is the trouble with it.
pub fn replace(view: &View, member: &Member, kind: RepairKind, what: &str, plan: &mut Plan) {
    let machine = &member.machine;
    let checks: Vec<_> =
        view.health_checks.iter().filter(|check| selects(check, machine)).collect();
    let refusal = checks
        .iter()
        .find_map(|check| outside_trigger(check, view))
        .or_else(|| refusal(view, member, plan));
    if let Some(Refusal { reason, why, next }) = refusal {
        let wait = Wait::on(format!("{what}. It is not replaced, since {why}"))
            .command(member.delete_command());
        return plan.pending(member, reason, Wait { next: next.map(str::to_owned), ..wait });
    }

    // A health check is blind during a partition, and KubeadmControlPlane never acts on one with
    // external etcd. One that has made a VSphereRemediation has handed the Machine to us.
    let can_run = view.is_connected() && !member.is_control_plane() && member.remediation.is_none();
    match checks.iter().find(|check| can_run && !capi::is_paused(&****check, None)) {
        None => {
            let note = format!("{what}. The Machine is deleted, so that its owner makes another");
            plan.repair(
                kind,
                Act::DeleteMachine(machine.clone()),
                Event::new(&**machine, Reason::ReplacingMachine, note),
            );
        }
        Some(check) if annotations::has(&**machine, capi::REMEDIATE_MACHINE) => {
            let wait = Wait::on(format!(
                "{what}. The MachineHealthCheck {} has been asked to replace it",
                check.name_any()
            ));
            let wait = wait
                .then("Its MachineSet deletes it once its preflight checks pass")
                .command(member.delete_command());
            plan.pending(member, Reason::WaitingForHealthCheck, wait);
        }
        Some(check) => {
            let request =
                [(capi::REMEDIATE_MACHINE.to_owned(), Some(OUR_REQUEST.to_owned()))].into();
            let note = format!(
                "{what}. The MachineHealthCheck {} is asked to replace it",
                check.name_any()
            );
            plan.repair(
                kind,
                Act::AnnotateMachine(machine.clone(), request),
                Event::new(&**machine, Reason::ReplacingMachine, note),
            );
        }
    }
}

fn refusal(view: &View, member: &Member, plan: &Plan) -> Option<Refusal> {
    let refuse = |reason, why: &str, next| Some(Refusal { reason, why: why.to_owned(), next });
    match objection(&member.machine) {
        Some(Objection::Skipped) => {
            let why = format!("it is annotated {}", capi::SKIP_REMEDIATION);
            return refuse(Reason::RemediationSkipped, &why, None);
        }
        Some(Objection::NoOwner(owner)) => {
            let why = format!("no {owner} owns it and would make another");
            return refuse(Reason::NoOwner, &why, None);
        }
        None if !member.is_control_plane() => return None,
        None => {}
    }

    let others: Vec<_> = view
        .members
        .iter()
        .filter(|other| other.is_control_plane() && other.name() != member.name())
        .collect();
    let healthy = others.iter().filter(|other| other.is_healthy()).count();
    let needed = healthy_others_needed(others.len(), view.external_etcd);
    if healthy < needed {
        let why = format!(
            "{healthy} of the other {} control plane machines are healthy, and {needed} must be",
            others.len()
        );
        refuse(Reason::QuorumAtRisk, &why, None)
    } else if !view.is_connected() {
        let why = "the other members' health cannot be confirmed without the workload API";
        refuse(Reason::WaitingForWorkloadAPI, why, Some("It is replaced once that answers"))
    } else if others.iter().any(|other| other.is_deleting()) || plan.disturbs_control_plane() {
        refuse(
            Reason::WaitingForControlPlane,
            "another control plane machine is being replaced",
            Some("Its turn comes after that"),
        )
    } else {
        None
    }
}

/// A majority of the members that would remain. With external etcd, one API server is enough.
pub fn healthy_others_needed(others: usize, external_etcd: bool) -> usize {
    if external_etcd { 1 } else { others / 2 + 1 }
}

/// A selector that cannot be read selects everything, so that its limits still hold.
fn selects(check: &MachineHealthCheck, machine: &Machine) -> bool {
    Selector::try_from(check.spec.selector.clone())
        .map_or(true, |selector| selector.matches(machine.labels()))
}

/// A health check's `triggerIf` holds even when it is we who replace.
fn outside_trigger(check: &MachineHealthCheck, view: &View) -> Option<Refusal> {
    let selected: Vec<_> =
        view.members.iter().filter(|member| selects(check, &member.machine)).collect();
    let is_unhealthy = |member: &&&Member| {
        member.vm_state.is_gone()
            || member.machine.status.node_ref.is_none()
            || member.machine.condition_is(Machine::HEALTH_CHECK_SUCCEEDED, ConditionStatus::False)
    };
    let (unhealthy, total) = (selected.iter().filter(is_unhealthy).count(), selected.len());
    (!triggers(&check.spec.remediation.trigger_if, unhealthy, total)).then(|| Refusal {
        reason: Reason::OutsideTriggerIf,
        why: format!("{unhealthy} of {total} machines are unhealthy, which triggerIf of the MachineHealthCheck {} does not allow", check.name_any()),
        next: None,
    })
}

/// A limit that cannot be read allows nothing.
pub fn triggers(trigger: &TriggerIf, unhealthy: usize, total: usize) -> bool {
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let range = match (&trigger.unhealthy_in_range, &trigger.unhealthy_less_than_or_equal_to) {
        (Some(range), _) => {
            let bounds = range.trim().trim_matches(['[', ']']).split_once('-');
            bounds.and_then(|(least, most)| Some(number(least)?..=number(most)?))
        }
        (None, Some(IntOrString::Int(most))) => usize::try_from(*most).ok().map(|most| 0..=most),
        (None, Some(IntOrString::String(share))) => share
            .trim()
            .strip_suffix('%')
            .and_then(number)
            .map(|percent| 0..=total.saturating_mul(percent) / 100),
        (None, None) => return true,
    };
    range.is_some_and(|range| range.contains(&unhealthy))
}
