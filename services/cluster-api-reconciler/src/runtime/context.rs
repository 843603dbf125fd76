//! What every reconcile has to hand, and its writes.
//!
//! A write's result goes straight into the cache, so the next reconcile never decides
//! on a version older than one that this process wrote.

use std::sync::Arc;

use jiff::Timestamp;
use mooring_api::{
    status::conditions,
    v1beta2::{Condition, VSphereCluster},
};
use serde::Serialize;

use super::{
    metrics::Metrics,
    settings::Settings,
    spans::WaitSpans,
    status_debounce::StatusDebounce,
    triggers::Triggers,
    world::{AnnotationChanges, ApiError, Event, World},
};
use crate::{
    runtime::world::Disposable,
    state::{
        Absences, BusyVms, Cached, ClusterSizes, Controller, FinishedVms, Key, ModuleHealth,
        Object, Objects, OrphanFinders, StandIns, VmStates, WriteOffs, is_gone,
    },
};

pub struct Context<W> {
    pub world: W,
    pub settings: Settings,
    pub metrics: Metrics,
    pub objects: Objects,
    pub vm_states: VmStates,
    pub(crate) absences: Absences,
    pub(crate) busy_vms: BusyVms,
    pub(crate) cluster_sizes: ClusterSizes,
    pub(crate) finished_vms: FinishedVms,
    pub(crate) stand_ins: StandIns,
    pub(crate) write_offs: WriteOffs,
    pub(crate) module_health: ModuleHealth,
    pub(crate) orphan_finders: OrphanFinders,
    pub(crate) status_debounce: StatusDebounce,
    pub(crate) wait_spans: WaitSpans,
}

impl<W: World> Context<W> {
    /// A context that knows nothing yet, as after a restart.
    pub fn new(world: W, settings: Settings, metrics: Metrics) -> Self {
        Self {
            world,
            settings,
            metrics,
            objects: Objects::default(),
            vm_states: VmStates::default(),
            absences: Absences::default(),
            busy_vms: BusyVms::default(),
            cluster_sizes: ClusterSizes::default(),
            finished_vms: FinishedVms::default(),
            stand_ins: StandIns::default(),
            write_offs: WriteOffs::default(),
            module_health: ModuleHealth::default(),
            orphan_finders: OrphanFinders::default(),
            status_debounce: StatusDebounce::default(),
            wait_spans: WaitSpans::default(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.world.now()
    }

    pub fn enqueue(&self, controller: Controller, key: Key) {
        self.world.enqueue(controller, key, self.now() + controller.debounce());
    }

    pub(crate) async fn read<K: Cached>(&self, key: &Key) -> Result<Option<Arc<K>>, ApiError> {
        Ok(self.world.read::<K>(key).await?.map(|object| Arc::new(object.trimmed())))
    }

    /// The same, for an object that something may not name.
    pub(crate) async fn read_if_named<K: Cached>(
        &self,
        key: Option<Key>,
    ) -> Result<Option<Arc<K>>, ApiError> {
        match key {
            Some(key) => self.read(&key).await,
            None => Ok(None),
        }
    }

    pub(crate) async fn create<K: Triggers + Serialize>(&self, object: &K) -> Result<(), ApiError> {
        self.world.create(object).await.map(|created| self.wrote(created))
    }

    pub(crate) async fn update<K: Triggers + Serialize>(
        &self,
        old: &K,
        new: &K,
    ) -> Result<(), ApiError> {
        self.world.update(old, new).await.map(|updated| self.wrote(updated))
    }

    /// Writes a status if it differs, with an Event for each new wait or trouble in it.
    pub(crate) async fn update_status<K>(&self, old: &K, new: &K) -> Result<(), ApiError>
    where
        K: Triggers + Serialize + conditions::HasConditions,
    {
        if old != new && !is_gone(old) {
            self.wrote(self.world.update_status(old, new).await?);
            for event in news(new, old.conditions(), new.conditions()) {
                self.publish(event);
            }
        }
        Ok(())
    }

    pub(crate) async fn annotate(
        &self,
        cluster: &VSphereCluster,
        changes: &AnnotationChanges,
    ) -> Result<(), ApiError> {
        if !changes.is_empty() {
            self.wrote(self.world.annotate(cluster, changes).await?);
        }
        Ok(())
    }

    pub(crate) async fn remove_annotation<K: Triggers>(
        &self,
        object: &K,
        key: &str,
    ) -> Result<(), ApiError> {
        self.world.remove_annotation(object, key).await.map(|changed| self.wrote(changed))
    }

    pub(crate) async fn label<K: Triggers>(
        &self,
        object: &K,
        key: &str,
        value: &str,
    ) -> Result<(), ApiError> {
        self.world.label(object, key, value).await.map(|labelled| self.wrote(labelled))
    }

    pub(crate) async fn delete<K: Triggers + Disposable>(
        &self,
        object: &K,
    ) -> Result<(), ApiError> {
        if let Some(deleting) = self.world.delete(object).await? {
            self.wrote(deleting);
        }
        Ok(())
    }

    pub(crate) fn publish(&self, event: Event) {
        let (kind, name) = (event.about.kind.as_deref(), event.about.name.as_deref());
        if event.warning {
            tracing::warn!(kind, name, reason = event.reason, "{}", event.note)
        } else {
            tracing::info!(kind, name, reason = event.reason, "{}", event.note)
        }
        self.world.publish(event);
    }

    pub(crate) fn wrote<K: Triggers>(&self, object: K) {
        self.changed(K::cache(&self.objects).wrote(object));
    }
}

fn news<'a>(
    object: &'a impl Object,
    old: &'a [Condition],
    new: &'a [Condition],
) -> impl Iterator<Item = Event> + 'a {
    let is_new = move |condition: &&Condition| {
        conditions::find(old, &condition.type_).is_none_or(|before| {
            before.reason != condition.reason || before.message != condition.message
        })
    };
    new.iter()
        .filter(|condition| condition.type_ != conditions::READY && !conditions::is_good(condition))
        .filter(is_new)
        .map(move |condition| Event::of_condition(object, condition))
}
