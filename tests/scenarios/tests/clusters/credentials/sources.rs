//! Where a cluster's credentials come from, and which servers shared ones may go to.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use mooring_lab::{
    Chart, ClusterEnv, ClusterPlan,
    kubernetes::kind,
    throughout,
    vcenter::{CLUSTER_USER, VCenter},
};
use serde_json::json;
use uuid::Uuid;

use super::{follow_the_advice, logged_in, refused};
use crate::support::{break_a_webhook, calls_of, helm::HOOKS};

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
    refused(env, "c", &[name, "does not exist"]).await?;

    let allowed = json!({"selector": {"matchLabels": {"team": name}}});
    let spec = json!({"secretName": name, "allowedNamespaces": allowed});
    env.kube.create(&kind::VSPHERE_CLUSTER_IDENTITY.object(name, json!({"spec": spec}))).await?;
    refused(env, "c", &["allowedNamespaces"]).await?;
    env.kube.patch(kind::NAMESPACE, name, json!({"metadata": {"labels": {"team": name}}})).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", &["default/"]).await?;
    assert!(env.vcenter.calls().await?.is_empty());

    let password = format!("{}\n", CLUSTER_USER.password);
    let login = json!({"stringData": {"username": CLUSTER_USER.name, "password": password}});
    provider.create(&kind::SECRET.object(name, login)).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER_IDENTITY, name, "Available", "True").await?;
    let refusal = refused(env, "c", &["not listed", &env.vcenter.address]).await?;
    assert!(refusal.reason == "ServerNotListed" && env.vcenter.calls().await?.is_empty());
    follow_the_advice(env, &refusal).await?;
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

async fn use_the_default_file(env: &ClusterEnv) -> Result<PathBuf> {
    let file = env.directory.join("credentials.yaml");
    env.reconciler.restart_with(&[&format!("--credentials-file={}", file.display())]).await?;
    Ok(file)
}

fn default_login() -> String {
    let (username, password) = (CLUSTER_USER.name, CLUSTER_USER.password);
    format!("\u{feff}username: {username}\r\npassword: '{password}'\r\n")
}

fn with_no_identity<'a>(env: &'a ClusterEnv, name: &str) -> ClusterPlan<'a> {
    env.bare_cluster(name).patch(kind::VSPHERE_CLUSTER, json!({"spec": {"identityRef": null}}))
}

pub async fn the_default_password_goes_only_to_listed_servers(env: &ClusterEnv) -> Result<()> {
    let file = use_the_default_file(env).await?;
    let cluster = with_no_identity(env, "c").create().await?;
    refused(env, "c", &["credentials.yaml", "cannot be read"]).await?;

    fs::write(&file, default_login())?;
    let refusal = refused(env, "c", &["not listed", &env.vcenter.address]).await?;
    assert!(env.vcenter.calls().await?.is_empty());
    follow_the_advice(env, &refusal).await?;
    cluster.provision("m").await.map(drop)
}

pub async fn servers_in_use_are_listed_at_the_first_start_alone(env: &ClusterEnv) -> Result<()> {
    let file = use_the_default_file(env).await?;
    fs::write(&file, format!("{}servers: ['{}']\r\n", default_login(), env.vcenter.address))?;
    let cluster = with_no_identity(env, "c").create().await?;
    cluster.provision("before").await?;

    // As an earlier release, or CAPV, leaves things.
    env.reconciler.stop().await?;
    fs::write(&file, default_login())?;
    let record = format!("mooring-credential-servers.{}", env.kube.namespace);
    env.kube.in_namespace(Chart::NAMESPACE).delete(kind::CONFIG_MAP, &record).await?;
    env.reconciler.start().await?;
    cluster.provision("after").await?;

    // A tenant's cluster that seems to have a VM is there at the next start.
    env.reconciler.stop().await?;
    let tenants = VCenter::start(&env.directory, &[]).await?;
    let plan = with_no_identity(env, "thief").set("VSPHERE_SERVER", &tenants.address);
    let thief = plan.set("VSPHERE_TLS_THUMBPRINT", &tenants.trust.sha1).create().await?;
    let spec = json!({"template": "t", "network": {"devices": []}, "biosUUID": Uuid::new_v4()});
    thief.add(kind::VSPHERE_VM, "forged", json!({"spec": spec})).await?;
    env.reconciler.start().await?;
    refused(env, "thief", &["not listed"]).await?;
    assert!(tenants.calls().await?.is_empty());
    logged_in(env, "c").await?;

    // Nor does a start with no record list a server that a paused cluster was pointed at.
    cluster.set_paused(true).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "Paused", "True").await?;
    let pointed = json!({"spec": {"server": tenants.address, "thumbprint": tenants.trust.sha1}});
    env.kube.patch(kind::VSPHERE_CLUSTER, "c", pointed).await?;
    env.reconciler.stop().await?;
    env.kube.in_namespace(Chart::NAMESPACE).delete(kind::CONFIG_MAP, &record).await?;
    env.reconciler.start().await?;
    cluster.set_paused(false).await?;
    refused(env, "c", &["not listed"]).await?;
    assert!(tenants.calls().await?.is_empty());
    Ok(())
}

pub async fn a_record_that_is_made_during_the_first_start_holds(env: &ClusterEnv) -> Result<()> {
    let file = use_the_default_file(env).await?;
    fs::write(&file, format!("{}servers: ['{}']\r\n", default_login(), env.vcenter.address))?;
    with_no_identity(env, "c").create().await?.provision("m").await?;
    env.reconciler.stop().await?;
    env.gateway.stop().await?;
    let logins = calls_of(env, "Login").await?;

    fs::write(&file, default_login())?;
    let records = env.kube.in_namespace(Chart::NAMESPACE);
    let record = format!("mooring-credential-servers.{}", env.kube.namespace);
    records.delete(kind::CONFIG_MAP, &record).await?;
    env.reconciler_network.stall("vspheremachines").await?;
    env.gateway.start().await?;
    env.reconciler.start().await?;
    let sends_no_password = async || {
        ensure!(calls_of(env, "Login").await? == logins, "the password was sent");
        Ok(())
    };
    throughout(Duration::from_secs(4), "no login with no record", sends_no_password).await?;

    records.create(&kind::CONFIG_MAP.object(&record, json!({}))).await?;
    env.reconciler_network.heal().await?;
    refused(env, "c", &["not listed"]).await?;
    sends_no_password().await
}

pub async fn a_secret_that_cannot_be_held_shows_on_its_cluster(env: &ClusterEnv) -> Result<()> {
    let _closed = break_a_webhook(env, "UPDATE", "secrets").await?;
    env.bare_cluster("c").create().await?;
    env.kube
        .complaint(kind::VSPHERE_CLUSTER, "c", "WritesAccepted", &["down.mooring.test"])
        .await?;

    env.kube.delete(HOOKS[1], &env.kube.namespace).await?;
    logged_in(env, "c").await?;
    assert!(
        env.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("WritesAccepted", "False").is_err()
    );
    Ok(())
}
