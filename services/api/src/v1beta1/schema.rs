//! The v1beta1 schema of a kind, from its v1beta2 one.

use serde_json::{Value, json};

use super::{MOVED_STATUS, PROVISIONED, TEMPLATE_METADATA, lost_fields, own_zone, put, take};
use crate::kind::Kind;

const BOUNDS: [&str; 8] = [
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "minimum",
    "maximum",
    "pattern",
];

/// The few bounds that v1beta1 has too, by the end of the field's path.
const KEPT_BOUNDS: [(&str, &[&str]); 7] = [
    ("/secretName", &["minLength"]),
    ("/identityRef/name", &["minLength"]),
    ("/spec/template", &["minLength"]),
    ("/cryptoKeyID", &["maxLength"]),
    ("/cryptoProfile", &["maxLength"]),
    ("/dataDisks", &["maxItems"]),
    ("/addresses/address", &BOUNDS),
];

pub fn derive(kind: Kind, mut schema: Value) -> Value {
    loosen("", &mut schema);
    make_optional(&mut schema, "spec");
    if let Some(spec) = schema.pointer_mut(&field(kind.spec_pointer())) {
        reshape_spec(kind, spec);
    }
    if let Some(template) =
        schema.pointer_mut(&field("/spec/template")).filter(|_| kind.is_template())
    {
        template["required"] = json!(["spec"]);
    }
    match kind {
        Kind::ClusterTemplate => drop(take(&mut schema, &field(TEMPLATE_METADATA))),
        Kind::MachineTemplate => {}
        _ => reshape_status(&mut schema),
    }
    schema
}

fn loosen(path: &str, schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if path.ends_with("/conditions") || path.ends_with("/resources") {
        return;
    }
    let kept = KEPT_BOUNDS.iter().find(|(end, _)| path.ends_with(end));
    let kept = kept.map_or(&[][..], |(_, bounds)| bounds);
    keywords.retain(|keyword, _| {
        let keyword = keyword.as_str();
        let dropped = match keyword {
            "enum" => path.ends_with("/cloneMode"),
            "format" => path.ends_with("/routeMetric"),
            _ => BOUNDS.contains(&keyword) && !kept.contains(&keyword),
        };
        !dropped
    });
    if let Some(item) = keywords.get_mut("items") {
        loosen(path, item);
    }
    if let Some(Value::Object(fields)) = keywords.get_mut("properties") {
        fields.iter_mut().for_each(|(name, field)| loosen(&format!("{path}/{name}"), field));
    }
    if path.ends_with("/addressesFromPools") {
        make_optional(schema, "apiGroup");
        if schema["type"] == "object" {
            schema["x-kubernetes-map-type"] = "atomic".into();
        }
    }
}

fn reshape_spec(kind: Kind, spec: &mut Value) {
    for name in ["server", "secretName", "failureDomain"] {
        make_optional(spec, name);
    }
    if kind == Kind::DeploymentZone {
        spec["required"] = json!(["placementConstraint"]);
    }
    for lost in lost_fields(kind) {
        let (type_, rule, instead) = if lost.ends_with("/autoConfigure") {
            ("boolean", "!self", "make and attach the tags in vCenter")
        } else {
            ("string", "self == ''", "remove it")
        };
        let mut schema = described(type_, "No longer supported.");
        schema["x-kubernetes-validations"] =
            json!([{"rule": rule, "message": format!("is no longer supported; {instead}")}]);
        put(spec, &field(lost), schema);
    }
    if own_zone(kind).is_some() {
        let about = "The zone whose VM group the VM joins, if its Machine names none.";
        put(spec, &field("/failureDomain"), described("string", about));
    }
    relocate(spec, "/naming", "/namingStrategy");
    if take(spec, &field("/guestSoftPowerOffTimeoutSeconds")).is_some() {
        let about = "How long `trySoft` waits for the guest, such as `90s`. Defaults to `5m`.";
        put(spec, &field("/guestSoftPowerOffTimeout"), described("string", about));
        spec["properties"]["powerOffMode"]["default"] = "hard".into();
    }
    if let Some(reference) = spec.pointer_mut(&field("/bootstrapRef")) {
        make_optional(reference, "name");
        reference["x-kubernetes-map-type"] = "atomic".into();
        for name in ["apiVersion", "kind", "namespace", "uid", "resourceVersion", "fieldPath"] {
            reference["properties"][name] = described("string", "Only the name counts.");
        }
    }
}

fn reshape_status(schema: &mut Value) {
    MOVED_STATUS.iter().rev().for_each(|(old, new)| relocate(schema, new, old));
    relocate(schema, PROVISIONED, "/status/ready");
    take(schema, &field("/status/deprecated"));
    take(schema, &field("/status/initialization"));
    if let Some(newer) = schema.pointer_mut(&field("/status/v1beta2")) {
        newer["type"] = "object".into();
        newer["description"] = "The conditions in the form of v1beta2.".into();
    }
    if let Some(domains) = schema.pointer_mut(&field("/status/failureDomains")) {
        let mut domain = domains["items"].take();
        take(&mut domain, &field("/name"));
        make_optional(&mut domain, "name");
        *domains = described("object", "The zones that machines may use, by name.");
        domains["additionalProperties"] = domain;
    }
}

/// From a pointer into an object, the pointer into its schema.
fn field(pointer: &str) -> String {
    pointer.replace('/', "/properties/")
}

fn relocate(schema: &mut Value, from: &str, to: &str) {
    super::relocate(schema, &field(from), &field(to));
}

fn described(type_: &str, description: &str) -> Value {
    json!({"type": type_, "description": description})
}

fn make_optional(schema: &mut Value, field: &str) {
    if let Some(Value::Array(mut names)) = take(schema, "/required") {
        names.retain(|name| name != field);
        if !names.is_empty() {
            schema["required"] = names.into();
        }
    }
}
