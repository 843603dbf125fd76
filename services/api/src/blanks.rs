//! Values that mean "unset", and that the v1beta2 schemas would refuse.

use serde_json::Value;

use crate::kind::Kind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blanks {
    /// What an empty clusterctl variable leaves: `""`, and then an object with nothing in it.
    Text,
    /// Those, and the zeros that v1beta1 has for an absent number.
    TextAndZeros,
}

/// Removes the blanks from a v1beta2 object. Required fields stay, for the error to name.
pub fn remove(kind: Kind, object: &mut Value, blanks: Blanks) {
    remove_within(object, kind.schema(), blanks);
}

fn remove_within(value: &mut Value, schema: &Value, blanks: Blanks) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            let Some(field_schema) = schema["properties"].get(name) else { return true };
            remove_within(field, field_schema, blanks);
            is_required(schema, name) || !is_blank(field, field_schema, blanks)
        }),
        Value::Array(items) => {
            let schema = &schema["items"];
            items.iter_mut().for_each(|item| remove_within(item, schema, blanks));
            if schema["type"] == "string" {
                items.retain(|item| !item.is_null() && !is_blank(item, schema, blanks));
            }
        }
        _ => {}
    }
}

fn is_required(schema: &Value, field: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == field))
}

fn is_blank(value: &Value, schema: &Value, blanks: Blanks) -> bool {
    let positive = |keyword: &str| schema[keyword].as_f64().is_some_and(|bound| bound > 0.0);
    let restricted = |keyword: &str| schema.get(keyword).is_some();
    match value {
        Value::String(text) => {
            text.is_empty()
                && (positive("minLength") || restricted("enum") || restricted("pattern"))
        }
        Value::Object(fields) => fields.is_empty() && positive("minProperties"),
        Value::Array(items) => items.is_empty() && positive("minItems"),
        Value::Number(_) => blanks == Blanks::TextAndZeros && *value == 0 && positive("minimum"),
        Value::Bool(_) | Value::Null => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_optional_and_would_be_refused_goes() {
        let device = |nameservers| json!({"networkName": "", "nameservers": nameservers, "dhcp4Overrides": {"hostname": ""}});
        let mut machine = json!({"spec": {
            "template": "",
            "storagePolicyName": "",
            "cloneMode": "",
            "naming": {"template": ""},
            "resources": {"limits": {"cpu": ""}},
            "customVMXKeys": {"key": ""},
            "numCPUs": 0,
            "network": {"devices": [device(json!(["", null, "192.0.2.53"]))]},
        }});
        remove(Kind::Machine, &mut machine, Blanks::Text);
        let expected = json!({"spec": {
            "template": "",
            "customVMXKeys": {"key": ""},
            "numCPUs": 0,
            "network": {"devices": [device(json!(["192.0.2.53"]))]},
        }});
        assert_eq!(machine, expected);
    }
}
