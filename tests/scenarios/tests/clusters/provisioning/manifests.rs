//! Our templates, and CAPV's manifests in both versions, as a user applies them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::{
    ClusterEnv, Scenario, capv_directory, eventually,
    kubernetes::{AddressPool, Kind, Kube, kind},
    repository,
    vcenter::CLUSTER_USER,
};
use serde_json::{Value, json};

const CLUSTER_CLASS: Kind = Kind::new(kind::CLUSTER.api_version, "ClusterClass");
const OURS: &str = "ours";
const FLAVORS: [&str; 5] =
    ["default", "external-loadbalancer", "ignition", "node-ipam", "topology"];
/// Played without `MOORING_FULL`.
const SAMPLE: [(&str, &str); 2] = [(OURS, "topology"), ("v1beta1", "node-ipam")];

pub fn scenarios() -> Vec<Scenario> {
    let full = mooring_lab::is_full();
    let all = [OURS, "v1beta1", "v1beta2"]
        .into_iter()
        .flat_map(|source| FLAVORS.map(|flavor| (source, flavor)));
    let scenario = |(source, flavor)| {
        let name = format!("manifests::{source}_{flavor}_reaches_running").replace('-', "_");
        let scenario =
            Scenario::new(&name, async move |env: &ClusterEnv| play(env, source, flavor).await);
        if source == OURS {
            scenario
        } else {
            scenario.needing(|| capv_directory("manifests").map(drop))
        }
    };
    all.filter(|case| full || SAMPLE.contains(case)).map(scenario).collect()
}

fn files(source: &str, flavor: &str) -> Result<Vec<PathBuf>> {
    let directory = match source {
        OURS => repository()?.join("templates"),
        version => capv_directory("manifests")?.join(version),
    };
    let cluster = directory.join(format!("cluster-template-{flavor}.yaml").replace("-default", ""));
    Ok(match flavor {
        "topology" => vec![directory.join("clusterclass-template.yaml"), cluster],
        _ => vec![cluster],
    })
}

/// The recorded class gives workers `files: []` and no file, which Cluster API itself refuses.
fn drop_empty_worker_files(class: &mut Value) {
    let empty = json!([{"op": "add", "path": "/spec/template/spec/files", "value": []}]);
    if let Some(Value::Array(definitions)) = class.pointer_mut("/spec/patches/0/definitions") {
        definitions.retain(|definition| definition["jsonPatches"] != empty);
    }
}

async fn play(env: &ClusterEnv, source: &str, flavor: &str) -> Result<()> {
    let _pool = (flavor == "node-ipam").then(|| AddressPool::start(&env.kube));
    let pool = AddressPool::reference();
    let text = |field: &str| pool[field].as_str().unwrap_or_default().to_owned();
    // CAPV's manifests cannot do without a key.
    let key = if source == OURS { "" } else { "ssh-ed25519 AAAA lab" };
    let mut plan = env
        .cluster("c")
        .templates(files(source, flavor)?)
        .set("VSPHERE_SSH_AUTHORIZED_KEY", key)
        .set("CLUSTER_CLASS_NAME", "class")
        .set("NAMESERVER", "192.0.2.53")
        .set("NODE_IPAM_POOL_API_GROUP", text("apiGroup"))
        .set("NODE_IPAM_POOL_KIND", text("kind"))
        .set("NODE_IPAM_POOL_NAME", text("name"));
    if source != OURS && flavor == "topology" {
        plan = plan.edit(CLUSTER_CLASS, drop_empty_worker_files);
    }
    let cluster = plan.workers(1).create().await?;
    cluster.running(1, 1).await?;

    for vm in env.vcenter.vms().await? {
        let format = env.vcenter.guest(&vm.name).await?.format;
        assert_eq!(format == "ignition", flavor == "ignition", "{format}");
        assert_eq!(vm.address.starts_with("198.51.100."), flavor == "node-ipam", "{}", vm.address);
    }
    if source == OURS {
        let port = cluster.workload()?.network.port.number;
        let kubeadm =
            &env.kube.list(kind::KUBEADM_CONTROL_PLANE).await?[0]["spec"]["kubeadmConfigSpec"];
        for role in [&kubeadm["initConfiguration"], &kubeadm["joinConfiguration"]["controlPlane"]] {
            assert_eq!(role["localAPIEndpoint"]["bindPort"], port);
        }
        let system = cluster.workload()?.kube.in_namespace("kube-system");
        let (daemon_set, name) =
            (Kind::new("apps/v1", "DaemonSet"), "vsphere-cloud-controller-manager");
        eventually("the cloud provider", async || system.get(daemon_set, name).await).await?;
        the_cloud_provider_has_an_account_of_its_own(&system).await?;
        eventually("a health check with our remedy to watch both machines", async || {
            let mut watched = 0;
            for check in env.kube.list(kind::MACHINE_HEALTH_CHECK).await? {
                assert_eq!(
                    check["spec"]["remediation"]["templateRef"]["kind"],
                    kind::VSPHERE_REMEDIATION_TEMPLATE.name
                );
                let symptoms = check["spec"]["checks"]["unhealthyNodeConditions"].to_string();
                assert!(!symptoms.contains("False"), "a Node with no CNI is not ready: {symptoms}");
                watched += check["status"]["expectedMachines"].as_u64().unwrap_or(0);
            }
            ensure!(watched == 2, "{watched}");
            Ok(())
        })
        .await?;
    }
    if flavor == "topology" {
        only_a_change_to_the_class_replaces_a_template(env).await?;
    }
    Ok(())
}

async fn the_cloud_provider_has_an_account_of_its_own(system: &Kube) -> Result<()> {
    let secret = system.get(kind::SECRET, "vsphere-cloud-config").await?;
    let file = String::from_utf8(STANDARD.decode(secret.text("/data/vsphere.conf"))?)?;
    assert!(file.contains("read-only") && !file.contains(CLUSTER_USER.password));
    Ok(())
}

/// Cluster API finds differences by dry runs, which change templates that are otherwise frozen.
async fn only_a_change_to_the_class_replaces_a_template(env: &ClusterEnv) -> Result<()> {
    let (kube, template) = (&env.kube, kind::VSPHERE_MACHINE_TEMPLATE);
    kube.condition(kind::CLUSTER, "c", "TopologyReconciled", "True").await?;
    assert_eq!(kube.names(template).await?.len(), 4, "two of the class, and two copies");
    assert_eq!(env.vcenter.requests("CloneVM_Task").await?.len(), 2);

    let mut workers = kube.get(CLUSTER_CLASS, "class").await?["spec"]["workers"].clone();
    let name = &mut workers["machineDeployments"][0]["infrastructure"]["templateRef"]["name"];
    let mut spec = kube.get(template, name.as_str().unwrap_or_default()).await?["spec"].clone();
    spec["template"]["spec"]["numCPUs"] = 6.into();
    kube.create(&template.object("larger", json!({"spec": spec}))).await?;
    *name = "larger".into();
    kube.patch(CLUSTER_CLASS, "class", json!({"spec": {"workers": workers}})).await?;
    eventually("the workers to get a larger template", async || {
        let deployments = kube.list(kind::MACHINE_DEPLOYMENT).await?;
        let name = deployments[0].text("/spec/template/spec/infrastructureRef/name");
        ensure!(
            kube.get(template, name).await?["spec"]["template"]["spec"]["numCPUs"] == 6,
            "{name}"
        );
        Ok(())
    })
    .await
}
