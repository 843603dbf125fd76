//! What was last seen of a workload cluster.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mooring_syntax::bios_uuid;
use serde::Deserialize;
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
    /// By each Node's BIOS UUID: a time after which it was seen to renew its Lease.
    pub renewed_after: BTreeMap<Uuid, Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    pub name: String,
    pub uid: String,
    /// From its provider id or, if that names no VM, its `systemUUID`.
    pub bios_uuid: Option<Uuid>,
    /// Whether its provider id names a vSphere VM. A physical server has a `systemUUID` too.
    pub is_vsphere: bool,
    /// Those that are not as on a healthy Node.
    pub conditions: Vec<NodeCondition>,
    /// When we last saw its Lease change, if that is longer ago than the timeout. It is
    /// by our own clock, and never before the cluster last became reachable.
    pub silent_since: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    pub message: String,
}

impl NodeCondition {
    /// Whether the kubelet says that nothing is wrong but the pod network. No restart or new VM brings one.
    pub fn only_lacks_cni(&self) -> bool {
        // Several causes come as a list in brackets.
        (self.type_.as_str(), self.status.as_str()) == ("Ready", "False")
            && self.message.starts_with("container runtime network not ready")
    }

    pub fn is_ordinary(&self) -> bool {
        match self.type_.as_str() {
            "Ready" => self.status == "True",
            "MemoryPressure" | "DiskPressure" | "PIDPressure" | "NetworkUnavailable" => {
                self.status == "False"
            }
            _ => false,
        }
    }
}

/// Whether a VM's Node shows signs of life.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Heartbeat {
    /// It does, or has not been watched for long enough to say that it does not.
    Alive,
    /// The first probe of the cluster has not ended.
    Unprobed,
    Silent {
        since: Timestamp,
    },
    NoNode,
    /// The cluster is unreachable since then, or has no API yet.
    Unreadable {
        since: Option<Timestamp>,
        /// Before that, the Node had renewed its Lease after this time.
        renewed_after: Option<Timestamp>,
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
        let Some(workload) = workload else {
            return Self::Unreadable { since: None, renewed_after: None };
        };
        match &workload.reachability {
            Reachability::Unprobed => Self::Unprobed,
            Reachability::Unreachable(outage) => {
                let renewals = bios_uuid::spellings(bios_uuid)
                    .map(|uuid| outage.renewed_after.get(&uuid).copied());
                Self::Unreadable {
                    since: Some(outage.since),
                    renewed_after: renewals.into_iter().flatten().max(),
                }
            }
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
