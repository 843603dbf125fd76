//! A mistake in a manifest is named in a condition, and costs nothing once mended.

use anyhow::Result;
use mooring_lab::{
    ClusterEnv,
    kubernetes::kind,
    vcenter::{CLUSTER_USER, TEMPLATE},
};
use serde_json::json;

pub async fn a_wrong_password_is_named_until_mended(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").set("VSPHERE_PASSWORD", "hunter2").create().await?;
    cluster.add_machine("m", json!({})).await?;
    let said =
        env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["password"]).await?;
    assert!(!said.message.contains("hunter2"), "{said}");

    env.kube
        .patch(kind::SECRET, "c", json!({"stringData": {"password": CLUSTER_USER.password}}))
        .await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    cluster.provisioned("m").await.map(drop)
}

pub async fn a_wrong_thumbprint_is_named_until_mended(env: &ClusterEnv) -> Result<()> {
    let right = &env.vcenter.trust.sha1;
    let cluster =
        env.bare_cluster("c").set("VSPHERE_TLS_THUMBPRINT", ["AB"; 20].join(":")).create().await?;
    env.kube
        .complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["thumbprint", right])
        .await?;
    assert!(
        env.vcenter.calls().await?.is_empty(),
        "nothing is sent to a server that is not trusted"
    );

    env.kube.patch(kind::VSPHERE_CLUSTER, "c", json!({"spec": {"thumbprint": right}})).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    cluster.provision("m").await.map(drop)
}

pub async fn a_wrong_template_is_named_until_mended(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").set("VSPHERE_TEMPLATE", "next-image").create().await?;
    cluster.add_machine("m", json!({})).await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE] {
        for condition in ["VirtualMachineProvisioned", "Ready"] {
            env.kube.complaint(kind, "m", condition, &["template", "next-image"]).await?;
        }
    }

    // Mending it in vCenter changes no object, and must be noticed all the same.
    env.vcenter.govc(&["object.rename", &format!("/DC0/vm/{TEMPLATE}"), "next-image"]).await?;
    cluster.provisioned("m").await.map(drop)
}

pub async fn a_malformed_field_is_refused_by_name(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.add_machine("m", json!({"tagIDs": ["backup"]})).await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "m", "Ready", &["tagIDs", "backup"]).await?;

    cluster.delete_machine("m").await?;
    assert_eq!(env.vcenter.calls().await?.get("CloneVM_Task"), None);
    Ok(())
}
