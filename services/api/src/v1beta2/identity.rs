//! VSphereClusterIdentity.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Condition, Deprecated, LegacyStatus};

/// A Secret, and who may use it.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2")]
#[kube(kind = "VSphereClusterIdentity", plural = "vsphereclusteridentities")]
#[kube(category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "vCenter credentials that clusters in several namespaces can share.")]
#[kube(status = "VSphereClusterIdentityStatus")]
#[serde(rename_all = "camelCase")]
pub struct VSphereClusterIdentitySpec {
    /// A Secret with `username` and `password`, in the controller's namespace.
    #[serde(default)]
    #[schemars(!default, length(min = 1, max = 253))]
    pub secret_name: String,
    /// The namespaces whose clusters may use it. None may if this is absent.
    pub allowed_namespaces: Option<AllowedNamespaces>,
}

/// A set of namespaces.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AllowedNamespaces {
    /// Selects namespaces by label. An absent or empty selector selects all.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub selector: Option<LabelSelector>,
}

/// What was found.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct VSphereClusterIdentityStatus {
    /// What is known of the object, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Whether the Secret was found and claimed.
    pub ready: Option<bool>,
    /// Status for clients of older API versions.
    pub deprecated: Option<Deprecated<LegacyStatus>>,
}
