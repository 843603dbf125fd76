//! Reads and writes on the management cluster's API.

use std::time::Duration;

use kube::{
    Api, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use mooring_api::FIELD_MANAGER;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tracing::{Instrument, field::Empty};

use super::{Live, root_cause};
use crate::{
    state::Key,
    world::{AnnotationChanges, ApiError, Event, Management, Object, Reach},
};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

impl Live {
    fn api<K: Object>(&self, object: &K) -> Api<K> {
        K::Scope::api(self.client.clone(), &object.namespace().unwrap_or_default())
    }

    async fn write<K: Object, T>(
        &self,
        verb: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ApiError> {
        self.metrics
            .writes
            .get_or_create(&[("kind", K::kind(&()).into_owned()), ("verb", verb.to_owned())])
            .inc();
        let (kind, action) =
            (K::kind(&()), if verb == "status" { "set the status of" } else { verb });
        let span = tracing::info_span!(
            "write",
            otel.name = format!("{action} {kind}"),
            otel.kind = "client",
            mooring.conflict = Empty
        );
        let write = async {
            self.pacer.turn().await;
            call(request).await
        };
        write.instrument(span.clone()).await.inspect_err(|error| match error {
            // Losing a race is ordinary, and the next pass mends it.
            ApiError::Stale => {
                span.record("mooring.conflict", true);
            }
            _ => mooring_telemetry::record_failure(&span, "_OTHER", &error.to_string()),
        })
    }

    async fn patch_metadata<K: Object>(
        &self,
        object: &K,
        mut metadata: Value,
    ) -> Result<K, ApiError> {
        // The uid cannot change, so naming it refuses the patch on another object of this name.
        metadata["uid"] = json!(object.uid());
        let (api, patch) = (self.api(object), Patch::Merge(json!({"metadata": metadata})));
        self.write::<K, _>("patch", api.patch(&object.name_any(), &patch_params(), &patch)).await
    }
}

impl Management for Live {
    async fn read<K: Object>(&self, key: &Key) -> Result<Option<K>, ApiError> {
        self.pacer.turn().await;
        call(K::Scope::api::<K>(self.client.clone(), &key.namespace).get_opt(&key.name)).await
    }

    async fn create<K: Object + Serialize>(&self, object: &K) -> Result<K, ApiError> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
        self.write::<K, _>("create", self.api(object).create(&params, object)).await
    }

    async fn update<K: Object + Serialize>(&self, old: &K, new: &K) -> Result<K, ApiError> {
        let patch = versioned_patch(old, new)?;
        self.write::<K, _>("patch", self.api(old).patch(&old.name_any(), &patch_params(), &patch))
            .await
    }

    async fn update_status<K: Object + Serialize>(&self, old: &K, new: &K) -> Result<K, ApiError> {
        let patch = versioned_patch(old, new)?;
        self.write::<K, _>(
            "status",
            self.api(old).patch_status(&old.name_any(), &patch_params(), &patch),
        )
        .await
    }

    async fn annotate<K: Object>(
        &self,
        object: &K,
        changes: &AnnotationChanges,
    ) -> Result<K, ApiError> {
        self.patch_metadata(object, json!({"annotations": changes})).await
    }

    async fn label<K: Object>(&self, object: &K, key: &str, value: &str) -> Result<K, ApiError> {
        self.patch_metadata(object, json!({"labels": {key: value}})).await
    }

    async fn delete<K: Object>(&self, object: &K) -> Result<Option<K>, ApiError> {
        let preconditions =
            Preconditions { uid: object.uid(), resource_version: object.resource_version() };
        let params = DeleteParams::default().preconditions(preconditions);
        let deleted = self
            .write::<K, _>("delete", self.api(object).delete(&object.name_any(), &params))
            .await?;
        Ok(deleted.left().filter(|object| !object.finalizers().is_empty()))
    }

    fn publish(&self, event: Event) {
        self.events.publish(event);
    }
}

async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    match tokio::time::timeout(CALL_TIMEOUT, request).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(kube::Error::Api(status))) => {
            let mut causes = status.details.iter().flat_map(|details| &details.causes);
            Err(match status.code {
                404 | 409 => ApiError::Stale,
                _ if causes.any(|cause| cause.reason == "NamespaceTerminating") => {
                    ApiError::NamespaceTerminating
                }
                _ => ApiError::Failed(status.message),
            })
        }
        Ok(Err(error)) => {
            Err(ApiError::Failed(format!("the Kubernetes API: {}", root_cause(&error))))
        }
        Err(_) => Err(ApiError::Failed("the Kubernetes API did not answer in time".into())),
    }
}

fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

/// Only the differences are sent, so fields that our types do not know are left as they are.
fn versioned_patch<K: Object + Serialize>(old: &K, new: &K) -> Result<Patch<Value>, ApiError> {
    let encode =
        |object| serde_json::to_value(object).map_err(|error| ApiError::Failed(error.to_string()));
    let mut patch = merge_patch(&encode(old)?, &encode(new)?);
    patch["metadata"]["resourceVersion"] = json!(old.resource_version());
    Ok(Patch::Merge(patch))
}

/// The RFC 7386 patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed =
        old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|&(key, value)| old.get(key) != Some(value));
    let changed = changed.map(|(key, value)| {
        (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value))
    });
    Value::Object(removed.chain(changed).collect::<Map<_, _>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_holds_only_the_differences() {
        let old = json!({"same": 1, "gone": 2, "deep": {"same": 3, "changed": 4}, "list": [1, 2]});
        let new =
            json!({"same": 1, "added": {"a": 5}, "deep": {"same": 3, "changed": 6}, "list": [1]});
        let expected =
            json!({"gone": null, "added": {"a": 5}, "deep": {"changed": 6}, "list": [1]});
        assert_eq!(merge_patch(&old, &new), expected);
    }
}
