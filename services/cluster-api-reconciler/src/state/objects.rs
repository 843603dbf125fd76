//! The cached kinds, and how their objects are related.
//!
//! Every join has a fallback: owners go missing in restores, and deletion must not depend on them.

use std::sync::Arc;

use mooring_api::{
    annotations,
    capi::{self, Cluster, Machine, MachineHealthCheck},
    v1beta2::{VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
    vm_record,
};
use uuid::Uuid;

use super::{Cache, Cached, Key, Term};

#[derive(Default)]
pub struct Objects {
    pub clusters: Cache<Cluster>,
    pub machines: Cache<Machine>,
    pub health_checks: Cache<MachineHealthCheck>,
    pub vsphere_clusters: Cache<VSphereCluster>,
    pub vsphere_machines: Cache<VSphereMachine>,
    pub vms: Cache<VSphereVM>,
    pub remediations: Cache<VSphereRemediation>,
}

/// The objects above a VSphereVM. Any of them may be missing.
#[derive(Debug, Clone, Default)]
pub struct Family {
    pub vsphere_machine: Option<Arc<VSphereMachine>>,
    pub machine: Option<Arc<Machine>>,
    pub cluster: Option<Arc<Cluster>>,
    pub vsphere_cluster: Option<Arc<VSphereCluster>>,
}

impl Objects {
    pub fn vsphere_cluster_of(&self, cluster: &Key) -> Option<Arc<VSphereCluster>> {
        let named = self.clusters.get(cluster).and_then(|cluster| {
            self.vsphere_clusters.get(&Key::beside(&*cluster, cluster.vsphere_cluster_name()?))
        });
        named.or_else(|| self.vsphere_clusters.first(&Term::Cluster(cluster.clone())))
    }

    /// The key of a VSphereCluster's Cluster, which need not exist.
    pub fn cluster_key_of(&self, vsphere_cluster: &VSphereCluster) -> Option<Key> {
        let naming = self.clusters.first(&Term::Infrastructure(Key::of(vsphere_cluster)));
        naming.map(|cluster| Key::of(&*cluster)).or_else(|| claimed_cluster(vsphere_cluster))
    }

    pub fn machine_of(&self, vsphere_machine: &VSphereMachine) -> Option<Arc<Machine>> {
        self.machines.first(&Term::Infrastructure(Key::of(vsphere_machine)))
    }

    pub fn vsphere_machine_of(&self, machine: &Machine) -> Option<Arc<VSphereMachine>> {
        self.vsphere_machines.get(&Key::beside(machine, machine.vsphere_machine_name()?))
    }

    /// A VSphereMachine's VSphereVM, which is never a stand-in.
    pub fn vm_of(&self, vsphere_machine: &VSphereMachine) -> Option<Arc<VSphereVM>> {
        self.vms.first(&Term::Infrastructure(Key::of(vsphere_machine))).or_else(|| {
            self.vm_for(&*self.machine_of(vsphere_machine)?).filter(|vm| !is_stand_in(vm))
        })
    }

    /// The VSphereVM that watches over a Machine's VM: its own or, failing that, a stand-in.
    pub fn vm_for(&self, machine: &Machine) -> Option<Arc<VSphereVM>> {
        let key = Key::of(machine);
        let owned = machine
            .vsphere_machine_name()
            .map(|name| Term::Infrastructure(Key::beside(machine, name)));
        let linked = [owned, Some(Term::Machine(key.clone()))].into_iter().flatten();
        let unowned = (self.vms.get(&key).into_iter())
            .chain(machine.bios_uuid().iter().flat_map(|&uuid| self.vms.find(&Term::Uuid(uuid))))
            .filter(|vm| is_unlinked(vm) && vm.metadata.namespace == machine.metadata.namespace)
            .collect::<Vec<_>>();
        linked.flat_map(|term| self.vms.find(&term)).chain(unowned).min_by_key(|vm| is_stand_in(vm))
    }

    /// A Machine's BIOS UUID, which its VSphereVM knows before its provider id is set.
    pub fn bios_uuid_of(&self, machine: &Machine) -> Option<Uuid> {
        machine.bios_uuid().or_else(|| vm_record::bios_uuid(&*self.vm_for(machine)?))
    }

    pub fn family_of(&self, vm: &VSphereVM) -> Family {
        let owner = owner_key(vm);
        let machine = match (machine_key(vm), &owner) {
            (Some(named), _) => self.machines.get(&named),
            (None, Some(owner)) => self.machines.first(&Term::Infrastructure(owner.clone())),
            (None, None) => self.machines.get(&Key::of(vm)).or_else(|| {
                let machine = self.machines.first(&Term::Uuid(vm_record::bios_uuid(vm)?));
                machine.filter(|machine| machine.metadata.namespace == vm.metadata.namespace)
            }),
        };
        let cluster = Key::cluster_of(vm);
        Family {
            vsphere_machine: match owner {
                Some(owner) => self.vsphere_machines.get(&owner),
                None => machine.as_ref().and_then(|machine| self.vsphere_machine_of(machine)),
            },
            machine,
            cluster: cluster.as_ref().and_then(|key| self.clusters.get(key)),
            vsphere_cluster: cluster.as_ref().and_then(|key| self.vsphere_cluster_of(key)),
        }
    }
}

/// Whether the VSphereMachine's owner reference names this very Machine.
pub fn is_owned_by(vsphere_machine: &VSphereMachine, machine: &Machine) -> bool {
    capi::owner(vsphere_machine, "Machine")
        .is_none_or(|owner| Some(&owner.uid) == machine.metadata.uid.as_ref())
}

/// Whether the VSphereMachine is a restored copy that no Machine has been seen to own. Cluster
/// API mends a stale owner reference even after the garbage collector has acted on it.
pub fn is_unclaimed_copy(vsphere_machine: &VSphereMachine) -> bool {
    annotations::get(vsphere_machine, annotations::OWNED_AS)
        .is_some_and(|uid| Some(uid) != vsphere_machine.metadata.uid.as_deref())
}

fn is_stand_in(vm: &VSphereVM) -> bool {
    annotations::has(vm, annotations::STAND_IN)
}

fn is_unlinked(vm: &VSphereVM) -> bool {
    owner_key(vm).is_none() && machine_key(vm).is_none()
}

fn owner_key(vm: &VSphereVM) -> Option<Key> {
    capi::owner(vm, "VSphereMachine").map(|owner| Key::beside(vm, &owner.name))
}

fn machine_key(vm: &VSphereVM) -> Option<Key> {
    annotations::get(vm, annotations::MACHINE).map(|name| Key::beside(vm, name))
}

fn claimed_cluster(vsphere_cluster: &VSphereCluster) -> Option<Key> {
    let owner = capi::owner(vsphere_cluster, "Cluster");
    owner
        .map(|owner| Key::beside(vsphere_cluster, &owner.name))
        .or_else(|| Key::cluster_of(vsphere_cluster))
}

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
        ])
    }

    fn trim(&mut self) {
        let read = [Self::READY, Self::ETCD_MEMBER_HEALTHY, Self::HEALTH_CHECK_SUCCEEDED];
        self.status.conditions.retain(|condition| read.contains(&condition.type_.as_str()));
        self.status.conditions.iter_mut().for_each(|condition| condition.message = String::new());
        self.status.conditions.shrink_to_fit();
    }
}

impl Cached for MachineHealthCheck {
    fn terms(&self) -> Vec<Term> {
        vec![Term::Cluster(Key::beside(self, &self.spec.cluster_name))]
    }
}

impl Cached for VSphereCluster {
    fn terms(&self) -> Vec<Term> {
        present([claimed_cluster(self).map(Term::Cluster)])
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
