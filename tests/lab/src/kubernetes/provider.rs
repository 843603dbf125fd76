//! The chart's CRDs, webhooks and RBAC in the management cluster.
//!
//! Scenarios kill their reconcilers, so the webhooks have a process of their own.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    Kube, Management,
    cluster_api::establish,
    kind::{self, CRD},
};
use crate::{Chart, Service, eventually, http, pod::Pod};

/// Admission passes over an object with this label, as over one stored before the webhooks came.
pub const UNCHECKED_LABEL: &str = "lab/unchecked";

const RECONCILER: &str = "mooring-reconciler";
const LEASE_RIGHTS: [&str; 2] = ["Role", "RoleBinding"];

pub(super) struct Provider {
    pub webhooks: Service,
    pub chart: &'static Chart,
    /// That of the reconciler's ServiceAccount.
    pub token: String,
}

/// A reconciler as the chart runs it, but on loopback.
pub(crate) fn reconciler_pod(chart: &'static Chart, directory: &Path, name: &str) -> Result<Pod> {
    let mut pod = Pod::new(chart, RECONCILER, directory.join(format!("{name}-pod")))?;
    pod.arguments.push("--webhook-host=127.0.0.1".to_owned());
    Ok(pod)
}

impl Provider {
    pub async fn install(directory: &Path, kube: &Kube) -> Result<Self> {
        let (chart, kube) = (Chart::of_the_lab().await?, &kube.in_namespace(Chart::NAMESPACE));
        let mut pod = reconciler_pod(chart, directory, "webhooks")?;
        pod.arguments.push("--webhooks-only".to_owned());
        let webhooks = Service::new(directory, "webhooks", pod)?;
        webhooks.start().await?;

        kube.create(&kind::NAMESPACE.object(Chart::NAMESPACE, json!({}))).await?;
        let rights = ["ServiceAccount", "ClusterRole", "ClusterRoleBinding"];
        for object in rights.into_iter().chain(LEASE_RIGHTS).flat_map(|kind| chart.all(kind)) {
            kube.create(object).await?;
        }
        // The API server then dials loopback, and still checks the certificate for the Service's name.
        let alias = json!({"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}});
        kube.create(&kind::SERVICE.object(RECONCILER, alias)).await?;

        for mut crd in chart.all(CRD.name).cloned() {
            if let Some(webhook) = crd.pointer_mut("/spec/conversion/webhook") {
                lead_to(&webhooks, webhook)?;
            }
            establish(kube, &crd).await?;
        }
        let checked =
            json!({"matchExpressions": [{"key": UNCHECKED_LABEL, "operator": "DoesNotExist"}]});
        for mut configuration in configurations(chart) {
            for hook in hooks(&mut configuration) {
                hook["objectSelector"] = checked.clone();
                lead_to(&webhooks, hook)?;
            }
            kube.create(&configuration).await?;
        }
        let token = kube.token_of(webhooks.pod.service_account()).await?;
        Ok(Self { webhooks, chart, token })
    }
}

impl Management {
    /// Makes one namespace's writes depend on the webhooks of this reconciler too.
    pub async fn require_webhooks(&self, namespace: &str, reconciler: &Service) -> Result<()> {
        for mut configuration in configurations(self.provider.chart) {
            configuration["metadata"]["name"] = namespace.into();
            for hook in hooks(&mut configuration) {
                hook["namespaceSelector"] =
                    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
                // A namespace selector lets every cluster-scoped object through to the webhook.
                hook["rules"][0]["scope"] = "Namespaced".into();
                lead_to(reconciler, hook)?;
            }
            self.kube().create(&configuration).await?;
        }
        Ok(())
    }

    /// Gives the reconciler the same rights in a namespace as the chart gives it in its own.
    pub(crate) async fn allow_leases(&self, namespace: &str) -> Result<()> {
        let kube = self.kube().in_namespace(namespace);
        for mut object in LEASE_RIGHTS.iter().flat_map(|it| self.provider.chart.all(it)).cloned() {
            object["metadata"]["namespace"] = namespace.into();
            kube.create(&object).await?;
        }
        let reconciler = kube.with_token(&self.provider.token);
        eventually("the Role to apply", async || match reconciler.get(kind::LEASE, "none").await {
            Err(error) if !error.to_string().contains("404 Not Found") => Err(error),
            _ => Ok(()),
        })
        .await
    }
}

impl Service {
    /// Sends a ConversionReview to a reconciler's webhook, and returns the answer.
    pub async fn convert(&self, review: impl Into<reqwest::Body>) -> Result<String> {
        let files = Chart::of_the_lab().await?.files("Secret", "mooring-reconciler-tls")?;
        let (host, port) =
            (format!("{RECONCILER}.{}.svc", Chart::NAMESPACE), self.pod.port("webhooks")?);
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([reqwest::Certificate::from_pem(&files["ca.crt"])?])
            .resolve(&host, port.to_string().parse()?)
            .build()?;
        http::send(client.post(format!("https://{host}:{}/convert", port.number)).body(review))
            .await
    }
}

fn lead_to(reconciler: &Service, webhook: &mut Value) -> Result<()> {
    let service = &mut webhook["clientConfig"]["service"];
    let (name, port) =
        service["name"].as_str().zip(service["port"].as_u64()).context("no Service")?;
    service["port"] = reconciler.pod.behind(name, port)?.number.into();
    Ok(())
}

fn configurations(chart: &Chart) -> impl Iterator<Item = Value> {
    chart.objects.iter().filter(|object| object.get("webhooks").is_some()).cloned()
}

fn hooks(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
}
