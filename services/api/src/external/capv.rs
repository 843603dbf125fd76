//! What objects tell of CAPV's work on them.

use kube::ResourceExt;

use super::capi;
use crate::{
    finalizers,
    status::conditions::{self, HasConditions},
    stored::annotations,
    v1beta2::{VSphereCluster, VSphereVM},
};

/// Whether CAPV has worked on the VSphereVM since Mooring last reported on it. Only CAPV sets this
/// condition there, and Mooring removes it.
pub fn came_last(vm: &VSphereVM) -> bool {
    vm.condition(conditions::VCENTER_AVAILABLE).is_some()
}

/// Whether CAPV has powered the VM on, and still waits for its first address.
pub fn is_booting(vm: &VSphereVM) -> bool {
    let provisioned = vm.condition(conditions::VM_PROVISIONED);
    vm.status.as_ref().is_some_and(|status| status.ready != Some(true))
        && provisioned.is_some_and(|condition| condition.reason == "WaitingForIPAllocation")
}

/// Whether CAPV was the last to look after the cluster. The leader's Lease cannot tell: the two
/// share it.
pub fn is_in_charge<'a>(
    cluster: Option<&VSphereCluster>,
    mut vms: impl Iterator<Item = &'a VSphereVM>,
) -> bool {
    let is_new_to_mooring = |cluster: &VSphereCluster| {
        let mut writers = cluster.managed_fields().iter().filter_map(|by| by.manager.as_deref());
        let kept =
            [annotations::VCENTER, annotations::CLAIMED_SECRET, annotations::CREATED_BY_MOORING];
        cluster.finalizers().iter().any(|finalizer| finalizer == finalizers::CLUSTER)
            && !kept.iter().any(|key| annotations::has(cluster, key))
            && !writers.any(|writer| writer == crate::FIELD_MANAGER)
    };
    // A paused object keeps what the other provider left.
    cluster.is_some_and(is_new_to_mooring)
        || vms.any(|vm| came_last(vm) && !capi::is_paused(vm, None))
}
