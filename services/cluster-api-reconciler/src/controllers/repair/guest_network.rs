//! Restarts a control plane VM that has dropped off the network and taken the API with it.

use mooring_api::{status::reason::Reason, stored::ledger::Kind, v1beta2::Condition};

use super::plan::{Act, Plan, RestartCount};
use crate::{
    rules::{
        permit::{Denial, Ill, Lack, network_trouble, to_restart},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
    state::{Outage, Reachability},
};

const LEAD: &str = "The workload API is unreachable, and this control plane VM is off the network. It is not restarted";

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    match view.reachability() {
        // The incident is over.
        Reachability::Reachable => plan.forget(view.ledger.entries(Kind::Restarted)),
        Reachability::Unreachable(outage) if !outage.refused => {
            for member in &view.members {
                let Some(trouble) = network_trouble(member) else { continue };
                match restart(view, member, trouble, outage, settings, plan) {
                    Ok(()) => {}
                    Err(Denial::Unconfirmed) => plan.confirm(member),
                    Err(Denial::Lacks(lack)) => {
                        let wait = plan.explain(LEAD, &lack);
                        plan.pending(member, lack.reason, wait);
                    }
                }
            }
        }
        _ => {}
    }
}

fn restart(
    view: &View,
    member: &Member,
    trouble: &Condition,
    outage: &Outage,
    settings: &Settings,
    plan: &mut Plan,
) -> Result<(), Denial> {
    let (Some(vm), Some(uuid)) = (&member.vm, member.bios_uuid) else { return Ok(()) };
    let ill = Ill::off_the_network(view, member, trouble, outage, settings, plan.now)?;
    if plan.disturbs_control_plane() {
        let lack =
            Lack::another_control_plane_machine().until(plan.now + settings.restart_guest_after);
        return Err(Lack { reason: Reason::WaitingToRestart, ..lack }.into());
    }
    // The same for the same restart, so that the gateway can recognise a repeat.
    let request_id = format!("restart-{uuid}-{}", outage.since.as_second());
    let permit = to_restart(view, member, &ill, request_id, settings, plan.now)?;
    let counted = RestartCount::Ledger(plan.record(view, Kind::Restarted, uuid, member.name()));
    let event = Event::new(
        &*member.machine,
        Reason::RestartingGuest,
        format!("The guest is restarted, since {}", permit.evidence()),
    );
    plan.repair(RepairKind::RestartGuest, Act::Restart { vm: vm.clone(), permit, counted }, event);
    Ok(())
}
