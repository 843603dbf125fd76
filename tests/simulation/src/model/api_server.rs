//! The management cluster's API server: versions, finalizers, watches and garbage collection.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use cluster_api_reconciler::state::Object;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt};
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineHealthCheck},
    status::conditions::whole_seconds,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};

use super::Model;
use crate::{
    event_queue::{Stimulus, timestamp},
    journal::note,
};

pub const NAMESPACE: &str = "default";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Cluster,
    Machine,
    HealthCheck,
    VSphereCluster,
    VSphereMachine,
    VSphereVM,
    Remediation,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Cluster,
        Self::Machine,
        Self::HealthCheck,
        Self::VSphereCluster,
        Self::VSphereMachine,
        Self::VSphereVM,
        Self::Remediation,
    ];
}

/// Calls a generic method with the type that a [`Kind`] names.
macro_rules! with_kind {
    ($kind:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {{
        use mooring_api::{external::capi, v1beta2};
        use $crate::model::Kind;
        match $kind {
            Kind::Cluster => $receiver.$method::<capi::Cluster>($($argument),*),
            Kind::Machine => $receiver.$method::<capi::Machine>($($argument),*),
            Kind::HealthCheck => $receiver.$method::<capi::MachineHealthCheck>($($argument),*),
            Kind::VSphereCluster => $receiver.$method::<v1beta2::VSphereCluster>($($argument),*),
            Kind::VSphereMachine => $receiver.$method::<v1beta2::VSphereMachine>($($argument),*),
            Kind::VSphereVM => $receiver.$method::<v1beta2::VSphereVM>($($argument),*),
            Kind::Remediation => $receiver.$method::<v1beta2::VSphereRemediation>($($argument),*),
        }
    }};
}

pub(crate) use with_kind;

#[derive(Clone)]
pub enum WatchEvent<K> {
    Applied(Arc<K>),
    Deleted(Arc<K>),
}

#[derive(Clone, Default)]
pub struct Store<K> {
    pub objects: BTreeMap<String, Arc<K>>,
    /// What the reconciler's watch has yet to deliver.
    pub backlog: Vec<WatchEvent<K>>,
}

#[derive(Clone, Default)]
pub struct ApiServer {
    pub version: u64,
    pub clusters: Store<Cluster>,
    pub machines: Store<Machine>,
    pub health_checks: Store<MachineHealthCheck>,
    pub vsphere_clusters: Store<VSphereCluster>,
    pub vsphere_machines: Store<VSphereMachine>,
    pub vms: Store<VSphereVM>,
    pub remediations: Store<VSphereRemediation>,
}

impl ApiServer {
    fn locate<K: Object>(&mut self) -> (Kind, &mut Store<K>) {
        let stores: [&mut dyn Any; 7] = [
            &mut self.clusters,
            &mut self.machines,
            &mut self.health_checks,
            &mut self.vsphere_clusters,
            &mut self.vsphere_machines,
            &mut self.vms,
            &mut self.remediations,
        ];
        let mut stores = Kind::ALL.into_iter().zip(stores);
        stores
            .find_map(|(kind, store)| Some((kind, store.downcast_mut()?)))
            .unwrap_or_else(|| panic!("the model does not store the kind {}", K::kind(&())))
    }

    pub fn store<K: Object>(&mut self) -> &mut Store<K> {
        self.locate().1
    }

    pub fn has(&self, owner: &OwnerReference) -> bool {
        let is = |meta: &kube::api::ObjectMeta| meta.uid.as_ref() == Some(&owner.uid);
        match owner.kind.as_str() {
            "Cluster" => self.clusters.get(&owner.name).is_some_and(|o| is(o.meta())),
            "Machine" => self.machines.get(&owner.name).is_some_and(|o| is(o.meta())),
            "VSphereMachine" => {
                self.vsphere_machines.get(&owner.name).is_some_and(|o| is(o.meta()))
            }
            // MachineSets and control planes are not objects here, and never go first.
            _ => true,
        }
    }
}

impl<K: Object> Store<K> {
    pub fn get(&self, name: &str) -> Option<Arc<K>> {
        self.objects.get(name).cloned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.objects.contains_key(name)
    }

    pub fn all(&self) -> Vec<Arc<K>> {
        self.objects.values().cloned().collect()
    }

    pub fn of_cluster(&self, cluster: &str) -> Vec<Arc<K>> {
        let belongs = |object: &&Arc<K>| {
            object.labels().get(capi::CLUSTER_NAME_LABEL).is_some_and(|name| name == cluster)
        };
        self.objects.values().filter(belongs).cloned().collect()
    }
}

impl Model {
    pub fn create<K: Object>(&mut self, mut object: K) -> Arc<K> {
        let meta = object.meta_mut();
        meta.namespace = Some(NAMESPACE.into());
        meta.uid = Some(self.random.uuid().to_string());
        meta.creation_timestamp = Some(whole_seconds(timestamp(self.now())));
        meta.deletion_timestamp = None;
        self.save(object)
    }

    /// Stores a new version. A deleting object goes with its last finalizer.
    pub fn save<K: Object>(&mut self, object: K) -> Arc<K> {
        let goes = capi::is_deleting(&object) && object.finalizers().is_empty();
        self.commit(object, goes)
    }

    pub fn edit<K: Object>(&mut self, name: &str, change: impl FnOnce(&mut K)) {
        if let Some(old) = self.api.store::<K>().get(name) {
            let mut new = K::clone(&old);
            change(&mut new);
            if new != *old {
                self.save(new);
            }
        }
    }

    pub fn delete<K: Object>(&mut self, name: &str) {
        if self.api.store::<K>().get(name).is_some_and(|object| !capi::is_deleting(&*object)) {
            let now = whole_seconds(timestamp(self.now()));
            self.edit(name, |object: &mut K| object.meta_mut().deletion_timestamp = Some(now));
        }
    }

    /// Removes an object in spite of its finalizers.
    pub fn erase<K: Object>(&mut self, name: &str) {
        if let Some(object) = self.api.store::<K>().get(name) {
            self.commit(K::clone(&object), true);
        }
    }

    fn commit<K: Object>(&mut self, mut object: K, goes: bool) -> Arc<K> {
        self.api.version += 1;
        let meta = object.meta_mut();
        meta.resource_version = Some(self.api.version.to_string());
        // As in the real one, what is empty comes back absent.
        meta.finalizers.take_if(|list| list.is_empty());
        meta.owner_references.take_if(|list| list.is_empty());
        meta.annotations.take_if(|map| map.is_empty());
        meta.labels.take_if(|map| map.is_empty());
        let (name, object) = (object.name_any(), Arc::new(object));
        if goes {
            note!(self, "api: {} {name} is gone", K::kind(&()));
        }
        let (kind, store) = self.api.locate::<K>();
        if goes {
            store.objects.remove(&name);
            store.backlog.push(WatchEvent::Deleted(object.clone()));
        } else {
            store.objects.insert(name, object.clone());
            store.backlog.push(WatchEvent::Applied(object.clone()));
        }
        if store.backlog.len() == 1 {
            self.events.stimulate(self.random.span(1, 200), Stimulus::WatchDelivers(kind));
        }
        self.stir();
        object
    }

    pub(super) fn collect_garbage(&mut self) {
        self.collect::<VSphereMachine>();
        self.collect::<VSphereVM>();
        self.collect::<VSphereRemediation>();
    }

    fn collect<K: Object>(&mut self) {
        for object in self.api.store::<K>().all() {
            let owners = object.owner_references();
            if owners.is_empty()
                || capi::is_deleting(&*object)
                || owners.iter().any(|owner| self.api.has(owner))
            {
                continue;
            }
            note!(self, "garbage collector: deletes {} {}", K::kind(&()), object.name_any());
            self.journal.count("garbage collected");
            self.delete::<K>(&object.name_any());
        }
    }
}
