//! The eight kinds that Mooring shares with CAPV, for code that handles them as JSON.

use std::sync::LazyLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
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

/// Each kind's CRD as JSON, in the order of the variants.
static DEFINITIONS: LazyLock<[Value; 8]> =
    LazyLock::new(|| Kind::ALL.map(|kind| json!(kind.derived_crd())));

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
        self.spec()["names"]["kind"].as_str().unwrap_or_default()
    }

    pub fn plural(self) -> &'static str {
        self.spec()["names"]["plural"].as_str().unwrap_or_default()
    }

    /// The OpenAPI schema of a whole v1beta2 object.
    pub fn schema(self) -> &'static Value {
        &self.spec()["versions"][0]["schema"]["openAPIV3Schema"]
    }

    pub fn is_template(self) -> bool {
        matches!(self, Self::ClusterTemplate | Self::MachineTemplate)
    }

    /// The JSON pointer of the spec: an object's own, or the one that a template passes on.
    pub fn spec_pointer(self) -> &'static str {
        if self.is_template() { "/spec/template/spec" } else { "/spec" }
    }

    fn spec(self) -> &'static Value {
        &DEFINITIONS[self as usize]["spec"]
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
