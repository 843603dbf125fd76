//! From a cluster's groups of machines to the next change of its modules.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    stored::{
        annotations,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::CreateClusterModuleRequest;

use super::Observation;
use crate::{
    rules::cluster_modules::{MachineGroup, is_wanted},
    runtime::{settings::Settings, world::Access},
};

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Forget the modules that vCenter no longer has, so that they are made again.
    Verify,
    /// The request lacks its connection.
    Create(MachineGroup, CreateClusterModuleRequest),
    Delete(String),
}

/// A takeover gives no module to a group that CAPV left without one, until that gets a new VM.
pub fn wants_module(vm: &VSphereVM) -> bool {
    vm.status.as_ref().is_some_and(|status| status.module_uuid.is_some())
        || VmRecord::of(vm).is_ok_and(|it| it.stage == Stage::NotAttempted || it.template.is_some())
}

pub fn decide(seen: &Observation, settings: &Settings, now: Timestamp) -> Option<Action> {
    let own = &*seen.vsphere_cluster;
    let modules = &own.spec.cluster_modules;
    if capi::is_paused(own, seen.cluster.as_deref())
        || capi::is_moving(own)
        || annotations::has(own, capi::MANAGED_BY)
        || seen.access == Access::Pending
    {
        return None;
    }
    let empty =
        modules.iter().filter(|it| !seen.populated.contains_key(&MachineGroup::in_module(it)));
    if capi::is_deleting(own) {
        return empty.map(|module| Action::Delete(module.module_uuid.clone())).next();
    }
    if !is_wanted(settings, own, true) || !matches!(seen.access, Access::Ready(_)) {
        return None;
    }
    let may_try = |group: Option<MachineGroup>| {
        seen.memory.failures.get(&group).is_none_or(|&(_, retry_at)| retry_at <= now)
    };
    if !seen.verified && !modules.is_empty() && may_try(None) {
        return Some(Action::Verify);
    }
    // With no Cluster, as in a restore, nothing shows which groups exist.
    seen.cluster.as_ref()?;
    let mut disused =
        empty.filter(|module| !seen.existing.contains(&MachineGroup::in_module(module)));
    if let Some(module) = disused.next() {
        return Some(Action::Delete(module.module_uuid.clone()));
    }
    let lacks_module =
        |group: &MachineGroup| !modules.iter().any(|it| MachineGroup::in_module(it) == *group);
    let (group, vm) = seen.populated.iter().find(|&(group, vm)| {
        is_wanted(settings, own, group.control_plane)
            && lacks_module(group)
            && may_try(Some(group.clone()))
            && wants_module(vm)
    })?;
    // If the write of the spec fails, the gateway answers the same request with the same module.
    let role = if group.control_plane { "control-plane" } else { "workers" };
    let request = CreateClusterModuleRequest {
        parent: String::new(),
        request_id: format!("{}/{role}/{:.63}", own.uid().unwrap_or_default(), group.name),
        datacenter: vm.spec.vm.datacenter.clone().unwrap_or_default(),
        resource_pool: vm.spec.vm.resource_pool.clone().unwrap_or_default(),
    };
    Some(Action::Create(group.clone(), request))
}
