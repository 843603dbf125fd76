//! Where a cluster's credentials come from, and which vCenter they are shown to.

use std::fs;

use anyhow::Result;
use mooring_lab::{Site, kubernetes::kind, vcenter::CLUSTER_USER};
use serde_json::json;

async fn refused(site: &Site, words: &[&str]) -> Result<()> {
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", words).await.map(drop)
}

async fn logged_in(site: &Site) -> Result<()> {
    site.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await.map(drop)
}

pub async fn an_identity_serves_only_its_namespaces_and_outlasts_its_users(
    site: &Site,
) -> Result<()> {
    let (name, provider) = (&site.kube.namespace, site.kube.in_namespace("default"));
    site.reconciler.restart_with(&["--identity-namespace=default"]).await?;
    let identity = json!({"kind": "VSphereClusterIdentity", "name": name});
    let plan = site.bare_cluster("c").set("VSPHERE_PASSWORD", "not-this-one");
    let cluster = plan
        .patch(kind::VSPHERE_CLUSTER, json!({"spec": {"identityRef": identity}}))
        .create()
        .await?;
    refused(site, &[name, "does not exist"]).await?;

    let allowed = json!({"selector": {"matchLabels": {"team": name}}});
    let spec = json!({"secretName": name, "allowedNamespaces": allowed});
    site.kube.create(&kind::VSPHERE_CLUSTER_IDENTITY.object(name, json!({"spec": spec}))).await?;
    refused(site, &["allowedNamespaces"]).await?;
    site.kube.patch(kind::NAMESPACE, name, json!({"metadata": {"labels": {"team": name}}})).await?;
    site.kube.complaint(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", &["default/"]).await?;
    assert!(site.vcenter.calls().await?.is_empty());

    let password = format!("{}\n", CLUSTER_USER.password);
    let login = json!({"stringData": {"username": CLUSTER_USER.name, "password": password}});
    provider.create(&kind::SECRET.object(name, login)).await?;
    site.kube.condition(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", "True").await?;
    cluster.provision("m").await?;

    // Deleted first, as by `kubectl delete -f`, it still serves to destroy the VM.
    site.kube.delete(kind::VSPHERE_CLUSTER_IDENTITY, name).await?;
    let user = format!("{name}/c");
    site.kube.complaint(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", &[&user]).await?;
    cluster.delete().await?;
    site.kube.gone(kind::VSPHERE_CLUSTER_IDENTITY, name).await?;
    provider.gone(kind::SECRET, name).await?;
    site.nothing_left().await
}

pub async fn a_cluster_with_no_identity_uses_the_default_file(site: &Site) -> Result<()> {
    let file = site.directory.join("credentials.yaml");
    site.reconciler.restart_with(&[&format!("--credentials-file={}", file.display())]).await?;
    let unnamed = json!({"spec": {"identityRef": null}});
    let cluster = site.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, unnamed).create().await?;
    refused(site, &["credentials.yaml", "cannot be read"]).await?;

    let (username, password) = (CLUSTER_USER.name, CLUSTER_USER.password);
    fs::write(&file, format!("\u{feff}username: {username}\r\npassword: '{password}'\r\n"))?;
    cluster.provision("m").await.map(drop)
}

pub async fn a_certificate_is_trusted_by_a_bundle_or_by_any_pin(site: &Site) -> Result<()> {
    let unpinned = json!({"spec": {"thumbprint": null}});
    let cluster = site.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, unpinned).create().await?;
    logged_in(site).await?;
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "CertificateVerified", &["thumbprint"]).await?;

    site.reconciler.restart_with(&["--require-certificate-check"]).await?;
    refused(site, &["thumbprint", &site.vcenter.trust.sha1]).await?;

    let typed = site.vcenter.trust.sha256.replace(':', "").to_lowercase();
    cluster.set("thumbprints", Some(&format!("{}, {typed}\n", ["AB"; 20].join(":")))).await?;
    logged_in(site).await?;

    cluster.set("ca-bundle", Some("not a certificate")).await?;
    refused(site, &["ca-bundle", "PEM"]).await?;
    site.vcenter.renew_certificate().await?;
    cluster.set("ca-bundle", Some(&site.vcenter.trust.ca.replace('\n', "\r\n"))).await?;
    cluster.provision("m").await?;
    let own = site.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
    assert!(own.has("CertificateVerified", "False").is_err());
    Ok(())
}
