//! A reconciler outside the cluster, as under Compose, may have its Lease in another namespace than
//! the provider inside. It yields to whoever holds a Lease of that name for the same objects.
//!
//! One in a pod yields to nobody, since any tenant could make such a Lease.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::ResourceExt;
use mooring_api::stored::leader::Leader;

/// A renewal this old is over by any clock.
const LONG_AGO: SignedDuration = SignedDuration::from_mins(10);
const USUAL_TERM: Duration = Duration::from_secs(15);

/// Each Lease as last read, by its namespace, and since when it has been so.
#[derive(Default)]
pub struct Rivals(HashMap<String, (LeaseSpec, Instant)>);

impl Rivals {
    /// The namespace of a Lease, among all of our name, that we must yield to.
    pub fn find(&mut self, own: &Leader, own_namespace: &str, leases: &[Lease]) -> Option<String> {
        let ours =
            leases.iter().find(|lease| Leader::of(lease).is_some_and(|it| it.holder == own.holder));
        let acquired = |lease: &Lease| {
            (lease.spec.as_ref().and_then(|spec| spec.acquire_time.clone()), lease.namespace())
        };
        let before = std::mem::take(&mut self.0);
        let mut found = None;
        for lease in leases {
            let (Some(namespace), Some(spec)) = (lease.namespace(), &lease.spec) else { continue };
            let since = before
                .get(&namespace)
                .filter(|(seen, _)| seen == spec)
                .map_or_else(Instant::now, |(_, since)| *since);
            self.0.insert(namespace.clone(), (spec.clone(), since));
            let other = Leader::of(lease);
            // Of two outside the cluster, the first stays.
            let yields_to_us = other.as_ref().is_some_and(|it| it.is_outside)
                && ours.is_some_and(|ours| acquired(ours) < acquired(lease));
            if namespace != own_namespace
                && is_held(spec, since)
                && overlap(own, other.as_ref())
                && !yields_to_us
            {
                found = Some(namespace);
            }
        }
        found
    }
}

fn is_held(spec: &LeaseSpec, unchanged_since: Instant) -> bool {
    let term = spec.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok());
    spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty())
        && unchanged_since.elapsed() <= term.map_or(USUAL_TERM, Duration::from_secs)
        && spec
            .renew_time
            .as_ref()
            .is_some_and(|time| Timestamp::now().duration_since(time.0) < LONG_AGO)
}

/// CAPV does not say what it serves. Whoever gave us a scope of our own is taken to have kept the two apart.
fn overlap(own: &Leader, other: Option<&Leader>) -> bool {
    let meet = |a: &str, b: &str| a.is_empty() || b.is_empty() || a == b;
    other.map_or(own.namespace.is_empty() && own.watch_filter.is_empty(), |other| {
        meet(&own.namespace, &other.namespace) && meet(&own.watch_filter, &other.watch_filter)
    })
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;

    use super::*;

    fn leader(holder: &str, namespace: &str, is_outside: bool) -> Leader {
        Leader {
            holder: holder.into(),
            namespace: namespace.into(),
            is_outside,
            ..Leader::default()
        }
    }

    /// It is in the namespace that is named like its holder.
    fn held_by(leader: &Leader, minutes_ago: i64) -> Lease {
        let time = Some(MicroTime(Timestamp::now() - SignedDuration::from_mins(minutes_ago)));
        let spec = LeaseSpec {
            holder_identity: Some(leader.holder.clone()),
            acquire_time: time.clone(),
            renew_time: time,
            ..LeaseSpec::default()
        };
        let mut lease = Lease { spec: Some(spec), ..Lease::default() };
        lease.metadata.namespace = Some(leader.holder.clone());
        leader.store(&mut lease);
        lease
    }

    fn yields(own: &Leader, leases: &[Lease]) -> bool {
        Rivals::default().find(own, "us", leases).is_some()
    }

    #[test]
    fn only_a_live_lease_for_the_same_objects_counts() {
        let (all, one) = (leader("us", "", true), leader("us", "a", true));
        let mut capv = held_by(&leader("capv", "", false), 0);
        capv.metadata.annotations = None;
        assert!(yields(&all, std::slice::from_ref(&capv)) && !yields(&one, &[capv]));
        assert!(yields(&one, &[held_by(&leader("other", "", false), 0)]));
        assert!(!yields(&one, &[held_by(&leader("other", "b", false), 0)]));
        assert!(!yields(&all, &[held_by(&leader("other", "", false), 11)]));
    }

    #[test]
    fn a_leader_yields_to_one_inside_and_to_an_earlier_one_outside() {
        let own = leader("us", "", true);
        for (is_outside, minutes_ago, expected) in
            [(false, 0, true), (true, 0, false), (true, 2, true)]
        {
            let leases = [held_by(&own, 1), held_by(&leader("other", "", is_outside), minutes_ago)];
            assert_eq!(yields(&own, &leases), expected, "{is_outside} {minutes_ago}");
        }
    }
}
