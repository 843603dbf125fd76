//! A cluster's hold on its credentials Secret, without which its VMs could not be deleted.

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use mooring_api::{capi, finalizers, v1beta2::VSphereCluster};

use crate::controllers::{has_finalizer, set_owner, with_finalizer, without_finalizer};

/// The owner reference also makes `clusterctl move` carry the Secret along.
pub fn claimed(secret: &Secret, cluster: &VSphereCluster) -> Secret {
    let mut claimed =
        match has_finalizer(secret, finalizers::CREDENTIALS) || capi::is_deleting(secret) {
            true => secret.clone(),
            false => with_finalizer(secret, finalizers::CREDENTIALS),
        };
    set_owner(&mut claimed, cluster);
    claimed
}

/// The finalizer stays for as long as another cluster shares the Secret. If the last one
/// `takes_it_along`, it stays the owner, so that the Secret is deleted with it, as with CAPV.
pub fn released(
    secret: &Secret,
    cluster: &VSphereCluster,
    takes_it_along: bool,
    exists: impl Fn(&str) -> bool,
) -> Secret {
    let name = cluster.name_any();
    let clusters = secret.owner_references().iter().filter(|owner| owner.kind == "VSphereCluster");
    let shared = clusters.filter(|owner| owner.name != name).any(|owner| exists(&owner.name));
    let mut released =
        if shared { secret.clone() } else { without_finalizer(secret, finalizers::CREDENTIALS) };
    if shared || !takes_it_along {
        released
            .owner_references_mut()
            .retain(|owner| owner.kind != "VSphereCluster" || owner.name != name);
    }
    released
}
