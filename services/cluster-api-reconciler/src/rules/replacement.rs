//! Whether a Machine that is deleted would be made again.

use mooring_api::{
    external::capi::{self, Cluster, Machine},
    stored::annotations,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Objection {
    /// It is annotated to skip remediation.
    Skipped,
    /// No object of this kind owns it.
    NoOwner(String),
}

/// A control plane machine's owner is of the kind that its Cluster names.
pub fn objection(machine: &Machine, cluster: Option<&Cluster>) -> Option<Objection> {
    let named = cluster
        .map(|cluster| cluster.spec.control_plane_ref.kind.as_str())
        .filter(|kind| !kind.is_empty());
    let owner = if machine.is_control_plane() {
        named.unwrap_or("KubeadmControlPlane")
    } else {
        "MachineSet"
    };
    if annotations::has(machine, capi::SKIP_REMEDIATION) {
        Some(Objection::Skipped)
    } else if capi::owner(machine, owner).is_none() {
        Some(Objection::NoOwner(owner.to_owned()))
    } else {
        None
    }
}
