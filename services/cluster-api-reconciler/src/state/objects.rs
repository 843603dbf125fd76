//! The cached kinds, and how their objects are related.
//!
//! Every join has a fallback: owners go missing in restores, and deletion must not depend on them.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use mooring_api::{
    annotations,
    capi::{self, Cluster, Machine, MachineDeployment, MachineHealthCheck},
    ipam::{IPAddress, IPAddressClaim},
    v1beta2::{
        VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain,
        VSphereMachine, VSphereMachineTemplate, VSphereRemediation, VSphereVM,
    },
    vm_record,
};
use uuid::Uuid;

use super::{Cache, Key, Term, Unreadable};

#[derive(Default)]
pub struct Objects {
    pub clusters: Cache<Cluster>,
    pub machines: Cache<Machine>,
    pub health_checks: Cache<MachineHealthCheck>,
    pub vsphere_clusters: Cache<VSphereCluster>,
    pub vsphere_machines: Cache<VSphereMachine>,
    pub vms: Cache<VSphereVM>,
    pub remediations: Cache<VSphereRemediation>,
    pub templates: Cache<VSphereMachineTemplate>,
    pub deployments: Cache<MachineDeployment>,
    pub claims: Cache<IPAddressClaim>,
    pub addresses: Cache<IPAddress>,
    pub namespaces: Cache<Namespace>,
    pub identities: Cache<VSphereClusterIdentity>,
    pub zones: Cache<VSphereDeploymentZone>,
    pub failure_domains: Cache<VSphereFailureDomain>,
    pub unreadable: Unreadable,
}

#[derive(Debug, Clone)]
pub struct Zone {
    pub zone: Arc<VSphereDeploymentZone>,
    pub domain: Arc<VSphereFailureDomain>,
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
        let terms = [owned, Some(Term::Machine(key.clone()))].into_iter().flatten();
        let linked = terms.flat_map(|term| self.vms.find(&term));
        let unowned = std::iter::once_with(|| {
            let by_uuid = machine.bios_uuid().map(|uuid| self.vms.find(&Term::Uuid(uuid)));
            self.vms.get(&key).into_iter().chain(by_uuid.into_iter().flatten())
        });
        let unowned = (unowned.flatten())
            .filter(|vm| is_unlinked(vm) && vm.metadata.namespace == machine.metadata.namespace);
        // Lazily, since a repair pass asks this for every Machine.
        let mut candidates = linked.chain(unowned);
        let first = candidates.next()?;
        if is_stand_in(&first) {
            candidates.find(|vm| !is_stand_in(vm)).or(Some(first))
        } else {
            Some(first)
        }
    }

    /// A Machine's BIOS UUID, which its VSphereVM knows before its provider id is set.
    pub fn bios_uuid_of(&self, machine: &Machine) -> Option<Uuid> {
        machine.bios_uuid().or_else(|| vm_record::bios_uuid(&*self.vm_for(machine)?))
    }

    /// The zone that a Machine names, if it names one, or what is missing of it.
    pub fn zone_of(&self, machine: &Machine) -> Option<Result<Zone, String>> {
        let name = machine.spec.failure_domain.as_deref().filter(|name| !name.is_empty())?;
        let Some(zone) = self.zones.get(&Key::global(name)) else {
            return Some(Err(format!(
                "The Machine's spec.failureDomain is {name}, and there is no such VSphereDeploymentZone"
            )));
        };
        let wanted = &zone.spec.failure_domain;
        let domain = self.failure_domains.get(&Key::global(wanted)).ok_or_else(|| {
            format!(
                "The zone {name} names the VSphereFailureDomain {wanted:?}, which does not exist"
            )
        });
        Some(domain.map(|domain| Zone { zone, domain }))
    }

    /// Whether the VSphereVM names no machine, and no Machine has its name or its VM.
    pub fn is_unclaimed(&self, vm: &VSphereVM) -> bool {
        is_unlinked(vm) && self.family_of(vm).machine.is_none()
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

pub(super) fn owner_key(vm: &VSphereVM) -> Option<Key> {
    capi::owner(vm, "VSphereMachine").map(|owner| Key::beside(vm, &owner.name))
}

pub(super) fn machine_key(vm: &VSphereVM) -> Option<Key> {
    annotations::get(vm, annotations::MACHINE).map(|name| Key::beside(vm, name))
}

pub(super) fn claimed_cluster(vsphere_cluster: &VSphereCluster) -> Option<Key> {
    let owner = capi::owner(vsphere_cluster, "Cluster");
    owner
        .map(|owner| Key::beside(vsphere_cluster, &owner.name))
        .or_else(|| Key::cluster_of(vsphere_cluster))
}
