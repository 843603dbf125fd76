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
use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    capi::{self, Cluster, Machine},
    v1beta2::{ClusterModule, VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    CreateClusterModuleRequest, DeleteClusterModuleRequest, ListClusterModulesRequest, Problem,
};

use super::{Controller, PassResult, cluster};
use crate::{
    context::Context,
    settings::Settings,
    state::{Key, Term},
    world::{Access, ApiError, Event, World},
};

const RETRY: Duration = Duration::from_secs(60);

/// The machines that share a module.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    control_plane: bool,
    name: String,
}

impl Group {
    fn of(machine: &Machine) -> Option<Self> {
        let control_plane = machine.is_control_plane();
        let name = match control_plane {
            true => &machine.owner_references().first()?.name,
            false => machine.labels().get(capi::DEPLOYMENT_NAME_LABEL)?,
        };
        Some(Self { control_plane, name: name.clone() })
    }

    fn in_module(module: &ClusterModule) -> Self {
        let control_plane = module.control_plane == Some(true);
        Self { control_plane, name: module.target_object_name.clone() }
    }
}

pub fn is_wanted(settings: &Settings, cluster: &VSphereCluster) -> bool {
    settings.feature_gates.node_anti_affinity && cluster.spec.disable_cluster_module != Some(true)
}

/// The id of the module that a Machine's VM belongs in, once there is one.
pub fn module_for(
    settings: &Settings,
    cluster: &VSphereCluster,
    machine: &Machine,
) -> Option<String> {
    let group = Group::of(machine).filter(|_| is_wanted(settings, cluster))?;
    let mut modules = cluster.spec.cluster_modules.iter();
    Some(modules.find(|module| Group::in_module(module) == group)?.module_uuid.clone())
}

#[derive(Debug, Clone, Default)]
pub struct Memory {
    /// Whether the spec's modules have been seen to exist. A VM that fails to join one unsets it.
    pub verified: bool,
    /// By the group whose module could not be made, or `None` for the listing.
    failures: BTreeMap<Option<Group>, (Problem, Timestamp)>,
}

impl Memory {
    pub fn trouble(&self) -> Option<String> {
        self.failures.iter().next().map(|(group, (problem, _))| match group {
            Some(group) => format!("The module for {} could not be made: {problem}", group.name),
            None => format!("The modules could not be listed: {problem}"),
        })
    }
}

#[derive(Debug, Clone)]
struct Observation {
    vsphere_cluster: Arc<VSphereCluster>,
    cluster: Option<Arc<Cluster>>,
    access: Access,
    /// Each group that has a VSphereVM, with one to place its module by.
    populated: BTreeMap<Group, Arc<VSphereVM>>,
    /// Each group whose control plane or MachineDeployment exists.
    existing: BTreeSet<Group>,
    memory: Memory,
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let Some(vsphere_cluster) = context.objects.vsphere_clusters.get(key) else {
        context.memory.modules.lock().remove(key);
        return Ok(None);
    };
    let mut seen = observe(context, vsphere_cluster);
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
            Ok(retries.filter(|&at| now < at).min())
        }
    };
    if seen.memory.trouble() != trouble {
        context.wake(Controller::Cluster, key.clone());
    }
    context.memory.modules.lock().insert(key.clone(), seen.memory);
    outcome
}

fn observe(context: &Context<impl World>, vsphere_cluster: Arc<VSphereCluster>) -> Observation {
    let objects = &context.objects;
    let key = objects.cluster_key_of(&vsphere_cluster);
    let cluster = key.as_ref().and_then(|key| objects.clusters.get(key));
    let term = key.map(Term::Cluster);
    let mut vms: Vec<_> = term.iter().flat_map(|term| objects.vms.find(term)).collect();
    // The last of a group stands for it.
    vms.sort_by_cached_key(|vm| decide::wants_module(vm));
    let deployments = term.iter().flat_map(|term| objects.deployments.find(term));
    let control_plane = cluster.iter().map(|cluster| cluster.spec.control_plane_ref.name.clone());
    let existing = (deployments
        .map(|found| Group { control_plane: false, name: found.name_any() }))
    .chain(control_plane.map(|name| Group { control_plane: true, name }));
    Observation {
        populated: vms
            .into_iter()
            .filter_map(|vm| Some((Group::of(&*objects.family_of(&vm).machine?)?, vm)))
            .collect(),
        existing: existing.collect(),
        access: cluster::access(context, &vsphere_cluster),
        memory: (context.memory.modules.lock().get(&Key::of(&*vsphere_cluster)).cloned())
            .unwrap_or_default(),
        cluster,
        vsphere_cluster,
    }
}

async fn act(
    context: &Context<impl World>,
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
            let listed = async {
                context.world.list_modules(ListClusterModulesRequest { parent: parent? }).await
            };
            let outcome = listed.await.map(|found| {
                modules.retain(|ours| found.iter().any(|it| it.module_id == ours.module_uuid));
            });
            (None, outcome)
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
        // An empty module costs nothing, and is not worth holding a deletion for.
        Action::Delete(id) => {
            let deleted = async {
                let request = DeleteClusterModuleRequest { parent: parent?, module_id: id.clone() };
                context.world.delete_module(request).await
            };
            if let Err(problem) = deleted.await {
                let note = format!("The empty cluster module {id} is left in vCenter: {problem}");
                context.publish(Event::warning(own, "ClusterModuleLeft", note));
            }
            modules.retain(|module| module.module_uuid != id);
            return context.update(own, &saved).await;
        }
    };
    if let Err(problem) = outcome {
        memory.failures.insert(group, (problem, context.now() + RETRY));
        return Ok(());
    }
    if saved != *own {
        context.update(own, &saved).await?;
    }
    memory.verified |= group.is_none();
    memory.failures.remove(&group);
    Ok(())
}
