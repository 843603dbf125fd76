//! The kinds that scenarios speak of.

use std::fmt;

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
}

const CLUSTER_API: &str = "cluster.x-k8s.io/v1beta2";
const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io/v1beta2";
const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io/v1beta2";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
const IPAM: &str = "ipam.cluster.x-k8s.io/v1beta2";

pub const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
pub const EVENT: Kind = Kind::new("v1", "Event");
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace");
pub const NODE: Kind = Kind::new("v1", "Node");
pub const SECRET: Kind = Kind::new("v1", "Secret");
pub const SERVICE: Kind = Kind::new("v1", "Service");

pub const CLUSTER: Kind = Kind::new(CLUSTER_API, "Cluster");
pub const MACHINE: Kind = Kind::new(CLUSTER_API, "Machine");
pub const MACHINE_DEPLOYMENT: Kind = Kind::new(CLUSTER_API, "MachineDeployment");
pub const MACHINE_HEALTH_CHECK: Kind = Kind::new(CLUSTER_API, "MachineHealthCheck");
pub const MACHINE_SET: Kind = Kind::new(CLUSTER_API, "MachineSet");
pub const IP_ADDRESS: Kind = Kind::new(IPAM, "IPAddress");
pub const IP_ADDRESS_CLAIM: Kind = Kind::new(IPAM, "IPAddressClaim");
pub const KUBEADM_CONFIG: Kind = Kind::new(BOOTSTRAP, "KubeadmConfig");
pub const KUBEADM_CONFIG_TEMPLATE: Kind = Kind::new(BOOTSTRAP, "KubeadmConfigTemplate");
pub const KUBEADM_CONTROL_PLANE: Kind = Kind::new(CONTROL_PLANE, "KubeadmControlPlane");

pub const VSPHERE_CLUSTER: Kind = Kind::new(INFRASTRUCTURE, "VSphereCluster");
pub const VSPHERE_CLUSTER_IDENTITY: Kind = Kind::new(INFRASTRUCTURE, "VSphereClusterIdentity");
pub const VSPHERE_DEPLOYMENT_ZONE: Kind = Kind::new(INFRASTRUCTURE, "VSphereDeploymentZone");
pub const VSPHERE_FAILURE_DOMAIN: Kind = Kind::new(INFRASTRUCTURE, "VSphereFailureDomain");
pub const VSPHERE_MACHINE: Kind = Kind::new(INFRASTRUCTURE, "VSphereMachine");
pub const VSPHERE_MACHINE_TEMPLATE: Kind = Kind::new(INFRASTRUCTURE, "VSphereMachineTemplate");
pub const VSPHERE_REMEDIATION: Kind = Kind::new(INFRASTRUCTURE, "VSphereRemediation");
pub const VSPHERE_REMEDIATION_TEMPLATE: Kind =
    Kind::new(INFRASTRUCTURE, "VSphereRemediationTemplate");
pub const VSPHERE_VM: Kind = Kind::new(INFRASTRUCTURE, "VSphereVM");

/// The namespace of the Leases that Nodes renew.
pub const NODE_LEASES: &str = "kube-node-lease";

/// What a cluster is made of, Secrets aside.
pub const OF_A_CLUSTER: [Kind; 12] = [
    CLUSTER,
    MACHINE,
    MACHINE_DEPLOYMENT,
    MACHINE_HEALTH_CHECK,
    MACHINE_SET,
    KUBEADM_CONFIG,
    KUBEADM_CONFIG_TEMPLATE,
    KUBEADM_CONTROL_PLANE,
    VSPHERE_CLUSTER,
    VSPHERE_MACHINE,
    VSPHERE_MACHINE_TEMPLATE,
    VSPHERE_VM,
];

impl Kind {
    pub const fn new(api_version: &'static str, name: &'static str) -> Self {
        Self { api_version, name }
    }

    /// An object of this kind, with `rest` merged in.
    pub fn object(self, name: &str, rest: Value) -> Value {
        let mut object =
            json!({"apiVersion": self.api_version, "kind": self.name, "metadata": {"name": name}});
        crate::manifest::merge(&mut object, &rest);
        object
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

pub(super) fn plural(kind: &str) -> String {
    match kind.to_lowercase() {
        singular if singular.ends_with('s') => format!("{singular}es"),
        singular if singular.ends_with("ty") => format!("{}ies", &singular[..singular.len() - 1]),
        singular => format!("{singular}s"),
    }
}

/// The URL path of a kind's objects.
pub(super) fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    const CLUSTER_SCOPED: [&str; 10] = [
        VSPHERE_CLUSTER_IDENTITY.name,
        VSPHERE_DEPLOYMENT_ZONE.name,
        VSPHERE_FAILURE_DOMAIN.name,
        CRD.name,
        NAMESPACE.name,
        NODE.name,
        "ClusterRole",
        "ClusterRoleBinding",
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ];
    let root = if api_version == "v1" { "api" } else { "apis" };
    let plural = plural(kind);
    if CLUSTER_SCOPED.contains(&kind) {
        format!("/{root}/{api_version}/{plural}")
    } else {
        format!("/{root}/{api_version}/namespaces/{namespace}/{plural}")
    }
}
