//! Mooring's Kubernetes kinds, the state that it keeps on them, and the parts of
//! Cluster API's kinds that it reads.

pub mod blanks;
pub mod external;
pub mod kind;
pub mod kubeconfig;
pub mod manifests;
pub mod naming;
pub mod provider_id;
pub mod relations;
pub mod status;
pub mod stored;
pub mod traces;
pub mod v1beta1;
pub mod v1beta2;

/// The name under which the reconciler's writes appear in an object's managed fields.
pub const FIELD_MANAGER: &str = "mooring";

/// The reconciler's defaults that the `mooring` command must share.
pub mod defaults {
    /// CAPV's, so that in one namespace the two never act at once.
    pub const LEASE_NAME: &str = "capv-controller-manager-runtime";
    pub const OWNER_NAME: &str = "mooring";
}

/// CAPV's finalizers. Mooring adds no others, so that CAPV can always take an object back.
pub mod finalizers {
    pub const CLUSTER: &str = "vspherecluster.infrastructure.cluster.x-k8s.io";
    pub const MACHINE: &str = "vspheremachine.infrastructure.cluster.x-k8s.io";
    pub const VM: &str = "vspherevm.infrastructure.cluster.x-k8s.io";
    pub const ZONE: &str = "vspheredeploymentzone.infrastructure.cluster.x-k8s.io";
    pub const IDENTITY: &str = "vsphereclusteridentity/infrastructure.cluster.x-k8s.io";
    pub const ADDRESS_CLAIM: &str = "vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection";
    pub const CREDENTIALS: &str = "vspherecluster/infrastructure.cluster.x-k8s.io";
}
