//! Replaces Machines whose VM is gone.

use mooring_api::{
    external::capi,
    status::reason::Reason,
    stored::{annotations, ledger::Kind},
};

use super::{
    plan::{Act, Plan, Repair},
    replacement,
};
use crate::{
    rules::{
        health_checks::OUR_REQUEST,
        permit::{Ground, Lost},
        view::{Member, View},
    },
    runtime::{settings::Settings, world::Event},
    state::VmState,
};

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    for member in view.members.iter().filter(|member| {
        !member.is_deleting() && !member.is_untouchable() && member.vm_state.stranding().is_none()
    }) {
        let is_doubtful = member.ghost || member.vm_state.is_suspicious();
        let brake = view
            .passes(view.loss_brake_for(member), &member.name(), settings)
            .err()
            .filter(|_| is_doubtful);
        if brake.is_some() || !member.vm_state.is_gone() && member.vm_state != VmState::Unknown {
            withdraw_request(member, plan);
        }
        let is_held =
            brake.is_some() || matches!(member.vm_state, VmState::Missing { held: true, .. });
        plan.brake = plan.brake.take().or(brake.map(|brake| brake.why));
        if is_doubtful && member.vm_state.is_gone() && !is_held {
            count_loss(view, member, plan);
        }
        let what = match (&member.vm_state, member.ghost) {
            _ if member.is_empty_ghost() => "The Machine's VSphereMachine is gone",
            (_, true) => "The Machine's VSphereMachine and VM are both gone",
            (VmState::Destroyed, _) => "The Machine's VM was destroyed",
            _ => "The Machine's VM is missing",
        };
        match Lost::of(view, member, settings, plan.now) {
            Ok(Some(lost)) => {
                replacement::replace(view, member, &Ground::Lost(lost), what, settings, plan)
            }
            Ok(None) => {}
            Err(lack) => plan.denied(view, member, &format!("{what}. It is not replaced"), lack),
        }
    }
}

fn count_loss(view: &View, member: &Member, plan: &mut Plan) {
    if let Some(uuid) = member.bios_uuid
        && (!view.ledger.can_add(Kind::Loss, uuid) || plan.confirms(member))
    {
        plan.record(view, Kind::Loss, uuid, member.name());
    }
}

pub(super) fn withdraw_request(member: &Member, plan: &mut Plan) {
    if annotations::get(&*member.machine, capi::REMEDIATE_MACHINE) == Some(OUR_REQUEST)
        && plan.confirms(member)
    {
        let event = Event::new(
            &*member.machine,
            Reason::ReplacementWithdrawn,
            "The Machine's VM no longer counts as gone",
        );
        plan.repairs.push(Repair {
            act: Act::Withdraw(member.machine.clone(), capi::REMEDIATE_MACHINE),
            kind: None,
            event,
        });
    }
}
