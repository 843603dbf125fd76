//! Machines whose deletion waits for a workload cluster.
//!
//! A release only adds Cluster API's two exclude annotations. Other controllers' hooks stay.

use mooring_api::{
    external::capi::{self, DeletionPhase, Machine},
    status::{
        conditions::DELETION_BLOCKED,
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::{annotations, ledger::Kind},
    v1beta2::ConditionStatus,
};

use super::{Act, Plan, plan::Repair};
use crate::{
    rules::{
        partition::Partition,
        permit::{Denial, Lack, to_skip_drain},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
};

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    let partition = view.partition();
    // Once Cluster API has come to the VSphereMachine, the drain and the hooks are behind it.
    let waiting = view.members.iter().filter(|member| {
        let reached = member.machine.deletion_phase().is_some_and(DeletionPhase::is_past_hooks)
            || member.vsphere_machine.is_none() && !member.ghost;
        member.is_deleting() && !reached && !member.is_untouchable()
    });
    for member in waiting {
        let released = member.machine.is_released();
        if !released && member.vm_state.is_gone() && settings.allows(RepairKind::ReleaseDeletion) {
            release(view, member, "Its VM is gone", settings, plan);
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
                let vm = if member.vm_state.is_gone() { "is gone" } else { "may still be serving" };
                let what = format!(
                    "Cluster API cannot drain the Node, and the VM {vm}. {}",
                    partition.what
                );
                release(view, member, &what, settings, plan);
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

/// `what` says why the deletion waits.
fn release(view: &View, member: &Member, what: &str, settings: &Settings, plan: &mut Plan) {
    let may_be_serving = !member.vm_state.is_gone();
    let is_release = |repair: &Repair| repair.kind == Some(RepairKind::ReleaseDeletion);
    let outcome = to_skip_drain(view, member, settings, plan.now).and_then(|permit| {
        if may_be_serving && plan.repairs.iter().any(is_release) {
            return Err(Lack::new(
                Reason::DrainBlocked,
                "another released Machine is still being deleted",
            )
            .into());
        }
        Ok(permit)
    });
    match outcome {
        Ok(permit) => {
            if let Some(uuid) = member.bios_uuid.filter(|_| may_be_serving) {
                plan.record(view, Kind::Released, uuid, member.name());
            }
            let note = format!(
                "The deletion skips the drain and the wait for volumes, since {}",
                permit.evidence()
            );
            plan.repair(
                RepairKind::ReleaseDeletion,
                Act::Machine(permit),
                Event::new(&*member.machine, Reason::DeletionReleased, note),
            );
        }
        Err(Denial::Unconfirmed) => plan.confirm(member),
        Err(Denial::Lacks(lack)) => {
            let command =
                release_command(member.machine.metadata.namespace.as_deref(), &member.name());
            let wait = plan
                .explain(&format!("{what}. Mooring does not skip the drain by itself"), &lack)
                .command(command);
            plan.notice(member, DELETION_BLOCKED, lack.reason, wait);
        }
    }
}

fn hook_wait(partition: &Partition) -> Wait {
    let what = format!(
        "KubeadmControlPlane's pre-terminate hook holds this deletion, and it needs the workload API to remove the etcd member. {}. To go on, do one of these: restore that API; delete the whole Cluster; or remove the annotation {} by hand, which skips the quorum check",
        partition.what,
        capi::CONTROL_PLANE_HOOK
    );
    Wait::on(what)
}
