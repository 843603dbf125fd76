//! The reference of the CRDs' fields.

use mooring_api::manifests::crds;
use mooring_manual::{assert_generated, row, table};
use serde_json::{Value, json};

const INTRODUCTION: &str = "# Fields

These are the kinds of `infrastructure.cluster.x-k8s.io/v1beta2`. [API versions and webhooks](../webhooks.md) says which fields
can be changed, and how `v1beta1` differs. A required field is required only if the object around it is there.
A *locator* is a [name, path or reference](../gateway.md#locators) that selects one object in vCenter.
";
/// Their fields are Kubernetes' or Cluster API's own.
const FOREIGN: [&str; 4] = ["conditions", "deprecated", "failureDomainSelector", "selector"];

fn kinds() -> Vec<(String, Value)> {
    let schema = |crd: Value| {
        let current =
            crd["spec"]["versions"].as_array().unwrap().iter().find(|it| it["name"] == "v1beta2");
        (
            crd["spec"]["names"]["kind"].as_str().unwrap().to_owned(),
            current.unwrap()["schema"]["openAPIV3Schema"].clone(),
        )
    };
    let mut kinds: Vec<_> = crds::all().into_iter().map(|(_, crd)| schema(json!(crd))).collect();
    kinds.sort_by(|one, other| one.0.cmp(&other.0));
    kinds
}

fn type_of(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(choices), _) => {
            Vec::from_iter(choices.iter().filter_map(Value::as_str).map(|it| format!("`{it}`")))
                .join(" or ")
        }
        (_, Some("array")) => format!("list of {}", type_of(&schema["items"])),
        (_, Some("object")) if schema["additionalProperties"].is_object() => "map".to_owned(),
        (_, name) => name.unwrap_or("quantity").to_owned(),
    }
}

/// A row for each field below `schema`, except those that `shared` has in the same form.
fn rows(path: &str, schema: &Value, shared: &Value) -> String {
    let mut text = String::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if shared["properties"][name] == *field {
            continue;
        }
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let type_ = type_of(field) + if is_required { ", required" } else { "" };
        let meaning = field["description"].as_str().unwrap_or_default();
        text += &row(&[&format!("`{path}.{name}`"), &type_, meaning]);
        if !FOREIGN.contains(&name.as_str()) {
            text += &rows(&format!("{path}.{name}"), field, &shared["properties"][name]);
            text += &rows(&format!("{path}.{name}[]"), &field["items"], &Value::Null);
        }
    }
    text
}

#[test]
fn the_reference_of_fields_is_current() {
    let kinds = kinds();
    let spec_of =
        |kind: &str| &kinds.iter().find(|(own, _)| own == kind).unwrap().1["properties"]["spec"];
    let mut text = INTRODUCTION.to_owned();
    for (kind, schema) in &kinds {
        text += &format!("\n## {kind}\n\n{}", schema["description"].as_str().unwrap());
        let shared = match kind.strip_suffix("Template") {
            Some(model) => {
                text += &format!(
                    " Its `spec.template.spec` has the fields of a [{model}](#{})'s `spec`.",
                    model.to_lowercase()
                );
                json!({"properties": {"template": {"properties": {"spec": spec_of(model)}}}})
            }
            None if kind == "VSphereVM" => {
                text += " Its `spec` also has those fields of a [VSphereMachine](#vspheremachine)'s that describe the VM.";
                spec_of("VSphereMachine").clone()
            }
            None => Value::Null,
        };
        text += &format!("\n{}", table(&["Field", "Type", "Meaning"]));
        text += &rows("spec", &schema["properties"]["spec"], &shared);
        text += &rows("status", &schema["properties"]["status"], &Value::Null);
    }
    assert_generated("fields.md", &text);
}
