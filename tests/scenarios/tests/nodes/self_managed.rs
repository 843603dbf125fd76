//! Mooring in pods, on the cluster that it manages.

use anyhow::{Result, ensure};
use mooring_lab::{
    Chart, helm,
    kubernetes::{Kube, kind},
    nodes::{NEWER, NodesEnv, RealCluster, SWITCH, patiently, script},
    output, product, repository,
};
use serde_json::json;
use tokio::process::Command;

use crate::disruptions;

const IMAGE: &str = "images.mooring.test/mooring";

pub async fn the_chart_runs_and_the_cluster_is_moved_into_itself(env: &NodesEnv) -> Result<()> {
    let cluster = env.boot_cluster(NEWER, 1, 1).await?;
    // These run outside, since their release manifests need cert-manager.
    let _cluster_api = env
        .management
        .serve_another(&env.directory, &cluster.kube, &cluster.kubeconfig, SWITCH)
        .await?;
    import_the_image(env).await?;
    let mut install = helm(&env.directory).await?;
    install.args(["install", "mooring", Chart::SOURCE, "--kubeconfig", &cluster.kubeconfig]);
    install.args(["--namespace", Chart::NAMESPACE, "--create-namespace", "--wait", "--timeout=4m"]);
    output(install.arg(format!("--set=image.repository={IMAGE},image.tag=lab"))).await?;

    env.move_to_kubeconfig(&cluster.kubeconfig).await?;
    env.reconciler.stop().await?;
    env.gateway.stop().await?;
    let own = cluster.kube.in_namespace(&env.kube.namespace);
    own.get(kind::VSPHERE_REMEDIATION_TEMPLATE, &cluster.name).await?;
    let before = ready(&own, 2).await?;
    assert_eq!(disruptions(env).await?, []);

    let workers = format!("{}-md-0", cluster.name);
    own.patch(kind::MACHINE_DEPLOYMENT, &workers, json!({"spec": {"replicas": 2}})).await?;
    let added = ready(&own, 3).await?.into_iter().filter(|name| !before.contains(name));
    for name in added {
        env.vcenter.govc(&["vm.destroy", &name]).await?;
        own.gone(kind::MACHINE, &name).await?;
    }
    ready(&own, 3).await?;
    let report = doctor(&cluster).await?;
    assert!(!report.contains("Not checked"), "{report}");
    the_uninstall_checks_first(env, &cluster, &own, &before[0]).await
}

async fn import_the_image(env: &NodesEnv) -> Result<()> {
    let pack = r#"set -e; cd "$1"; "$2" image "$5" "$6" "$7"; strip image/usr/local/bin/*; "$3" image "$4" mooring 65532:65532 >image.tar"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", pack, "sh"]).args([
        env.directory.clone(),
        repository()?.join("packaging/image-files"),
        script("pack")?,
    ]);
    shell.arg(format!("{IMAGE}:lab"));
    output(shell.args([
        product("mooring")?,
        product("vcenter-gateway")?,
        product("cluster-api-reconciler")?,
    ]))
    .await?;
    for vm in env.vcenter.vm_names().await? {
        let import = r#""$1" exec "$2" ctr --namespace k8s.io images import - <"$3""#;
        let mut shell = Command::new("sh");
        output(
            shell
                .args(["-c", import, "sh"])
                .arg(script("node")?)
                .arg(vm)
                .arg(env.directory.join("image.tar")),
        )
        .await?;
    }
    Ok(())
}

/// Waits for so many Machines, each ready, and returns their names.
async fn ready(kube: &Kube, count: usize) -> Result<Vec<String>> {
    patiently(&format!("the cluster to see its own {count} machines"), async || {
        let machines = kube.list(kind::MACHINE).await?;
        machines.iter().try_for_each(|machine| machine.has("Ready", "True").map(drop))?;
        ensure!(machines.len() == count, "{} machines", machines.len());
        Ok(machines.iter().map(|machine| machine.name().to_owned()).collect())
    })
    .await
}

async fn doctor(cluster: &RealCluster<'_>) -> Result<String> {
    let line =
        format!("-n {} exec deployment/mooring-reconciler -- mooring doctor -A", Chart::NAMESPACE);
    patiently("doctor to find nothing", async || cluster.kubectl(&line).await).await
}

async fn the_uninstall_checks_first(
    env: &NodesEnv,
    cluster: &RealCluster<'_>,
    own: &Kube,
    machine: &str,
) -> Result<()> {
    // The Job must go to a node that has the image.
    for node in cluster.kube.names(kind::NODE).await? {
        let images = env.on_node(&node, "ctr --namespace k8s.io images list --quiet").await?;
        cluster
            .kube
            .patch(kind::NODE, &node, json!({"spec": {"unschedulable": !images.contains(IMAGE)}}))
            .await?;
    }
    let uninstall = async || {
        let mut helm = helm(&env.directory).await?;
        output(helm.args([
            "uninstall",
            "mooring",
            "--kubeconfig",
            &cluster.kubeconfig,
            "--namespace",
            Chart::NAMESPACE,
        ]))
        .await
    };
    let abandon = "mooring.infrastructure.cluster.x-k8s.io/abandon-vm";
    own.annotate(kind::VSPHERE_VM, machine, abandon, Some("")).await?;
    let refusal = uninstall().await.unwrap_err().to_string();
    assert!(refusal.contains("VMAbandoned"), "{refusal}");
    own.annotate(kind::VSPHERE_VM, machine, abandon, None).await?;
    uninstall().await.map(drop)
}
