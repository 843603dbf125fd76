//! VSphereMachine.

use std::sync::Arc;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{CloneSpec, Condition, Deprecated, Initialization, LegacyMachineStatus, NetworkStatus};
use crate::provider_id;

/// The VM to make for a Machine.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "infrastructure.cluster.x-k8s.io", version = "v1beta2", kind = "VSphereMachine")]
#[kube(namespaced, category = "cluster-api", derive = "PartialEq", derive = "Default")]
#[kube(doc = "The vSphere side of a Cluster API Machine.")]
#[kube(status = "VSphereMachineStatus")]
pub struct VSphereMachineSpec {
    #[serde(flatten)]
    pub vm: Arc<CloneSpec>,
    /// `vsphere://` and the VM's BIOS UUID, set by the controller before power-on.
    #[serde(rename = "providerID")]
    #[schemars(length(min = 1, max = 512))]
    pub provider_id: Option<String>,
    /// How the VM is named. It takes the name of the Machine by default.
    pub naming: Option<Naming>,
}

impl VSphereMachine {
    /// The one in its provider id.
    pub fn bios_uuid(&self) -> Option<Uuid> {
        provider_id::parse(self.spec.provider_id.as_deref()?)
    }

    pub fn is_provisioned(&self) -> bool {
        let so_far = self.status.as_ref().and_then(|status| status.initialization.as_ref());
        so_far.is_some_and(|so_far| so_far.provisioned == Some(true))
    }
}

/// A rule for VMs' names.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct Naming {
    /// A Go template over `.machine.name`.
    #[schemars(length(min = 1, max = 1024))]
    pub template: Option<String>,
}

/// What was found.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1))]
pub struct VSphereMachineStatus {
    /// What is known of the object, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// What Cluster API waits for.
    pub initialization: Option<Initialization>,
    /// The guest's addresses and name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub addresses: Vec<MachineAddress>,
    /// The VM's adapters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub network: Vec<NetworkStatus>,
    /// Status for clients of older API versions.
    pub deprecated: Option<Deprecated<LegacyMachineStatus>>,
}

/// One way to reach a machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MachineAddress {
    /// What kind of address it is.
    #[serde(rename = "type")]
    pub type_: AddressType,
    /// An IP address or a name.
    #[schemars(length(min = 1, max = 256))]
    pub address: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AddressType {
    Hostname,
    ExternalIP,
    InternalIP,
    ExternalDNS,
    InternalDNS,
}
