//! The zones that a cluster offers Cluster API as failure domains.

use kube::{ResourceExt, core::Selector};
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, Editor},
        reason::Reason,
        wait::Wait,
    },
    v1beta2::{ConditionStatus, FailureDomain, VSphereCluster, VSphereDeploymentZone},
};

use super::Observation;
use crate::rules::zones::Zones;

/// What the contract's list holds.
const MOST_OFFERED: usize = 100;

pub struct Offer {
    pub failure_domains: Vec<FailureDomain>,
    /// Whether it is too early for Cluster API to place the first machine.
    pub is_pending: bool,
}

/// Sets `FailureDomainsReady`, and returns what to offer.
pub fn describe(conditions: &mut Editor, seen: &Observation) -> Offer {
    let (cluster, selected) = (&*seen.vsphere_cluster, &seen.zones);
    let mut zones = selected.clone().unwrap_or_default();
    zones.retain(|zone| {
        !seen.refused_zones.contains_key(&zone.name_any()) && !capi::is_deleting(&**zone)
    });
    let readiness = |zone: &VSphereDeploymentZone| zone.status.as_ref()?.ready;
    let names = |ready| {
        let these = zones.iter().filter(|zone| readiness(zone) == ready);
        these.map(|zone| zone.name_any()).collect::<Vec<_>>().join(", ")
    };
    let (unchecked, failed) = (names(None), names(Some(false)));
    let trouble = if let Err(why) = selected {
        Some((Reason::NotReady, Wait::on(format!("spec.failureDomainSelector is wrong: {why}"))))
    } else if !unchecked.is_empty() {
        let wait = Wait::on(format!("These zones have not been checked yet: {unchecked}"));
        Some((
            Reason::WaitingForFailureDomainStatus,
            wait.then("They are checked once vCenter answers and their failure domains exist"),
        ))
    } else if !failed.is_empty() {
        let what = format!("These zones are left out, and their conditions say why: {failed}");
        Some((Reason::NotReady, Wait::on(what)))
    } else if let Some((name, why)) =
        seen.refused_zones.first_key_value().filter(|_| !selects_all(cluster))
    {
        Some((Reason::NotReady, Wait::on(format!("The zone {name} is left out, since it {why}"))))
    } else if zones.is_empty() {
        let what = "spec.failureDomainSelector selects no zone that this cluster can use";
        Some((Reason::NotReady, Wait::on(what)))
    } else if zones.len() > MOST_OFFERED {
        Some((
            Reason::NotReady,
            Wait::on(format!("Only the first {MOST_OFFERED} zones are offered")),
        ))
    } else {
        None
    };
    let type_ = conditions::FAILURE_DOMAINS_READY;
    match trouble {
        _ if !wants_zones(cluster, selected) => conditions.remove(type_),
        Some((reason, wait)) => conditions.set(type_, ConditionStatus::False, reason, wait),
        None => conditions.set(type_, ConditionStatus::True, Reason::Ready, ""),
    }
    let usable = zones.iter().filter(|zone| readiness(zone) != Some(false)).take(MOST_OFFERED);
    let failure_domains = usable.map(|zone| FailureDomain {
        name: zone.name_any(),
        control_plane: Some(zone.spec.control_plane.unwrap_or(true)),
        attributes: Default::default(),
    });
    Offer {
        failure_domains: failure_domains.collect(),
        is_pending: selected.is_err() || !unchecked.is_empty(),
    }
}

/// A class may select every zone in case there are some, and so those of other people too.
fn selects_all(cluster: &VSphereCluster) -> bool {
    let selector = cluster.spec.failure_domain_selector.clone();
    selector.is_some_and(|selector| Selector::try_from(selector).is_ok_and(|it| it.selects_all()))
}

fn wants_zones(cluster: &VSphereCluster, selected: &Zones) -> bool {
    cluster.spec.failure_domain_selector.is_some()
        && (!selects_all(cluster) || selected.as_ref().is_ok_and(|zones| !zones.is_empty()))
}
