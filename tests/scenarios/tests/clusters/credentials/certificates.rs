//! Which vCenter a password is shown to.

use anyhow::Result;
use mooring_lab::{Cluster, ClusterEnv, kubernetes::kind};
use serde_json::json;

use super::{follow_the_advice, logged_in, refused};
use crate::support::{OURS, calls_of, cli};

async fn unpinned(env: &ClusterEnv) -> Result<Cluster<'_>> {
    // It was copied from a cluster of the first release.
    let copied = json!({"annotations": {format!("{OURS}/vcenter"): env.vcenter.instance_uuid}});
    let no_pin = json!({"metadata": copied, "spec": {"thumbprint": null}});
    env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, no_pin).create().await
}

async fn the_cli_does_not_log_in(env: &ClusterEnv) -> Result<()> {
    // With no connection of the gateway's own, it must use the cluster's Secret.
    env.configure_gateway(&json!({})).await?;
    let logins = calls_of(env, "Login").await?;
    let outcome = cli::mooring(env, "orphans", "").await?;
    assert!(outcome.said.contains("not trusted"), "{outcome:?}");
    assert_eq!(calls_of(env, "Login").await?, logins);
    Ok(())
}

pub async fn a_new_cluster_sends_no_password_past_an_unknown_certificate(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = unpinned(env).await?;
    let refusal = refused(env, "c", &[&env.vcenter.trust.sha256]).await?;
    cluster.add_machine("m", json!({})).await?;
    the_cli_does_not_log_in(env).await?;
    assert_eq!(calls_of(env, "Login").await?, 0);

    follow_the_advice(env, &refusal).await?;
    cluster.provisioned("m").await.map(drop)
}

pub async fn the_check_is_skipped_only_by_a_setting_that_a_flag_forbids(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = unpinned(env).await?;
    cluster.set("certificate-check", Some("skip")).await?;
    logged_in(env, "c").await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "CertificateVerified", &["skip"]).await?;

    env.reconciler.restart_with(&["--require-certificate-check"]).await?;
    refused(env, "c", &[&env.vcenter.trust.sha256]).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "SettingsValid", &["no effect"]).await?;
    the_cli_does_not_log_in(env).await
}

pub async fn a_cluster_from_before_pins_the_first_certificate_and_no_other(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    env.reconciler.stop().await?;
    let unseen = json!({format!("{OURS}/first-certificates"): null});
    let earlier = json!({"metadata": {"annotations": unseen}, "spec": {"thumbprint": null}});
    env.management.as_reconciler(&env.kube).patch(kind::VSPHERE_CLUSTER, "c", earlier).await?;
    env.kube.patch(kind::VSPHERE_VM, "before", json!({"spec": {"thumbprint": null}})).await?;

    env.reconciler.start().await?;
    env.kube.event("c", "CertificatePinned", &[&env.vcenter.trust.sha256]).await?;
    cluster.provision("after").await?;

    let other = env.vcenter.renew_certificate().await?;
    env.gateway.restart().await?;
    env.reconciler.restart().await?;
    let refusal = refused(env, "c", &[&format!("presented SHA-256 {}", other.sha256)]).await?;
    follow_the_advice(env, &refusal).await?;
    logged_in(env, "c").await
}

pub async fn a_certificate_is_trusted_by_a_bundle_or_by_any_pin(env: &ClusterEnv) -> Result<()> {
    let cluster = unpinned(env).await?;
    let typed = env.vcenter.trust.sha256.replace(':', "").to_lowercase();
    cluster.set("thumbprints", Some(&format!("{}, {typed}\n", ["AB"; 20].join(":")))).await?;
    logged_in(env, "c").await?;

    cluster.set("ca-bundle", Some("not a certificate")).await?;
    refused(env, "c", &["ca-bundle", "PEM"]).await?;
    env.vcenter.renew_certificate().await?;
    let own = env.vcenter.trust.ca.replace('\n', "\r\n");
    let joined = format!("\u{feff}{}\u{feff}{own}", env.authority.pem().trim_end());
    cluster.set("ca-bundle", Some(&joined)).await?;
    cluster.provision("m").await?;
    let own = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
    assert!(own.has("CertificateVerified", "False").is_err());
    Ok(())
}
