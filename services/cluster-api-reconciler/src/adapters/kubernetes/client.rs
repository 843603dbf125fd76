//! Reads and writes on the management cluster's API.

use std::time::Duration;

use kube::{
    Api, ResourceExt,
    api::{ApiResource, DeleteParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use mooring_api::{FIELD_MANAGER, v1beta2::VSphereCluster};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tracing::{Instrument, Span, field::Empty};

use super::raw_object::{self, RawObject};
use crate::{
    adapters::{Live, quotable, root_cause},
    runtime::world::{AnnotationChanges, ApiError, Disposable, Event, Management},
    state::{Key, Object},
};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

impl Live {
    fn api<K: Object>(&self, object: &K) -> Api<RawObject> {
        raw_object::api::<K>(&self.client, &object.namespace().unwrap_or_default())
    }

    async fn rate_limited<T>(
        &self,
        namespace: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ApiError> {
        let _under_way = self.rate_limiter.acquire(namespace).await;
        call(request).await
    }

    /// Returns the object as it then is, unless it is gone.
    async fn write(
        &self,
        kind: &str,
        api: Api<RawObject>,
        name: &str,
        write: Write,
    ) -> Result<Option<RawObject>, ApiError> {
        let verb = write.verb();
        self.metrics
            .writes
            .get_or_create(&[("kind", kind.to_owned()), ("verb", verb.to_owned())])
            .inc();
        let action = if verb == "status" { "set the status of" } else { verb };
        let span = if mooring_telemetry::is_recording() {
            tracing::info_span!(
                "write",
                otel.name = format!("{action} {kind}"),
                otel.kind = "client",
                mooring.conflict = Empty
            )
        } else {
            Span::none()
        };
        let namespace = api.namespace().unwrap_or_default().to_owned();
        let request = self.rate_limited(&namespace, write.send(api, name));
        request.instrument(span.clone()).await.inspect_err(|error| match error {
            // Losing a race is ordinary, and the next reconcile mends it.
            _ if error.is_race() => {
                span.record("mooring.conflict", true);
            }
            _ => mooring_telemetry::record_failure(&span, "_OTHER", &error.to_string()),
        })
    }

    async fn change<K: Object>(&self, object: &K, write: Write) -> Result<Option<K>, ApiError> {
        let (kind, name) = (K::kind(&()), object.name_any());
        decoded(Box::pin(self.write(&kind, self.api(object), &name, write)).await?)
    }

    async fn save<K: Object>(&self, object: &K, write: Write) -> Result<K, ApiError> {
        self.change(object, write).await?.ok_or(ApiError::Stale)
    }

    /// Returns the object if finalizers keep it.
    pub(in crate::adapters) async fn delete_version<K: Object>(
        &self,
        object: &K,
    ) -> Result<Option<K>, ApiError> {
        let preconditions =
            Preconditions { uid: object.uid(), resource_version: object.resource_version() };
        let deleted = self.change(object, Write::Delete(preconditions)).await?;
        Ok(deleted.filter(|object| !object.finalizers().is_empty()))
    }

    pub(in crate::adapters) async fn patch_metadata<K: Object>(
        &self,
        object: &K,
        mut metadata: Value,
    ) -> Result<K, ApiError> {
        // The uid cannot change, so naming it refuses the patch on another object of this name.
        metadata["uid"] = json!(object.uid());
        self.save(object, Write::Patch(json!({"metadata": metadata}))).await
    }
}

enum Write {
    Create(Value),
    Patch(Value),
    PatchStatus(Value),
    Delete(Preconditions),
}

impl Write {
    fn verb(&self) -> &'static str {
        match self {
            Self::Create(_) => "create",
            Self::Patch(_) => "patch",
            Self::PatchStatus(_) => "status",
            Self::Delete(_) => "delete",
        }
    }

    async fn send(self, api: Api<RawObject>, name: &str) -> kube::Result<Option<RawObject>> {
        let field_manager = Some(FIELD_MANAGER.to_owned());
        let params = PatchParams { field_manager: field_manager.clone(), ..PatchParams::default() };
        Ok(match self {
            Self::Create(object) => {
                let request = Request::new(api.resource_url());
                let params = PostParams { field_manager, dry_run: false };
                let request = request.create(&params, object.to_string().into_bytes());
                Some(api.into_client().request(request.map_err(kube::Error::BuildRequest)?).await?)
            }
            Self::Patch(patch) => Some(api.patch(name, &params, &Patch::Merge(patch)).await?),
            Self::PatchStatus(patch) => {
                Some(api.patch_status(name, &params, &Patch::Merge(patch)).await?)
            }
            Self::Delete(preconditions) => api
                .delete(name, &DeleteParams::default().preconditions(preconditions))
                .await?
                .left(),
        })
    }
}

impl Management for Live {
    async fn read<K: Object>(&self, key: &Key) -> Result<Option<K>, ApiError> {
        let api = raw_object::api::<K>(&self.client, &key.namespace);
        let read = Box::pin(self.rate_limited(&key.namespace, api.get_opt(&key.name)));
        decoded(self.object_reads.of(path_of(&api, key), read).await?)
    }

    async fn create<K: Object + Serialize>(&self, object: &K) -> Result<K, ApiError> {
        self.save(object, Write::Create(encode(object)?)).await
    }

    async fn update<K: Object + Serialize>(&self, old: &K, new: &K) -> Result<K, ApiError> {
        self.save(old, Write::Patch(versioned_patch(old, new)?)).await
    }

    async fn update_status<K: Object + Serialize>(&self, old: &K, new: &K) -> Result<K, ApiError> {
        self.save(old, Write::PatchStatus(versioned_patch(old, new)?)).await
    }

    async fn read_metadata(
        &self,
        kind: &ApiResource,
        key: &Key,
    ) -> Result<Option<ObjectMeta>, ApiError> {
        let api = match key.namespace.as_str() {
            "" => Api::<RawObject>::all_with(self.client.clone(), kind),
            namespace => Api::namespaced_with(self.client.clone(), namespace, kind),
        };
        let read = Box::pin(async {
            let found = self.rate_limited(&key.namespace, api.get_metadata_opt(&key.name)).await?;
            Ok(found.map(|found| found.metadata))
        });
        self.metadata_reads.of(path_of(&api, key), read).await
    }

    async fn annotate(
        &self,
        cluster: &VSphereCluster,
        changes: &AnnotationChanges,
    ) -> Result<VSphereCluster, ApiError> {
        self.patch_metadata(cluster, json!({"annotations": changes})).await
    }

    async fn remove_annotation<K: Object>(&self, object: &K, key: &str) -> Result<K, ApiError> {
        self.patch_metadata(object, json!({"annotations": {key: null}})).await
    }

    async fn label<K: Object>(&self, object: &K, key: &str, value: &str) -> Result<K, ApiError> {
        self.patch_metadata(object, json!({"labels": {key: value}})).await
    }

    async fn delete<K: Disposable>(&self, object: &K) -> Result<Option<K>, ApiError> {
        self.delete_version(object).await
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
                409 if status.reason == "AlreadyExists" => ApiError::Exists,
                404 | 409 => ApiError::Stale,
                _ if causes.any(|cause| cause.reason == "NamespaceTerminating") => {
                    ApiError::NamespaceTerminating
                }
                _ => ApiError::Failed(quotable(&status.message)),
            })
        }
        Ok(Err(error)) => {
            Err(ApiError::Failed(format!("the Kubernetes API: {}", root_cause(&error))))
        }
        Err(_) => Err(ApiError::Failed("the Kubernetes API did not answer in time".into())),
    }
}

fn path_of(api: &Api<RawObject>, key: &Key) -> String {
    format!("{}/{}", api.resource_url(), key.name)
}

fn decoded<K: Object>(object: Option<RawObject>) -> Result<Option<K>, ApiError> {
    let unreadable = |error| ApiError::Failed(format!("the Kubernetes API: {error}"));
    object.map(|object| object.decode().map_err(unreadable)).transpose()
}

fn encode(object: &impl Serialize) -> Result<Value, ApiError> {
    serde_json::to_value(object).map_err(|error| ApiError::Failed(error.to_string()))
}

/// Only the differences are sent, so fields that our types do not know are left as they are.
fn versioned_patch<K: Object + Serialize>(old: &K, new: &K) -> Result<Value, ApiError> {
    let mut patch = merge_patch(&encode(old)?, &encode(new)?);
    patch["metadata"]["resourceVersion"] = json!(old.resource_version());
    Ok(patch)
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
