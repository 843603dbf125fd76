//! Objects that exist and cannot be decoded.
//!
//! The caches lack them, or hold an old version, and a reconcile would act on that. So the reconciles that
//! could look for such an object wait until it is mended or gone. All others go on.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use mooring_api::{
    external::capi::{self, CLUSTER_NAME_LABEL},
    stored::annotations,
};
use parking_lot::RwLock;

use super::{Controller, Key, Objects};

const OF_A_MACHINE: [&str; 3] = ["Machine", "VSphereMachine", "VSphereVM"];
const OF_A_CLUSTER: [&str; 2] = ["Cluster", "VSphereCluster"];

/// Their metadata, by kind.
#[derive(Default)]
pub struct Undecodable(RwLock<BTreeMap<String, BTreeMap<Key, ObjectMeta>>>);

impl Undecodable {
    /// With `None`, the object is readable or gone.
    pub fn set(&self, kind: &str, key: Key, metadata: Option<ObjectMeta>) {
        let mut kinds = self.0.write();
        match metadata {
            Some(metadata) => drop(kinds.entry(kind.to_owned()).or_default().insert(key, metadata)),
            None => drop(kinds.get_mut(kind).map(|objects| objects.remove(&key))),
        }
    }

    pub fn contains(&self, kind: &str, key: &Key) -> bool {
        self.0.read().get(kind).is_some_and(|objects| objects.contains_key(key))
    }

    /// Forgets the objects that a fresh list shows to be readable or gone.
    pub fn retain(&self, kind: &str, still_unreadable: &[Key]) {
        if let Some(objects) = self.0.write().get_mut(kind) {
            objects.retain(|key, _| still_unreadable.contains(key));
        }
    }
}

impl Objects {
    /// Whether this reconcile could take an undecodable object for absent, or for unchanged.
    pub fn blocked_by_undecodable(&self, controller: Controller, key: &Key) -> bool {
        self.undecodable.0.read().iter().any(|(kind, objects)| {
            objects.values().any(|metadata| self.blocks(kind, metadata, controller, key))
        })
    }

    fn blocks(&self, kind: &str, object: &ObjectMeta, controller: Controller, key: &Key) -> bool {
        let is_going = |metadata: &ObjectMeta| metadata.deletion_timestamp.is_some();
        match controller {
            Controller::OrphanVms | Controller::LeftVms => OF_A_MACHINE.contains(&kind),
            // Each is let go once nothing, in any namespace, uses it.
            Controller::Identity => {
                kind == "VSphereCluster"
                    && self.identities.get(key).is_some_and(|own| is_going(&own.metadata))
            }
            Controller::Zone => {
                kind == "Machine" && self.zones.get(key).is_some_and(|own| is_going(&own.metadata))
            }
            _ => self.blocks_in_namespace(kind, object, controller, key),
        }
    }

    /// For the reconciles that look only within their namespace.
    fn blocks_in_namespace(
        &self,
        kind: &str,
        object: &ObjectMeta,
        controller: Controller,
        key: &Key,
    ) -> bool {
        if object.namespace.as_deref() != Some(&key.namespace) || kind.ends_with("Template") {
            return false;
        }
        let is_cluster = OF_A_CLUSTER.contains(&kind);
        let belongs_to = |cluster: Option<Key>| match (cluster, cluster_name(kind, object)) {
            (Some(cluster), Some(name)) => name == cluster.name,
            (Some(cluster), None) if is_cluster => (self.clusters.get(&cluster))
                .is_none_or(|cluster| cluster.vsphere_cluster_name() == object.name.as_deref()),
            // With no sign of its cluster, it may be of any.
            _ => true,
        };
        let is_related = |relatives: &[Option<&ObjectMeta>], cluster| {
            let names: Vec<_> =
                relatives.iter().flatten().flat_map(|meta| machine_names(meta)).collect();
            is_cluster && belongs_to(cluster)
                || machine_names(object)
                    .skip(usize::from(!OF_A_MACHINE.contains(&kind)))
                    .any(|name| names.contains(&name))
        };
        match controller {
            Controller::Repair => belongs_to(Some(key.clone())),
            Controller::Cluster => self.vsphere_clusters.get(key).is_some_and(|own| {
                (is_cluster || capi::is_deleting(&*own)) && belongs_to(self.cluster_key_of(&own))
            }),
            Controller::Machine => self
                .vsphere_machines
                .get(key)
                .is_some_and(|own| is_related(&[Some(&own.metadata)], Key::cluster_of(&*own))),
            Controller::Modules => (self.vsphere_clusters.get(key))
                .is_some_and(|own| belongs_to(self.cluster_key_of(&own))),
            // With no VSphereVM, its addresses would be freed.
            Controller::Claims
                if kind == "VSphereVM" && object.name.as_deref() == Some(&key.name) =>
            {
                true
            }
            Controller::Vm | Controller::Claims => self.vms.get(key).is_some_and(|own| {
                let parent = self.family_of(&own).vsphere_machine;
                let parent = parent.as_ref().map(|parent| &parent.metadata);
                is_related(&[Some(&own.metadata), parent], Key::cluster_of(&*own))
            }),
            Controller::MachineTemplate
            | Controller::RemediationTemplate
            | Controller::OrphanVms
            | Controller::LeftVms
            | Controller::Identity
            | Controller::Zone => false,
        }
    }
}

fn owners<'a>(object: &'a ObjectMeta, kinds: &'a [&str]) -> impl Iterator<Item = &'a String> {
    let owners = object.owner_references.iter().flatten();
    owners.filter(|owner| kinds.contains(&owner.kind.as_str())).map(|owner| &owner.name)
}

fn cluster_name(kind: &str, object: &ObjectMeta) -> Option<String> {
    let own = object.name.as_ref().filter(|_| kind == "Cluster");
    let labelled = object.labels.as_ref().and_then(|labels| labels.get(CLUSTER_NAME_LABEL));
    own.or(labelled).or_else(|| owners(object, &["Cluster"]).next()).cloned()
}

/// The object's own name, and then those by which it points to a machine's objects.
fn machine_names(object: &ObjectMeta) -> impl Iterator<Item = &String> {
    let annotated = object.annotations.as_ref().and_then(|all| all.get(annotations::MACHINE));
    object.name.iter().chain(annotated).chain(owners(object, &OF_A_MACHINE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    /// Which of the cluster, machine, VM and repair reconciles of the fixtures an object holds up.
    fn held_by(kind: &str, undecodable: ObjectMeta) -> [bool; 4] {
        let (objects, owner) = (Objects::default(), vsphere_machine(&machine("m")));
        let vm = vm(&owner, &Default::default());
        let reconciles = [
            (Controller::Cluster, Key::of(&vsphere_cluster())),
            (Controller::Machine, Key::of(&owner)),
            (Controller::Vm, Key::of(&vm)),
            (Controller::Repair, Key::of(&cluster())),
        ];
        objects.clusters.watched(cluster());
        objects.vsphere_clusters.watched(vsphere_cluster());
        objects.vsphere_machines.watched(owner);
        objects.vms.watched(vm);
        let key = Key::new("", "any");
        objects.undecodable.set(kind, key.clone(), Some(undecodable));
        let held = reconciles
            .clone()
            .map(|(controller, key)| objects.blocked_by_undecodable(controller, &key));
        objects.undecodable.set(kind, key, None);
        assert!(
            reconciles
                .iter()
                .all(|(controller, key)| !objects.blocked_by_undecodable(*controller, key))
        );
        held
    }

    #[test]
    fn the_addresses_of_an_unreadable_vm_are_not_freed() {
        let unread = vm(&vsphere_machine(&machine("m")), &Default::default());
        let (objects, key) = (Objects::default(), Key::of(&unread));
        objects.undecodable.set("VSphereVM", key.clone(), Some(unread.metadata));
        assert!(objects.blocked_by_undecodable(Controller::Claims, &key));
        assert!(
            !objects.blocked_by_undecodable(Controller::Claims, &Key::new(key.namespace, "other"))
        );
    }

    #[test]
    fn an_unreadable_object_holds_up_the_passes_that_would_miss_it() {
        let owner = vsphere_machine(&machine("m"));
        let renamed = |name: &str, metadata| ObjectMeta { name: Some(name.into()), ..metadata };
        let own_vm = renamed("by-template", vm(&owner, &Default::default()).metadata);
        assert_eq!(held_by("VSphereVM", own_vm.clone()), [false, true, true, true]);
        assert_eq!(held_by("VSphereMachine", owner.metadata), [false, true, true, true]);
        assert_eq!(held_by("Machine", machine("m").metadata), [false, true, true, true]);
        assert_eq!(held_by("Machine", machine("other").metadata), [false, false, false, true]);
        assert_eq!(held_by("Cluster", cluster().metadata), [true; 4]);
        assert_eq!(held_by("VSphereCluster", vsphere_cluster().metadata), [true; 4]);
        assert_eq!(held_by("Cluster", renamed("other", cluster().metadata)), [false; 4]);
        let elsewhere = ObjectMeta { namespace: Some("elsewhere".into()), ..own_vm };
        assert_eq!(held_by("VSphereVM", elsewhere), [false; 4]);
    }
}
