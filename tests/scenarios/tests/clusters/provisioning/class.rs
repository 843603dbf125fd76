//! Our ClusterClass, and what an operator does with a cluster from a template afterwards.

use std::fs;

use anyhow::{Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::{
    ClusterEnv, ClusterPlan, eventually,
    kubernetes::kind,
    output, repository, tools,
    vcenter::{CLUSTER_USER, RESOURCE_POOL},
};
use serde_json::{Value, json};

use crate::support::govc;

const OLDER: &str = "v1.34.0";
const NEWER: &str = "v1.34.3";

fn from<'a>(env: &'a ClusterEnv, templates: &[&str]) -> Result<ClusterPlan<'a>> {
    let directory = repository()?.join("templates");
    Ok(env.cluster("c").templates(templates.iter().map(|name| directory.join(name)).collect()))
}

pub async fn raising_the_version_moves_each_pool_to_its_image(env: &ClusterEnv) -> Result<()> {
    tokio::try_join!(env.vcenter.add_image(OLDER), env.vcenter.add_image(NEWER))?;
    let pool = format!("{RESOURCE_POOL}/workers");
    govc(env, &format!("pool.create {pool}")).await?;
    let overrides =
        json!([{"name": "numCPUs", "value": 6}, {"name": "resourcePool", "value": pool}]);
    let plan = from(env, &["clusterclass-template.yaml", "cluster-template-topology.yaml"])?
        .set("CLUSTER_CLASS_NAME", "class")
        .set("VSPHERE_TEMPLATE", "node-{version}")
        .set("KUBERNETES_VERSION", OLDER)
        .edit(kind::CLUSTER, move |cluster| {
            cluster["spec"]["topology"]["workers"]["machineDeployments"][0]["variables"] =
                json!({"overrides": overrides});
        });
    let cluster = plan.workers(1).create().await?;
    let runs = async |version: &str| {
        eventually(&format!("every kubelet to be {version}"), async || {
            let nodes = cluster.workload()?.kube.list(kind::NODE).await?;
            let found: Vec<_> =
                nodes.iter().map(|node| node.text("/status/nodeInfo/kubeletVersion")).collect();
            ensure!(found == [version; 2], "{found:?}");
            Ok(())
        })
        .await?;
        cluster.running(1, 1).await
    };
    runs(OLDER).await?;
    let template = env.kube.get(kind::VSPHERE_REMEDIATION_TEMPLATE, "class").await?;
    let owners = template["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    assert_eq!(owners.map(|owner| &owner["kind"]).collect::<Vec<_>>(), ["ClusterClass"]);

    env.kube.patch(kind::CLUSTER, "c", json!({"spec": {"topology": {"version": NEWER}}})).await?;
    runs(NEWER).await?;
    let [control_plane, worker] =
        [cluster.control_planes().await?.remove(0), cluster.workers().await?.remove(0)];
    let (first, second) =
        tokio::try_join!(env.vcenter.vm(&control_plane), env.vcenter.vm(&worker))?;
    assert_eq!((first.cpus, second.cpus), (2, 6));
    assert!(govc(env, &format!("object.collect -s {pool} vm")).await?.contains(&second.reference));
    Ok(())
}

async fn apply(env: &ClusterEnv, objects: Vec<Value>, options: &[&str]) -> Result<String> {
    let file = env.directory.join("manifest.json");
    fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())?;
    let mut kubectl = tools::command("kubectl").await?;
    kubectl.args(["--kubeconfig", &env.management.kubeconfig, "--cache-dir=", "apply"]);
    output(kubectl.args(options).arg("--filename").arg(file)).await
}

pub async fn a_template_applies_twice_rotates_its_passwords_and_leaves_nothing(
    env: &ClusterEnv,
) -> Result<()> {
    let plan = || from(env, &["cluster-template.yaml"]);
    let cluster = plan()?.create().await?;
    cluster.running(1, 0).await?;

    let mut ours = plan()?
        .set("CONTROL_PLANE_ENDPOINT_PORT", cluster.workload()?.network.port.number)
        .manifest()
        .await?;
    ours.retain(|object| object["kind"].as_str().is_some_and(|kind| kind.starts_with("VSphere")));
    apply(env, ours.clone(), &[]).await?;
    let again = apply(env, ours, &[]).await?;
    assert!(
        again.lines().all(|line| line.ends_with(" unchanged")) && again.lines().count() == 4,
        "{again}"
    );

    env.vcenter.set_password(CLUSTER_USER.name, "rotated").await?;
    env.vcenter.end_sessions().await?;
    let rotated =
        plan()?.set("VSPHERE_PASSWORD", "rotated").set("CPI_VSPHERE_PASSWORD", "also-rotated");
    apply(
        env,
        rotated.manifest().await?,
        &["--selector=mooring.infrastructure.cluster.x-k8s.io/login"],
    )
    .await?;
    let system = cluster.workload()?.kube.in_namespace("kube-system");
    eventually("the cloud provider's password to follow", async || {
        let secret = system.get(kind::SECRET, "vsphere-cloud-config").await?;
        ensure!(
            String::from_utf8(STANDARD.decode(secret.text("/data/vsphere.conf"))?)?
                .contains("also-rotated")
        );
        Ok(())
    })
    .await?;

    cluster.delete().await?;
    assert!(env.vcenter.vms().await?.is_empty());
    env.kube.gone(kind::VSPHERE_REMEDIATION_TEMPLATE, "c").await
}
