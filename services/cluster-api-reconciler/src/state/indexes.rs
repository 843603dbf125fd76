//! What each cached kind can be found by, and what of it is kept.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use mooring_api::{
    external::{
        capi::{self, Cluster, Machine, MachineDeployment, MachineHealthCheck},
        ipam::{self, IPAddress, IPAddressClaim},
    },
    stored::vm_record,
    v1beta2::{
        IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone,
        VSphereFailureDomain, VSphereMachine, VSphereMachineTemplate, VSphereRemediation,
        VSphereRemediationTemplate, VSphereVM,
    },
};

use super::{
    Cached, IndexKey, Key,
    objects::{claimed_cluster, machine_key, owner_key},
};

fn present(index_keys: impl IntoIterator<Item = Option<IndexKey>>) -> Vec<IndexKey> {
    index_keys.into_iter().flatten().collect()
}

fn share<T: PartialEq>(own: &mut Arc<T>, other: &Arc<T>) {
    if own == other {
        *own = other.clone();
    }
}

impl Cached for Cluster {
    const IS_READ_FOR_LOGIN: bool = true;

    fn index_keys(&self) -> Vec<IndexKey> {
        present([self
            .vsphere_cluster_name()
            .map(|name| IndexKey::Infrastructure(Key::beside(self, name)))])
    }

    fn trim(&mut self) {
        self.status.conditions.retain(|condition| condition.type_ == Self::REMOTE_CONNECTION_PROBE);
    }
}

impl Cached for Machine {
    fn index_keys(&self) -> Vec<IndexKey> {
        present([
            Some(IndexKey::Cluster(Key::beside(self, &self.spec.cluster_name))),
            self.vsphere_machine_name()
                .map(|name| IndexKey::Infrastructure(Key::beside(self, name))),
            self.bios_uuid().map(IndexKey::Uuid),
            self.spec.failure_domain.clone().map(IndexKey::Zone),
        ])
    }

    fn trim(&mut self) {
        let read =
            [Self::READY, Self::DELETING, Self::ETCD_MEMBER_HEALTHY, Self::HEALTH_CHECK_SUCCEEDED];
        self.status.conditions.retain(|condition| read.contains(&condition.type_.as_str()));
        if !capi::is_deleting(self) {
            self.status.conditions.retain(|condition| condition.type_ != Self::DELETING);
        }
        self.status.conditions.iter_mut().for_each(|condition| condition.message = String::new());
    }
}

impl Cached for MachineHealthCheck {
    fn index_keys(&self) -> Vec<IndexKey> {
        vec![IndexKey::Cluster(Key::beside(self, &self.spec.cluster_name))]
    }
}

impl Cached for VSphereCluster {
    const IS_READ_FOR_LOGIN: bool = true;

    fn index_keys(&self) -> Vec<IndexKey> {
        let named = self.spec.identity_ref.as_ref();
        let identity = named.filter(|named| named.kind == IdentityKind::VSphereClusterIdentity);
        present([
            claimed_cluster(self).map(IndexKey::Cluster),
            identity.map(|identity| IndexKey::Identity(identity.name.clone())),
        ])
    }
}

impl Cached for VSphereMachine {
    fn index_keys(&self) -> Vec<IndexKey> {
        present([Key::cluster_of(self).map(IndexKey::Cluster)])
    }

    fn share_with(&mut self, other: &Self) {
        share(&mut self.spec.vm, &other.spec.vm);
    }
}

impl Cached for VSphereVM {
    fn index_keys(&self) -> Vec<IndexKey> {
        present([
            Key::cluster_of(self).map(IndexKey::Cluster),
            owner_key(self).map(IndexKey::Infrastructure),
            machine_key(self).map(IndexKey::Machine),
            vm_record::bios_uuid(self).map(IndexKey::Uuid),
            vm_record::instance_uuid(self).map(IndexKey::Uuid),
        ])
    }

    fn share_with(&mut self, other: &Self) {
        share(&mut self.spec.vm, &other.spec.vm);
    }
}

impl Cached for VSphereRemediation {
    // CAPV's installations lack Mooring's own kinds.
    const IS_OPTIONAL: bool = true;

    fn index_keys(&self) -> Vec<IndexKey> {
        present([Key::cluster_of(self).map(IndexKey::Cluster)])
    }
}

impl Cached for MachineDeployment {
    fn index_keys(&self) -> Vec<IndexKey> {
        vec![IndexKey::Cluster(Key::beside(self, &self.spec.cluster_name))]
    }
}

impl Cached for IPAddressClaim {
    fn index_keys(&self) -> Vec<IndexKey> {
        let claimant = self.metadata.name.as_deref().and_then(ipam::claimant);
        present([
            claimant.map(|vm| IndexKey::Vm(Key::beside(self, vm))),
            Key::cluster_of(self).map(IndexKey::Cluster),
        ])
    }
}

impl Cached for Namespace {
    const IS_READ_FOR_LOGIN: bool = true;

    fn trim(&mut self) {
        (self.metadata.annotations, self.spec, self.status) = (None, None, None);
    }
}

impl Cached for VSphereClusterIdentity {
    const IS_READ_FOR_LOGIN: bool = true;
}

impl Cached for IPAddress {}
impl Cached for VSphereDeploymentZone {}
impl Cached for VSphereFailureDomain {}

impl Cached for VSphereMachineTemplate {
    fn index_keys(&self) -> Vec<IndexKey> {
        present([capi::cluster_name(self).map(|name| IndexKey::Cluster(Key::beside(self, name)))])
    }
}

impl Cached for VSphereRemediationTemplate {}
