//! A manifest, as `clusterctl generate` prints it.

mod class;
mod pools;
#[cfg(test)]
mod tests;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use cluster_api_reconciler::webhooks;
use mooring_api::{kind::Kind, v1beta1, v1beta2::GROUP};
use serde_json::Value;

pub use pools::{Plan, Planned};

const MAX_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Manifest {
    /// Those of our kinds are in v1beta2.
    objects: Vec<Value>,
}

pub fn title(object: &Value) -> String {
    format!("{}/{}", text(object, "/kind"), text(object, "/metadata/name"))
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn our_kind(object: &Value) -> Option<Kind> {
    Kind::named(text(object, "/kind"))
        .filter(|_| text(object, "/apiVersion").starts_with(&format!("{GROUP}/")))
}

impl Manifest {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut manifest = Self::default();
        for path in paths {
            read(path)
                .and_then(|text| manifest.add(&text))
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(manifest)
    }

    fn add(&mut self, yaml: &str) -> Result<()> {
        // The parser's own message would quote the file, which holds a password.
        let documents: Vec<Value> =
            serde_saphyr::from_multiple(yaml).map_err(|error| match error.location() {
                Some(at) => {
                    anyhow!("it is not valid YAML at line {}, column {}", at.line(), at.column())
                }
                None => anyhow!("it is not valid YAML"),
            })?;
        for document in documents {
            let is_list = document["kind"] == "List";
            for object in if is_list {
                document["items"].as_array().cloned().unwrap_or_default()
            } else {
                vec![document]
            } {
                ensure!(
                    object["kind"].is_string(),
                    "it holds a document that is no Kubernetes object"
                );
                let title = title(&object);
                self.objects.push(match our_kind(&object) {
                    Some(_) => v1beta1::convert(object, &format!("{GROUP}/v1beta2"))
                        .map_err(|why| anyhow!("{title}: {why}"))?,
                    None => object,
                });
            }
        }
        Ok(())
    }

    /// What the API server or a webhook would refuse, with the title of its object.
    pub fn mistakes(&self) -> Vec<(String, String)> {
        let ours = self.objects.iter().filter_map(|object| Some((object, our_kind(object)?)));
        let each = ours.flat_map(|(object, kind)| {
            let mut mistakes = webhooks::mistakes(kind, object);
            unknown_fields(
                &object["spec"],
                &kind.schema()["properties"]["spec"],
                "spec",
                &mut mistakes,
            );
            mistakes.into_iter().map(|mistake| (title(object), mistake))
        });
        each.collect()
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |object| object["kind"] == kind)
    }

    /// The object that a reference names. An object without a namespace is in any.
    fn referred(&self, by: &Value, kind: &str, name: &str) -> Option<&Value> {
        let namespace = text(by, "/metadata/namespace");
        let is_beside = |own: &str| own.is_empty() || namespace.is_empty() || own == namespace;
        self.objects.iter().find(|it| {
            it["kind"] == kind
                && text(it, "/metadata/name") == name
                && is_beside(text(it, "/metadata/namespace"))
        })
    }
}

fn read(path: &Path) -> Result<String> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = vec![];
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    String::from_utf8(bytes).context("it is not in UTF-8")
}

fn unknown_fields(value: &Value, schema: &Value, path: &str, found: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        unknown_fields(item, &schema["items"], &format!("{path}[{index}]"), found);
    }
    let Some((fields, known)) = value.as_object().zip(schema["properties"].as_object()) else {
        return;
    };
    for (name, field) in fields {
        match (known.get(name), known.keys().find(|other| other.eq_ignore_ascii_case(name))) {
            (Some(schema), _) => unknown_fields(field, schema, &format!("{path}.{name}"), found),
            (None, Some(meant)) => {
                found.push(format!("{path}.{name}: is not a field; write {meant}"))
            }
            (None, None) => found.push(format!("{path}.{name}: is not a field")),
        }
    }
}
