//! The modules controller: keeps one anti-affinity module for a cluster's control plane, and one
//! for each of its MachineDeployments. The VM controller puts the VMs in them.

mod decide;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use decide::{Action, decide};
use futures::future::try_join_all;
use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::Cluster,
    status::reason::Reason,
    v1beta2::{ClusterModule, VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    CreateClusterModuleRequest, DeleteClusterModuleRequest, ErrorReason, GetVirtualMachineRequest,
    ListClusterModuleMembersRequest, Problem,
};
use parking_lot::Mutex;

use crate::{
    rules::{
        cluster_modules::{MachineGroup, is_required},
        other_vcenters,
        permit::{Acts, to_delete_module},
        vcenter_access,
    },
    runtime::{
        context::Context,
        queue::ReconcileResult,
        world::{Access, ApiError, Event},
    },
    state::{Controller, IndexKey, Key},
};

const RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct State {
    /// By VSphereCluster.
    clusters: Mutex<BTreeMap<Key, ClusterState>>,
}

#[derive(Debug, Clone, Default)]
struct ClusterState {
    /// By the group whose module could not be made, or `None` for the check that all exist.
    failures: BTreeMap<Option<MachineGroup>, (Problem, Timestamp)>,
}

impl ClusterState {
    fn trouble(&self) -> Option<String> {
        self.failures.iter().next().map(|(group, (problem, _))| match group {
            Some(group) => format!("The module for {} could not be made: {problem}", group.name),
            None => format!("The modules could not be read: {problem}"),
        })
    }
}

#[derive(Debug, Clone)]
struct Observation {
    vsphere_cluster: Arc<VSphereCluster>,
    cluster: Option<Arc<Cluster>>,
    access: Access,
    /// Each group that has a VSphereVM, with one to place its module by.
    populated: BTreeMap<MachineGroup, Arc<VSphereVM>>,
    /// Each group whose control plane or MachineDeployment exists.
    existing: BTreeSet<MachineGroup>,
    /// Whether the spec's modules have been seen to exist.
    verified: bool,
    memory: ClusterState,
}

pub(super) async fn reconcile(
    context: &Context<impl Acts>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let Some(vsphere_cluster) = context.objects.vsphere_clusters.get(key) else {
        state.clusters.lock().remove(key);
        context.module_health.forget(key);
        return Ok(None);
    };
    let mut seen = observe(context, state, vsphere_cluster);
    let trouble = seen.memory.trouble();
    let populated = &seen.populated;
    seen.memory
        .failures
        .retain(|group, _| group.as_ref().is_none_or(|g| populated.contains_key(g)));
    let now = context.now();
    let outcome = match decide(&seen, &context.settings, now) {
        Some(action) => act(context, &mut seen, action).await.map(|()| Some(context.now())),
        None => {
            let retries = seen.memory.failures.values().map(|&(_, retry_at)| retry_at);
            Ok(retries.filter(|&at| now < at && at < Timestamp::MAX).min())
        }
    };
    if seen.memory.trouble() != trouble {
        context.module_health.set_trouble(key, seen.memory.trouble());
        context.enqueue(Controller::Cluster, key.clone());
    }
    state.clusters.lock().insert(key.clone(), seen.memory);
    outcome
}

fn observe(
    context: &Context<impl Acts>,
    state: &State,
    vsphere_cluster: Arc<VSphereCluster>,
) -> Observation {
    let objects = &context.objects;
    let key = objects.cluster_key_of(&vsphere_cluster);
    let cluster = key.as_ref().and_then(|key| objects.clusters.get(key));
    let index_key = key.map(IndexKey::Cluster);
    let mut vms: Vec<_> =
        index_key.iter().flat_map(|index_key| objects.vms.find(index_key)).collect();
    vms.retain(|vm| !other_vcenters::is_elsewhere(objects, &vsphere_cluster, vm));
    // The last of a group stands for it.
    vms.sort_by_cached_key(|vm| decide::wants_module(vm));
    let deployments = index_key.iter().flat_map(|index_key| objects.deployments.find(index_key));
    let control_plane = cluster.iter().map(|cluster| cluster.spec.control_plane_ref.name.clone());
    let existing = (deployments
        .map(|found| MachineGroup { control_plane: false, name: found.name_any() }))
    .chain(control_plane.map(|name| MachineGroup { control_plane: true, name }));
    Observation {
        populated: vms
            .into_iter()
            .filter_map(|vm| Some((MachineGroup::of(&*objects.family_of(&vm).machine?)?, vm)))
            .collect(),
        existing: existing.collect(),
        verified: context.module_health.is_verified(&Key::of(&*vsphere_cluster)),
        access: vcenter_access::access(context, &vsphere_cluster),
        memory: (state.clusters.lock().get(&Key::of(&*vsphere_cluster)).cloned())
            .unwrap_or_default(),
        cluster,
        vsphere_cluster,
    }
}

async fn act(
    context: &Context<impl Acts>,
    seen: &mut Observation,
    action: Action,
) -> Result<(), ApiError> {
    let (own, memory) = (&*seen.vsphere_cluster, &mut seen.memory);
    let parent = match &seen.access {
        Access::Ready(session) => Ok(session.connection.clone()),
        Access::Failing(problem) => Err(problem.clone()),
        Access::Pending => return Ok(()),
    };
    let mut saved = own.clone();
    let modules = &mut saved.spec.cluster_modules;
    let (group, outcome) = match action {
        Action::Verify => {
            let ask = async |module: &ClusterModule| {
                let request = ListClusterModuleMembersRequest {
                    parent: parent.clone()?,
                    module_id: module.module_uuid.clone(),
                };
                match context.world.module_members(request).await {
                    Err(problem) if problem.reason() == ErrorReason::ModuleNotFound => Ok(None),
                    members => members.map(|_| Some(module.clone())),
                }
            };
            let existing = try_join_all(own.spec.cluster_modules.iter().map(ask)).await;
            (None, existing.map(|existing| *modules = existing.into_iter().flatten().collect()))
        }
        Action::Create(group, request) => {
            let created = async {
                let request = CreateClusterModuleRequest { parent: parent?, ..request };
                context.world.create_module(request).await
            };
            let outcome = created.await.map(|module| {
                modules.push(ClusterModule {
                    control_plane: Some(group.control_plane),
                    target_object_name: group.name.clone(),
                    module_uuid: module.module_id,
                });
            });
            (Some(group), outcome)
        }
        // An empty module costs nothing, and is not worth holding up a deletion for.
        Action::Delete(id) => {
            let deleted = async {
                let request = DeleteClusterModuleRequest { parent: parent?, module_id: id.clone() };
                // One that another VSphereCluster lists stays, for that one.
                let is_empty = is_empty(context, &request).await?;
                let Some(permit) = to_delete_module(&context.objects, own, is_empty, request)
                else {
                    return Ok(());
                };
                let note =
                    format!("The cluster module {id} was deleted, since {}", permit.evidence());
                context.world.delete_module(permit).await?;
                context.publish(Event::new(own, Reason::ClusterModuleDeleted, note));
                Ok::<_, Problem>(())
            };
            if let Err(problem) = deleted.await {
                let note = format!("The empty cluster module {id} is left in vCenter: {problem}");
                context.publish(Event::new(own, Reason::ClusterModuleLeft, note));
            }
            modules.retain(|module| module.module_uuid != id);
            return context.update(own, &saved).await;
        }
    };
    if let Err(problem) = outcome {
        // Nobody asked for this module, so a refusal is not tried again until the next start.
        let is_refusal = matches!(
            problem.reason(),
            ErrorReason::PermissionDenied | ErrorReason::NotInComputeCluster
        );
        let is_final = is_refusal && !is_required(&context.settings, own);
        memory.failures.insert(
            group,
            (problem, if is_final { Timestamp::MAX } else { context.now() + RETRY }),
        );
        return Ok(());
    }
    if saved != *own {
        context.update(own, &saved).await?;
    }
    if group.is_none() {
        context.module_health.set_verified(&Key::of(own), true);
    }
    memory.failures.remove(&group);
    Ok(())
}

/// A restore drill's copy lists production's module, which no object here shows to be in use.
async fn is_empty(
    context: &Context<impl Acts>,
    module: &DeleteClusterModuleRequest,
) -> Result<bool, Problem> {
    let request = ListClusterModuleMembersRequest {
        parent: module.parent.clone(),
        module_id: module.module_id.clone(),
    };
    let members = match context.world.module_members(request).await {
        Err(problem) if problem.reason() == ErrorReason::ModuleNotFound => vec![],
        members => members?,
    };
    // A module may go on listing a VM that has been destroyed.
    for reference in members {
        let name = format!("{}/virtualMachines/{reference}", module.parent);
        match context.world.get(GetVirtualMachineRequest { name }).await {
            Err(problem) if problem.reason() == ErrorReason::VmNotFound => {}
            found => return found.map(|_| false),
        }
    }
    Ok(true)
}
