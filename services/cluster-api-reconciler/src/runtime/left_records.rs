//! Keeps the records of what deletions have left, in Mooring's own namespace.

use mooring_api::stored::left::{self, Kind, Left};
use uuid::Uuid;

use super::{
    context::Context,
    world::{ApiError, World},
};

impl<W: World> Context<W> {
    /// It takes the place of an older record of the same thing.
    pub(crate) async fn record_left(&self, left: &Left) -> Result<(), ApiError> {
        let namespace = &self.settings.scope.records_namespace;
        let record = left.to_config_map(namespace);
        let mut created = self.world.create(&record).await;
        if matches!(created, Err(ApiError::Exists)) && self.world.delete(&record).await.is_ok() {
            created = self.world.create(&record).await;
        }
        match created {
            Ok(_) | Err(ApiError::Exists) => Ok(()),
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
            let record = left::named(kind, id, &self.settings.scope.records_namespace);
            if let Err(ApiError::Failed(error)) = self.world.delete(&record).await {
                tracing::warn!(error, "the record of a VM that was left could not be deleted");
            }
        }
    }
}
