//! Replaces drifted workers one at a time, where the cluster opts in.

use std::time::Duration;

use mooring_api::{
    status::reason::Reason,
    stored::{ledger::Kind, policy::OnDrift},
};

use super::{Act, Plan};
use crate::{
    rules::{
        permit::{Lack, has_drifted, to_replace_drifted},
        view::View,
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
};

/// Long enough for a weekly job that changes VMs to come round.
const MEMORY: Duration = Duration::from_secs(8 * 24 * 3600);

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    const LEAD: &str = "The Machine's VM has drifted. It is not replaced";
    for entry in view.ledger.entries(Kind::Drifted) {
        if !plan.wait_until(entry.time + MEMORY) {
            plan.forget([entry]);
        }
    }
    let workers =
        view.members.iter().filter(|member| !member.is_control_plane() && !member.is_untouchable());
    for member in
        workers.filter(|member| view.policy.drift == OnDrift::Replace && has_drifted(member))
    {
        match to_replace_drifted(view, member, settings) {
            Ok(_) if !plan.repairs.is_empty() => {
                plan.denied(view, member, LEAD, Lack::not_its_turn())
            }
            Ok(permit) => {
                for (vm, kind) in member
                    .bios_uuid
                    .into_iter()
                    .flat_map(|vm| [(vm, Kind::Evacuated), (vm, Kind::Drifted)])
                {
                    plan.record(view, kind, vm, member.name());
                }
                let note = format!(
                    "The Machine is drained and deleted so that its owner makes another, since {}",
                    permit.evidence()
                );
                let event = Event::new(&*member.machine, Reason::ReplacingMachine, note);
                plan.repair(RepairKind::ReplaceDrifted, Act::Machine(permit), event);
            }
            Err(denial) => plan.denied(view, member, LEAD, denial),
        }
    }
}
