//! From a zone's observation to its next step and its status.

use std::sync::Arc;

use jiff::Timestamp;
use kube::core::FinalizerExt;
use mooring_api::{
    external::capi,
    finalizers,
    status::{
        conditions::{
            self, Editor, FAILURE_DOMAIN_VALIDATED, HasConditions, PLACEMENT_CONSTRAINT_READY,
            VCENTER_AVAILABLE,
        },
        reason::Reason,
        wait::Wait,
    },
    stored::zone_settings::ZoneSettings,
    v1beta2::{ConditionStatus, Deprecated, VSphereDeploymentZone, VSphereFailureDomain},
};
use mooring_proto::v1::{CheckPlacementRequest, CheckPlacementResponse};

use super::{Observation, check};
use crate::{
    rules::vcenter_access,
    runtime::{
        metadata::{set_owner, with_finalizer_and_scope, without_finalizer},
        scope::Scope,
        status_debounce::Debounced,
        world::Access,
    },
};

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Ask the gateway, and decide again.
    Check(Box<CheckPlacementRequest>),
    Save(Box<VSphereDeploymentZone>),
    SaveDomain {
        old: Arc<VSphereFailureDomain>,
        new: Box<VSphereFailureDomain>,
    },
    Report {
        reported: Box<VSphereDeploymentZone>,
        wait: Option<Debounced>,
        requeue_at: Option<Timestamp>,
    },
}

pub fn decide(seen: &Observation, scope: &Scope, now: Timestamp) -> Action {
    let own = &*seen.zone;
    let paused = capi::is_paused(own, None);
    if let Some(action) = next_action(seen, scope, now).filter(|_| !paused) {
        return action;
    }
    let mut reported = Box::new(own.clone());
    let mut conditions = reported.edit_conditions(now);
    conditions.set_paused(paused);
    if paused {
        return Action::Report { reported, wait: None, requeue_at: None };
    }
    let ready = describe(&mut conditions, seen);
    let status = reported.status.get_or_insert_default();
    // Trouble with vCenter is no evidence against the zone, and must not empty its clusters' lists.
    status.ready = ready.or(status.ready);
    Deprecated::refresh_plain(&mut status.deprecated, &status.conditions);
    let wait = (seen.access == Some(Access::Pending))
        .then_some(Debounced::Wait(Reason::WaitingForConnection));
    let requeue_at = seen.check.as_ref().and_then(|check| check.expires).filter(|&at| now < at);
    Action::Report { reported, wait, requeue_at }
}

fn next_action(seen: &Observation, scope: &Scope, now: Timestamp) -> Option<Action> {
    let own = &*seen.zone;
    if capi::is_deleting(own) {
        // The garbage collector then deletes the failure domain, unless another zone owns it.
        let free = own.has_finalizer(finalizers::ZONE) && seen.machines.is_empty();
        return free.then(|| Action::Save(Box::new(without_finalizer(own, finalizers::ZONE))));
    }
    let held = with_finalizer_and_scope(own, finalizers::ZONE, scope);
    if held != *own {
        return Some(Action::Save(Box::new(held)));
    }
    let domain = seen.domain.as_ref()?;
    let mut owned = (**domain).clone();
    set_owner(&mut owned, own);
    if owned != **domain {
        return Some(Action::SaveDomain { old: domain.clone(), new: Box::new(owned) });
    }
    let Some(Access::Ready(session)) = &seen.access else { return None };
    let request = check::request(&session.connection, own, domain);
    let is_answered = seen.check.as_ref().is_some_and(|check| check.answers(&request, now));
    (!is_answered).then(|| Action::Check(Box::new(request)))
}

/// Returns whether the zone is ready, if that was found out.
fn describe(conditions: &mut Editor, seen: &Observation) -> Option<bool> {
    if capi::is_deleting(&*seen.zone) {
        let first = seen.machines.first().map(ToString::to_string).unwrap_or_default();
        let wait = Wait::on(format!("Machines still need this zone, such as {first}"))
            .then("The zone is offered to no cluster, and is removed once those Machines are gone");
        conditions.set(conditions::READY, ConditionStatus::False, Reason::Deleting, wait);
        return None;
    }
    match ZoneSettings::of(&seen.zone).mistakes.join("; ") {
        mistakes if mistakes.is_empty() => conditions.remove(conditions::SETTINGS_VALID),
        mistakes => conditions.set(
            conditions::SETTINGS_VALID,
            ConditionStatus::False,
            Reason::InvalidAnnotation,
            Wait::on(mistakes),
        ),
    }
    let answer = answer(seen);
    let ready = match (&seen.domain, answer) {
        (None, _) => {
            let name = &seen.zone.spec.failure_domain;
            let what = format!("spec.failureDomain: there is no VSphereFailureDomain {name:?}");
            conditions.set(
                FAILURE_DOMAIN_VALIDATED,
                ConditionStatus::False,
                Reason::ValidationFailed,
                what,
            );
            // It may be yet to come, and a cluster must not start without its zones meanwhile.
            None
        }
        (_, Ok(answer)) => Some(describe_answer(conditions, answer)),
        (_, Err((status, reason, wait))) => {
            conditions.set(VCENTER_AVAILABLE, status, reason, wait);
            None
        }
    };
    conditions.summarize(&[
        VCENTER_AVAILABLE,
        PLACEMENT_CONSTRAINT_READY,
        FAILURE_DOMAIN_VALIDATED,
    ]);
    ready
}

/// The gateway's answer, or what `VCenterAvailable` says instead.
fn answer(seen: &Observation) -> Result<&CheckPlacementResponse, (ConditionStatus, Reason, Wait)> {
    let waiting = |reason, what: &str| {
        Err((
            ConditionStatus::Unknown,
            reason,
            Wait::on(what).then("The zone is checked once that is resolved"),
        ))
    };
    match (&seen.access, seen.check.as_ref().map(|check| &check.outcome)) {
        (Some(Access::Ready(_)), Some(Ok(answer))) => Ok(answer),
        (Some(Access::Failing(problem)), _) | (Some(Access::Ready(_)), Some(Err(problem))) => {
            Err((
                ConditionStatus::False,
                Reason::VCenterUnreachable,
                vcenter_access::wait_for(&problem.message, problem),
            ))
        }
        (Some(_), _) => waiting(Reason::WaitingForConnection, "Waiting for the gateway to log in"),
        (None, _) => waiting(
            Reason::WaitingForCluster,
            "Waiting for a VSphereCluster whose login the check can use: one with this spec.server, or one that selects the zone and may use its identity",
        ),
    }
}

fn describe_answer(conditions: &mut Editor, answer: &CheckPlacementResponse) -> bool {
    conditions.set(VCENTER_AVAILABLE, ConditionStatus::True, Reason::Available, "");
    let failure = check::failure(answer);
    let warnings = answer.warnings.join(" ");
    let passed = [
        (PLACEMENT_CONSTRAINT_READY, Reason::Ready, ""),
        (FAILURE_DOMAIN_VALIDATED, Reason::Validated, &warnings),
    ];
    for (type_, reason, message) in passed {
        match &failure {
            None => conditions.set(type_, ConditionStatus::True, reason, message),
            Some(failure) if failure.condition == type_ => conditions.set(
                type_,
                ConditionStatus::False,
                failure.reason,
                Wait::on(&failure.what),
            ),
            // The check stops at the first fault, so nothing is known of the rest.
            Some(_) => conditions.remove(type_),
        }
    }
    failure.is_none()
}
