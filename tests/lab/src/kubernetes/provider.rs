//! Mooring's CRDs and webhooks.
//!
//! Scenarios kill their reconcilers, so the webhooks have a process of their own.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Kube, Management, cluster_api::install, pki::Pki};
use crate::{Service, manifest, ports::Port, repository};

/// Admission passes over an object with this label, as over one stored before the webhooks came.
pub const UNCHECKED_LABEL: &str = "lab/unchecked";

/// Where an API server expects webhooks.
pub struct WebhookAddress {
    /// The arguments that make a reconciler serve them there.
    pub arguments: Vec<String>,
    port: Port,
}

impl WebhookAddress {
    fn claim(pki: &Pki) -> Result<Self> {
        let port = Port::claim()?;
        let arguments = vec![
            "--webhook-host=127.0.0.1".to_owned(),
            format!("--webhook-port={}", port.number),
            pki.flag("webhook-cert-dir", ""),
        ];
        Ok(Self { arguments, port })
    }
}

pub(super) struct Provider {
    pub webhooks: Service,
    _address: WebhookAddress,
}

impl Provider {
    pub async fn install(directory: &Path, kube: &Kube, pki: &Pki) -> Result<Self> {
        let address = WebhookAddress::claim(pki)?;
        let arguments = [&address.arguments[..], &["--webhooks-only".to_owned()]].concat();
        let webhooks = Service::new(directory, "webhooks", "cluster-api-reconciler", arguments)?;
        webhooks.start().await?;

        let checked =
            json!({"matchExpressions": [{"key": UNCHECKED_LABEL, "operator": "DoesNotExist"}]});
        for mut object in [chart("crds")?, chart("webhooks")?].concat() {
            select(&mut object, "objectSelector", &checked);
            install(kube, pki, &address.port, object).await?;
        }
        Ok(Self { webhooks, _address: address })
    }
}

impl Management {
    /// Makes one namespace's writes depend on a second webhook server, which is yet to be started.
    pub async fn require_webhooks(&self, namespace: &str) -> Result<WebhookAddress> {
        let address = WebhookAddress::claim(&self.pki)?;
        let only = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
        for mut configuration in chart("webhooks")? {
            configuration["metadata"]["name"] = namespace.into();
            select(&mut configuration, "namespaceSelector", &only);
            // A namespace selector lets every cluster-scoped object through to the webhook.
            for hook in hooks(&mut configuration) {
                hook["rules"][0]["scope"] = "Namespaced".into();
            }
            install(self.kube(), &self.pki, &address.port, configuration).await?;
        }
        Ok(address)
    }
}

fn hooks(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
}

fn select(object: &mut Value, field: &str, selector: &Value) {
    hooks(object).for_each(|hook| hook[field] = selector.clone());
}

fn chart(part: &str) -> Result<Vec<Value>> {
    let directory = repository()?.join("charts/mooring").join(part);
    let mut objects = vec![];
    for file in
        fs::read_dir(&directory).with_context(|| format!("reading {}", directory.display()))?
    {
        objects.extend(manifest::parse(&fs::read_to_string(file?.path())?)?);
    }
    Ok(objects)
}
