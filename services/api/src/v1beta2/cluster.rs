//! VSphereCluster.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Condition, Deprecated, Initialization, LegacyStatus};

/// Where a cluster's VMs live, and how to log in there.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2", kind = "VSphereCluster")]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "The vCenter behind a Cluster API Cluster.")]
#[kube(status = "VSphereClusterStatus")]
#[serde(rename_all = "camelCase")]
pub struct VSphereClusterSpec {
    /// The vCenter's address: a host, `host:port` or a URL.
    #[serde(default)]
    #[schemars(!default, length(min = 1, max = 1024))]
    pub server: String,
    /// The SHA-1 or SHA-256 fingerprint of vCenter's certificate. Without one, the system's roots
    /// or the cluster's CA bundle must vouch for it.
    #[schemars(length(min = 1, max = 1024))]
    pub thumbprint: Option<String>,
    /// The address of the workload cluster's API.
    pub control_plane_endpoint: Option<ApiEndpoint>,
    /// Where the vCenter credentials are.
    pub identity_ref: Option<IdentityRef>,
    /// The cluster's anti-affinity modules, recorded by the controller.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 512))]
    pub cluster_modules: Vec<ClusterModule>,
    /// Turns anti-affinity modules off for this cluster.
    pub disable_cluster_module: Option<bool>,
    /// Selects the VSphereDeploymentZones that machines may use.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub failure_domain_selector: Option<LabelSelector>,
}

impl VSphereCluster {
    /// The Secret that `spec.identityRef` names, if it names one.
    pub fn secret_name(&self) -> Option<&str> {
        let named = self.spec.identity_ref.as_ref()?;
        (named.kind == IdentityKind::Secret).then_some(&named.name)
    }
}

/// A host and port.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct ApiEndpoint {
    /// A name or an IP address.
    #[schemars(length(min = 1, max = 512))]
    pub host: Option<String>,
    /// A TCP port.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<i32>,
}

/// A source of credentials.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IdentityRef {
    /// A Secret with `username` and `password` in the same namespace, or an identity.
    pub kind: IdentityKind,
    /// Its name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum IdentityKind {
    VSphereClusterIdentity,
    #[default]
    Secret,
}

/// A module that keeps a group of VMs on different hosts.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterModule {
    /// Whether the group is the control plane.
    #[schemars(required)]
    pub control_plane: Option<bool>,
    /// The KubeadmControlPlane or MachineDeployment.
    #[schemars(length(min = 1, max = 253))]
    pub target_object_name: String,
    /// The module's id in vCenter.
    #[serde(rename = "moduleUUID")]
    #[schemars(length(min = 1, max = 2048))]
    pub module_uuid: String,
}

/// What was found.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub struct VSphereClusterStatus {
    /// What is known of the object, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// What Cluster API waits for.
    pub initialization: Option<Initialization>,
    /// The zones that machines may use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 100))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub failure_domains: Vec<FailureDomain>,
    /// vCenter's version.
    #[serde(rename = "vCenterVersion")]
    #[schemars(length(min = 1, max = 256))]
    pub vcenter_version: Option<String>,
    /// Status for clients of older API versions.
    pub deprecated: Option<Deprecated<LegacyStatus>>,
}

/// A zone, as Cluster API sees it.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailureDomain {
    /// The VSphereDeploymentZone's name.
    #[schemars(length(min = 1, max = 256))]
    pub name: String,
    /// Whether control plane machines may go there.
    pub control_plane: Option<bool>,
    /// Free-form facts about it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
}
