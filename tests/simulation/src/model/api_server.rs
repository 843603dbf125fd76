//! The management cluster's API server: versions, finalizers and watches.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use cluster_api_reconciler::state::Object;
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{ResourceExt, api::ObjectMeta};
use mooring_api::{
    external::capi::{self, Cluster, KubeadmControlPlane, Machine, MachineHealthCheck, MachineSet},
    status::conditions::whole_seconds,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};

use super::Model;
use crate::{
    event_queue::{Millis, Stimulus, timestamp},
    journal::note,
};

pub const NAMESPACE: &str = "default";
/// Where the copies of a restore drill are, whichever management cluster that is in.
pub const DRILL: &str = "drill";

/// How a store knows an object: by its name, unless it is a drill's.
pub fn id(namespace: &str, name: &str) -> String {
    if namespace == DRILL { format!("{DRILL}/{name}") } else { name.to_owned() }
}

pub fn id_of(object: &impl Object) -> String {
    id(object.meta().namespace.as_deref().unwrap_or_default(), &object.name_any())
}

pub fn is_drills(object: &impl Object) -> bool {
    object.meta().namespace.as_deref() == Some(DRILL)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Cluster,
    ControlPlane,
    MachineSet,
    Machine,
    HealthCheck,
    VSphereCluster,
    VSphereMachine,
    VSphereVM,
    Remediation,
}

impl Kind {
    /// Owners come before what they own.
    pub const ALL: [Self; 9] = [
        Self::Cluster,
        Self::ControlPlane,
        Self::MachineSet,
        Self::Machine,
        Self::HealthCheck,
        Self::VSphereCluster,
        Self::VSphereMachine,
        Self::VSphereVM,
        Self::Remediation,
    ];
}

/// Calls a generic method with the type that a [`Kind`] names. With `if watched`, it does nothing
/// for the kinds that the reconciler has no cache of.
macro_rules! with_kind {
    (if watched $kind:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {{
        use mooring_api::{external::capi, v1beta2};
        use $crate::model::Kind;
        match $kind {
            Kind::ControlPlane | Kind::MachineSet => Default::default(),
            Kind::Cluster => $receiver.$method::<capi::Cluster>($($argument),*),
            Kind::Machine => $receiver.$method::<capi::Machine>($($argument),*),
            Kind::HealthCheck => $receiver.$method::<capi::MachineHealthCheck>($($argument),*),
            Kind::VSphereCluster => $receiver.$method::<v1beta2::VSphereCluster>($($argument),*),
            Kind::VSphereMachine => $receiver.$method::<v1beta2::VSphereMachine>($($argument),*),
            Kind::VSphereVM => $receiver.$method::<v1beta2::VSphereVM>($($argument),*),
            Kind::Remediation => $receiver.$method::<v1beta2::VSphereRemediation>($($argument),*),
        }
    }};
    ($kind:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {{
        use mooring_api::external::capi::{KubeadmControlPlane, MachineSet};
        match $kind {
            $crate::model::Kind::ControlPlane => $receiver.$method::<KubeadmControlPlane>($($argument),*),
            $crate::model::Kind::MachineSet => $receiver.$method::<MachineSet>($($argument),*),
            watched => $crate::model::with_kind!(if watched watched, $receiver.$method($($argument),*)),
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
    /// By [`Side`]: what its reconciler's watch has yet to deliver.
    pub backlogs: [Vec<WatchEvent<K>>; 2],
}

#[derive(Clone, Default)]
pub struct ApiServer {
    pub version: u64,
    /// Stands for the uid of `kube-system`.
    pub installation: u64,
    pub are_webhooks_down: bool,
    /// Its objects are all being deleted, and no new one can be made.
    pub deleted_crd: Option<Kind>,
    /// The CRD that was last installed again, and when.
    pub reinstalled_crd: Option<(Kind, Millis)>,
    /// Mooring's records of what was left, by name.
    pub left: BTreeMap<String, ConfigMap>,
    pub clusters: Store<Cluster>,
    pub control_planes: Store<KubeadmControlPlane>,
    pub machine_sets: Store<MachineSet>,
    pub machines: Store<Machine>,
    pub health_checks: Store<MachineHealthCheck>,
    pub vsphere_clusters: Store<VSphereCluster>,
    pub vsphere_machines: Store<VSphereMachine>,
    pub vms: Store<VSphereVM>,
    pub remediations: Store<VSphereRemediation>,
}

impl ApiServer {
    pub fn locate<K: Object>(&mut self) -> (Kind, &mut Store<K>) {
        let stores: [&mut dyn Any; 9] = [
            &mut self.clusters,
            &mut self.control_planes,
            &mut self.machine_sets,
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

    pub fn metadata(&self, kind: &str, id: &str) -> Option<&ObjectMeta> {
        match kind {
            "Cluster" => Some(&self.clusters.objects.get(id)?.metadata),
            "KubeadmControlPlane" => Some(&self.control_planes.objects.get(id)?.metadata),
            "MachineSet" => Some(&self.machine_sets.objects.get(id)?.metadata),
            "Machine" => Some(&self.machines.objects.get(id)?.metadata),
            "VSphereMachine" => Some(&self.vsphere_machines.objects.get(id)?.metadata),
            other => panic!("no object of the model is owned by a {other}"),
        }
    }

    /// The very object that a reference of this one names.
    pub fn owner(&self, of: &ObjectMeta, owner: &OwnerReference) -> Option<&ObjectMeta> {
        let found = self
            .metadata(&owner.kind, &id(of.namespace.as_deref().unwrap_or_default(), &owner.name));
        found.filter(|found| found.uid.as_ref() == Some(&owner.uid))
    }

    /// Whether every owner reference, from this object upwards, resolves.
    pub fn has_whole_chain(&self, object: &ObjectMeta) -> bool {
        let mut owners = object.owner_references.iter().flatten();
        owners
            .all(|owner| self.owner(object, owner).is_some_and(|found| self.has_whole_chain(found)))
    }
}

impl<K: Object> Store<K> {
    pub fn get(&self, name: &str) -> Option<Arc<K>> {
        self.objects.get(name).cloned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.objects.contains_key(name)
    }

    /// A drill's copies apart.
    pub fn all(&self) -> Vec<Arc<K>> {
        self.objects.values().filter(|object| !is_drills(&***object)).cloned().collect()
    }

    pub fn of_drill(&self) -> Vec<Arc<K>> {
        self.objects.values().filter(|object| is_drills(&***object)).cloned().collect()
    }

    pub fn of_cluster(&self, cluster: &str) -> Vec<Arc<K>> {
        let belongs = |object: &&Arc<K>| {
            !is_drills(&***object)
                && object.labels().get(capi::CLUSTER_NAME_LABEL).is_some_and(|name| name == cluster)
        };
        self.objects.values().filter(belongs).cloned().collect()
    }
}

impl Model {
    pub fn create<K: Object>(&mut self, mut object: K) -> Arc<K> {
        let meta = object.meta_mut();
        meta.namespace.get_or_insert(NAMESPACE.into());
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
        let (name, side, object) = (id_of(&object), self.watcher_of(&object), Arc::new(object));
        if goes {
            note!(self, "api: {} {name} is gone", K::kind(&()));
        }
        let (kind, store) = self.api.locate::<K>();
        let event = if goes {
            store.objects.remove(&name);
            WatchEvent::Deleted(object.clone())
        } else {
            store.objects.insert(name, object.clone());
            WatchEvent::Applied(object.clone())
        };
        let backlog = &mut store.backlogs[side as usize];
        if !matches!(kind, Kind::ControlPlane | Kind::MachineSet) {
            backlog.push(event);
        }
        if backlog.len() == 1 {
            self.events.stimulate_side(
                side,
                self.random.span(1, 200),
                Stimulus::WatchDelivers(kind),
            );
        }
        self.stir();
        object
    }
}
