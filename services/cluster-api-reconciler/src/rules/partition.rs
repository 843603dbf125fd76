//! Who is cut off from a workload cluster: Cluster API's pod, ours, or both.

use jiff::Timestamp;
use mooring_api::{external::capi::Cluster, status::reason::Reason, v1beta2::ConditionStatus};

use crate::state::Reachability;

#[derive(Debug, Clone, PartialEq)]
pub struct Partition {
    pub reason: Reason,
    pub what: String,
    /// Since when Cluster API has been cut off, if it says that it is. Drains go through its pod.
    pub drains_blocked_since: Option<Timestamp>,
    /// Whether the API answers us with a 401, a 403 or a TLS error: then it is no partition.
    pub refused: bool,
}

impl Partition {
    pub fn of(ours: &Reachability, cluster: &Cluster) -> Option<Self> {
        let cores = cluster.condition(Cluster::REMOTE_CONNECTION_PROBE);
        match (ours, cores.filter(|probe| probe.status == ConditionStatus::False)) {
            (Reachability::Unreachable(outage), cores) => {
                let reason = if outage.refused { Reason::AccessRefused } else { Reason::Unreachable };
                let witness = match cores {
                    Some(_) => "Cluster API cannot reach it either",
                    None => "Cluster API has not reported that, so it may be only Mooring's pod that is cut off",
                };
                let what = format!("The workload API cannot be reached ({}). {witness}", outage.cause);
                Some(Self { reason, what, drains_blocked_since: cores.map(|probe| probe.last_transition_time.0), refused: outage.refused })
            }
            (Reachability::Reachable, Some(probe)) => Some(Self {
                reason: Reason::ClusterAPICutOff,
                what: "Mooring reaches the workload API, but the Cluster's RemoteConnectionProbe fails: it is Cluster API's pod that is cut off".into(),
                drains_blocked_since: Some(probe.last_transition_time.0),
                refused: false,
            }),
            _ => None,
        }
    }
}
