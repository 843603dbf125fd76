//! Acts on a health check's VSphereRemediation: restart first, then replace.

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{conditions, reason::Reason},
    stored::ledger::Kind,
    v1beta2::VSphereRemediation,
};

use super::{
    plan::{Act, Plan, RestartCount},
    replacement,
};
use crate::{
    rules::{
        permit::{Ground, Ill, Lack, to_restart},
        view::{Member, View},
    },
    runtime::{
        settings::{RepairKind, Settings},
        world::Event,
    },
};

const DEFAULT_RESTARTS: i32 = 1;
const WHAT: &str = "A MachineHealthCheck finds the Machine unhealthy";

pub fn decide(view: &View, settings: &Settings, plan: &mut Plan) {
    // A lost machine has nothing to restart, and a ghost is never deleted while its VM lives.
    let members = view.members.iter().filter(|member| {
        !member.is_deleting()
            && !member.is_untouchable()
            && !member.ghost
            && !member.vm_state.is_gone()
    });
    for member in members {
        let asked = member
            .remediation
            .as_ref()
            .filter(|&it| !capi::is_deleting(&**it) && !capi::is_paused(&**it, None));
        if let Some(request) = asked {
            remediate(view, member, request, settings, plan);
        }
    }
}

fn remediate(
    view: &View,
    member: &Member,
    request: &Arc<VSphereRemediation>,
    settings: &Settings,
    plan: &mut Plan,
) {
    let restarts =
        request.status.as_ref().and_then(|status| status.retry_count).unwrap_or(0).max(0);
    let failure = member.vm_state.guest().and_then(|guest| guest.restart_failure.as_ref());
    let what = match failure {
        _ if restarts == 0 => WHAT.to_owned(),
        Some(why) => format!("{WHAT}, after {restarts} restarts, of which the last failed: {why}"),
        None => format!("{WHAT}, after {restarts} restarts"),
    };
    let ill = match Ill::by_health_check(view, member, request, settings, plan.now) {
        Ok(ill) => ill,
        Err(lack) => return plan.denied(view, member, &format!("{what}. Nothing is done"), lack),
    };
    // No restart makes a guest join that never has.
    let is_false_start = member.is_control_plane() && view.has_never_come_up();
    let may_restart = member.is_running()
        && member.is_provisioned()
        && !is_false_start
        && restarts < request.spec.retry_limit.unwrap_or(DEFAULT_RESTARTS);
    let planned = plan.repairs.len();
    if may_restart {
        restart(view, member, request, &ill, restarts, settings, plan);
    } else {
        replacement::replace(view, member, &Ground::Ill(ill), &what, settings, plan);
    }
    if let Some(uuid) = member.bios_uuid.filter(|_| plan.repairs.len() > planned) {
        plan.record(
            view,
            if is_false_start { Kind::FalseStart } else { Kind::Remediated },
            uuid,
            member.name(),
        );
    }
}

fn restart(
    view: &View,
    member: &Member,
    request: &Arc<VSphereRemediation>,
    ill: &Ill,
    restarts: i32,
    settings: &Settings,
    plan: &mut Plan,
) {
    let lead = format!("{WHAT}. It is not restarted");
    if member.is_control_plane() && another_is_disturbed(view, member, plan) {
        return plan.denied(view, member, &lead, Lack::another_control_plane_machine());
    }
    // The same for the same restart, so that the gateway can recognise a repeat.
    let request_id = format!("remediate-{}-{restarts}", request.uid().unwrap_or_default());
    let permit = match to_restart(view, member, ill, request_id, settings, plan.now) {
        Ok(permit) => permit,
        Err(denial) => return plan.denied(view, member, &lead, denial),
    };
    let Some(vm) = member.vm.clone() else { return };
    let mut counted = (**request).clone();
    let status = counted.status.get_or_insert_default();
    status.retry_count = Some(restarts + 1);
    status.last_remediated = Some(conditions::whole_seconds(plan.now));
    let event = Event::new(
        &*member.machine,
        Reason::RestartingGuest,
        format!("The guest is restarted, since {}", permit.evidence()),
    );
    let counted = RestartCount::Remediation { old: request.clone(), new: Box::new(counted) };
    plan.repair(RepairKind::Remediate, Act::Restart { vm, permit, counted }, event);
}

fn another_is_disturbed(view: &View, member: &Member, plan: &mut Plan) -> bool {
    plan.disturbs_control_plane()
        || view.other_control_plane(member).any(|other| {
            let recovering = other
                .remediation
                .as_ref()
                .and_then(|request| Ill::recovery_deadline(view, request, None));
            other.is_deleting() || recovering.is_some_and(|deadline| plan.wait_until(deadline))
        })
}
