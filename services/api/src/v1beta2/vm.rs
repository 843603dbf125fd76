//! VSphereVM.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{CloneMode, CloneSpec, Condition, Deprecated, LegacyMachineStatus, NetworkStatus};

/// The VM to make. The controller copies it from the VSphereMachine.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2", kind = "VSphereVM")]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "One virtual machine in vCenter.")]
#[kube(status = "VSphereVMStatus")]
#[serde(rename_all = "camelCase")]
pub struct VSphereVMSpec {
    #[serde(flatten)]
    pub vm: Arc<CloneSpec>,
    /// The Secret that holds the guest's bootstrap data.
    pub bootstrap_ref: Option<BootstrapRef>,
    /// The VM's BIOS UUID, set by the controller before power-on.
    #[serde(rename = "biosUUID")]
    #[schemars(length(min = 1, max = 1024))]
    pub bios_uuid: Option<String>,
}

/// A Secret in the same namespace, with the keys `value` and `format`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BootstrapRef {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

/// What was found.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1))]
pub struct VSphereVMStatus {
    /// What is known of the object, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Whether the VM has been running with an address. It never goes back to false; the Ready
    /// condition says how things stand now.
    pub ready: Option<bool>,
    /// The guest's usable addresses, in adapter order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 39)))]
    pub addresses: Vec<String>,
    /// The VM's adapters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub network: Vec<NetworkStatus>,
    /// The name of its ESXi host.
    #[schemars(length(min = 1, max = 1024))]
    pub host: Option<String>,
    /// The kind of clone that was made.
    #[serde(default, deserialize_with = "CloneMode::if_known")]
    #[schemars(with = "Option<CloneMode>")]
    pub clone_mode: Option<CloneMode>,
    /// The id of the snapshot under a linked clone.
    #[schemars(length(min = 1, max = 1024))]
    pub snapshot: Option<String>,
    /// The vCenter task that is awaited. For information only.
    #[schemars(length(min = 1, max = 2048))]
    pub task_ref: Option<String>,
    /// When a failed change will be tried again.
    pub retry_after: Option<Time>,
    /// The anti-affinity module that the VM is in.
    #[serde(rename = "moduleUUID")]
    #[schemars(length(max = 2048))]
    pub module_uuid: Option<String>,
    /// The VM's managed object reference. For information only.
    #[schemars(length(min = 1, max = 2048))]
    pub vm_ref: Option<String>,
    /// Status for clients of older API versions.
    pub deprecated: Option<Deprecated<LegacyMachineStatus>>,
}
