//! What was last seen of a workload cluster.

use jiff::Timestamp;
use mooring_syntax::bios_uuid;
use uuid::Uuid;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorkloadView {
    pub reachability: Reachability,
    /// Complete while the cluster is reachable, and empty otherwise.
    pub nodes: Vec<Node>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Reachability {
    /// The first probe has not ended.
    #[default]
    Unprobed,
    Reachable,
    Unreachable(Outage),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Outage {
    pub since: Timestamp,
    pub cause: String,
    /// Whether our credentials or trust are at fault. The cluster itself may be well.
    pub refused: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub name: String,
    pub uid: String,
    /// From its provider id or, if it has none, its `systemUUID`. Unset for another provider's Node.
    pub bios_uuid: Option<Uuid>,
    /// When we last saw its Lease change, if that is longer ago than the timeout. It is
    /// by our own clock, and never before the cluster last became reachable.
    pub silent_since: Option<Timestamp>,
}

/// Whether a VM's Node shows signs of life.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Heartbeat {
    /// It does, or has not been watched for long enough to say that it does not.
    Alive,
    Silent {
        since: Timestamp,
    },
    NoNode,
    /// The cluster is unreachable since then, or has no API yet.
    Unreadable {
        since: Option<Timestamp>,
    },
}

impl Node {
    pub fn runs_on(&self, bios_uuid: Uuid) -> bool {
        self.bios_uuid.is_some_and(|own| bios_uuid::same(own, bios_uuid))
    }
}

impl Heartbeat {
    pub fn of(workload: Option<&WorkloadView>, bios_uuid: Option<Uuid>) -> Self {
        let Some(bios_uuid) = bios_uuid else { return Self::NoNode };
        let Some(workload) = workload else { return Self::Unreadable { since: None } };
        match &workload.reachability {
            Reachability::Unprobed => Self::Alive,
            Reachability::Unreachable(outage) => Self::Unreadable { since: Some(outage.since) },
            Reachability::Reachable => {
                let nodes = workload.nodes.iter().filter(|node| node.runs_on(bios_uuid));
                let silences: Option<Vec<_>> = nodes.map(|node| node.silent_since).collect();
                silences.map_or(Self::Alive, |silences| {
                    silences.into_iter().max().map_or(Self::NoNode, |since| Self::Silent { since })
                })
            }
        }
    }
}
