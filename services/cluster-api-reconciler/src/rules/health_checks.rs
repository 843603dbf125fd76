//! What a cluster's MachineHealthChecks ask for, and allow.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use mooring_api::{
    external::capi::{self, Machine, MachineHealthCheck, TriggerIf},
    status::reason::Reason,
    stored::annotations,
    v1beta2::ConditionStatus,
};

use super::{
    permit::Lack,
    view::{Member, View},
};

/// The value of a `remediate-machine` annotation that we set, and so may take back.
pub const OUR_REQUEST: &str = "mooring";

/// The checks that select the Machine, and are neither paused nor being deleted.
pub fn in_force<'a>(
    view: &'a View,
    machine: &'a Machine,
) -> impl Iterator<Item = &'a MachineHealthCheck> {
    let all = view.health_checks.iter().map(|check| &**check);
    all.filter(|&check| {
        selects(check, machine) == Some(true)
            && !capi::is_paused(check, None)
            && !capi::is_deleting(check)
    })
}

/// Whether it makes remediation requests, and does not have the owner replace the Machine.
pub fn has_template(check: &MachineHealthCheck) -> bool {
    check.spec.remediation.template_ref.is_some()
}

/// What the check looks for and the Machine shows now, as a clause. Cluster API's own verdict
/// stays as it was for as long as the check cannot run, so the Node is looked at afresh.
pub fn symptom(view: &View, member: &Member, check: &MachineHealthCheck) -> Option<String> {
    let machine = &*member.machine;
    if annotations::get(machine, capi::REMEDIATE_MACHINE).is_some_and(|by| by != OUR_REQUEST) {
        return Some(format!("it is annotated {}", capi::REMEDIATE_MACHINE));
    }
    let Some(node) = view.node_of(member) else { return Some("it has no Node".into()) };
    let wanted = &check.spec.checks;
    let unhealthy = node.conditions.iter().filter(|shown| !shown.only_lacks_cni()).find(|shown| {
        wanted
            .unhealthy_node_conditions
            .iter()
            .any(|it| it.type_ == shown.type_ && it.status == shown.status)
    });
    if let Some(shown) = unhealthy {
        return Some(format!(
            "its Node's condition {} is {}: {:?}",
            shown.type_, shown.status, shown.message
        ));
    }
    let verdict = machine
        .condition(Machine::HEALTH_CHECK_SUCCEEDED)
        .filter(|it| it.status == ConditionStatus::False);
    if node.silent_since.is_some() {
        Some("its Node's Lease is stale".into())
    } else if machine.status.node_ref.is_none() {
        Some("Cluster API has not found its Node".into())
    } else if !wanted.unhealthy_machine_conditions.is_empty()
        && verdict.is_some_and(|it| it.reason == capi::UNHEALTHY_MACHINE)
    {
        Some("one of the Machine's own conditions is unhealthy".into())
    } else {
        None
    }
}

/// Unset for a selector that cannot be read.
fn selects(check: &MachineHealthCheck, machine: &Machine) -> Option<bool> {
    Selector::try_from(check.spec.selector.clone())
        .ok()
        .map(|selector| selector.matches(machine.labels()))
}

/// A health check's `triggerIf` holds even when it is we who replace, and when the check is
/// paused or its selector cannot be read.
pub fn within_triggers(view: &View, machine: &Machine) -> Result<(), Lack> {
    let may_have_joined = |member: &Member| member.is_control_plane() || !view.has_never_come_up();
    let is_unhealthy = |member: &&&Member| {
        member.vm_state.is_gone()
            || member.machine.status.node_ref.is_none() && may_have_joined(member)
            || member.machine.condition_is(Machine::HEALTH_CHECK_SUCCEEDED, ConditionStatus::False)
    };
    for check in view.health_checks.iter().filter(|check| selects(check, machine) != Some(false)) {
        let selected: Vec<_> = view
            .members
            .iter()
            .filter(|member| selects(check, &member.machine) != Some(false))
            .collect();
        let (unhealthy, total) = (selected.iter().filter(is_unhealthy).count(), selected.len());
        if !triggers(&check.spec.remediation.trigger_if, unhealthy, total) {
            let why = format!(
                "{unhealthy} of {total} machines are unhealthy, which triggerIf of the MachineHealthCheck {} does not allow",
                check.name_any()
            );
            return Err(Lack::new(Reason::OutsideTriggerIf, why));
        }
    }
    Ok(())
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
