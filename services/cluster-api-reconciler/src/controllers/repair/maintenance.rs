//! Machines that keep their host out of maintenance. Where the cluster opts in, they are replaced
//! one at a time.

use kube::ResourceExt;
use mooring_api::{
    status::{conditions::BLOCKS_MAINTENANCE, reason::Reason},
    stored::ledger::{Entry, Kind},
};
use mooring_proto::v1::HostTie;

use super::plan::{Act, Plan};
use crate::{
    rules::{
        permit::{Denial, Lack, has_drifted, to_evacuate},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
};

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    for entry in view.ledger.entries(Kind::Evacuated) {
        if has_ended(view, entry) || !plan.wait_until(entry.time + settings.brake_window) {
            plan.forget([entry]);
        }
    }
    let is_blocking = |member: &&Member| {
        !member.host_ties.is_empty() && member.is_running() && !member.is_untouchable()
    };
    let mut blockers: Vec<_> = view.members.iter().filter(is_blocking).collect();
    blockers.sort_by_key(|member| (member.is_control_plane(), member.name()));
    for member in blockers {
        let host = member.vm_state.host().map_or("", |host| &host.name);
        let ties: Vec<_> = member.host_ties.iter().map(|&tie| in_words(tie)).collect();
        let what = format!(
            "The host {host} is entering maintenance, and waits for this VM, because {}",
            ties.join(" and ")
        );
        let outcome = match to_evacuate(view, member, settings) {
            Ok(_) if !plan.repairs.is_empty() => Err(Lack::not_its_turn().into()),
            outcome => outcome,
        };
        match outcome {
            Ok(permit) => {
                member
                    .bios_uuid
                    .into_iter()
                    .for_each(|vm| drop(plan.record(view, Kind::Evacuated, vm, member.name())));
                let note = format!(
                    "{what}. The Machine is drained and deleted so that its owner makes another, since {}",
                    permit.evidence()
                );
                plan.repair(
                    RepairKind::Evacuate,
                    Act::Machine(permit),
                    Event::new(&*member.machine, Reason::ReplacingMachine, note),
                );
            }
            Err(Denial::Unconfirmed) => plan.confirm(member),
            Err(Denial::Lacks(lack)) => {
                let mut wait = plan.explain(&format!("{what}. It is not replaced"), &lack);
                wait.command = view.delete_advice(member).filter(|_| wait.next.is_none());
                plan.notice(member, BLOCKS_MAINTENANCE, Reason::HostEnteringMaintenance, wait);
            }
        }
    }
}

/// Whether that Machine has a successor that is ready, or no longer needs one.
fn has_ended(view: &View, entry: &Entry) -> bool {
    match view.members.iter().find(|member| member.bios_uuid == Some(entry.vm)) {
        Some(itself) => itself.is_running() && itself.host_ties.is_empty() && !has_drifted(itself),
        None => view.members.iter().any(|member| {
            member.is_healthy()
                && member.machine.creation_timestamp().is_some_and(|made| made.0 >= entry.time)
        }),
    }
}

fn in_words(tie: HostTie) -> &'static str {
    match tie {
        HostTie::Passthrough => "it has a passthrough device",
        HostTie::Vgpu => "it has a vGPU",
        HostTie::NoAutomaticDrs => "DRS does not move it by itself",
        HostTie::LocalDisk => "it has a disk that only this host reaches",
        HostTie::Unspecified => "it cannot be moved",
    }
}
