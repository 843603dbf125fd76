//! The Helm chart as rendered, from which every environment takes its services and its rights.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, anyhow};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_tls::issue;
use serde_json::{Value, json};
use tokio::{process::Command, sync::OnceCell};

use crate::{kubernetes::kind, manifest, output, repository, tools, vcenter::GATEWAY_USER};

pub struct Chart {
    pub objects: Vec<Value>,
}

/// Helm, with no settings or cluster of the user's.
pub async fn helm(home: &Path) -> Result<Command> {
    let mut helm = tools::command("helm").await?;
    helm.env_clear().env("HOME", home).current_dir(repository()?);
    Ok(helm)
}

impl Chart {
    pub const NAMESPACE: &str = "mooring-system";
    pub const SOURCE: &str = "charts/mooring";
    pub(crate) const VALUES: &str = "tests/lab/values.yaml";

    /// The rendering with `tests/lab/values.yaml`, which is made once.
    pub async fn of_the_lab() -> Result<&'static Self> {
        static SHARED: OnceCell<Result<Chart>> = OnceCell::const_new();
        let render = async || {
            let mut chart = Self::render(&[]).await?;
            let password = json!({"data": {"password": STANDARD.encode(GATEWAY_USER.password)}});
            chart.objects.push(kind::SECRET.object("vcenter", password));
            chart.issue_certificates()?;
            Ok(chart)
        };
        SHARED.get_or_init(render).await.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Runs `helm template` with the lab's values, and these arguments after them.
    pub async fn render(arguments: &[&str]) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let mut helm = helm(home.path()).await?;
        helm.args(["template", "mooring", Self::SOURCE, "--namespace", Self::NAMESPACE]);
        Self::parse(&output(helm.args(["--values", Self::VALUES]).args(arguments)).await?)
    }

    /// Does the part of the pod `mooring-certificates`, since a rendering holds no key.
    fn issue_certificates(&mut self) -> Result<()> {
        let plan: Value =
            serde_json::from_slice(&self.files("ConfigMap", "mooring-certificates")?["plan.json"])?;
        let none = issue::Contents::new();
        let authority = issue::authority("mooring-ca", &none)?.context("no authority")?;
        let leaves: BTreeMap<String, issue::Subject> =
            serde_json::from_value(plan["leaves"].clone())?;
        for (name, subject) in leaves {
            let files = issue::leaf(&subject, &authority, &none)?.context("no certificate")?;
            let data: BTreeMap<_, _> =
                files.iter().map(|(file, text)| (file, STANDARD.encode(text))).collect();
            self.objects.push(kind::SECRET.object(&name, json!({"data": data})));
        }
        for object in &mut self.objects {
            let hooks = if object.get("webhooks").is_some() {
                object["webhooks"].as_array_mut().into_iter().flatten().collect()
            } else {
                Vec::from_iter(object.pointer_mut("/spec/conversion/webhook"))
            };
            for hook in hooks {
                hook["clientConfig"]["caBundle"] = STANDARD.encode(&authority["tls.crt"]).into();
            }
        }
        Ok(())
    }

    pub fn parse(yaml: &str) -> Result<Self> {
        Ok(Self { objects: manifest::parse(yaml)? })
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |object| object["kind"] == kind)
    }

    pub fn get(&self, kind: &str, name: &str) -> Result<&Value> {
        let found = self.all(kind).find(|object| object["metadata"]["name"] == name);
        found.with_context(|| format!("the chart has no {kind} {name}"))
    }

    /// What a Secret or a ConfigMap holds, by key.
    pub fn files(&self, kind: &str, name: &str) -> Result<BTreeMap<String, Vec<u8>>> {
        let data: BTreeMap<String, String> =
            serde_json::from_value(self.get(kind, name)?["data"].clone())?;
        let decode = |(key, value): (String, String)| {
            if kind == kind::SECRET.name {
                Ok((key, STANDARD.decode(value)?))
            } else {
                Ok((key, value.into_bytes()))
            }
        };
        data.into_iter().map(decode).collect()
    }
}
