//! Machines whose deletion waits for a workload cluster.
//!
//! A release only adds Cluster API's two exclude annotations. Other controllers' hooks stay.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    status::{
        conditions::DELETION_BLOCKED,
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::{annotations, ledger::Kind},
    v1beta2::ConditionStatus,
};

use super::{Act, Member, Plan, View};
use crate::{
    rules::partition::Partition,
    runtime::{
        settings::{RepairKind, Settings},
        time::clock,
        world::Event,
    },
};

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    let partition = view.partition();
    // Once Cluster API has come to the VSphereMachine, the drain and the hooks are behind it.
    let waiting = view.members.iter().filter(|member| {
        let reached = member.vsphere_machine.as_deref().map_or(!member.ghost, capi::is_deleting);
        member.is_deleting() && !reached && !member.is_untouchable()
    });
    for member in waiting {
        let released = member.machine.is_released();
        if !released && member.vm_state.is_gone() && settings.allows(RepairKind::ReleaseDeletion) {
            release(member, "Its VM is gone, so there is nothing to drain", plan);
        } else if let Some(partition) = &partition {
            if member.is_control_plane()
                && annotations::has(&*member.machine, capi::CONTROL_PLANE_HOOK)
            {
                plan.notice(
                    member,
                    DELETION_BLOCKED,
                    Reason::ControlPlaneHook,
                    hook_wait(partition),
                );
            } else if !released && member.machine.status.node_ref.is_some() {
                release_running(view, member, partition, settings, plan);
            }
        }
    }

    let mut workers = view.members.iter().filter(|member| !member.is_control_plane());
    if view.is_connected()
        && workers.all(|worker| {
            !worker.is_deleting()
                && worker.machine.condition_is(Machine::READY, ConditionStatus::True)
        })
    {
        plan.forget(view.ledger.entries(Kind::Released));
    }
}

fn release(member: &Member, why: &str, plan: &mut Plan) {
    let excludes =
        capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT.map(|key| (key.to_owned(), Some("true".to_owned())));
    let note = format!("{why}. The deletion skips the drain and the wait for volumes");
    let event = Event::new(&*member.machine, Reason::DeletionReleased, note);
    plan.repair(
        RepairKind::ReleaseDeletion,
        Act::AnnotateMachine(member.machine.clone(), excludes.into()),
        event,
    );
}

fn hook_wait(partition: &Partition) -> Wait {
    let what = format!(
        "KubeadmControlPlane's pre-terminate hook holds this deletion, and it needs the workload API to remove the etcd member. {}. The ways out: restore that API; delete the whole Cluster; or remove the annotation {} by hand, which skips the quorum check",
        partition.what,
        capi::CONTROL_PLANE_HOOK
    );
    Wait::on(what)
}

/// The VM may be serving, so by default only a person releases it.
fn release_running(
    view: &View,
    member: &Member,
    partition: &Partition,
    settings: &Settings,
    plan: &mut Plan,
) {
    let what = format!(
        "Cluster API cannot drain the Node, and the VM may still be serving. {}",
        partition.what
    );
    let wait = |what: String| {
        let namespace = member.machine.metadata.namespace.as_deref();
        Wait::on(what).command(release_command(namespace, &member.name()))
    };
    if member.vm_state.is_gone() {
        let what = "Cluster API cannot drain the Node, and the VM is gone. It is not released, since --disable-repairs turns off release-deletion";
        return plan.notice(member, DELETION_BLOCKED, Reason::RepairDisabled, wait(what.into()));
    }
    let Some(timeout) = view.policy.release_after else {
        return plan.notice(member, DELETION_BLOCKED, Reason::DrainBlocked, wait(what));
    };
    if let Some(why) = objection(view, member, partition, settings, plan) {
        return plan.notice(
            member,
            DELETION_BLOCKED,
            Reason::DrainBlocked,
            wait(format!("{what}. It is not released unasked, since {why}")),
        );
    }
    let deleted =
        member.machine.metadata.deletion_timestamp.as_ref().map_or(plan.now, |time| time.0);
    let deadline = deleted.max(partition.drains_blocked_since.unwrap_or(plan.now)) + timeout;
    if plan.wait_until(deadline) {
        let wait = wait(what).then(format!("It is released at {}", clock(deadline)));
        return plan.notice(member, DELETION_BLOCKED, Reason::WaitingToRelease, wait);
    }
    if let Some(uuid) = member.bios_uuid {
        plan.record(view, Kind::Released, uuid, member.name());
        release(
            member,
            &format!(
                "The workload API has been unreachable for longer than {}",
                annotations::RELEASE_AFTER
            ),
            plan,
        );
    }
}

fn objection(
    view: &View,
    member: &Member,
    partition: &Partition,
    settings: &Settings,
    plan: &Plan,
) -> Option<&'static str> {
    let others = || {
        view.members
            .iter()
            .filter(|other| !other.is_control_plane() && other.name() != member.name())
    };
    let is_planned = |other: &Member| {
        plan.repairs.iter().any(|repair| matches!(&repair.act, Act::AnnotateMachine(m, _) if m.name_any() == other.name()))
    };
    let in_progress =
        |other: &Member| other.is_deleting() && (other.machine.is_released() || is_planned(other));
    // Successors have no Node yet, and so do not widen the share.
    let serving = others().filter(|other| other.machine.status.node_ref.is_some()).count() + 1;
    let released = view
        .ledger
        .entries(Kind::Released)
        .filter(|entry| Some(entry.vm) != member.bios_uuid)
        .count();
    let share = ((serving + released) * usize::from(settings.brake_percent) / 100).max(1);

    if !settings.allows(RepairKind::ReleaseDeletion) {
        Some("--disable-repairs turns off release-deletion")
    } else if member.is_control_plane() {
        Some("it is a control plane machine")
    } else if partition.drains_blocked_since.is_none() {
        Some("Cluster API has not reported losing the workload API, and may be draining")
    } else if partition.refused {
        Some("the API answers and refuses us, which is no partition")
    } else if member.vm_state.guest().is_none_or(|guest| guest.has_foreign_disks) {
        Some("it has, or may have, volumes attached")
    } else if !others().any(|other| other.is_running() && other.machine.status.node_ref.is_some()) {
        Some("it is the last worker")
    } else if others().any(in_progress) {
        Some("another released Machine is still being deleted")
    } else if released >= share.min(mooring_api::stored::ledger::MAX_ENTRIES_OF_A_KIND) {
        Some("enough workers have been released whose successors are not ready")
    } else {
        None
    }
}
