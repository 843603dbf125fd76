//! The management cluster's objects, joined by machine and by cluster.
//!
//! Any of a machine's objects may be gone while the others remain: that is when
//! someone needs to look.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail};
use kube::{
    ResourceExt,
    api::ListParams,
    core::{DeserializeGuard, error_boundary::InvalidObject},
};
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineSet},
    provider_id,
    relations::{self, MachineLink},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::vm_record,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereMachineTemplate, VSphereVM},
};
use uuid::Uuid;

use super::{MachineOwner, Management, Object, plain_name, title};

#[derive(Default)]
pub struct Fleet {
    pub clusters: Vec<Cluster>,
    pub vsphere_clusters: Vec<VSphereCluster>,
    pub machines: Vec<Machine>,
    pub vsphere_machines: Vec<VSphereMachine>,
    pub vms: Vec<VSphereVM>,
    /// Unset if they may not be listed.
    pub machine_sets: Option<Vec<MachineSet>>,
    /// Only [`Self::with_plans`] reads this and the next two.
    pub owners: Vec<MachineOwner>,
    pub templates: Vec<VSphereMachineTemplate>,
    /// Why some of those are missing.
    pub unread: Vec<String>,
    /// Each is also in its list above, with its metadata only.
    pub unreadable: Vec<Unreadable>,
}

/// An object that exists, and cannot be decoded.
pub struct Unreadable {
    pub title: String,
    pub error: String,
    cluster: Key,
}

/// One machine's objects. There is at least one.
#[derive(Default)]
pub struct Family<'a> {
    pub machine: Option<&'a Machine>,
    pub vsphere_machine: Option<&'a VSphereMachine>,
    /// Its own first. A stand-in can be there too, for a moment.
    pub vms: Vec<&'a VSphereVM>,
    /// The name of the MachineSet that owns its Machine, if that does not exist.
    pub lost_owner: Option<&'a str>,
}

/// One cluster's objects.
#[derive(Default)]
pub struct Group<'a> {
    pub namespace: String,
    /// Empty for objects that name no cluster.
    pub name: String,
    pub cluster: Option<&'a Cluster>,
    pub vsphere_cluster: Option<&'a VSphereCluster>,
    pub families: Vec<Family<'a>>,
    pub unreadable: Vec<&'a Unreadable>,
    pub owners: Vec<&'a MachineOwner>,
    pub templates: Vec<&'a VSphereMachineTemplate>,
}

type Key = (String, String);

fn beside(object: &impl Object, name: &str) -> Key {
    (object.namespace().unwrap_or_default(), name.to_owned())
}

fn key(object: &impl Object) -> Key {
    beside(object, &object.name_any())
}

fn labelled_cluster(object: &impl Object) -> Key {
    beside(object, object.labels().get(capi::CLUSTER_NAME_LABEL).map_or("", String::as_str))
}

/// Keeps the metadata of an object that cannot be decoded, so that it does not pass for absent.
fn salvage<K: Object + Default>(
    listed: Vec<DeserializeGuard<K>>,
    unreadable: &mut Vec<Unreadable>,
) -> Vec<K> {
    let mut shell = |InvalidObject { error, metadata }| {
        let mut object = K::default();
        *object.meta_mut() = metadata;
        let cluster = match capi::owner(&object, "Cluster") {
            _ if K::kind(&()) == "Cluster" => key(&object),
            Some(owner) => beside(&object, &owner.name),
            None => labelled_cluster(&object),
        };
        unreadable.push(Unreadable { title: title(&object), error, cluster });
        object
    };
    listed.into_iter().map(|object| object.0.unwrap_or_else(&mut shell)).collect()
}

impl Fleet {
    /// With no namespace, reads them all.
    pub async fn read(management: &Management, namespace: Option<&str>) -> Result<Self> {
        let all = ListParams::default;
        let (clusters, vsphere_clusters, machines, vsphere_machines, vms) = tokio::try_join!(
            management.list(namespace, all()),
            management.list(namespace, all()),
            management.list(namespace, all()),
            management.list(namespace, all()),
            management.list(namespace, all()),
        )?;
        let mut unreadable = Vec::new();
        Ok(Self {
            clusters: salvage(clusters, &mut unreadable),
            vsphere_clusters: salvage(vsphere_clusters, &mut unreadable),
            machines: salvage(machines, &mut unreadable),
            vsphere_machines: salvage(vsphere_machines, &mut unreadable),
            vms: salvage(vms, &mut unreadable),
            machine_sets: management.list(namespace, all()).await.ok(),
            unreadable,
            ..Self::default()
        })
    }

    /// Adds what says which machines there should be.
    pub async fn with_plans(mut self, management: &Management, namespace: Option<&str>) -> Self {
        let templates = management
            .list::<DeserializeGuard<VSphereMachineTemplate>>(namespace, ListParams::default());
        let (owners, templates) =
            tokio::join!(MachineOwner::read(management, namespace), templates);
        self.owners = owners
            .map_err(|error| self.unread.push(format!("Rollouts: {error:#}")))
            .unwrap_or_default();
        let templates = templates
            .map_err(|error| self.unread.push(format!("Templates: {error:#}")))
            .unwrap_or_default();
        self.templates = templates.into_iter().filter_map(|template| template.0.ok()).collect();
        self
    }

    /// For a conclusion drawn from what no object says.
    pub fn complete(self) -> Result<Self> {
        match self.unreadable.first() {
            Some(Unreadable { title, error, cluster: (namespace, _) }) => {
                bail!(
                    "{title} in namespace {namespace} cannot be read, and may own any VM: {error}"
                )
            }
            None => Ok(self),
        }
    }

    /// Every cluster that has anything on vSphere, by namespace and name.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let mut groups = BTreeMap::<Key, Group>::new();
        for family in self.families() {
            groups.entry(family.cluster()).or_default().families.push(family);
        }
        let mut unclaimed: HashMap<_, _> =
            self.vsphere_clusters.iter().map(|c| (key(c), c)).collect();
        for cluster in &self.clusters {
            if let Some(name) = cluster.vsphere_cluster_name() {
                groups.entry(key(cluster)).or_default().vsphere_cluster =
                    unclaimed.remove(&beside(cluster, name));
            }
            groups.entry(key(cluster)).and_modify(|group| group.cluster = Some(cluster));
        }
        for (own, vsphere_cluster) in unclaimed {
            let owner = capi::owner(vsphere_cluster, "Cluster")
                .map(|owner| beside(vsphere_cluster, &owner.name));
            groups
                .entry(owner.unwrap_or(own))
                .or_default()
                .vsphere_cluster
                .get_or_insert(vsphere_cluster);
        }
        for object in &self.unreadable {
            groups.entry(object.cluster.clone()).or_default().unreadable.push(object);
        }
        for owner in &self.owners {
            groups
                .entry((owner.namespace.clone(), owner.cluster.clone()))
                .and_modify(|group| group.owners.push(owner));
        }
        for template in &self.templates {
            let cluster = beside(template, capi::cluster_name(template).unwrap_or_default());
            groups.entry(cluster).and_modify(|group| group.templates.push(template));
        }
        let named = groups.into_iter().map(|((namespace, name), mut group)| {
            group.families.sort_by_key(Family::name);
            Group { namespace, name, ..group }
        });
        named.collect()
    }

    pub fn families(&self) -> Vec<Family<'_>> {
        let mut families = Vec::new();
        // Where in `families` each link leads, by namespace.
        let mut linked = HashMap::new();
        let sets: Option<HashSet<_>> =
            self.machine_sets.as_ref().map(|sets| sets.iter().map(key).collect());
        for machine in &self.machines {
            let Some(infrastructure) = machine.vsphere_machine_name() else { continue };
            let links = [
                Some(MachineLink::Named(machine.name_any())),
                Some(MachineLink::Infrastructure(infrastructure.to_owned())),
                machine.bios_uuid().map(MachineLink::BiosUuid),
            ];
            for link in links.into_iter().flatten() {
                linked.insert((machine.namespace(), link), families.len());
            }
            let is_lost = |name: &&str| {
                sets.as_ref().is_some_and(|sets| !sets.contains(&beside(machine, name)))
            };
            let lost_owner =
                capi::owner(machine, "MachineSet").map(|set| set.name.as_str()).filter(is_lost);
            families.push(Family { machine: Some(machine), lost_owner, ..Family::default() });
        }
        let add = |families: &mut Vec<Family>| {
            families.push(Family::default());
            families.len() - 1
        };
        for own in &self.vsphere_machines {
            let link = (own.namespace(), MachineLink::Infrastructure(own.name_any()));
            let index = *linked.entry(link).or_insert_with(|| add(&mut families));
            families[index].vsphere_machine = Some(own);
        }
        let mut vms: Vec<_> = self.vms.iter().collect();
        vms.sort_by_key(|vm| relations::is_stand_in(vm));
        for vm in vms {
            // With its Machine gone, it still belongs with its VSphereMachine.
            let owner = relations::owning_vsphere_machine(vm);
            let to_owner = owner.map(|name| MachineLink::Infrastructure(name.to_owned()));
            let mut links = relations::machine_links(vm).into_iter().chain(to_owner);
            let found = links.find_map(|link| linked.get(&(vm.namespace(), link)).copied());
            let index = found.unwrap_or_else(|| add(&mut families));
            families[index].vms.push(vm);
        }
        families
    }
}

impl<'a> Family<'a> {
    pub fn vm(&self) -> Option<&'a VSphereVM> {
        self.vms.first().copied()
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        let own = [
            self.machine.map(ResourceExt::name_any),
            self.vsphere_machine.map(ResourceExt::name_any),
        ];
        own.into_iter().flatten().chain(self.vms.iter().map(|vm| vm.name_any()))
    }

    /// The Machine's name, or else that of what is left of it.
    pub fn name(&self) -> String {
        self.names().next().unwrap_or_default()
    }

    /// The family of the Machine with this name or, failing that, of any object with it.
    pub fn named<'f>(families: &'f [Family<'a>], name: &str) -> Option<&'f Self> {
        let name = plain_name(name);
        let by_machine =
            families.iter().find(|family| family.machine.is_some() && family.name() == name);
        by_machine.or_else(|| families.iter().find(|family| family.names().any(|own| own == name)))
    }

    pub fn bios_uuid(&self) -> Option<Uuid> {
        let published = || provider_id::parse(self.vsphere_machine?.spec.provider_id.as_deref()?);
        self.vm()
            .and_then(vm_record::bios_uuid)
            .or_else(|| self.machine?.bios_uuid())
            .or_else(published)
    }

    /// `Kind/name` of the Machine, or else of what is left of it.
    pub fn title(&self) -> String {
        let own = self.machine.map(title).or(self.vsphere_machine.map(title));
        own.or(self.vm().map(title)).unwrap_or_default()
    }

    /// Whether the Machine has had a VM, and has lost its VSphereMachine.
    pub fn is_ghost(&self) -> bool {
        self.vsphere_machine.is_none() && self.machine.and_then(Machine::bios_uuid).is_some()
    }

    /// Where the reconciler last saw its VM.
    pub fn host(&self) -> Option<&'a str> {
        self.vm()?.status.as_ref()?.host.as_deref()
    }

    /// Whether the reconciler says that vCenter cannot reach its VM's host.
    pub fn is_stranded(&self) -> bool {
        let located = self.vm().and_then(|vm| vm.condition(conditions::VM_LOCATED));
        located.is_some_and(|it| it.has_reason(Reason::HostNotConnected))
    }

    pub fn is_deleting(&self) -> bool {
        match self.machine {
            Some(machine) => capi::is_deleting(machine),
            None => {
                self.vsphere_machine.is_some_and(capi::is_deleting)
                    || self.vm().is_some_and(capi::is_deleting)
            }
        }
    }

    fn cluster(&self) -> Key {
        let by_machine = self.machine.map(|machine| beside(machine, &machine.spec.cluster_name));
        by_machine
            .or(self.vsphere_machine.map(labelled_cluster))
            .or(self.vm().map(labelled_cluster))
            .unwrap_or_default()
    }
}

impl Group<'_> {
    /// Whether a person means it by this name, which may be its VSphereCluster's.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.vsphere_cluster.is_some_and(|own| own.name_any() == name)
    }
}
