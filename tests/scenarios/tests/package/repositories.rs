//! The clusterctl repository and the chart's archive.

use std::fs;

use anyhow::Result;
use mooring_lab::{
    Chart, helm,
    kubernetes::{BareApi, Kind, kind},
    output, tools,
};
use serde_json::json;

use crate::{VERSION, dist};

const VARIABLES: [(&str, &str); 21] = [
    ("MOORING_IMAGE_REPOSITORY", "registry.invalid/mooring"),
    ("CLUSTER_CLASS_NAME", "template"),
    ("CONTROL_PLANE_ENDPOINT_IP", "192.0.2.10"),
    ("CPI_IMAGE_K8S_VERSION", "v1.34.0"),
    ("NAMESERVER", "192.0.2.53"),
    ("NODE_IPAM_POOL_API_GROUP", "ipam.cluster.x-k8s.io"),
    ("NODE_IPAM_POOL_KIND", "InClusterIPPool"),
    ("NODE_IPAM_POOL_NAME", "nodes"),
    ("VSPHERE_DATACENTER", "DC0"),
    ("VSPHERE_DATASTORE", ""),
    ("VSPHERE_FOLDER", ""),
    ("VSPHERE_NETWORK", "VM Network"),
    ("VSPHERE_PASSWORD", "password"),
    ("CPI_VSPHERE_USERNAME", "reader"),
    ("CPI_VSPHERE_PASSWORD", "another"),
    ("VSPHERE_RESOURCE_POOL", ""),
    ("VSPHERE_SERVER", "vcenter.invalid"),
    ("VSPHERE_STORAGE_POLICY", ""),
    ("VSPHERE_TEMPLATE", "node-template"),
    ("VSPHERE_TLS_THUMBPRINT", ""),
    ("VSPHERE_USERNAME", "user"),
];

pub async fn clusterctl_and_helm_take_what_was_packaged(api: &BareApi) -> Result<()> {
    let components = dist(&format!(
        "clusterctl/infrastructure-mooring/v{VERSION}/infrastructure-components.yaml"
    ))?;
    let provider = json!({"name": "mooring", "type": "InfrastructureProvider", "url": components});
    let configuration = api.directory.join("clusterctl.yaml");
    fs::write(&configuration, json!({"providers": [provider]}).to_string())?;
    let generate = async |arguments: &[&str]| {
        let mut clusterctl = tools::command("clusterctl").await?;
        clusterctl.env_clear().envs(VARIABLES).env("HOME", &api.directory);
        clusterctl
            .env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true")
            .env("KUBECONFIG", &api.kubeconfig);
        clusterctl.arg("generate").args(arguments).arg("--config").arg(&configuration);
        clusterctl
            .arg(format!("--infrastructure=mooring:v{VERSION}"))
            .arg("--target-namespace=elsewhere");
        output(&mut clusterctl).await
    };

    let text = generate(&["provider"]).await?;
    for leftover in [Chart::NAMESPACE, "${", "PRIVATE KEY", "kind: Secret\nmetadata"] {
        assert!(!text.contains(leftover), "the components have {leftover}");
    }
    let provider = Chart::parse(&text)?;
    let manager = &provider.get("Deployment", "mooring-reconciler")?["spec"]["template"]["spec"]["containers"]
        [0];
    assert_eq!(manager["name"], "manager");
    assert_eq!(manager["image"], format!("registry.invalid/mooring:{VERSION}"));
    assert_eq!(provider.all(kind::CRD.name).count(), 10);

    for (flavor, kind) in [
        ("", "VSphereCluster"),
        ("external-loadbalancer", "VSphereCluster"),
        ("ignition", "VSphereCluster"),
        ("node-ipam", "VSphereCluster"),
        ("topology", "ClusterClass"),
    ] {
        let text =
            generate(&["cluster", "web", "--kubernetes-version=v1.34.3", "--flavor", flavor])
                .await?;
        let objects = Chart::parse(&text)?;
        assert_eq!(objects.get("Cluster", "web")?["metadata"]["namespace"], "elsewhere");
        assert_eq!(objects.all(kind).count(), 1, "{flavor}");
    }

    let mut helm = helm(&api.directory).await?;
    helm.args([
        "install",
        "mooring",
        "--kubeconfig",
        &api.kubeconfig,
        "--set=image.repository=registry.invalid/mooring",
    ]);
    output(helm.arg(dist(&format!("mooring-{VERSION}.tgz"))?)).await?;
    let deployments = api.kube.names(Kind::new("apps/v1", "Deployment")).await?;
    assert_eq!(deployments, ["mooring-gateway", "mooring-reconciler"]);
    assert_eq!(api.kube.names(kind::CRD).await?.len(), 10);
    Ok(())
}
