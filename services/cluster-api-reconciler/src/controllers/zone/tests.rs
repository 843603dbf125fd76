//! Tests of the zone controller's decisions, with no server.

use std::sync::Arc;

use mooring_api::{
    finalizers,
    status::conditions::{FAILURE_DOMAIN_VALIDATED, HasConditions},
    v1beta2::{VSphereDeploymentZone, VSphereFailureDomain},
};
use mooring_proto::v1::{
    CheckPlacementResponse, ErrorReason, Problem, check_placement_response::Check as Part,
};

use super::{Action, Check, Observation, decide};
use crate::{
    fixtures::*,
    runtime::{
        metadata::{set_owner, with_finalizer},
        settings::Settings,
        world::{Access, Session},
    },
    state::Key,
};

fn observed() -> Observation {
    let zone = with_finalizer(&named::<VSphereDeploymentZone>("a"), finalizers::ZONE);
    let mut domain: VSphereFailureDomain = named("rack");
    set_owner(&mut domain, &zone);
    Observation {
        zone: Arc::new(zone),
        domain: Some(Arc::new(domain)),
        access: Some(Access::Ready(Session::default())),
        machines: vec![],
        check: None,
    }
}

fn next(seen: &Observation) -> Action {
    decide(seen, &Settings::default().scope, now())
}

/// Answers the check that is asked for, and keeps the status that results.
fn checked(
    seen: &mut Observation,
    outcome: Result<CheckPlacementResponse, Problem>,
) -> Option<bool> {
    seen.check = None;
    let Action::Check(request) = next(seen) else { panic!("nothing is checked") };
    seen.check = Some(Check::new(*request, outcome, now()));
    let Action::Report { reported, .. } = next(seen) else { panic!("nothing is reported") };
    seen.zone = Arc::new(*reported);
    seen.zone.status.as_ref().unwrap().ready
}

#[test]
fn only_a_finding_changes_whether_a_zone_is_ready() {
    let outage = || Err(Problem::new(ErrorReason::VcenterUnreachable, "refused"));
    let no_tag = CheckPlacementResponse {
        failed_check: Part::Region.into(),
        problem: Some(Problem::new(ErrorReason::LocatorNotFound, "no tag west")),
        ..Default::default()
    };
    let mut seen = observed();
    assert_eq!(checked(&mut seen, outage()), None);
    assert_eq!(checked(&mut seen, Ok(Default::default())), Some(true));
    assert_eq!(checked(&mut seen, outage()), Some(true));
    assert_eq!(checked(&mut seen, Ok(no_tag)), Some(false));
    let condition = seen.zone.condition(FAILURE_DOMAIN_VALIDATED).unwrap();
    assert_eq!(condition.reason, "RegionMisconfigured");
    assert!(condition.message.contains("no tag west"));
}

#[test]
fn a_zone_that_passed_is_checked_again_only_when_it_changes() {
    let mut seen = observed();
    checked(&mut seen, Ok(Default::default()));
    assert!(matches!(next(&seen), Action::Report { requeue_at: None, .. }));
    edit(&mut seen.domain).spec.topology.datastore = Some("other".into());
    assert!(matches!(next(&seen), Action::Check(_)));
}

#[test]
fn a_deleted_zone_waits_for_its_machines_and_for_nothing_else() {
    let mut seen = Observation { domain: None, access: None, ..observed() };
    delete(Arc::make_mut(&mut seen.zone));
    assert!(matches!(next(&seen), Action::Save(zone) if zone.metadata.finalizers.is_none()));
    seen.machines.push(Key::new("ns", "m"));
    assert!(matches!(next(&seen), Action::Report { .. }));
}
