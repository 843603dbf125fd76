//! VSphereRemediation, which a MachineHealthCheck makes from a template.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Condition;

/// How hard to try before replacing.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2", kind = "VSphereRemediation")]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Restarts the unhealthy Machine of the same name, then replaces it.")]
#[kube(status = "VSphereRemediationStatus")]
#[serde(rename_all = "camelCase")]
pub struct VSphereRemediationSpec {
    /// How many times to restart the VM. Defaults to 1.
    #[schemars(range(min = 0))]
    pub retry_limit: Option<i32>,
    /// How long the Machine has to become healthy after each restart. Defaults to 300.
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<i32>,
}

/// What has been tried.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VSphereRemediationStatus {
    /// What is known of the object, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Restarts so far.
    #[schemars(range(min = 0))]
    pub retry_count: Option<i32>,
    /// When the VM was last restarted.
    pub last_remediated: Option<Time>,
}

/// What remediations are made from.
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "infrastructure.cluster.x-k8s.io",
    version = "v1beta2",
    kind = "VSphereRemediationTemplate"
)]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Gives a MachineHealthCheck the remedy: restart first, then replace.")]
pub struct VSphereRemediationTemplateSpec {
    /// The VSphereRemediation to make.
    pub template: RemediationTemplateResource,
}

/// A VSphereRemediation without a name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RemediationTemplateResource {
    /// The spec of each remediation.
    pub spec: VSphereRemediationSpec,
}
