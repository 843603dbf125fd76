//! The controllers. Each `reconcile` is one pass: observe, decide, act.

pub mod brake;
pub mod cluster;
#[cfg(test)]
mod fixtures;
pub mod machine;
mod orphan_vms;
mod patience;
pub mod repair;
pub mod vm;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::{
    context::Context,
    state::Key,
    world::{ApiError, Object, World},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Controller {
    /// Keyed by VSphereCluster.
    Cluster,
    /// Keyed by VSphereMachine.
    Machine,
    /// Keyed by VSphereVM.
    Vm,
    /// Keyed by Cluster.
    Repair,
    /// Keyed by VSphereCluster.
    OrphanVms,
}

/// When a deadline or a back-off calls for the next pass, if one does.
pub type PassResult = Result<Option<Timestamp>, ApiError>;

impl Controller {
    pub const ALL: [Self; 5] =
        [Self::Cluster, Self::Machine, Self::Vm, Self::Repair, Self::OrphanVms];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Machine => "machine",
            Self::Vm => "vm",
            Self::Repair => "repair",
            Self::OrphanVms => "orphan-vms",
        }
    }

    /// A repair pass looks at a whole cluster, so changes are gathered first.
    pub fn debounce(self) -> Duration {
        if self == Self::Repair { Duration::from_millis(250) } else { Duration::ZERO }
    }

    /// Makes one pass. The caller never runs two at once for the same key.
    pub async fn reconcile(self, context: &Context<impl World>, key: &Key) -> PassResult {
        match self {
            Self::Cluster => cluster::reconcile(context, key).await,
            Self::Machine => machine::reconcile(context, key).await,
            Self::Vm => vm::reconcile(context, key).await,
            Self::Repair => repair::reconcile(context, key).await,
            Self::OrphanVms => orphan_vms::reconcile(context, key).await,
        }
    }
}

/// What passes remember between them. Losing it costs time, never safety.
#[derive(Default)]
pub(crate) struct Memory {
    patience: patience::Patience,
    vms: Mutex<BTreeMap<Key, vm::Memory>>,
    full_datastores: vm::FullDatastores,
    /// The BIOS UUIDs of VMs whose deletion this process finished, and when.
    finished: Mutex<BTreeMap<Uuid, Timestamp>>,
    /// By Cluster.
    repairs: Mutex<BTreeMap<Key, repair::Memory>>,
    braked: Mutex<BTreeSet<Key>>,
    /// The instance UUIDs of orphan VMs, by the VSphereCluster that found them.
    orphan_vms: Mutex<BTreeMap<Key, BTreeSet<String>>>,
}

impl Memory {
    fn finish(&self, bios_uuid: Uuid, now: Timestamp) {
        const KEPT_FOR: Duration = Duration::from_secs(3600);
        let mut finished = self.finished.lock();
        finished.retain(|_, &mut time| now < time + KEPT_FOR);
        finished.insert(bios_uuid, now);
    }

    fn is_finished(&self, bios_uuid: Uuid) -> bool {
        self.finished.lock().contains_key(&bios_uuid)
    }
}

fn has_finalizer(object: &impl Object, finalizer: &str) -> bool {
    object.finalizers().iter().any(|present| present == finalizer)
}

fn with_finalizer<K: Object>(object: &K, finalizer: &str) -> K {
    let mut object = without_finalizer(object, finalizer);
    object.finalizers_mut().push(finalizer.to_owned());
    object
}

fn without_finalizer<K: Object>(object: &K, finalizer: &str) -> K {
    let mut object = object.clone();
    object.finalizers_mut().retain(|present| present != finalizer);
    object
}

/// Makes `owner` an owner of the object, in place of any older object of its kind and name.
/// As with CAPV, it is not a controller and does not block deletion.
fn set_owner(object: &mut impl Object, owner: &impl Object) {
    let Some(new) = owner.owner_ref(&()) else { return };
    let owners = object.owner_references_mut();
    match owners.iter_mut().find(|old| old.kind == new.kind && old.name == new.name) {
        Some(old) => *old = new,
        None => owners.push(new),
    }
}

pub(crate) fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}

/// A time as conditions show it.
fn clock(time: Timestamp) -> String {
    format!("{time:.0}")
}
