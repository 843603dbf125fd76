//! VSphereMachineTemplate and VSphereClusterTemplate.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Condition, Quantity, VSphereClusterSpec, VSphereMachineSpec};

/// What machines are made from.
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "infrastructure.cluster.x-k8s.io",
    version = "v1beta2",
    kind = "VSphereMachineTemplate"
)]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "A pattern for VSphereMachines.")]
#[kube(status = "VSphereMachineTemplateStatus")]
pub struct VSphereMachineTemplateSpec {
    /// The VSphereMachine to make.
    pub template: MachineTemplateResource,
}

/// A VSphereMachine without a name.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct MachineTemplateResource {
    /// Labels and annotations for each machine.
    pub metadata: Option<TemplateMetadata>,
    /// The spec of each machine.
    pub spec: Option<VSphereMachineSpec>,
}

/// What a Node made from the template will offer. The autoscaler reads it to scale from zero.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub struct VSphereMachineTemplateStatus {
    /// Amounts by resource name, such as `cpu` and `memory`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub capacity: BTreeMap<String, Quantity>,
    /// The Node's platform.
    pub node_info: Option<NodeInfo>,
    /// What would keep a machine from being made from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// A Node's platform.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub struct NodeInfo {
    /// The CPU architecture.
    pub architecture: Option<Architecture>,
    /// The operating system, as a Node reports it: `linux` or `windows`.
    #[schemars(length(min = 1, max = 128))]
    pub operating_system: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Amd64,
    Arm64,
    S390x,
    Ppc64le,
}

/// What a ClusterClass makes VSphereClusters from.
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2")]
#[kube(kind = "VSphereClusterTemplate")]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "A pattern for VSphereClusters.")]
pub struct VSphereClusterTemplateSpec {
    /// The VSphereCluster to make.
    pub template: ClusterTemplateResource,
}

/// A VSphereCluster without a name.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct ClusterTemplateResource {
    /// Labels and annotations for each cluster.
    pub metadata: Option<TemplateMetadata>,
    /// The spec of each cluster.
    pub spec: Option<VSphereClusterSpec>,
}

/// Metadata that a template passes on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct TemplateMetadata {
    /// Labels to set.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to set.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}
