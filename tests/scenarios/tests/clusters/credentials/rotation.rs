//! Passwords, certificates and sessions change under a running cluster.

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    vcenter::{Behaviour, CLUSTER_USER, Fault, FaultKind},
};
use serde_json::json;

use crate::support::{calls_of, changes, govc, located, provision_all};

pub async fn a_stale_password_is_tried_once_and_a_new_one_at_once(env: &ClusterEnv) -> Result<()> {
    // No scenario lasts that long, so a login that succeeds was not a retry.
    env.gateway.restart_with(&["--login-retry-interval=1h", "--idle-timeout=2s"]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    let logins = calls_of(env, "Login").await?;

    env.vcenter.set_password(CLUSTER_USER.name, "changed").await?;
    env.vcenter.end_sessions().await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["Secret c"]).await?;
    // Neither a restart nor waiting work earns the old password another try.
    env.reconciler.restart().await?;
    cluster.add_machine("after", json!({})).await?;
    env.kube.complaint(kind::VSPHERE_VM, "after", "Ready", &["password"]).await?;
    assert_eq!(calls_of(env, "Login").await?, logins + 1);

    env.kube.patch(kind::SECRET, "c", json!({"stringData": {"password": "changed"}})).await?;
    cluster.provisioned("after").await?;
    assert_eq!(calls_of(env, "Login").await?, logins + 2);

    // A rotation ends the old session, and disuse the new one.
    env.vcenter.set_password("successor", "another").await?;
    let rotated = json!({"stringData": {"username": "successor", "password": "another"}});
    env.kube.patch(kind::SECRET, "c", rotated).await?;
    sessions_are(env, &["successor"]).await?;
    env.reconciler.stop().await?;
    sessions_are(env, &[]).await
}

pub async fn work_resumes_after_vcenter_restarts(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    provision_all(&cluster, &["destroyed", "readdressed", "deleted"]).await?;

    let resets = env.vcenter.inject(Fault::new(FaultKind::Reset)).await?;
    cluster.add_machine("added", json!({})).await?;
    env.vcenter.struck(resets).await?;
    let refusals = env.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["refused"]).await?;

    govc(env, "vm.destroy destroyed").await?;
    let moved = Behaviour { address: Some("203.0.113.9".to_owned()), ..Behaviour::default() };
    env.vcenter.guests_behave("readdressed", moved).await?;
    env.kube.delete(kind::MACHINE, "deleted").await?;

    let starting = env.vcenter.inject(Fault::new(FaultKind::Unavailable)).await?;
    env.vcenter.clear(resets).await?;
    env.vcenter.clear(refusals).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["503"]).await?;
    env.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;
    env.vcenter.clear(starting).await?;

    cluster.provisioned("added").await?;
    env.kube.gone(kind::MACHINE, "deleted").await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "destroyed", "Ready", &["destroyed"]).await?;
    eventually("the new address", async || {
        let object = env.kube.get(kind::VSPHERE_VM, "readdressed").await?;
        ensure!(object["status"]["addresses"] == json!(["203.0.113.9"]), "{}", object["status"]);
        Ok(())
    })
    .await?;
    assert_eq!(env.vcenter.vm_names().await?, ["added", "readdressed"]);
    sessions_are(env, &[CLUSTER_USER.name]).await
}

pub async fn a_renewed_certificate_is_trusted_in_one_place(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    // CAPV's templates repeat the thumbprint, and a change to one rolls its machines.
    let old = &env.vcenter.trust.sha1;
    cluster.add_machine("before", json!({"thumbprint": old})).await?;
    cluster.provisioned("before").await?;
    let changes_before = changes(env).await?;

    let down = env.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    let new = &env.vcenter.renew_certificate().await?.sha1;
    env.vcenter.clear(down).await?;
    let words = ["spec.thumbprint", old, new];
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &words).await?;

    env.kube.patch(kind::VSPHERE_CLUSTER, "c", json!({"spec": {"thumbprint": new}})).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    located(env, "before").await?;
    assert_eq!(changes(env).await?, changes_before);

    cluster.add_machine("after", json!({"thumbprint": old})).await?;
    cluster.provisioned("after").await?;
    cluster.delete_machine("before").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["after"]);
    Ok(())
}

async fn sessions_are(env: &ClusterEnv, users: &[&str]) -> Result<()> {
    eventually(&format!("the sessions to be those of {users:?}"), async || {
        let sessions = env.vcenter.sessions().await?;
        ensure!(sessions == users, "{sessions:?}");
        Ok(())
    })
    .await
}
