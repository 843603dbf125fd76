//! Acts on a health check's VSphereRemediation: restart first, then replace.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{conditions, reason::Reason, wait::Wait},
    stored::{annotations, ledger::Kind},
    v1beta2::VSphereRemediation,
};

use super::{Act, Member, Plan, View, plan::RestartCount, replacement};
use crate::runtime::{
    settings::{RepairKind, Settings},
    time::clock,
    world::Event,
};

const DEFAULT_RESTARTS: i32 = 1;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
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
            .filter(|&r| !capi::is_deleting(&**r) && !capi::is_paused(&**r, None));
        if let Some(remediation) = asked {
            remediate(view, member, remediation, settings, plan);
        }
    }
}

fn remediate(
    view: &View,
    member: &Member,
    remediation: &Arc<VSphereRemediation>,
    settings: &Settings,
    plan: &mut Plan,
) {
    let untouched = |why: &str| {
        Wait::on(format!("{WHAT}. Nothing is done, since {why}")).command(member.delete_command())
    };
    if let Some((reason, why)) = view.forbids(RepairKind::Remediate, settings) {
        return plan.pending(member, reason, untouched(&why));
    }
    if annotations::has(&*member.machine, capi::SKIP_REMEDIATION) {
        return plan.pending(
            member,
            Reason::RemediationSkipped,
            untouched(&format!("it is annotated {}", capi::SKIP_REMEDIATION)),
        );
    }
    let brake = view.remediation_brake.holds(settings);
    if let Some(wait) = view.braked(brake.clone(), &member.name(), WHAT) {
        plan.brake = brake;
        return plan.pending(member, Reason::Braked, wait);
    }
    let (Some(vm), Some(uuid), Some(guest)) =
        (&member.vm, member.bios_uuid, member.vm_state.guest().filter(|g| g.host_connected))
    else {
        return plan.pending(
            member,
            Reason::VMNotSeen,
            untouched("its VM cannot be seen on a connected host"),
        );
    };
    // The health check cannot see a recovery, so its request says nothing of the present.
    if !view.is_connected() {
        let wait = Wait::on(format!("{WHAT}, but cannot see it now"))
            .then("Remediation goes on once the workload API answers");
        return plan.pending(member, Reason::WaitingForWorkloadAPI, wait);
    }

    let restarts = remediation.status.as_ref().and_then(|status| status.retry_count).unwrap_or(0);
    let failure =
        guest.restart_failure.as_ref().map(|why| format!(", of which the last failed: {why}"));
    let what = format!("{WHAT}, after {restarts} restarts{}", failure.unwrap_or_default());
    // A VM that someone powered off is not powered on, but gets the same time to come back.
    let off_since = remediation
        .metadata
        .creation_timestamp
        .as_ref()
        .filter(|_| !guest.powered_on)
        .map(|time| time.0);
    if let Some(deadline) = recovery_deadline(view, remediation, off_since)
        .filter(|&deadline| plan.wait_until(deadline))
    {
        let wait = Wait::on(what).then(format!("It has until {} to recover", clock(deadline)));
        return plan.pending(
            member,
            Reason::WaitingForRecovery,
            wait.command(member.delete_command()),
        );
    }
    plan.record(view, Kind::Remediated, uuid, member.name());
    if !guest.powered_on || restarts >= remediation.spec.retry_limit.unwrap_or(DEFAULT_RESTARTS) {
        return replacement::replace(view, member, RepairKind::Remediate, &what, plan);
    }
    if member.is_control_plane() && another_is_disturbed(view, member, plan) {
        let wait = Wait::on(format!("{WHAT}. Another control plane machine is being remediated"))
            .then("Its turn comes after that");
        return plan.pending(member, Reason::WaitingForControlPlane, wait);
    }

    let mut counted = (**remediation).clone();
    let status = counted.status.get_or_insert_default();
    status.retry_count = Some(restarts + 1);
    status.last_remediated = Some(conditions::whole_seconds(plan.now));
    let restart = Act::Restart {
        vm: vm.clone(),
        request_id: format!("remediate-{}-{restarts}", remediation.uid().unwrap_or_default()),
        counted: RestartCount::Remediation { old: remediation.clone(), new: Box::new(counted) },
    };
    plan.repair(
        RepairKind::Remediate,
        restart,
        Event::new(&*member.machine, Reason::RestartingGuest, WHAT),
    );
}

/// Time in which the health check could not see the cluster does not count.
fn recovery_deadline(
    view: &View,
    remediation: &VSphereRemediation,
    otherwise_from: Option<Timestamp>,
) -> Option<Timestamp> {
    let restarted = remediation.status.as_ref().and_then(|status| status.last_remediated.as_ref());
    let from = restarted.map(|time| time.0).or(otherwise_from)?;
    let probe = view.cluster.condition(capi::Cluster::REMOTE_CONNECTION_PROBE);
    let seconds = remediation.spec.timeout_seconds.and_then(|seconds| u64::try_from(seconds).ok());
    Some(
        probe.map_or(from, |probe| from.max(probe.last_transition_time.0))
            + seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
    )
}

fn another_is_disturbed(view: &View, member: &Member, plan: &mut Plan) -> bool {
    let mut others = view
        .members
        .iter()
        .filter(|other| other.is_control_plane() && other.name() != member.name());
    plan.disturbs_control_plane()
        || others.any(|other| {
            let recovering = other
                .remediation
                .as_ref()
                .and_then(|remediation| recovery_deadline(view, remediation, None));
            other.is_deleting() || recovering.is_some_and(|deadline| plan.wait_until(deadline))
        })
}
