//! Reading and adapting Kubernetes manifests.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::kubernetes::{Kind, kind::SECRET};

pub(crate) const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub(crate) const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";

pub(crate) fn parse(yaml: &str) -> Result<Vec<Value>> {
    // One at a time, since the parser's size limits are meant for a single document.
    let documents = yaml.split("\n---\n").map(serde_saphyr::from_str::<Value>);
    let mut objects = documents.collect::<Result<Vec<_>, _>>()?;
    objects.retain(|object| !object.is_null());
    Ok(objects)
}

/// Fills in `${NAME}` and `${NAME:=default}`, as clusterctl does.
pub(crate) fn substitute(template: &str, variables: &BTreeMap<&str, String>) -> Result<String> {
    let mut pieces = template.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (variable, rest) = piece.split_once('}').context("a variable has no closing brace")?;
        let (name, default) = variable
            .split_once(":=")
            .map_or((variable, None), |(name, default)| (name, Some(default)));
        filled += variables
            .get(name)
            .map(String::as_str)
            .or(default)
            .with_context(|| format!("{name} is not set"))?;
        filled += rest;
    }
    Ok(filled)
}

/// Applies a JSON merge patch.
pub(crate) fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    target.remove(key);
                } else {
                    merge(target.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (target, patch) => *target = patch.clone(),
    }
}

/// An object that carries its cluster's label, with `rest` merged in.
pub(crate) fn member(cluster: &str, kind: Kind, name: &str, rest: &Value) -> Value {
    let mut object =
        kind.object(name, json!({"metadata": {"labels": {CLUSTER_NAME_LABEL: cluster}}}));
    merge(&mut object, rest);
    object
}

/// The Secret `CLUSTER-PURPOSE`. Without the label, Cluster API would not see it.
pub(crate) fn cluster_secret(cluster: &str, purpose: &str, data: Value) -> Value {
    member(cluster, SECRET, &format!("{cluster}-{purpose}"), &json!({"stringData": data}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_takes_its_value_then_its_default_and_is_otherwise_an_error() {
        let variables = BTreeMap::from([("A", "1".to_owned())]);
        assert_eq!(substitute("{${A}} ${A:=2} ${B:=3}", &variables).unwrap(), "{1} 1 3");
        assert_eq!(substitute("${B}", &variables).unwrap_err().to_string(), "B is not set");
    }

    #[test]
    fn a_patch_merges_maps_replaces_lists_and_removes_nulls() {
        let mut object = json!({"map": {"kept": 1, "removed": 2}, "list": [1, 2]});
        merge(&mut object, &json!({"map": {"removed": null, "added": 3}, "list": [3]}));
        assert_eq!(object, json!({"map": {"kept": 1, "added": 3}, "list": [3]}));
    }
}
