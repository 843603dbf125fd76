//! The permits to give up what VMs use: addresses and cluster modules.

use mooring_api::{
    external::{capi, ipam::IPAddressClaim},
    stored::annotations,
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::DeleteClusterModuleRequest;

use super::Permit;
use crate::state::{Key, Objects};

/// How an address goes back to its pool.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Freeing {
    /// No VM has it, or a copy of the claim keeps it.
    Unused,
    /// A VM may still have it, so that is recorded.
    MaybeInUse,
}

/// What is known of the VM that a claim was made for.
#[derive(Debug, Clone, PartialEq)]
pub enum User {
    NeverRan,
    Gone,
    /// Nothing could ever tell, for this reason.
    Untraceable(&'static str),
    /// This clause says why.
    MayRun(String),
}

/// For a claim that is being deleted. With no permit, it is held.
pub fn to_free_address(claim: &IPAddressClaim, user: Option<&User>) -> Option<Permit<Freeing>> {
    let (freeing, evidence) = match user {
        _ if capi::is_moving(claim) => (Freeing::Unused, "clusterctl is moving the claim"),
        _ if annotations::get(claim, annotations::VM_LEFT) == Some(annotations::VM_DESTROYED) => {
            (Freeing::Unused, "its VM was left, and has since been destroyed")
        }
        Some(User::NeverRan) => (Freeing::Unused, "its VM has never run"),
        Some(User::Gone) if !annotations::has(claim, annotations::VM_LEFT) => {
            (Freeing::Unused, "its VM is gone")
        }
        _ if annotations::has(claim, annotations::VM_LEFT) => {
            (Freeing::MaybeInUse, "its claim was deleted after its VM had been left")
        }
        _ if annotations::abandons_vm(claim) => (Freeing::MaybeInUse, "its claim was abandoned"),
        Some(User::Untraceable(why)) => (Freeing::MaybeInUse, *why),
        _ => return None,
    };
    Some(Permit::new(freeing, evidence))
}

/// A restored copy of a VSphereCluster lists its original's modules.
pub fn to_delete_module(
    objects: &Objects,
    own: &VSphereCluster,
    is_empty: bool,
    request: DeleteClusterModuleRequest,
) -> Option<Permit<DeleteClusterModuleRequest>> {
    let lists_it = |other: &VSphereCluster| {
        other.spec.cluster_modules.iter().any(|it| it.module_uuid == request.module_id)
    };
    let is_shared = objects
        .vsphere_clusters
        .all()
        .iter()
        .any(|other| Key::of(&**other) != Key::of(own) && lists_it(other));
    (is_empty && !is_shared).then(|| {
        Permit::new(request, "it has no machine left, and no other VSphereCluster lists it")
    })
}
