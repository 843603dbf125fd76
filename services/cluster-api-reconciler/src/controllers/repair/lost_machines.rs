//! Replaces Machines whose VM is gone.

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    status::{reason::Reason, wait::Wait},
    stored::{annotations, ledger::Kind},
};

use super::{Act, Member, Plan, Repair, View, replacement};
use crate::{
    runtime::{
        settings::{RepairKind, Settings},
        time::clock,
        world::Event,
    },
    state::{Heartbeat, VmState},
};

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    let brake = view.loss_brake.holds(settings);
    for member in
        view.members.iter().filter(|member| !member.is_deleting() && !member.is_untouchable())
    {
        let doubtful = member.ghost || member.vm_state.is_suspicious();
        if doubtful && !view.policy.released.contains(&member.name()) {
            plan.brake = plan.brake.take().or_else(|| brake.clone());
        }
        if member.vm_state.is_gone() {
            replace(view, member, brake.clone().filter(|_| doubtful), settings, plan);
        } else if member.vm_state != VmState::Unknown {
            withdraw_request(member, plan);
        }
    }
}

fn replace(
    view: &View,
    member: &Member,
    brake: Option<String>,
    settings: &Settings,
    plan: &mut Plan,
) {
    let what = match (&member.vm_state, member.ghost) {
        (_, true) => "The Machine's VSphereMachine and VM are both gone",
        (VmState::Destroyed, _) => "The Machine's VM was destroyed",
        _ => "The Machine's VM is missing",
    };
    if let Some(wait) = view.braked(brake, &member.name(), what) {
        withdraw_request(member, plan);
        return plan.pending(member, Reason::Braked, wait);
    }
    if let VmState::Missing { held: true, .. } = member.vm_state {
        // The VSphereVM says why, in its own condition.
        return;
    }
    if let Some(uuid) = member.bios_uuid.filter(|_| member.ghost || member.vm_state.is_suspicious())
    {
        plan.record(view, Kind::Loss, uuid, member.name());
    }
    if let Some((reason, why)) = view.forbids(RepairKind::ReplaceMachine, settings) {
        return plan.pending(
            member,
            reason,
            Wait::on(format!("{what}. It is not replaced, since {why}"))
                .command(member.delete_command()),
        );
    }
    if let VmState::Missing { since, .. } = member.vm_state {
        let Some((deadline, evidence)) = missing_deadline(since, view.heartbeat(member), settings)
        else {
            return;
        };
        if plan.wait_until(deadline) {
            let wait = Wait::on(format!(
                "{what}, and {evidence}; it may be running where vCenter cannot see it"
            ));
            let wait = wait
                .then(format!("It is replaced at {}", clock(deadline)))
                .command(member.delete_command());
            return plan.pending(member, Reason::WaitingToReplace, wait);
        }
    }
    replacement::replace(view, member, RepairKind::ReplaceMachine, what, plan);
}

/// When a missing VM is surely not serving, and on what evidence. Never while its Node is alive.
fn missing_deadline(
    missing_since: Timestamp,
    heartbeat: Heartbeat,
    settings: &Settings,
) -> Option<(Timestamp, &'static str)> {
    match heartbeat {
        Heartbeat::Alive => None,
        Heartbeat::Silent { since } => {
            Some((since + settings.replace_after_stale_lease, "its Node's Lease is stale"))
        }
        Heartbeat::NoNode => {
            Some((missing_since + settings.replace_after_stale_lease, "it has no Node"))
        }
        Heartbeat::Unreadable { since } => {
            let from = since.map_or(missing_since, |since| since.max(missing_since));
            Some((
                from + settings.replace_after_unreadable_lease,
                "its Node's Lease cannot be read",
            ))
        }
    }
}

fn withdraw_request(member: &Member, plan: &mut Plan) {
    if annotations::get(&*member.machine, capi::REMEDIATE_MACHINE) == Some(replacement::OUR_REQUEST)
    {
        plan.repairs.push(Repair {
            act: Act::AnnotateMachine(
                member.machine.clone(),
                [(capi::REMEDIATE_MACHINE.to_owned(), None)].into(),
            ),
            kind: None,
            event: Event::new(
                &*member.machine,
                Reason::ReplacementWithdrawn,
                "The Machine's VM no longer counts as gone",
            ),
        });
    }
}
