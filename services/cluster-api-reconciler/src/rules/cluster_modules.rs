//! Which anti-affinity module a Machine's VM belongs in.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    stored::policy::Policy,
    v1beta2::{ClusterModule, VSphereCluster},
};

use crate::runtime::settings::Settings;

/// The machines that share a module.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MachineGroup {
    pub control_plane: bool,
    pub name: String,
}

impl MachineGroup {
    pub fn of(machine: &Machine) -> Option<Self> {
        let control_plane = machine.is_control_plane();
        let name = if control_plane {
            &machine.owner_references().first()?.name
        } else {
            machine.labels().get(capi::DEPLOYMENT_NAME_LABEL)?
        };
        Some(Self { control_plane, name: name.clone() })
    }

    pub fn in_module(module: &ClusterModule) -> Self {
        let control_plane = module.control_plane == Some(true);
        Self { control_plane, name: module.target_object_name.clone() }
    }
}

/// Whether the feature gate asks for a module for every group. Without it, a new cluster's control
/// plane still gets one if the account may make it.
pub fn is_required(settings: &Settings, cluster: &VSphereCluster) -> bool {
    settings.feature_gates.node_anti_affinity && cluster.spec.disable_cluster_module != Some(true)
}

pub fn is_wanted(settings: &Settings, cluster: &VSphereCluster, control_plane: bool) -> bool {
    is_required(settings, cluster)
        || control_plane
            && cluster.spec.disable_cluster_module != Some(true)
            && Policy::of(cluster).spread_control_plane
}

/// The id of the module that a Machine's VM belongs in, once there is one.
pub fn module_for(
    settings: &Settings,
    cluster: &VSphereCluster,
    machine: &Machine,
) -> Option<String> {
    let group = MachineGroup::of(machine)
        .filter(|group| is_wanted(settings, cluster, group.control_plane))?;
    let mut modules = cluster.spec.cluster_modules.iter();
    Some(modules.find(|module| MachineGroup::in_module(module) == group)?.module_uuid.clone())
}
