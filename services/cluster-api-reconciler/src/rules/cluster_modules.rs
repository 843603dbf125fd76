//! Which anti-affinity module a Machine's VM belongs in.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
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

pub fn is_wanted(settings: &Settings, cluster: &VSphereCluster) -> bool {
    settings.feature_gates.node_anti_affinity && cluster.spec.disable_cluster_module != Some(true)
}

/// The id of the module that a Machine's VM belongs in, once there is one.
pub fn module_for(
    settings: &Settings,
    cluster: &VSphereCluster,
    machine: &Machine,
) -> Option<String> {
    let group = MachineGroup::of(machine).filter(|_| is_wanted(settings, cluster))?;
    let mut modules = cluster.spec.cluster_modules.iter();
    Some(modules.find(|module| MachineGroup::in_module(module) == group)?.module_uuid.clone())
}
