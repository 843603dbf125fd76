//! The permits to restart a machine, to replace it, and to let its deletion skip the drain.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::reason::Reason,
    stored::{
        annotations,
        ledger::{self, Kind},
    },
};
use mooring_proto::v1::{ResetVirtualMachineRequest, reset_virtual_machine_request::Mode};

use super::{Denial, Ill, Lack, Lost, MachineAct, Now, Permit, Settled, VmAct, WrittenOff};
use crate::{
    rules::{
        health_checks,
        replacement::{self, Objection},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        time::{after, clock},
    },
};

#[derive(Debug, Clone, PartialEq)]
pub enum Ground {
    Lost(Lost),
    Ill(Ill),
    WrittenOff(WrittenOff),
}

pub fn to_restart(
    view: &View,
    member: &Member,
    ill: &Ill,
    request_id: String,
    settings: &Settings,
    now: Timestamp,
) -> Result<Permit<VmAct>, Denial> {
    if !member.is_provisioned() {
        return Err(Lack::new(Reason::WaitingForProvisioning, "it has not been provisioned").into());
    }
    past_boot_grace(member, ill, settings, now)?;
    let mut evidence = ill.evidence.clone();
    if member.is_control_plane() && !ill.is_down {
        let count =
            view.quorum_without(member).during_restart().map_err(|why| at_risk(&why, ill))?;
        evidence = format!("{evidence}; {count}");
    }
    let (read, ours) = confirmed_as_ours(member)?;
    let (parent, identity) = ours.target();
    let request = ResetVirtualMachineRequest {
        parent,
        request_id,
        identity,
        mode: Mode::SoftThenHard.into(),
        lease: read.lease(now),
    };
    Ok(Permit::new(VmAct::Reset(request), format!("{evidence}; and {}", ours.evidence()))
        .resting_on(read))
}

fn at_risk(why: &str, ill: &Ill) -> Lack {
    Lack::new(Reason::QuorumAtRisk, format!("{why}. What is wrong is that {}", ill.evidence))
}

fn past_boot_grace(
    member: &Member,
    ill: &Ill,
    settings: &Settings,
    now: Timestamp,
) -> Result<(), Lack> {
    let booted = member.boot_time().filter(|_| member.is_running() && !ill.was_restarted);
    match booted.map(|booted| after(booted, settings.guest_boot_grace)) {
        Some(deadline) if now < deadline => {
            let lack = Lack::new(Reason::WaitingForProvisioning, "its guest has only just booted");
            Err(lack
                .then(format!("It has until {} to become healthy", clock(deadline)))
                .until(deadline))
        }
        _ => Ok(()),
    }
}

pub(super) fn confirmed_as_ours(member: &Member) -> Result<(Now, &Settled), Denial> {
    let read = member.confirmed.ok_or(Denial::Unconfirmed)?;
    let unsettled = || {
        Lack::new(Reason::WaitingForKeeper, "this installation is not known to be its VM's keeper")
            .then("It goes on once that is settled")
    };
    Ok((read, member.ours.as_ref().ok_or_else(unsettled)?))
}

/// Deletes the Machine, or asks a health check to, so that its owner makes another.
pub fn to_replace(
    view: &View,
    member: &Member,
    ground: &Ground,
    settings: &Settings,
    now: Timestamp,
) -> Result<Permit<MachineAct>, Denial> {
    let machine = &member.machine;
    health_checks::within_triggers(view, machine)?;
    has_successor(view, member)?;
    let mut evidence = match ground {
        Ground::Lost(Lost(evidence)) | Ground::WrittenOff(WrittenOff(evidence)) => evidence.clone(),
        Ground::Ill(ill) => {
            past_boot_grace(member, ill, settings, now)?;
            ill.evidence.clone()
        }
    };
    if member.is_control_plane() {
        let ill = if let Ground::Ill(ill) = ground { Some(ill) } else { None };
        evidence = format!("{evidence}; {}", spared(view, member, ill)?);
    }
    let act = route(view, member, settings, now)?;
    let read = match ground {
        Ground::Lost(_) | Ground::WrittenOff(_) => member.confirmed.ok_or(Denial::Unconfirmed)?,
        Ground::Ill(_) => confirmed_as_ours(member)?.0,
    };
    Ok(Permit::new(act, evidence).resting_on(read))
}

pub(super) fn has_successor(view: &View, member: &Member) -> Result<(), Lack> {
    match replacement::objection(&member.machine, Some(&view.cluster)) {
        Some(Objection::Skipped) => Err(Lack::new(
            Reason::RemediationSkipped,
            format!("it is annotated {}", capi::SKIP_REMEDIATION),
        )),
        Some(Objection::NoOwner(owner)) => {
            Err(Lack::new(Reason::NoOwner, format!("no {owner} owns it and would make another")))
        }
        None => Ok(()),
    }
}

/// The evidence that the control plane can do without the machine.
pub(super) fn spared(view: &View, member: &Member, ill: Option<&Ill>) -> Result<String, Lack> {
    if view.has_never_come_up() {
        return Ok("the control plane has never come up".into());
    }
    let count = view.quorum_without(member).after_removal().map_err(|why| match ill {
        Some(ill) => at_risk(&why, ill),
        None => Lack::new(Reason::QuorumAtRisk, why),
    })?;
    if !view.is_connected() {
        let why = "the other members' health cannot be confirmed without the workload API";
        Err(Lack::new(Reason::WaitingForWorkloadAPI, why).then("It is replaced once that answers"))
    } else if view.other_control_plane(member).any(Member::is_deleting) {
        Err(Lack::another_control_plane_machine())
    } else {
        Ok(count)
    }
}

impl Lack {
    pub fn another_control_plane_machine() -> Self {
        Self::new(Reason::WaitingForControlPlane, "another control plane machine is being repaired")
            .then("Its turn comes after that")
    }
}

/// Who replaces the Machine. The first row that fits applies.
///
/// | Case | Who |
/// |---|---|
/// | Its control plane is not kubeadm's, whose rules Mooring does not know | Only a health check |
/// | It is a KubeadmControlPlane's, which never acts on one with external etcd | Mooring |
/// | Its health checks are blind, or one has a `templateRef` and stops at any standing request | Mooring |
/// | A health check selects it, and has time left | That health check |
/// | Otherwise | Mooring |
fn route(
    view: &View,
    member: &Member,
    settings: &Settings,
    now: Timestamp,
) -> Result<MachineAct, Lack> {
    let machine = &member.machine;
    let checks: Vec<_> = health_checks::in_force(view, machine).collect();
    let has_template = member.remediation.is_some()
        || checks.iter().any(|check| health_checks::has_template(check));
    let check = checks
        .first()
        .filter(|_| view.is_connected() && !has_template)
        .map(|check| check.name_any());
    let asked = member.bios_uuid.and_then(|uuid| view.ledger.get(Kind::Requested, uuid));
    let deadline = after(asked.map_or(now, |entry| entry.time), settings.health_check_timeout);
    let is_timed = asked.is_some()
        || member.bios_uuid.is_some_and(|uuid| view.ledger.can_add(Kind::Requested, uuid));
    let is_foreign =
        member.is_control_plane() && capi::owner(&**machine, "KubeadmControlPlane").is_none();
    let has_request = annotations::has(&**machine, capi::REMEDIATE_MACHINE);
    let request = MachineAct::Annotate(
        machine.clone(),
        vec![(capi::REMEDIATE_MACHINE, health_checks::OUR_REQUEST)],
    );
    let waiting = |check| {
        Lack::new(
            Reason::WaitingForHealthCheck,
            format!("the MachineHealthCheck {check} has been asked to replace it"),
        )
    };
    match check {
        None if is_foreign => {
            let owner = &view.cluster.spec.control_plane_ref.kind;
            Err(Lack::new(
                Reason::NoHealthCheck,
                format!(
                    "its {owner} is asked only through a MachineHealthCheck with no templateRef, and none that is in force selects it"
                ),
            ))
        }
        Some(_) if is_foreign && !has_request => Ok(request),
        Some(check) if is_foreign && now < deadline => {
            Err(waiting(check).then("Its control plane replaces it").until(deadline))
        }
        Some(check) if is_foreign => Err(Lack::new(
            Reason::NoHealthCheck,
            format!(
                "the MachineHealthCheck {check} was asked to replace it, and nothing has happened"
            ),
        )),
        Some(check) if !member.is_control_plane() && is_timed && now < deadline => {
            if !has_request {
                return Ok(request);
            }
            let next =
                format!("Its MachineSet deletes it, or else Mooring does at {}", clock(deadline));
            Err(waiting(check).then(next).until(deadline))
        }
        _ => Ok(MachineAct::Delete(machine.clone())),
    }
}

/// Lets a Machine that is being deleted go undrained: its VM is gone, or the cluster has opted in
/// and is cut off. A person who releases one sets the annotations with no permit.
pub fn to_skip_drain(
    view: &View,
    member: &Member,
    settings: &Settings,
    now: Timestamp,
) -> Result<Permit<MachineAct>, Denial> {
    if !settings.allows(RepairKind::ReleaseDeletion) {
        let reason =
            if member.vm_state.is_gone() { Reason::RepairDisabled } else { Reason::DrainBlocked };
        return Err(Lack::new(reason, "--disable-repairs turns off release-deletion").into());
    }
    let evidence = if member.vm_state.is_gone() {
        "its VM is gone, so there is nothing to drain".to_owned()
    } else {
        let deadline = release_time(view, member, settings)
            .map_err(|why| Lack::new(Reason::DrainBlocked, why))?;
        if now < deadline {
            let lack = Lack::new(Reason::WaitingToRelease, "the workload API may yet come back");
            return Err(lack
                .then(format!("It is released at {}", clock(deadline)))
                .until(deadline)
                .into());
        }
        format!(
            "the workload API has been unreachable for longer than {}",
            annotations::RELEASE_AFTER
        )
    };
    let read = member.confirmed.ok_or(Denial::Unconfirmed)?;
    let excludes = capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT.map(|key| (key, "true"));
    Ok(Permit::new(MachineAct::Annotate(member.machine.clone(), excludes.into()), evidence)
        .resting_on(read))
}

/// When a worker that may be serving is released, or why it never is.
fn release_time(
    view: &View,
    member: &Member,
    settings: &Settings,
) -> Result<Timestamp, &'static str> {
    let timeout = view.policy.release_after.ok_or("the cluster has no release-after setting")?;
    let others = || {
        view.members
            .iter()
            .filter(|other| !other.is_control_plane() && other.name() != member.name())
    };
    // Successors have no Node yet, and so do not widen the share.
    let serving = others().filter(|other| other.machine.status.node_ref.is_some()).count() + 1;
    let released = view
        .ledger
        .entries(Kind::Released)
        .filter(|entry| Some(entry.vm) != member.bios_uuid)
        .count();
    let share = ((serving + released) * usize::from(settings.brake_percent) / 100).max(1);
    let partition = view.partition();
    let blocked_since = partition.as_ref().and_then(|partition| partition.drains_blocked_since);
    if member.is_control_plane() {
        return Err("it is a control plane machine");
    }
    let blocked_since = blocked_since
        .ok_or("Cluster API has not reported losing the workload API, and may be draining")?;
    if partition.is_some_and(|partition| partition.refused) {
        Err("the workload API answers and refuses Mooring, so this is not a partition")
    } else if member.vm_state.guest().is_none_or(|guest| guest.has_foreign_disks) {
        Err("it has, or may have, volumes attached")
    } else if !others().any(|other| other.is_running() && other.machine.status.node_ref.is_some()) {
        Err("it is the last worker")
    } else if others().any(|other| other.is_deleting() && other.machine.is_released()) {
        Err("another released Machine is still being deleted")
    } else if released >= share.min(ledger::MAX_ENTRIES_OF_A_KIND) {
        Err(
            "too many workers have skipped their drain already, and their replacements are not ready",
        )
    } else {
        let deleted = member
            .machine
            .metadata
            .deletion_timestamp
            .as_ref()
            .map_or(blocked_since, |time| time.0);
        Ok(after(deleted.max(blocked_since), timeout))
    }
}
