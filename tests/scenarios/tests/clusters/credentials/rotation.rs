//! Passwords, certificates and sessions change under a running cluster.

use anyhow::{Result, ensure};
use mooring_lab::{
    Site, eventually,
    kubernetes::kind,
    vcenter::{Behaviour, CLUSTER_USER, Fault, FaultKind},
};
use serde_json::json;

use crate::support::{calls_of, changes, govc, located, provision_all};

pub async fn a_stale_password_is_tried_once_and_a_new_one_at_once(site: &Site) -> Result<()> {
    // No scenario lasts that long, so a login that succeeds was not a retry.
    site.gateway.restart_with(&["--login-retry-interval=1h", "--idle-timeout=2s"]).await?;
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    let logins = calls_of(site, "Login").await?;

    site.vcenter.set_password(CLUSTER_USER.name, "changed").await?;
    site.vcenter.end_sessions().await?;
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["Secret c"]).await?;
    // Neither a restart nor waiting work earns the old password another try.
    site.reconciler.restart().await?;
    cluster.add_machine("after", json!({})).await?;
    site.kube.complaint(kind::VSPHERE_VM, "after", "Ready", &["password"]).await?;
    assert_eq!(calls_of(site, "Login").await?, logins + 1);

    site.kube.patch(kind::SECRET, "c", json!({"stringData": {"password": "changed"}})).await?;
    cluster.provisioned("after").await?;
    assert_eq!(calls_of(site, "Login").await?, logins + 2);

    // A rotation ends the old session, and disuse the new one.
    site.vcenter.set_password("successor", "another").await?;
    let rotated = json!({"stringData": {"username": "successor", "password": "another"}});
    site.kube.patch(kind::SECRET, "c", rotated).await?;
    sessions_are(site, &["successor"]).await?;
    site.reconciler.stop().await?;
    sessions_are(site, &[]).await
}

pub async fn work_resumes_after_vcenter_restarts(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    provision_all(&cluster, &["destroyed", "readdressed", "deleted"]).await?;

    let resets = site.vcenter.inject(Fault::new(FaultKind::Reset)).await?;
    cluster.add_machine("added", json!({})).await?;
    site.vcenter.struck(resets).await?;
    let refusals = site.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["refused"]).await?;

    govc(site, "vm.destroy destroyed").await?;
    let moved = Behaviour { address: Some("203.0.113.9".to_owned()), ..Behaviour::default() };
    site.vcenter.guests_behave("readdressed", moved).await?;
    site.kube.delete(kind::MACHINE, "deleted").await?;

    let starting = site.vcenter.inject(Fault::new(FaultKind::Unavailable)).await?;
    site.vcenter.clear(resets).await?;
    site.vcenter.clear(refusals).await?;
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["503"]).await?;
    site.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;
    site.vcenter.clear(starting).await?;

    cluster.provisioned("added").await?;
    site.kube.gone(kind::MACHINE, "deleted").await?;
    site.kube.complaint(kind::VSPHERE_MACHINE, "destroyed", "Ready", &["destroyed"]).await?;
    eventually("the new address", async || {
        let object = site.kube.get(kind::VSPHERE_VM, "readdressed").await?;
        ensure!(object["status"]["addresses"] == json!(["203.0.113.9"]), "{}", object["status"]);
        Ok(())
    })
    .await?;
    assert_eq!(site.vcenter.vm_names().await?, ["added", "readdressed"]);
    sessions_are(site, &[CLUSTER_USER.name]).await
}

pub async fn a_renewed_certificate_is_trusted_in_one_place(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    // CAPV's templates repeat the thumbprint, and a change to one rolls its machines.
    let old = &site.vcenter.trust.sha1;
    cluster.add_machine("before", json!({"thumbprint": old})).await?;
    cluster.provisioned("before").await?;
    let changes_before = changes(site).await?;

    let down = site.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    let new = &site.vcenter.renew_certificate().await?.sha1;
    site.vcenter.clear(down).await?;
    let words = ["spec.thumbprint", old, new];
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &words).await?;

    site.kube.patch(kind::VSPHERE_CLUSTER, "c", json!({"spec": {"thumbprint": new}})).await?;
    site.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    located(site, "before").await?;
    assert_eq!(changes(site).await?, changes_before);

    cluster.add_machine("after", json!({"thumbprint": old})).await?;
    cluster.provisioned("after").await?;
    cluster.delete_machine("before").await?;
    assert_eq!(site.vcenter.vm_names().await?, ["after"]);
    Ok(())
}

async fn sessions_are(site: &Site, users: &[&str]) -> Result<()> {
    eventually(&format!("the sessions to be those of {users:?}"), async || {
        let sessions = site.vcenter.sessions().await?;
        ensure!(sessions == users, "{sessions:?}");
        Ok(())
    })
    .await
}
