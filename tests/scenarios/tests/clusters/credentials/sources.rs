//! Where a cluster's credentials come from, and which vCenter they are shown to.

use std::fs;

use anyhow::Result;
use mooring_lab::{ClusterEnv, kubernetes::kind, vcenter::CLUSTER_USER};
use serde_json::json;

async fn refused(env: &ClusterEnv, words: &[&str]) -> Result<()> {
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", words).await.map(drop)
}

async fn logged_in(env: &ClusterEnv) -> Result<()> {
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await.map(drop)
}

pub async fn an_identity_serves_only_its_namespaces_and_outlasts_its_users(
    env: &ClusterEnv,
) -> Result<()> {
    let (name, provider) = (&env.kube.namespace, env.kube.in_namespace("default"));
    env.reconciler.restart_with(&["--identity-namespace=default"]).await?;
    let identity = json!({"kind": "VSphereClusterIdentity", "name": name});
    let plan = env.bare_cluster("c").set("VSPHERE_PASSWORD", "not-this-one");
    let cluster = plan
        .patch(kind::VSPHERE_CLUSTER, json!({"spec": {"identityRef": identity}}))
        .create()
        .await?;
    refused(env, &[name, "does not exist"]).await?;

    let allowed = json!({"selector": {"matchLabels": {"team": name}}});
    let spec = json!({"secretName": name, "allowedNamespaces": allowed});
    env.kube.create(&kind::VSPHERE_CLUSTER_IDENTITY.object(name, json!({"spec": spec}))).await?;
    refused(env, &["allowedNamespaces"]).await?;
    env.kube.patch(kind::NAMESPACE, name, json!({"metadata": {"labels": {"team": name}}})).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", &["default/"]).await?;
    assert!(env.vcenter.calls().await?.is_empty());

    let password = format!("{}\n", CLUSTER_USER.password);
    let login = json!({"stringData": {"username": CLUSTER_USER.name, "password": password}});
    provider.create(&kind::SECRET.object(name, login)).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", "True").await?;
    cluster.provision("m").await?;

    // Deleted first, as by `kubectl delete -f`, it still serves to destroy the VM.
    env.kube.delete(kind::VSPHERE_CLUSTER_IDENTITY, name).await?;
    let user = format!("{name}/c");
    env.kube.complaint(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", &[&user]).await?;
    cluster.delete().await?;
    env.kube.gone(kind::VSPHERE_CLUSTER_IDENTITY, name).await?;
    provider.gone(kind::SECRET, name).await?;
    env.nothing_left().await
}

pub async fn a_cluster_with_no_identity_uses_the_default_file(env: &ClusterEnv) -> Result<()> {
    let file = env.directory.join("credentials.yaml");
    env.reconciler.restart_with(&[&format!("--credentials-file={}", file.display())]).await?;
    let unnamed = json!({"spec": {"identityRef": null}});
    let cluster = env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, unnamed).create().await?;
    refused(env, &["credentials.yaml", "cannot be read"]).await?;

    let (username, password) = (CLUSTER_USER.name, CLUSTER_USER.password);
    fs::write(&file, format!("\u{feff}username: {username}\r\npassword: '{password}'\r\n"))?;
    cluster.provision("m").await.map(drop)
}

pub async fn a_certificate_is_trusted_by_a_bundle_or_by_any_pin(env: &ClusterEnv) -> Result<()> {
    let unpinned = json!({"spec": {"thumbprint": null}});
    let cluster = env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, unpinned).create().await?;
    logged_in(env).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "CertificateVerified", &["thumbprint"]).await?;

    env.reconciler.restart_with(&["--require-certificate-check"]).await?;
    refused(env, &["thumbprint", &env.vcenter.trust.sha1]).await?;

    let typed = env.vcenter.trust.sha256.replace(':', "").to_lowercase();
    cluster.set("thumbprints", Some(&format!("{}, {typed}\n", ["AB"; 20].join(":")))).await?;
    logged_in(env).await?;

    cluster.set("ca-bundle", Some("not a certificate")).await?;
    refused(env, &["ca-bundle", "PEM"]).await?;
    env.vcenter.renew_certificate().await?;
    cluster.set("ca-bundle", Some(&env.vcenter.trust.ca.replace('\n', "\r\n"))).await?;
    cluster.provision("m").await?;
    let own = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
    assert!(own.has("CertificateVerified", "False").is_err());
    Ok(())
}
