//! What each cached kind can be found by, and what of it is kept.

use k8s_openapi::api::core::v1::Namespace;
use mooring_api::{
    capi::{Cluster, Machine, MachineDeployment, MachineHealthCheck},
    ipam::{self, IPAddress, IPAddressClaim},
    v1beta2::{
        IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone,
        VSphereFailureDomain, VSphereMachine, VSphereMachineTemplate, VSphereRemediation,
        VSphereVM,
    },
    vm_record,
};

use super::{
    Cached, Key, Term,
    objects::{claimed_cluster, machine_key, owner_key},
};

fn present(terms: impl IntoIterator<Item = Option<Term>>) -> Vec<Term> {
    terms.into_iter().flatten().collect()
}

impl Cached for Cluster {
    fn terms(&self) -> Vec<Term> {
        present([self
            .vsphere_cluster_name()
            .map(|name| Term::Infrastructure(Key::beside(self, name)))])
    }

    fn trim(&mut self) {
        self.status.conditions.retain(|condition| condition.type_ == Self::REMOTE_CONNECTION_PROBE);
    }
}

impl Cached for Machine {
    fn terms(&self) -> Vec<Term> {
        present([
            Some(Term::Cluster(Key::beside(self, &self.spec.cluster_name))),
            self.vsphere_machine_name().map(|name| Term::Infrastructure(Key::beside(self, name))),
            self.bios_uuid().map(Term::Uuid),
            self.spec.failure_domain.clone().map(Term::Zone),
        ])
    }

    fn trim(&mut self) {
        let read = [Self::READY, Self::ETCD_MEMBER_HEALTHY, Self::HEALTH_CHECK_SUCCEEDED];
        self.status.conditions.retain(|condition| read.contains(&condition.type_.as_str()));
        self.status.conditions.iter_mut().for_each(|condition| condition.message = String::new());
    }
}

impl Cached for MachineHealthCheck {
    fn terms(&self) -> Vec<Term> {
        vec![Term::Cluster(Key::beside(self, &self.spec.cluster_name))]
    }
}

impl Cached for VSphereCluster {
    fn terms(&self) -> Vec<Term> {
        let named = self.spec.identity_ref.as_ref();
        let identity = named.filter(|named| named.kind == IdentityKind::VSphereClusterIdentity);
        present([
            claimed_cluster(self).map(Term::Cluster),
            identity.map(|identity| Term::Identity(identity.name.clone())),
        ])
    }
}

impl Cached for VSphereMachine {
    fn terms(&self) -> Vec<Term> {
        present([Key::cluster_of(self).map(Term::Cluster)])
    }
}

impl Cached for VSphereVM {
    fn terms(&self) -> Vec<Term> {
        present([
            Key::cluster_of(self).map(Term::Cluster),
            owner_key(self).map(Term::Infrastructure),
            machine_key(self).map(Term::Machine),
            vm_record::bios_uuid(self).map(Term::Uuid),
            vm_record::instance_uuid(self).map(Term::Uuid),
        ])
    }
}

impl Cached for VSphereRemediation {
    fn terms(&self) -> Vec<Term> {
        present([Key::cluster_of(self).map(Term::Cluster)])
    }
}

impl Cached for MachineDeployment {
    fn terms(&self) -> Vec<Term> {
        vec![Term::Cluster(Key::beside(self, &self.spec.cluster_name))]
    }
}

impl Cached for IPAddressClaim {
    fn terms(&self) -> Vec<Term> {
        let claimant = self.metadata.name.as_deref().and_then(ipam::claimant);
        present([
            claimant.map(|vm| Term::Vm(Key::beside(self, vm))),
            Key::cluster_of(self).map(Term::Cluster),
        ])
    }
}

impl Cached for Namespace {
    fn trim(&mut self) {
        (self.metadata.annotations, self.spec, self.status) = (None, None, None);
    }
}

impl Cached for IPAddress {}
impl Cached for VSphereClusterIdentity {}
impl Cached for VSphereDeploymentZone {}
impl Cached for VSphereFailureDomain {}
impl Cached for VSphereMachineTemplate {}
