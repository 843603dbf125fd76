//! Restarts a control plane VM that has dropped off the network and taken the API with it.

use std::time::Duration;

use jiff::Timestamp;
use mooring_api::{
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::ledger::Kind,
    v1beta2::Condition,
};

use super::{Act, Member, Plan, View, plan::RestartCount};
use crate::{
    runtime::{
        settings::{RepairKind, Settings},
        time::clock,
        world::Event,
    },
    state::{Outage, Reachability},
};

const PEGGED_CPU_PERCENT: i32 = 90;
/// CPU use raises no event.
const CPU_RECHECK: Duration = Duration::from_secs(60);

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    match view.reachability() {
        // The incident is over.
        Reachability::Reachable => plan.forget(view.ledger.entries(Kind::Restarted)),
        Reachability::Unreachable(outage) if !outage.refused => {
            for member in &view.members {
                if let Some(trouble) = trouble(member) {
                    consider(view, member, trouble, outage, settings, plan);
                }
            }
        }
        _ => {}
    }
}

/// The condition of a running control plane VM whose guest has no known address.
pub fn trouble(member: &Member) -> Option<&Condition> {
    let candidate = member.is_control_plane()
        && member.is_running()
        && !member.ghost
        && !member.is_untouchable();
    let condition =
        member.vm.as_ref().filter(|_| candidate)?.condition(conditions::GUEST_NETWORK_HEALTHY)?;
    matches!(
        condition.known_reason()?,
        Reason::AddressesLost | Reason::ToolsSilent | Reason::NetworkOutage
    )
    .then_some(condition)
}

fn consider(
    view: &View,
    member: &Member,
    trouble: &Condition,
    outage: &Outage,
    settings: &Settings,
    plan: &mut Plan,
) {
    let (Some(vm), Some(uuid), Some(guest)) =
        (&member.vm, member.bios_uuid, member.vm_state.guest())
    else {
        return;
    };
    let silent = trouble.has_reason(Reason::ToolsSilent);
    // The condition is written a little late; the VM's state is not.
    if !silent && guest.offline_networks.is_empty() {
        return;
    }
    let what = "The workload API is unreachable, and this control plane VM is off the network";
    let not_restarted = |why: &str| Wait::on(format!("{what}. It is not restarted, since {why}"));
    let objection = if let Some((reason, why)) = view.forbids(RepairKind::RestartGuest, settings) {
        Some((reason, why))
    } else if trouble.has_reason(Reason::NetworkOutage) {
        Some((
            Reason::NetworkOutage,
            "other VMs on its network have lost their addresses too: DHCP is probably down".into(),
        ))
    } else if !guest.host_connected {
        Some((Reason::HostNotConnected, "its host is not connected".into()))
    } else if let Some(failure) =
        guest.restart_failure.as_ref().filter(|_| view.ledger.get(Kind::Restarted, uuid).is_some())
    {
        Some((Reason::RestartFailed, format!("the one attempt of this outage failed: {failure}")))
    } else if let Some(restart) = view.ledger.get(Kind::Restarted, uuid) {
        Some((
            Reason::AlreadyRestarted,
            format!("it was restarted at {} in this outage already", clock(restart.time)),
        ))
    } else if silent && member.cpu_percent.is_none_or(|percent| percent < PEGGED_CPU_PERCENT) {
        plan.requeue_by(plan.now + CPU_RECHECK.min(settings.restart_guest_after));
        Some((
            Reason::ToolsSilent,
            "silent VMware Tools alone do not show that the guest is stuck".into(),
        ))
    } else {
        None
    };
    if let Some((reason, why)) = objection {
        return plan.pending(member, reason, not_restarted(&why));
    }

    // Without a boot time from vCenter, the object's age is the best bound there is.
    let booted = guest.boot_time.or(vm.metadata.creation_timestamp.as_ref().map(|time| time.0));
    let last_restart = view.ledger.entries(Kind::Restarted).map(|entry| entry.time).max();
    let waits = [
        Some(trouble.last_transition_time.0),
        Some(outage.since),
        last_restart,
        plan.disturbs_control_plane().then_some(plan.now),
    ];
    let deadline = (waits.into_iter().flatten().map(|since| since + settings.restart_guest_after))
        .chain(booted.map(|booted| booted + settings.guest_boot_grace))
        .fold(Timestamp::MIN, Timestamp::max);
    if plan.wait_until(deadline) {
        return plan.pending(
            member,
            Reason::WaitingToRestart,
            Wait::on(what).then(format!("It is restarted at {}", clock(deadline))),
        );
    }
    let counted = RestartCount::Ledger(plan.record(view, Kind::Restarted, uuid, member.name()));
    let request_id = format!("restart-{uuid}-{}", outage.since.as_second());
    let event = Event::new(
        &*member.machine,
        Reason::RestartingGuest,
        format!("{what}. {}", trouble.message),
    );
    plan.repair(
        RepairKind::RestartGuest,
        Act::Restart { vm: vm.clone(), request_id, counted },
        event,
    );
}
