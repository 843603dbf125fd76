//! The controllers. Each `reconcile` is one pass: observe, decide, act.

pub mod brake;
mod capacity;
mod claims;
pub mod cluster;
#[cfg(test)]
pub(crate) mod fixtures;
mod identity;
pub mod machine;
mod modules;
pub mod narration;
mod orphan_vms;
mod patience;
pub mod repair;
mod secret_hold;
pub mod vm;
pub(crate) mod watch_filter;
mod zone;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::{
    context::Context,
    scope::Scope,
    state::Key,
    world::{ApiError, Object, World},
};

/// An unreadable object is in no index, so its end wakes nobody.
const OBSCURED_RETRY: Duration = Duration::from_secs(5);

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
    /// Keyed by VSphereVM, which may be gone.
    Claims,
    /// Keyed by VSphereCluster.
    Modules,
    /// Keyed by VSphereClusterIdentity.
    Identity,
    /// Keyed by VSphereDeploymentZone.
    Zone,
    /// Keyed by VSphereMachineTemplate.
    Capacity,
}

/// When a deadline or a back-off calls for the next pass, if one does.
pub type PassResult = Result<Option<Timestamp>, ApiError>;

impl Controller {
    pub const ALL: [Self; 10] = [
        Self::Cluster,
        Self::Machine,
        Self::Vm,
        Self::Repair,
        Self::OrphanVms,
        Self::Claims,
        Self::Modules,
        Self::Identity,
        Self::Zone,
        Self::Capacity,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Machine => "machine",
            Self::Vm => "vm",
            Self::Repair => "repair",
            Self::OrphanVms => "orphan-vms",
            Self::Claims => "claims",
            Self::Modules => "modules",
            Self::Identity => "identity",
            Self::Zone => "zone",
            Self::Capacity => "capacity",
        }
    }

    /// A repair pass looks at a whole cluster, so changes are gathered first.
    pub fn debounce(self) -> Duration {
        if self == Self::Repair { Duration::from_millis(250) } else { Duration::ZERO }
    }

    /// Makes one pass. The caller never runs two at once for the same key.
    pub async fn reconcile(self, context: &Context<impl World>, key: &Key) -> PassResult {
        if !watch_filter::admits(context, self, key) {
            return Ok(None);
        }
        if context.objects.is_obscured(self, key) {
            return Ok(Some(context.now() + OBSCURED_RETRY));
        }
        match self {
            Self::Cluster => cluster::reconcile(context, key).await,
            Self::Machine => machine::reconcile(context, key).await,
            Self::Vm => vm::reconcile(context, key).await,
            Self::Repair => repair::reconcile(context, key).await,
            Self::OrphanVms => orphan_vms::reconcile(context, key).await,
            Self::Claims => claims::reconcile(context, key).await,
            Self::Modules => modules::reconcile(context, key).await,
            Self::Identity => identity::reconcile(context, key).await,
            Self::Zone => zone::reconcile(context, key).await,
            Self::Capacity => capacity::reconcile(context, key).await,
        }
    }
}

/// What passes remember between them. Losing it costs time, never safety.
#[derive(Default)]
pub(crate) struct Memory {
    patience: patience::Patience,
    waits: narration::Waits,
    vms: Mutex<BTreeMap<Key, vm::Memory>>,
    /// Those that this process has made.
    stand_ins: Mutex<BTreeSet<Key>>,
    full_datastores: vm::FullDatastores,
    /// The BIOS and instance UUIDs of VMs whose deletion this process finished, and when.
    finished: Mutex<BTreeMap<Uuid, Timestamp>>,
    /// By Cluster.
    repairs: Mutex<BTreeMap<Key, repair::Memory>>,
    braked: Mutex<BTreeSet<Key>>,
    /// The instance UUIDs of orphan VMs, by the VSphereCluster that found them.
    orphan_vms: Mutex<BTreeMap<Key, BTreeSet<String>>>,
    /// By the VSphereVM that the claims are named for.
    held_claims: Mutex<BTreeMap<Key, claims::Hold>>,
    /// By VSphereCluster.
    modules: Mutex<BTreeMap<Key, modules::Memory>>,
    zone_checks: Mutex<BTreeMap<Key, zone::Check>>,
}

impl Memory {
    fn finish(&self, uuid: Uuid, now: Timestamp) {
        const KEPT_FOR: Duration = Duration::from_secs(3600);
        let mut finished = self.finished.lock();
        finished.retain(|_, &mut time| now < time + KEPT_FOR);
        finished.insert(uuid, now);
    }

    /// The VSphereClusters whose last search found orphan VMs.
    pub fn finders_of_orphans(&self) -> Vec<Key> {
        self.orphan_vms.lock().keys().cloned().collect()
    }

    fn is_finished(&self, uuid: Uuid) -> bool {
        self.finished.lock().contains_key(&uuid)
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
    // The API server stores an empty list as none, and the result must compare equal to that.
    object.meta_mut().finalizers.take_if(|left| left.is_empty());
    object
}

/// A zone or an identity, with the marks of being looked after by this process.
fn holding<K: Object>(object: &K, finalizer: &str, scope: &Scope) -> K {
    let mut held = match has_finalizer(object, finalizer) {
        true => object.clone(),
        false => with_finalizer(object, finalizer),
    };
    scope.mark(&mut held);
    held
}

/// Whether a selector matches an object's labels, or what is wrong with it.
fn selects(selector: &LabelSelector, object: &impl Object) -> Result<bool, String> {
    let selector = Selector::try_from(selector.clone()).map_err(|error| error.to_string())?;
    Ok(selector.matches(object.labels()))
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
