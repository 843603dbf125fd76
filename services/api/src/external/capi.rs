//! The few fields of Cluster API's kinds that Mooring reads. These types are
//! never written back whole.

use std::borrow::Cow;

use k8s_openapi::{
    NamespaceResourceScope,
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, ObjectMeta, OwnerReference, Time},
        util::intstr::IntOrString,
    },
};
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    provider_id,
    stored::annotations,
    v1beta2::{ConditionStatus, GROUP},
};

pub const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
pub const DEPLOYMENT_NAME_LABEL: &str = "cluster.x-k8s.io/deployment-name";
pub const WATCH_FILTER_LABEL: &str = "cluster.x-k8s.io/watch-filter";

pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const CLONED_FROM: &str = "cluster.x-k8s.io/cloned-from-name";
pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
pub const REMEDIATE_MACHINE: &str = "cluster.x-k8s.io/remediate-machine";
pub const SKIP_REMEDIATION: &str = "cluster.x-k8s.io/skip-remediation";
/// Together, these let a Machine's deletion go on without its workload cluster.
pub const EXCLUDE_DRAIN_AND_VOLUME_WAIT: [&str; 2] = [
    "machine.cluster.x-k8s.io/exclude-node-draining",
    "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach",
];
/// The reason of `HealthCheckSucceeded` when one of the Machine's own conditions is at fault.
pub const UNHEALTHY_MACHINE: &str = "UnhealthyMachine";
pub const CONTROL_PLANE_HOOK: &str =
    "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup";

macro_rules! kind {
    ($kind:ident, $group:literal, $plural:literal, $spec:ty, $status:ty) => {
        #[derive(Debug, Clone, Default, PartialEq, Deserialize)]
        #[serde(default)]
        pub struct $kind {
            pub metadata: ObjectMeta,
            pub spec: $spec,
            pub status: $status,
        }

        impl Resource for $kind {
            type DynamicType = ();
            type Scope = NamespaceResourceScope;

            fn kind(_: &()) -> Cow<'_, str> {
                stringify!($kind).into()
            }
            fn group(_: &()) -> Cow<'_, str> {
                $group.into()
            }
            fn version(_: &()) -> Cow<'_, str> {
                "v1beta2".into()
            }
            fn plural(_: &()) -> Cow<'_, str> {
                $plural.into()
            }
            fn meta(&self) -> &ObjectMeta {
                &self.metadata
            }
            fn meta_mut(&mut self) -> &mut ObjectMeta {
                &mut self.metadata
            }
        }
    };
}

kind!(Cluster, "cluster.x-k8s.io", "clusters", ClusterSpec, ClusterStatus);
kind!(Machine, "cluster.x-k8s.io", "machines", MachineSpec, MachineStatus);
kind!(MachineDeployment, "cluster.x-k8s.io", "machinedeployments", DeploymentSpec, Unread);
kind!(MachineSet, "cluster.x-k8s.io", "machinesets", Unread, Unread);
kind!(MachineHealthCheck, "cluster.x-k8s.io", "machinehealthchecks", HealthCheckSpec, Unread);
kind!(
    KubeadmControlPlane,
    "controlplane.cluster.x-k8s.io",
    "kubeadmcontrolplanes",
    serde_json::Value,
    Unread
);

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Unread {}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_group: String,
    pub kind: String,
    pub name: String,
}

impl Reference {
    /// The name, if this refers to the given kind of ours.
    fn name_if(&self, kind: &str) -> Option<&str> {
        (self.api_group == GROUP && self.kind == kind).then_some(&self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: ConditionStatus,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
    pub last_transition_time: Time,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub paused: bool,
    pub infrastructure_ref: Reference,
    pub control_plane_ref: Reference,
    pub control_plane_endpoint: crate::v1beta2::ApiEndpoint,
    pub topology: Topology,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Topology {
    pub class_ref: ClassReference,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClassReference {
    pub name: String,
    /// The Cluster's own if empty.
    pub namespace: String,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClusterStatus {
    pub initialization: ClusterInitialization,
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterInitialization {
    pub infrastructure_provisioned: bool,
    pub control_plane_initialized: bool,
}

impl Cluster {
    pub const REMOTE_CONNECTION_PROBE: &str = "RemoteConnectionProbe";

    pub fn vsphere_cluster_name(&self) -> Option<&str> {
        self.spec.infrastructure_ref.name_if("VSphereCluster")
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSpec {
    pub cluster_name: String,
    pub bootstrap: Bootstrap,
    pub infrastructure_ref: Reference,
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    pub failure_domain: Option<String>,
    pub version: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bootstrap {
    pub data_secret_name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    pub node_ref: Option<Reference>,
    pub phase: String,
    pub conditions: Vec<Condition>,
}

/// The reasons of a Machine's `Deleting` condition, in the order in which they come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
pub enum DeletionPhase {
    WaitingForPreDrainHook,
    DrainingNode,
    WaitingForVolumeDetach,
    WaitingForPreTerminateHook,
    WaitingForInfrastructureDeletion,
    WaitingForBootstrapDeletion,
    DeletingNode,
    DeletionCompleted,
}

impl DeletionPhase {
    /// Whether the hooks, the drain and the wait for volumes are over.
    pub fn is_past_hooks(self) -> bool {
        self >= Self::WaitingForInfrastructureDeletion
    }
}

impl Machine {
    /// The uid of the MachineSet or control plane that it belongs to.
    pub fn owner_uid(&self) -> Option<&str> {
        let mut owners = self.metadata.owner_references.iter().flatten();
        Some(&owners.find(|owner| owner.kind != "Cluster")?.uid)
    }

    pub const READY: &str = "Ready";
    pub const DELETING: &str = "Deleting";
    pub const ETCD_MEMBER_HEALTHY: &str = "EtcdMemberHealthy";
    pub const HEALTH_CHECK_SUCCEEDED: &str = "HealthCheckSucceeded";

    pub fn vsphere_machine_name(&self) -> Option<&str> {
        self.spec.infrastructure_ref.name_if("VSphereMachine")
    }

    pub fn bios_uuid(&self) -> Option<Uuid> {
        provider_id::parse(self.spec.provider_id.as_deref()?)
    }

    pub fn deletion_phase(&self) -> Option<DeletionPhase> {
        let deleting = self.condition(Self::DELETING)?;
        deleting.reason.parse().ok().filter(|_| deleting.status == ConditionStatus::True)
    }

    pub fn is_control_plane(&self) -> bool {
        self.labels().contains_key(CONTROL_PLANE_LABEL)
    }

    /// Whether its deletion skips the steps that need the workload cluster.
    pub fn is_released(&self) -> bool {
        EXCLUDE_DRAIN_AND_VOLUME_WAIT.iter().all(|key| annotations::has(self, key))
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.type_ == type_)
    }

    pub fn condition_is(&self, type_: &str, status: ConditionStatus) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == status)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeploymentSpec {
    pub cluster_name: String,
    pub template: MachineTemplate,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct MachineTemplate {
    pub spec: MachineSpec,
}

impl MachineDeployment {
    pub fn vsphere_template_name(&self) -> Option<&str> {
        self.spec.template.spec.infrastructure_ref.name_if("VSphereMachineTemplate")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheckSpec {
    pub cluster_name: String,
    pub selector: LabelSelector,
    pub checks: HealthChecks,
    pub remediation: HealthCheckRemediation,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthChecks {
    pub unhealthy_node_conditions: Vec<UnhealthyCondition>,
    pub unhealthy_machine_conditions: Vec<UnhealthyCondition>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct UnhealthyCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheckRemediation {
    pub trigger_if: TriggerIf,
    pub template_ref: Option<Reference>,
}

impl MachineHealthCheck {
    /// The name of its remediation template, if that is of our kind.
    pub fn remediation_template(&self) -> Option<&str> {
        let template = self.spec.remediation.template_ref.as_ref()?;
        (template.kind == "VSphereRemediationTemplate").then_some(&template.name)
    }

    /// Whether Cluster API made it from a ClusterClass.
    pub fn is_of_a_class(&self) -> bool {
        self.labels().contains_key("topology.cluster.x-k8s.io/owned")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TriggerIf {
    pub unhealthy_less_than_or_equal_to: Option<IntOrString>,
    pub unhealthy_in_range: Option<String>,
}

impl KubeadmControlPlane {
    pub fn has_external_etcd(&self) -> bool {
        self.spec.pointer("/kubeadmConfigSpec/clusterConfiguration/etcd/external").is_some()
    }
}

/// The object's owner of the given kind.
pub fn owner<'a>(object: &'a impl Resource, kind: &str) -> Option<&'a OwnerReference> {
    object.owner_references().iter().find(|owner| owner.kind == kind)
}

/// The name of the Cluster that an object is, or belongs to.
pub fn cluster_name<K: Resource<DynamicType = ()>>(object: &K) -> Option<&str> {
    let itself = object.meta().name.as_ref().filter(|_| K::kind(&()) == "Cluster");
    let owning = || owner(object, "Cluster").map(|owner| &owner.name);
    itself.or(object.labels().get(CLUSTER_NAME_LABEL)).or_else(owning).map(String::as_str)
}

pub fn is_deleting(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

pub fn is_paused(object: &impl Resource, cluster: Option<&Cluster>) -> bool {
    annotations::has(object, PAUSED) || cluster.is_some_and(|cluster| cluster.spec.paused)
}

/// Whether `clusterctl move` is taking the object away; its VM lives on.
pub fn is_moving(object: &impl Resource) -> bool {
    annotations::has(object, DELETE_FOR_MOVE)
}
