//! An indexed cache of one kind, fed by a watch and by our own writes.
//!
//! kube's reflector has neither indexes nor a way to take in a write's result.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kube::Resource;
use parking_lot::RwLock;
use uuid::Uuid;

use super::{Key, Object, is_gone};

/// Something that objects can be found by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum IndexKey {
    /// It belongs to this Cluster.
    Cluster(Key),
    /// It is for this Machine.
    Machine(Key),
    /// It names, or is owned by, this VSphereCluster or VSphereMachine.
    Infrastructure(Key),
    /// Its VM has this BIOS or instance UUID.
    Uuid(Uuid),
    /// It is named for this VSphereVM.
    Vm(Key),
    /// It is in this VSphereDeploymentZone.
    Zone(String),
    /// It logs in with this VSphereClusterIdentity.
    Identity(String),
}

pub trait Cached: Object {
    /// Whether a missing CRD counts as an empty list.
    const IS_OPTIONAL: bool = false;
    /// Whether a cluster's login to its own vCenter depends on this kind.
    const IS_READ_FOR_LOGIN: bool = false;

    fn index_keys(&self) -> Vec<IndexKey> {
        vec![]
    }

    /// Drops what no controller reads, so that it costs no memory and enqueues nobody.
    fn trim(&mut self) {}

    /// Takes the other's copy of any large part that is equal, as the spec is among a MachineSet's machines.
    fn share_with(&mut self, _other: &Self) {}

    fn trimmed(mut self) -> Self {
        self.meta_mut().managed_fields = None;
        self.trim();
        // A copy has none of the spare room that decoding leaves in each list.
        self.clone()
    }
}

/// An object before and after. At least one side is there.
#[derive(Debug)]
pub struct Change<K> {
    pub old: Option<Arc<K>>,
    pub new: Option<Arc<K>>,
}

impl<K> Change<K> {
    pub fn sides(&self) -> impl Iterator<Item = &K> {
        self.old.iter().chain(&self.new).map(Arc::as_ref)
    }

    /// Whether the object came, went, or differs in the given part.
    pub fn affects<T: PartialEq>(&self, part: impl Fn(&K) -> T) -> bool {
        self.old.as_deref().map(&part) != self.new.as_deref().map(&part)
    }
}

pub struct Cache<K>(RwLock<Contents<K>>);

struct Contents<K> {
    objects: BTreeMap<Key, Arc<K>>,
    /// Flat, since most index keys find one object, and a set for each would cost kilobytes a machine.
    index: BTreeSet<(IndexKey, Key)>,
    /// The newest version that the watch has delivered.
    watched_version: u64,
}

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self(RwLock::new(Contents {
            objects: BTreeMap::new(),
            index: BTreeSet::new(),
            watched_version: 0,
        }))
    }
}

impl<K: Cached> Cache<K> {
    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.0.read().objects.get(key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<K>> {
        self.0.read().objects.values().cloned().collect()
    }

    pub fn find(&self, index_key: &IndexKey) -> Vec<Arc<K>> {
        self.0.read().under(index_key).cloned().collect()
    }

    pub fn first(&self, index_key: &IndexKey) -> Option<Arc<K>> {
        self.0.read().under(index_key).next().cloned()
    }

    /// Takes in a version that the watch has delivered. Returns whether it is held already, as
    /// the result of our own write is, so that it need not be decoded.
    pub fn watched_known(&self, object: &impl Resource) -> bool {
        let mut contents = self.0.write();
        let held = contents.objects.get(&Key::of(object));
        let is_known = held.is_some_and(|held| version(&**held) >= version(object));
        if is_known {
            contents.watched_version = contents.watched_version.max(version(object));
        }
        is_known
    }

    /// The watch saw the object added or changed.
    pub fn watched(&self, object: K) -> Option<Change<K>> {
        let mut contents = self.0.write();
        contents.watched_version = contents.watched_version.max(version(&object));
        contents.insert_if_newer(object)
    }

    /// The watch saw an undecodable object become readable. Our copy of it may be from before a
    /// restore of etcd, so its version says nothing.
    pub fn watched_mended(&self, object: K) -> Option<Change<K>> {
        let mut contents = self.0.write();
        contents.watched_version = version(&object);
        contents.replace(Key::of(&object), Some(Arc::new(object.trimmed())))
    }

    /// The watch saw the object go.
    pub fn watched_deletion(&self, object: &impl Resource) -> Option<Change<K>> {
        let mut contents = self.0.write();
        contents.watched_version = contents.watched_version.max(version(object));
        let key = Key::of(object);
        // We may have made a new object of that name already.
        let same = contents.objects.get(&key)?.meta().uid == object.meta().uid;
        same.then(|| contents.replace(key, None))?
    }

    /// The watch started afresh, with this complete list of trimmed objects.
    pub fn listed(&self, objects: Vec<Arc<K>>) -> Vec<Change<K>> {
        let mut contents = self.0.write();
        contents.watched_version =
            objects.iter().map(|object| version(&**object)).max().unwrap_or(0);
        let mut wanted: BTreeMap<_, _> =
            contents.objects.keys().map(|key| (key.clone(), None)).collect();
        wanted.extend(objects.into_iter().map(|object| (Key::of(&*object), Some(object))));
        let changes =
            wanted.into_iter().filter_map(|(key, object)| contents.replace(key, object)).collect();
        // Inserting in order leaves a tree half empty, and collecting fills it.
        contents.objects = std::mem::take(&mut contents.objects).into_iter().collect();
        contents.index = std::mem::take(&mut contents.index).into_iter().collect();
        changes
    }

    /// One of our writes returned this. It is ignored if the watch is past it,
    /// since the object may have gone meanwhile.
    pub fn wrote(&self, object: K) -> Option<Change<K>> {
        let (mut contents, key) = (self.0.write(), Key::of(&object));
        // The write that ends an object returns it under the version that it had before.
        let held = contents.objects.get(&key).map(|held| version(&**held));
        if is_gone(&object) && held == Some(version(&object)) {
            return contents.replace(key, Some(Arc::new(object.trimmed())));
        }
        (version(&object) > contents.watched_version).then(|| contents.insert_if_newer(object))?
    }
}

impl<K: Cached> Contents<K> {
    fn under(&self, index_key: &IndexKey) -> impl Iterator<Item = &Arc<K>> {
        let entries = self.index.range((index_key.clone(), Key::global(""))..);
        entries
            .take_while(move |(own, _)| own == index_key)
            .filter_map(|(_, key)| self.objects.get(key))
    }

    fn insert_if_newer(&mut self, object: K) -> Option<Change<K>> {
        let key = Key::of(&object);
        let newer = self.objects.get(&key).is_none_or(|held| version(&**held) < version(&object));
        if !newer {
            return None;
        }
        let mut object = object.trimmed();
        // The machines of a MachineSet have neighbouring names.
        let neighbours =
            [self.objects.range(..=&key).next_back(), self.objects.range(&key..).next()];
        neighbours.into_iter().flatten().for_each(|(_, other)| object.share_with(other));
        self.replace(key, Some(Arc::new(object)))
    }

    fn replace(&mut self, key: Key, new: Option<Arc<K>>) -> Option<Change<K>> {
        let old = match &new {
            Some(new) => self.objects.insert(key.clone(), new.clone()),
            None => self.objects.remove(&key),
        };
        let [before, after] = [&old, &new].map(|it| it.as_deref().map_or(vec![], K::index_keys));
        if before != after {
            for index_key in before {
                self.index.remove(&(index_key, key.clone()));
            }
            self.index.extend(after.into_iter().map(|index_key| (index_key, key.clone())));
        }
        (old != new).then_some(Change { old, new })
    }
}

/// Kubernetes guarantees that the versions of one kind are increasing integers.
fn version(object: &impl Resource) -> u64 {
    object.meta().resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
    use mooring_api::{external::capi::Machine, v1beta2::VSphereMachine};

    use super::*;

    fn machine(uid: &str, version: u64, cluster: &str) -> Machine {
        let mut machine = Machine::default();
        machine.metadata.name = Some("m".into());
        machine.metadata.uid = Some(uid.into());
        machine.metadata.resource_version = Some(version.to_string());
        machine.spec.cluster_name = cluster.into();
        machine
    }

    fn held(cache: &Cache<Machine>) -> Option<u64> {
        cache.get(&Key::new("", "m")).map(|machine| version(&*machine))
    }

    #[test]
    fn a_lagging_watch_does_not_undo_a_write() {
        let cache = Cache::default();
        assert!(cache.wrote(machine("a", 10, "c")).is_some());
        assert!(cache.watched_known(&machine("a", 9, "c")));
        assert!(!cache.watched_known(&machine("a", 11, "c")));
        assert!(cache.watched(machine("a", 9, "c")).is_none());
        assert!(cache.watched(machine("a", 10, "c")).is_none());
        assert_eq!(held(&cache), Some(10));
    }

    #[test]
    fn a_late_reply_does_not_bring_back_a_deleted_object() {
        let cache = Cache::default();
        cache.watched(machine("a", 1, "c"));
        cache.watched_deletion(&machine("a", 3, "c"));
        assert!(cache.wrote(machine("a", 2, "c")).is_none());
        assert_eq!(held(&cache), None);
    }

    #[test]
    fn a_mended_object_replaces_a_copy_from_before_a_restore() {
        let cache = Cache::default();
        cache.listed(vec![Arc::new(machine("a", 900, "c"))]);
        assert!(cache.watched_mended(machine("a", 12, "c")).is_some());
        assert!(cache.wrote(machine("a", 13, "c")).is_some());
        assert_eq!(held(&cache), Some(13));
    }

    #[test]
    fn the_removal_of_a_last_finalizer_shows_before_the_watch_tells_of_it() {
        let cache = Cache::default();
        let mut released = machine("a", 1, "c");
        released.metadata.deletion_timestamp = Some(Time(crate::fixtures::now()));
        let mut deleting = released.clone();
        deleting.metadata.finalizers = Some(vec!["f".into()]);
        cache.watched(deleting);
        assert!(cache.wrote(released.clone()).is_some_and(|it| is_gone(&*it.new.unwrap())));
        cache.watched_deletion(&machine("a", 2, "c"));
        assert!(cache.wrote(released).is_none());
    }

    #[test]
    fn neighbours_share_a_spec_only_if_it_is_equal() {
        let cache = Cache::default();
        let spec_of = |name: &str, template: &str| {
            let mut machine = VSphereMachine::new(name, Default::default());
            Arc::make_mut(&mut machine.spec.vm).template = template.into();
            cache.watched(machine).unwrap().new.unwrap().spec.vm.clone()
        };
        let [b, a, c] = [("b", "old"), ("a", "old"), ("c", "new")].map(|(n, t)| spec_of(n, t));
        assert!(Arc::ptr_eq(&a, &b));
        assert_eq!([&a.template, &c.template], ["old", "new"]);
    }

    #[test]
    fn an_old_deletion_spares_a_new_object_of_that_name() {
        let cache = Cache::default();
        cache.wrote(machine("b", 5, "c"));
        assert!(cache.watched_deletion(&machine("a", 4, "c")).is_none());
        assert_eq!(held(&cache), Some(5));
    }

    #[test]
    fn a_list_replaces_objects_and_indexes_even_with_older_versions() {
        let cache = Cache::default();
        cache.watched(machine("a", 9, "before"));
        assert_eq!(cache.listed(vec![machine("a", 2, "after").into()]).len(), 1);
        let count = |cluster| cache.find(&IndexKey::Cluster(Key::new("", cluster))).len();
        assert_eq!((held(&cache), count("before"), count("after")), (Some(2), 0, 1));
        assert!(cache.listed(vec![])[0].new.is_none());
    }
}
