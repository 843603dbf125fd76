//! The eight kinds that Mooring shares with CAPV, for code that handles them as JSON.

use std::sync::{LazyLock, OnceLock};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResourceExt, core::ApiResource};
use serde_json::{Value, json};

use crate::v1beta2::{
    VSphereCluster, VSphereClusterIdentity, VSphereClusterTemplate, VSphereDeploymentZone,
    VSphereFailureDomain, VSphereMachine, VSphereMachineTemplate, VSphereVM,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Cluster,
    ClusterIdentity,
    ClusterTemplate,
    DeploymentZone,
    FailureDomain,
    Machine,
    MachineTemplate,
    Vm,
}

/// These are in the order of the variants.
static RESOURCES: LazyLock<[ApiResource; 8]> = LazyLock::new(|| Kind::ALL.map(Kind::resource));
static SCHEMAS: [OnceLock<Value>; 8] = [const { OnceLock::new() }; 8];

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Cluster,
        Self::ClusterIdentity,
        Self::ClusterTemplate,
        Self::DeploymentZone,
        Self::FailureDomain,
        Self::Machine,
        Self::MachineTemplate,
        Self::Vm,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        &RESOURCES[self as usize].kind
    }

    pub fn plural(self) -> &'static str {
        &RESOURCES[self as usize].plural
    }

    /// The OpenAPI schema of a whole v1beta2 object.
    pub fn schema(self) -> &'static Value {
        SCHEMAS[self as usize].get_or_init(|| {
            json!(self.derived_crd())["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take()
        })
    }

    pub fn is_template(self) -> bool {
        matches!(self, Self::ClusterTemplate | Self::MachineTemplate)
    }

    /// The JSON pointer of the spec: an object's own, or the one that a template passes on.
    pub fn spec_pointer(self) -> &'static str {
        if self.is_template() { "/spec/template/spec" } else { "/spec" }
    }

    fn resource(self) -> ApiResource {
        match self {
            Self::Cluster => VSphereCluster::api_resource(),
            Self::ClusterIdentity => VSphereClusterIdentity::api_resource(),
            Self::ClusterTemplate => VSphereClusterTemplate::api_resource(),
            Self::DeploymentZone => VSphereDeploymentZone::api_resource(),
            Self::FailureDomain => VSphereFailureDomain::api_resource(),
            Self::Machine => VSphereMachine::api_resource(),
            Self::MachineTemplate => VSphereMachineTemplate::api_resource(),
            Self::Vm => VSphereVM::api_resource(),
        }
    }

    /// What the Rust type alone gives.
    pub(crate) fn derived_crd(self) -> CustomResourceDefinition {
        match self {
            Self::Cluster => VSphereCluster::crd(),
            Self::ClusterIdentity => VSphereClusterIdentity::crd(),
            Self::ClusterTemplate => VSphereClusterTemplate::crd(),
            Self::DeploymentZone => VSphereDeploymentZone::crd(),
            Self::FailureDomain => VSphereFailureDomain::crd(),
            Self::Machine => VSphereMachine::crd(),
            Self::MachineTemplate => VSphereMachineTemplate::crd(),
            Self::Vm => VSphereVM::crd(),
        }
    }
}
