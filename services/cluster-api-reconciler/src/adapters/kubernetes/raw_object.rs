//! Objects of the management API as they come off the wire.
//!
//! One client and one watcher then serve every kind, an unreadable object fails alone, and no
//! time or memory goes on `managedFields`, which is half of an object and never read.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{
    Api, Client, Resource,
    core::{ApiResource, DynamicResourceScope},
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::value::RawValue;

use crate::state::{Object, Reach};

/// Its `Debug` shows only the name, since it may be a Secret.
#[derive(Clone)]
pub struct RawObject {
    /// Only what identifies this version of the object.
    metadata: ObjectMeta,
    json: String,
}

/// An empty namespace means all of them.
pub fn api<K: Object>(client: &Client, namespace: &str) -> Api<RawObject> {
    let (client, kind) = (client.clone(), ApiResource::erase::<K>(&()));
    if K::Scope::IS_NAMESPACED && !namespace.is_empty() {
        Api::namespaced_with(client, namespace, &kind)
    } else {
        Api::all_with(client, &kind)
    }
}

impl RawObject {
    pub fn decode<K: DeserializeOwned>(&self) -> serde_json::Result<K> {
        serde_json::from_str(&self.json)
    }

    /// All of it, for an object whose spec or status cannot be decoded.
    pub fn whole_metadata(&self) -> ObjectMeta {
        #[derive(Deserialize)]
        struct Described {
            metadata: ObjectMeta,
        }
        self.decode().map_or_else(|_| self.metadata.clone(), |it: Described| it.metadata)
    }
}

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    metadata: Head<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    #[serde(borrow)]
    managed_fields: Option<&'a RawValue>,
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let text = raw.get();
        let Outline { metadata: head } = serde_json::from_str(text).map_err(D::Error::custom)?;
        let json = match head.managed_fields.map(RawValue::get) {
            Some(unwanted) => {
                let start = unwanted.as_ptr().addr() - text.as_ptr().addr();
                [&text[..start], "null", &text[start + unwanted.len()..]].concat()
            }
            None => text.to_owned(),
        };
        let Head { name, namespace, uid, resource_version, .. } = head;
        let metadata = ObjectMeta { name, namespace, uid, resource_version, ..Default::default() };
        Ok(Self { metadata, json })
    }
}

impl std::fmt::Debug for RawObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.metadata.name.fmt(f)
    }
}

impl Resource for RawObject {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }
    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }
    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }
    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use kube::{ResourceExt, core::WatchEvent};
    use mooring_api::external::capi::Machine;
    use serde_json::{Value, json};

    use super::*;

    fn watched(object: &Value) -> RawObject {
        let line = format!(r#"{{"type":"ADDED","object":{object}}}"#);
        let Ok(WatchEvent::Added(encoded)) = serde_json::from_str(&line) else { panic!("{line}") };
        encoded
    }

    #[test]
    fn only_the_managed_fields_of_the_object_itself_are_dropped() {
        let fields = json!([{"manager": "é\"]", "fieldsV1": {"f:spec": {}}}]);
        let mut object = json!({
            "a": {"managedFields": fields},
            "metadata": {"annotations": {"é": "ü"}, "managedFields": fields, "name": "m"},
        });
        let encoded = watched(&object);
        object["metadata"]["managedFields"] = Value::Null;
        assert_eq!(encoded.decode::<Value>().unwrap(), object);
    }

    #[test]
    fn an_object_of_the_wrong_shape_keeps_its_metadata() {
        let metadata = json!({"name": "m", "resourceVersion": "7", "labels": {"a": "b"}});
        let encoded = watched(&json!({"metadata": metadata, "spec": {"clusterName": 1}}));
        assert!(encoded.decode::<Machine>().is_err());
        assert_eq!(encoded.resource_version().as_deref(), Some("7"));
        assert_eq!(json!(encoded.whole_metadata()), metadata);
    }
}
