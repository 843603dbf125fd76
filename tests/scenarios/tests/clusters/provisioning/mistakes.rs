//! A mistake in a manifest is named in a condition, and costs nothing once mended.

use anyhow::Result;
use mooring_lab::{
    Site,
    kubernetes::kind,
    vcenter::{CLUSTER_USER, TEMPLATE},
};
use serde_json::json;

pub async fn a_wrong_password_is_named_until_mended(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").set("VSPHERE_PASSWORD", "hunter2").create().await?;
    cluster.add_machine("m", json!({})).await?;
    let said =
        site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["password"]).await?;
    assert!(!said.message.contains("hunter2"), "{said}");

    site.kube
        .patch(kind::SECRET, "c", json!({"stringData": {"password": CLUSTER_USER.password}}))
        .await?;
    site.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    cluster.provisioned("m").await.map(drop)
}

pub async fn a_wrong_thumbprint_is_named_until_mended(site: &Site) -> Result<()> {
    let right = &site.vcenter.trust.sha1;
    let cluster =
        site.bare_cluster("c").set("VSPHERE_TLS_THUMBPRINT", ["AB"; 20].join(":")).create().await?;
    site.kube
        .complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["thumbprint", right])
        .await?;
    assert!(
        site.vcenter.calls().await?.is_empty(),
        "nothing is sent to a server that is not trusted"
    );

    site.kube.patch(kind::VSPHERE_CLUSTER, "c", json!({"spec": {"thumbprint": right}})).await?;
    site.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    cluster.provision("m").await.map(drop)
}

pub async fn a_wrong_template_is_named_until_mended(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").set("VSPHERE_TEMPLATE", "next-image").create().await?;
    cluster.add_machine("m", json!({})).await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE] {
        for condition in ["VirtualMachineProvisioned", "Ready"] {
            site.kube.complaint(kind, "m", condition, &["template", "next-image"]).await?;
        }
    }

    // Mending it in vCenter changes no object, and must be noticed all the same.
    site.vcenter.govc(&["object.rename", &format!("/DC0/vm/{TEMPLATE}"), "next-image"]).await?;
    cluster.provisioned("m").await.map(drop)
}

pub async fn a_malformed_field_is_refused_by_name(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    cluster.add_machine("m", json!({"tagIDs": ["backup"]})).await?;
    site.kube.complaint(kind::VSPHERE_MACHINE, "m", "Ready", &["tagIDs", "backup"]).await?;

    cluster.delete_machine("m").await?;
    assert_eq!(site.vcenter.calls().await?.get("CloneVM_Task"), None);
    Ok(())
}
