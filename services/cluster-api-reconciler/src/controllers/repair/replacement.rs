//! Gets rid of a Machine, so that its owner makes another.

use kube::ResourceExt;
use mooring_api::{status::reason::Reason, stored::ledger::Kind};

use super::plan::{Act, Plan};
use crate::{
    rules::{
        health_checks,
        permit::{Denial, Ground, Lack, MachineAct, to_replace},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
};

/// Plans the replacement, or says why there is none. `what` is the trouble with the Machine.
pub fn replace(
    view: &View,
    member: &Member,
    ground: &Ground,
    what: &str,
    settings: &Settings,
    plan: &mut Plan,
) {
    let lead = format!("{what}. It is not replaced");
    let outcome = to_replace(view, member, ground, settings, plan.now);
    let is_requested = match &outcome {
        Ok(permit) => matches!(permit.act(), MachineAct::Annotate(..)),
        Err(Denial::Lacks(lack)) => lack.reason == Reason::WaitingForHealthCheck,
        Err(Denial::Unconfirmed) => false,
    };
    if let Some(uuid) = member.bios_uuid.filter(|_| is_requested) {
        plan.record(view, Kind::Requested, uuid, member.name());
    }
    let permit = match outcome {
        Ok(_) if member.is_control_plane() && plan.disturbs_control_plane() => {
            return plan.denied(view, member, &lead, Lack::another_control_plane_machine());
        }
        Ok(permit) => permit,
        Err(denial) => return plan.denied(view, member, &lead, denial),
    };
    let asked = health_checks::in_force(view, &member.machine).next().filter(|_| is_requested);
    let deed = match asked {
        Some(check) => {
            format!("The MachineHealthCheck {} is asked to replace it", check.name_any())
        }
        None => "The Machine is deleted so that its owner makes another".to_owned(),
    };
    let note = format!("{what}. {deed}, since {}", permit.evidence());
    let kind = match ground {
        Ground::Lost(_) => RepairKind::ReplaceMachine,
        Ground::Ill(_) => RepairKind::Remediate,
        Ground::WrittenOff(_) => RepairKind::WriteOff,
    };
    plan.repair(
        kind,
        Act::Machine(permit),
        Event::new(&*member.machine, Reason::ReplacingMachine, note),
    );
}
