//! The cached kinds, and how their objects are related.

use std::sync::Arc;

use kube::{Resource, ResourceExt};
use mooring_api::{
    external::capi::{self, Cluster, Machine},
    relations::{self, MachineLink, is_stand_in},
    stored::{
        annotations,
        keeper::{self, Home},
        vm_record,
    },
    v1beta2::{
        VSphereCluster, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachine, VSphereVM,
    },
};
use uuid::Uuid;

use super::{Cache, Cached, CredentialServers, IndexKey, Key, LeftRecords, Undecodable};

/// Calls the given macro with every cached kind. The caches and their watches both come from this
/// one list, since a cache that nothing fills would read as "everything is gone".
macro_rules! cached_kinds {
    ($callback:ident) => {
        $callback! {
            clusters: mooring_api::external::capi::Cluster,
            machines: mooring_api::external::capi::Machine,
            health_checks: mooring_api::external::capi::MachineHealthCheck,
            deployments: mooring_api::external::capi::MachineDeployment,
            vsphere_clusters: mooring_api::v1beta2::VSphereCluster,
            vsphere_machines: mooring_api::v1beta2::VSphereMachine,
            vms: mooring_api::v1beta2::VSphereVM,
            remediations: mooring_api::v1beta2::VSphereRemediation,
            remediation_templates: mooring_api::v1beta2::VSphereRemediationTemplate,
            templates: mooring_api::v1beta2::VSphereMachineTemplate,
            identities: mooring_api::v1beta2::VSphereClusterIdentity,
            zones: mooring_api::v1beta2::VSphereDeploymentZone,
            failure_domains: mooring_api::v1beta2::VSphereFailureDomain,
            claims: mooring_api::external::ipam::IPAddressClaim,
            addresses: mooring_api::external::ipam::IPAddress,
            namespaces: k8s_openapi::api::core::v1::Namespace,
        }
    };
}
pub(crate) use cached_kinds;

/// A kind of `cached_kinds!`.
pub trait HasCache: Cached {
    fn cache(objects: &Objects) -> &Cache<Self>;
}

macro_rules! declare_caches {
    ($($field:ident: $kind:ty,)*) => {
        #[derive(Default)]
        pub struct Objects {
            $(pub $field: Cache<$kind>,)*
            pub undecodable: Undecodable,
            pub credential_servers: CredentialServers,
            pub left: LeftRecords,
        }

        $(impl HasCache for $kind {
            fn cache(objects: &Objects) -> &Cache<Self> {
                &objects.$field
            }
        })*
    };
}
cached_kinds!(declare_caches);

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
        named.or_else(|| self.vsphere_clusters.first(&IndexKey::Cluster(cluster.clone())))
    }

    /// The key of a VSphereCluster's Cluster, which need not exist.
    pub fn cluster_key_of(&self, vsphere_cluster: &VSphereCluster) -> Option<Key> {
        let naming = self.clusters.first(&IndexKey::Infrastructure(Key::of(vsphere_cluster)));
        naming.map(|cluster| Key::of(&*cluster)).or_else(|| claimed_cluster(vsphere_cluster))
    }

    pub fn machine_of(&self, vsphere_machine: &VSphereMachine) -> Option<Arc<Machine>> {
        self.machines.first(&IndexKey::Infrastructure(Key::of(vsphere_machine)))
    }

    pub fn vsphere_machine_of(&self, machine: &Machine) -> Option<Arc<VSphereMachine>> {
        self.vsphere_machines.get(&Key::beside(machine, machine.vsphere_machine_name()?))
    }

    /// A VSphereMachine's VSphereVM, which is never a stand-in.
    pub fn vm_of(&self, vsphere_machine: &VSphereMachine) -> Option<Arc<VSphereVM>> {
        self.vms.first(&IndexKey::Infrastructure(Key::of(vsphere_machine))).or_else(|| {
            self.vm_for(&*self.machine_of(vsphere_machine)?).filter(|vm| !is_stand_in(vm))
        })
    }

    /// The VSphereVM that watches over a Machine's VM: its own or, failing that, a stand-in.
    pub fn vm_for(&self, machine: &Machine) -> Option<Arc<VSphereVM>> {
        let key = Key::of(machine);
        let owned = machine
            .vsphere_machine_name()
            .map(|name| IndexKey::Infrastructure(Key::beside(machine, name)));
        let index_keys = [owned, Some(IndexKey::Machine(key.clone()))].into_iter().flatten();
        let linked = index_keys.flat_map(|index_key| self.vms.find(&index_key));
        let unowned = std::iter::once_with(|| {
            let by_uuid = machine.bios_uuid().map(|uuid| self.vms.find(&IndexKey::Uuid(uuid)));
            self.vms.get(&key).into_iter().chain(by_uuid.into_iter().flatten())
        });
        let unowned = (unowned.flatten())
            .filter(|vm| is_unlinked(vm) && vm.metadata.namespace == machine.metadata.namespace);
        // Lazily, since a repair reconcile asks this for every Machine.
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
        self.zone_named(machine.spec.failure_domain.as_deref()?)
    }

    /// The zone whose VM group a VM joins.
    pub fn group_zone_of(&self, family: &Family) -> Option<Result<Zone, String>> {
        let own =
            || annotations::get(family.vsphere_machine.as_deref()?, annotations::FAILURE_DOMAIN);
        family
            .machine
            .as_ref()
            .and_then(|machine| self.zone_of(machine))
            .or_else(|| self.zone_named(own()?.trim()))
    }

    fn zone_named(&self, name: &str) -> Option<Result<Zone, String>> {
        if name.is_empty() {
            return None;
        }
        let Some(zone) = self.zones.get(&Key::global(name)) else {
            return Some(Err(format!(
                "The machine's spec.failureDomain is {name}, and there is no such VSphereDeploymentZone"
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

    /// The installation and namespace that an object is in.
    pub fn home_of(&self, object: &impl Resource) -> Option<Home> {
        let cluster = self.namespaces.get(&Key::global(keeper::SYSTEM_NAMESPACE))?.uid()?;
        Some(Home { cluster, namespace: object.namespace()? })
    }

    /// Whether the VSphereVM names no machine, and no Machine has its name or its VM.
    pub fn is_unclaimed(&self, vm: &VSphereVM) -> bool {
        is_unlinked(vm) && self.family_of(vm).machine.is_none()
    }

    pub fn family_of(&self, vm: &VSphereVM) -> Family {
        let machine = relations::machine_links(vm).iter().find_map(|link| self.follow(vm, link));
        let cluster = Key::cluster_of(vm);
        Family {
            vsphere_machine: match owner_key(vm) {
                Some(owner) => self.vsphere_machines.get(&owner),
                None => machine.as_ref().and_then(|machine| self.vsphere_machine_of(machine)),
            },
            machine,
            cluster: cluster.as_ref().and_then(|key| self.clusters.get(key)),
            vsphere_cluster: cluster.as_ref().and_then(|key| self.vsphere_cluster_of(key)),
        }
    }

    fn follow(&self, vm: &VSphereVM, link: &MachineLink) -> Option<Arc<Machine>> {
        match link {
            MachineLink::Named(name) => self.machines.get(&Key::beside(vm, name)),
            MachineLink::Infrastructure(name) => {
                self.machines.first(&IndexKey::Infrastructure(Key::beside(vm, name)))
            }
            MachineLink::BiosUuid(uuid) => {
                let mut machines = self.machines.find(&IndexKey::Uuid(*uuid)).into_iter();
                machines.find(|machine| machine.metadata.namespace == vm.metadata.namespace)
            }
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

fn is_unlinked(vm: &VSphereVM) -> bool {
    owner_key(vm).is_none() && machine_key(vm).is_none()
}

pub(super) fn owner_key(vm: &VSphereVM) -> Option<Key> {
    relations::owning_vsphere_machine(vm).map(|name| Key::beside(vm, name))
}

pub(super) fn machine_key(vm: &VSphereVM) -> Option<Key> {
    relations::named_machine(vm).map(|name| Key::beside(vm, name))
}

pub(super) fn claimed_cluster(vsphere_cluster: &VSphereCluster) -> Option<Key> {
    let owner = capi::owner(vsphere_cluster, "Cluster");
    owner
        .map(|owner| Key::beside(vsphere_cluster, &owner.name))
        .or_else(|| Key::cluster_of(vsphere_cluster))
}
