//! Mistakes that are told before a machine depends on them.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, ClusterPlan,
    kubernetes::kind,
    repository, throughout,
    vcenter::{FOLDER, TEMPLATE},
};
use serde_json::json;

use crate::support::{
    cli::{finding, mooring},
    govc, has_trouble, lacks,
};

/// The exit status, and each line that failed as "check: detail".
async fn failures(env: &ClusterEnv, plan: ClusterPlan<'_>) -> Result<(i32, Vec<String>)> {
    let manifest: String =
        plan.manifest().await?.iter().map(|object| format!("---\n{object}\n")).collect();
    let outcome = mooring(env, "check -f - -o json", &manifest).await?;
    ensure!(
        !outcome.printed.contains("cluster-password") && !outcome.printed.is_empty(),
        "{outcome:?}"
    );
    let lines: Vec<serde_json::Value> = serde_json::from_str(&outcome.printed)?;
    let failed = lines.iter().filter(|line| line["result"] == "failed");
    let told = failed.map(|line| {
        format!(
            "{}: {}",
            line["check"].as_str().unwrap_or_default(),
            line["detail"].as_str().unwrap_or_default()
        )
    });
    Ok((outcome.status, told.collect()))
}

async fn fails_with(env: &ClusterEnv, plan: ClusterPlan<'_>, expected: &[&str]) -> Result<()> {
    let (status, lines) = failures(env, plan).await?;
    let is_as_expected = lines.len() == expected.len()
        && lines.iter().zip(expected).all(|(line, words)| line.contains(words));
    ensure!(
        is_as_expected && status == if expected.is_empty() { 0 } else { 3 },
        "{status}: {lines:#?}"
    );
    Ok(())
}

fn from<'a>(env: &'a ClusterEnv, templates: &[&str]) -> Result<ClusterPlan<'a>> {
    let directory = repository()?.join("templates");
    Ok(env
        .cluster("c")
        .workers(2)
        .templates(templates.iter().map(|name| directory.join(name)).collect()))
}

pub async fn every_mistake_of_a_manifest_is_listed_at_once(env: &ClusterEnv) -> Result<()> {
    let plan = || from(env, &["cluster-template.yaml"]);
    env.vcenter.stamp_image("v1.34.3").await?;
    fails_with(env, plan()?, &[]).await?;

    let mistaken = plan()?
        .set("VSPHERE_PASSWORD", "wrong")
        .set("VSPHERE_FOLDER", "nope")
        .set("VSPHERE_RESOURCE_POOL", "gold")
        .set("VSPHERE_NETWORK", "dmz")
        .set("VSPHERE_DISK_GIB", 1)
        .set("KUBERNETES_VERSION", "v1.35.0")
        .patch(kind::VSPHERE_CLUSTER, json!({"metadata": {"annotations": {"mooring.infrastructure.cluster.x-k8s.io/repairs": "report"}}}));
    let expected = [
        "/repairs",
        "login: ",
        "folder: ",
        "resource pool: ",
        "network: ",
        "cannot shrink",
        "has Kubernetes v1.34.3",
    ];
    fails_with(env, mistaken, &expected).await?;

    let other_pin = ["AB"; 20].join(":");
    fails_with(env, plan()?.set("VSPHERE_TLS_THUMBPRINT", other_pin), &["trust: "]).await?;

    env.vcenter.add_datastore("small", "DC0_C0_H0", 22, json!({})).await?;
    let huge = plan()?.set("VSPHERE_DATASTORE", "small").set("VSPHERE_DISK_GIB", 2850);
    fails_with(env, huge, &["storage: small: 22.0 GiB free; 3 machines can grow to 8574.0 GiB, and to 14290.0 GiB during a rollout"]).await?;
    assert_eq!(env.vcenter.changes().await?, []);
    Ok(())
}

pub async fn a_class_is_checked_with_its_cluster_s_variables(env: &ClusterEnv) -> Result<()> {
    env.vcenter.add_image("v1.34.3").await?;
    let plan = || {
        let both = from(env, &["clusterclass-template.yaml", "cluster-template-topology.yaml"])?;
        anyhow::Ok(
            both.set("CLUSTER_CLASS_NAME", "class").set("VSPHERE_TEMPLATE", "node-{version}"),
        )
    };
    fails_with(env, plan()?, &[]).await?;
    let mistaken = plan()?.set("KUBERNETES_VERSION", "v1.35.0").edit(kind::CLUSTER, |cluster| {
        cluster["spec"]["topology"]["workers"]["machineDeployments"][0]["variables"] =
            json!({"overrides": [{"name": "datastore", "value": "ssd"}]});
    });
    fails_with(env, mistaken, &["node-v1.35.0", "datastore \"ssd\""]).await
}

pub async fn a_template_in_use_says_when_it_stops_fitting(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.deploy(1).await?;
    let name = &env.kube.names(kind::VSPHERE_MACHINE_TEMPLATE).await?.remove(0);
    let image = govc(env, &format!("find / -type m -name {TEMPLATE}")).await?;

    for (path, words) in [(image.trim(), TEMPLATE), (FOLDER, FOLDER)] {
        let (parent, own) = path.rsplit_once('/').unwrap_or_default();
        govc(env, &format!("object.rename {path} renamed")).await?;
        env.kube
            .reason(kind::VSPHERE_MACHINE_TEMPLATE, name, ("Usable", "TemplateMismatch"), &[words])
            .await?;
        assert_eq!(finding(env, "", "TemplateMismatch").await?["needsPerson"], true);
        has_trouble(env, "template_unusable").await?;
        govc(env, &format!("object.rename {parent}/renamed {own}")).await?;
        lacks(env, kind::VSPHERE_MACHINE_TEMPLATE, name, "Usable").await?;
    }

    let before = env.vcenter.calls_but_waits().await?;
    throughout(Duration::from_secs(3), "vCenter not to be polled", async || {
        env.kube
            .annotate(
                kind::VSPHERE_MACHINE_TEMPLATE,
                name,
                "nudge",
                Some(&uuid::Uuid::new_v4().to_string()),
            )
            .await?;
        let calls = env.vcenter.calls_but_waits().await?;
        ensure!(calls == before, "{calls:?}");
        Ok(())
    })
    .await
}
