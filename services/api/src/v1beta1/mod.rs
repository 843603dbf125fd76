//! Version `v1beta1`, which is deprecated. It has no types of its own: its schema is derived
//! from that of v1beta2, and objects are converted as JSON.
//!
//! No content makes a conversion fail, since the API server would then fail every list that
//! holds the object. A value with no meaning is passed on, for admission to refuse.

mod duration;
pub(crate) mod schema;
#[cfg(test)]
mod tests;
mod zeros;

use serde_json::{Map, Value, json};

use crate::{
    blanks::{self, Blanks},
    kind::Kind,
    stored::annotations,
};

pub const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const STORED_API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta2";

/// On a v1beta1 object: its v1beta2 form, for what v1beta1 cannot express.
const SAVED: &str = "/metadata/annotations/cluster.x-k8s.io~1conversion-data";

/// The fields of a status that only moved, as v1beta1 and v1beta2 have them. Going up, the first
/// makes room for the second.
const MOVED_STATUS: [(&str, &str); 4] = [
    ("/status/conditions", "/status/deprecated/v1beta1/conditions"),
    ("/status/v1beta2/conditions", "/status/conditions"),
    ("/status/failureReason", "/status/deprecated/v1beta1/failureReason"),
    ("/status/failureMessage", "/status/deprecated/v1beta1/failureMessage"),
];
const PROVISIONED: &str = "/status/initialization/provisioned";
const TEMPLATE_METADATA: &str = "/spec/template/metadata";

/// The fields of a spec that v1beta2 has no place for. The schema refuses a value that would have an effect.
fn lost_fields(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Machine | Kind::MachineTemplate | Kind::Vm => &["/network/preferredAPIServerCidr"],
        Kind::FailureDomain => &["/region/autoConfigure", "/zone/autoConfigure"],
        _ => &[],
    }
}

/// Where a machine has its own zone in v1beta1, and the annotations that hold it in v1beta2.
fn own_zone(kind: Kind) -> Option<(String, String)> {
    let holder = kind.spec_pointer().strip_suffix("/spec")?;
    matches!(kind, Kind::Machine | Kind::MachineTemplate)
        .then(|| (format!("{holder}/spec/failureDomain"), format!("{holder}/metadata/annotations")))
}

fn zone_annotation(annotations: &str) -> String {
    format!("{annotations}/{}", annotations::FAILURE_DOMAIN.replace('/', "~1"))
}

/// Converts an object of one of the eight kinds to either version.
pub fn convert(mut object: Value, api_version: &str) -> Result<Value, String> {
    let kind = object["kind"].as_str().and_then(Kind::named);
    let kind = kind.ok_or_else(|| format!("the kind {} has no versions", object["kind"]))?;
    match (object["apiVersion"].as_str().unwrap_or_default(), api_version) {
        (API_VERSION, STORED_API_VERSION) => up(kind, &mut object),
        (STORED_API_VERSION, API_VERSION) => down(kind, &mut object),
        (from, to) if from == to => {}
        (from, to) => return Err(format!("cannot convert from {from:?} to {to:?}")),
    }
    object["apiVersion"] = api_version.into();
    Ok(object)
}

/// A template has conditions of one form only.
fn moved_status(kind: Kind) -> &'static [(&'static str, &'static str)] {
    if kind.is_template() { &[] } else { &MOVED_STATUS }
}

fn up(kind: Kind, object: &mut Value) {
    let saved = take(object, SAVED).and_then(|text| serde_json::from_str(text.as_str()?).ok());
    let saved: Value = saved.unwrap_or_default();
    remove_if_empty(object, "/metadata/annotations");

    moved_status(kind).iter().for_each(|(old, new)| relocate(object, old, new));
    take(object, "/status/v1beta2");
    if matches!(kind, Kind::Cluster | Kind::Machine) {
        relocate(object, "/status/ready", PROVISIONED);
    }
    if let Some(Value::Object(domains)) = take(object, "/status/failureDomains") {
        put(object, "/status/failureDomains", domains_as_list(domains));
    }
    if let Some((field, annotations)) = own_zone(kind)
        && let Some(zone) =
            take(object, &field).filter(|zone| zone.as_str().is_some_and(|name| !name.is_empty()))
    {
        put(object, &zone_annotation(&annotations), zone);
    }
    if let Some(spec) = object.pointer_mut(kind.spec_pointer()) {
        spec_up(kind, spec);
    }
    zeros::keep_explicit(kind, object, &saved);
    if !kind.is_template() {
        // Without one, the API server would refuse even the removal of a finalizer.
        ensure(object, "/spec", json!({}));
    }
    blanks::remove(kind, object, Blanks::TextAndZeros);
    for pointer in ["/status/deprecated/v1beta1", "/status/deprecated", "/status"] {
        remove_if_empty(object, pointer);
    }

    if kind == Kind::ClusterTemplate {
        if let Some(metadata) = saved.pointer(TEMPLATE_METADATA) {
            put(object, TEMPLATE_METADATA, metadata.clone());
        }
        for pointer in ["/spec/template/spec", "/spec/template", "/spec"] {
            remove_if_empty(object, pointer);
        }
    }
}

fn spec_up(kind: Kind, spec: &mut Value) {
    for lost in lost_fields(kind) {
        take(spec, lost);
    }
    relocate(spec, "/namingStrategy", "/naming");
    if let Some(timeout) = take(spec, "/guestSoftPowerOffTimeout") {
        let seconds = timeout.as_str().and_then(duration::seconds);
        put(spec, "/guestSoftPowerOffTimeoutSeconds", seconds.map_or(timeout, Value::from));
    }
    if let Some(name) = take(spec, "/bootstrapRef").and_then(|mut old| take(&mut old, "/name"))
        && name != ""
    {
        put(spec, "/bootstrapRef/name", name);
    }
    remove_if_empty(spec, "/allowedNamespaces/selector");
}

fn down(kind: Kind, object: &mut Value) {
    if !matches!(kind, Kind::DeploymentZone | Kind::FailureDomain) {
        let mut saved = object.clone();
        // Nothing is restored from these, and annotations have a size limit.
        for bulk in ["/metadata", "/status/conditions", "/status/deprecated"] {
            take(&mut saved, bulk);
        }
        put(object, SAVED, saved.to_string().into());
    }
    zeros::omit(kind, object);
    if let Some((field, annotations)) = own_zone(kind)
        && let Some(zone) = take(object, &zone_annotation(&annotations))
    {
        put(object, &field, zone);
        remove_if_empty(object, &annotations);
    }

    moved_status(kind).iter().rev().for_each(|(old, new)| relocate(object, new, old));
    relocate(object, PROVISIONED, "/status/ready");
    take(object, "/status/deprecated");
    take(object, "/status/initialization");
    if let Some(Value::Array(domains)) = take(object, "/status/failureDomains") {
        put(object, "/status/failureDomains", domains_as_map(domains));
    }

    let spec = kind.spec_pointer();
    match kind {
        Kind::Cluster | Kind::ClusterTemplate => {
            take(object, TEMPLATE_METADATA);
            ensure(object, &format!("{spec}/controlPlaneEndpoint/host"), json!(""));
            ensure(object, &format!("{spec}/controlPlaneEndpoint/port"), json!(0));
        }
        Kind::Machine if object.get("status").is_some() => {
            ensure(object, "/status/ready", json!(false));
        }
        Kind::DeploymentZone => ensure(object, "/spec/placementConstraint", json!({})),
        _ => {}
    }
    let namespace = object["metadata"]["namespace"].clone();
    if let Some(spec) = object.pointer_mut(spec) {
        spec_down(spec, namespace);
    }
}

fn spec_down(spec: &mut Value, namespace: Value) {
    relocate(spec, "/naming", "/namingStrategy");
    if let Some(seconds) = take(spec, "/guestSoftPowerOffTimeoutSeconds") {
        let text = seconds.as_i64().map(duration::text);
        put(spec, "/guestSoftPowerOffTimeout", text.map_or(seconds, Value::from));
    }
    if let Some(Value::Object(reference)) = spec.get_mut("bootstrapRef") {
        let rest =
            [("apiVersion", json!("v1")), ("kind", json!("Secret")), ("namespace", namespace)];
        let known = rest.into_iter().filter(|(_, value)| !value.is_null());
        reference.extend(known.map(|(key, value)| (key.to_owned(), value)));
    }
    if spec.get("allowedNamespaces").is_some() {
        ensure(spec, "/allowedNamespaces/selector", json!({}));
    }
}

fn domains_as_list(domains: Map<String, Value>) -> Value {
    let mut domains: Vec<_> = domains.into_iter().collect();
    domains.sort_by(|(a, _), (b, _)| a.cmp(b));
    let item = |(name, mut domain): (String, Value)| {
        put(&mut domain, "/name", name.into());
        ensure(&mut domain, "/controlPlane", json!(false));
        domain
    };
    domains.into_iter().map(item).collect()
}

fn domains_as_map(domains: Vec<Value>) -> Value {
    let entry = |mut domain: Value| {
        if domain["controlPlane"] == false {
            take(&mut domain, "/controlPlane");
        }
        Some((take(&mut domain, "/name")?.as_str()?.to_owned(), domain))
    };
    Value::Object(domains.into_iter().filter_map(entry).collect())
}

fn take(value: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, name) = pointer.rsplit_once('/')?;
    value.pointer_mut(parent)?.as_object_mut()?.remove(&name.replace("~1", "/"))
}

/// Sets a field, and makes the objects above it.
fn put(mut value: &mut Value, pointer: &str, new: Value) {
    for name in pointer.split('/').skip(1) {
        if !value.is_object() {
            *value = json!({});
        }
        value = &mut value[name.replace("~1", "/")];
    }
    *value = new;
}

fn ensure(value: &mut Value, pointer: &str, default: Value) {
    if value.pointer(pointer).is_none() {
        put(value, pointer, default);
    }
}

fn relocate(value: &mut Value, from: &str, to: &str) {
    if let Some(moved) = take(value, from) {
        put(value, to, moved);
    }
}

fn remove_if_empty(value: &mut Value, pointer: &str) {
    if value.pointer(pointer).and_then(Value::as_object).is_some_and(Map::is_empty) {
        take(value, pointer);
    }
}
