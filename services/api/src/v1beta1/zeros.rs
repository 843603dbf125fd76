//! Fields where v1beta2 tells `false` or `0` from absent, and v1beta1 does not.

use serde_json::{Map, Value, json};

use crate::kind::Kind;

/// Paths in a v1beta2 spec, where `*` is each item of a list.
const IN_SPEC: [&str; 8] = [
    "disableClusterModule",
    "clusterModules.*.controlPlane",
    "numCoresPerSocket",
    "network.routes.*.metric",
    "network.devices.*.routes.*.metric",
    "network.devices.*.dhcp4",
    "network.devices.*.dhcp6",
    "network.devices.*.skipIPAllocation",
];
const IN_STATUS: [&str; 3] = ["ready", "initialization.provisioned", "network.*.connected"];

/// The zero of a field that both schemas require.
fn required_zero(field: &str) -> Option<Value> {
    match field {
        "metric" => Some(json!(0)),
        "controlPlane" => Some(json!(false)),
        _ => None,
    }
}

/// Going up, a zero stays if the saved v1beta2 object had it. A new one stays only
/// where dropping it would make the object invalid.
pub fn keep_explicit(kind: Kind, object: &mut Value, saved: &Value) {
    for_each(kind, object, saved, &|parent, field, saved| {
        let explicit = match saved.map(|saved| saved.get(field)) {
            Some(was) if was.is_none() || was == parent.get(field) => was.is_some(),
            _ => required_zero(field).is_some(),
        };
        match (parent.get(field), saved.and_then(|saved| saved.get(field))) {
            (Some(value), _) if is_zero(value) && !explicit => drop(parent.remove(field)),
            (None, Some(was)) if is_zero(was) => drop(parent.insert(field.into(), was.clone())),
            _ => {}
        }
    });
    // Its parent does not exist in v1beta1, so the walk may not have reached it.
    if saved.pointer(super::PROVISIONED).is_some_and(is_zero) && object.get("status").is_some() {
        super::ensure(object, super::PROVISIONED, json!(false));
    }
}

/// Going down, an optional zero is left out, and a required one is written.
pub fn omit(kind: Kind, object: &mut Value) {
    for_each(kind, object, &Value::Null, &|parent, field, _| match required_zero(field) {
        Some(zero) => drop(parent.entry(field).or_insert(zero)),
        None => parent.retain(|name, value| name != field || !is_zero(value)),
    });
}

fn is_zero(value: &Value) -> bool {
    *value == 0 || *value == false
}

/// Gets the object that holds a field, the field's name, and that object as it was saved.
type Visit<'a> = &'a dyn Fn(&mut Map<String, Value>, &str, Option<&Value>);

fn for_each(kind: Kind, object: &mut Value, saved: &Value, visit: Visit) {
    // A zone's `ready` has three states in both versions.
    if kind == Kind::DeploymentZone {
        return;
    }
    for (part, paths) in [(kind.spec_pointer(), &IN_SPEC[..]), ("/status", &IN_STATUS)] {
        if let Some(value) = object.pointer_mut(part) {
            paths.iter().for_each(|path| walk(value, saved.pointer(part), path, visit));
        }
    }
}

fn walk(value: &mut Value, saved: Option<&Value>, path: &str, visit: Visit) {
    match (path.split_once('.'), value) {
        (None, Value::Object(parent)) => visit(parent, path, saved),
        (Some(("*", rest)), Value::Array(items)) => {
            // Items have no identity, so they pair only while the length is the same.
            let saved = saved.and_then(Value::as_array).filter(|saved| saved.len() == items.len());
            for (index, item) in items.iter_mut().enumerate() {
                walk(item, saved.map(|saved| &saved[index]), rest, visit);
            }
        }
        (Some((name, rest)), Value::Object(fields)) => {
            if let Some(field) = fields.get_mut(name) {
                walk(field, saved.and_then(|saved| saved.get(name)), rest, visit);
            }
        }
        _ => {}
    }
}
