//! Runs the real Helm against a real API server, and checks what it installed.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use mooring_lab::{
    Chart, helm,
    kubernetes::{BareApi, Kind, Kube, kind},
    output,
};
use serde_json::{Value, json};

pub const HOOKS: [Kind; 2] = [
    Kind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
];
pub const INJECT: &str = "cert-manager.io/inject-ca-from";

pub async fn run(api: &BareApi, kube: &Kube, arguments: &[&str]) -> Result<String> {
    let mut helm = helm(&api.directory).await?;
    helm.args(["--kubeconfig", &api.kubeconfig, "--namespace", &kube.namespace]);
    output(helm.args(arguments)).await
}

/// No webhook runs here, and this kind needs none.
pub async fn create_identity(kube: &Kube) -> Result<Value> {
    let kind = kind::VSPHERE_CLUSTER_IDENTITY;
    kube.create(&kind.object("kept", json!({"spec": {"secretName": "login"}}))).await?;
    Ok((*kube.get(kind, "kept").await?).clone())
}

pub async fn certificates(kube: &Kube) -> Result<BTreeMap<String, Value>> {
    let secrets = kube.select(kind::SECRET, "app.kubernetes.io/name=mooring").await?;
    Ok(secrets.iter().map(|secret| (secret.name().to_owned(), secret["data"].clone())).collect())
}

/// Every webhook leads to this release's reconciler, under the authority of its certificate.
pub async fn trusts_the_release(kube: &Kube) -> Result<()> {
    let secret = kube.get(kind::SECRET, "mooring-reconciler-tls").await?;
    let mut objects = kube.list(kind::CRD).await?;
    objects.retain(|crd| !crd.name().starts_with("vsphereremediation"));
    objects.extend([kube.get(HOOKS[0], "mooring").await?, kube.get(HOOKS[1], "mooring").await?]);
    assert_eq!(objects.len(), 10);
    for object in objects {
        let from = format!("{}/{}", kube.namespace, secret.name());
        assert_eq!(object["metadata"]["annotations"][INJECT], from, "{}", object.name());
        let conversion = std::slice::from_ref(&object["spec"]["conversion"]["webhook"]);
        for hook in object["webhooks"].as_array().map_or(conversion, Vec::as_slice) {
            let client = &hook["clientConfig"];
            assert_eq!(client["caBundle"], secret["data"]["ca.crt"], "{}", object.name());
            assert_eq!(client["service"]["namespace"], kube.namespace);
            assert_eq!(client["service"]["name"], "mooring-reconciler");
        }
    }
    Ok(())
}

pub async fn has_the_current_definitions(kube: &Kube) -> Result<()> {
    for ours in Chart::of_the_lab().await?.all(kind::CRD.name) {
        let stored =
            kube.get(kind::CRD, ours["metadata"]["name"].as_str().context("no name")?).await?;
        assert!(stored["spec"]["versions"] == ours["spec"]["versions"], "{}", stored.name());
    }
    Ok(())
}
