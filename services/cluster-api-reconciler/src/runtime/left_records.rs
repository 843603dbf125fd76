//! Keeps the records of what deletions have left, in Mooring's own namespace.

use k8s_openapi::api::core::v1::ConfigMap;
use mooring_api::{
    stored::left::{self, Kind, Left},
    v1beta2::VSphereCluster,
};
use uuid::Uuid;

use super::{
    context::Context,
    world::{ApiError, World},
};
use crate::state::{Controller, Key};

impl<W: World> Context<W> {
    /// It takes the place of an older record of the same thing.
    pub(crate) async fn record_left(&self, left: &Left) -> Result<(), ApiError> {
        let namespace = &self.settings.scope.records_namespace;
        let record = left.to_config_map(namespace);
        let mut created = self.world.create(&record).await;
        if matches!(created, Err(ApiError::Exists)) {
            created = match self.world.delete(&record).await {
                Ok(_) | Err(ApiError::Stale) => self.world.create(&record).await,
                // It may have been deleted all the same.
                Err(error) => Err(error),
            };
        }
        match created {
            Ok(_) => {
                self.left_record_changed(&Key::of(&record), Some(left.clone()));
                Ok(())
            }
            Err(ApiError::Exists) => Ok(()),
            Err(error) => {
                let cause = match error {
                    ApiError::Stale => "it does not exist".to_owned(),
                    other => other.to_string(),
                };
                Err(ApiError::Failed(format!(
                    "no ConfigMap could be made in the namespace {namespace}: {cause}"
                )))
            }
        }
    }

    /// The VM has an object again. A record that stays by mistake does no harm, so this cannot fail.
    pub(crate) async fn forget_left(&self, id: Uuid) {
        for kind in [Kind::Vm, Kind::MissingVm] {
            if let Err(error) = self.delete_left(kind, id).await {
                tracing::warn!(%error, "the record of a VM that was left could not be deleted");
            }
        }
    }

    pub(crate) async fn delete_left(&self, kind: Kind, id: Uuid) -> Result<(), ApiError> {
        let record = left::named(kind, id, &self.settings.scope.records_namespace);
        match self.world.delete(&record).await {
            Ok(_) | Err(ApiError::Stale) => self.left_record_changed(&Key::of(&record), None),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Whether the VSphereVM of the VM with this BIOS UUID was let go: by this process, or as owed.
    pub(crate) fn has_let_go(&self, vm: Uuid, cluster: Option<&VSphereCluster>) -> bool {
        let is_it = |left: &Left| left.kind == Kind::OwedVm && left.bios_uuid == Some(vm);
        self.finished_vms.contains(vm)
            || cluster.into_iter().flat_map(left::owed_by).any(|owed| is_it(&owed))
            || !self.objects.left.keys_where(is_it).is_empty()
    }

    pub(crate) fn left_key(&self, kind: Kind, id: Uuid) -> Key {
        Key::of(&left::named(kind, id, &self.settings.scope.records_namespace))
    }

    /// Takes in a whole list of the records' namespace.
    pub fn left_records_listed(&self, stored: &[ConfigMap]) {
        let records =
            stored.iter().filter_map(|stored| Some((Key::of(stored), self.served(stored)?)));
        self.objects.left.listed(records.collect());
        self.enqueue_left_vms();
    }

    pub fn left_record_watched(&self, stored: &ConfigMap, exists: bool) {
        self.left_record_changed(&Key::of(stored), self.served(stored).filter(|_| exists));
    }

    /// The record in a ConfigMap, if it is about a namespace of this reconciler.
    fn served(&self, stored: &ConfigMap) -> Option<Left> {
        let namespace = &self.settings.scope.namespace;
        Left::of(stored).ok().filter(|left| namespace.is_empty() || left.namespace == *namespace)
    }

    fn left_record_changed(&self, key: &Key, new: Option<Left>) {
        let old = self.objects.left.get(key);
        self.objects.left.set(key, new.clone());
        if old != new && old.iter().chain(&new).any(is_expected_to_exist) {
            self.enqueue(Controller::LeftVms, key.clone());
        }
    }

    /// To look for a VM that is missing costs vCenter calls, so that waits for news of it.
    pub(crate) fn enqueue_left_vms(&self) {
        let keys = self.objects.left.keys_where(is_expected_to_exist);
        keys.into_iter().for_each(|key| self.enqueue(Controller::LeftVms, key));
    }

    pub(crate) fn enqueue_records_of(&self, vm: Uuid) {
        let kinds = [Kind::Vm, Kind::MissingVm, Kind::OwedVm];
        let keys = self.objects.left.keys_where(|left| {
            kinds.contains(&left.kind) && (left.id == vm || left.bios_uuid == Some(vm))
        });
        keys.into_iter().for_each(|key| self.enqueue(Controller::LeftVms, key));
    }
}

fn is_expected_to_exist(left: &Left) -> bool {
    matches!(left.kind, Kind::Vm | Kind::OwedVm)
}
