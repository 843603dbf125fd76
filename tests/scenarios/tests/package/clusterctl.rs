//! `clusterctl init` and `upgrade`, as far as they go with no pod running.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use mooring_lab::{
    Chart,
    kubernetes::{BareApi, Kind, kind},
    output, tools,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{VERSION, dist};

const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");

pub async fn init_and_upgrade_keep_every_object(api: &BareApi) -> Result<()> {
    pretend_to_be_cert_manager(api).await?;
    let (released, next) =
        (format!("v{VERSION}"), format!("v{}.999", VERSION.rsplit_once('.').unwrap_or_default().0));
    let ours = api.directory.join("infrastructure-mooring");
    output(Command::new("cp").arg("-R").arg(dist("clusterctl/infrastructure-mooring")?).arg(&ours))
        .await?;
    output(Command::new("cp").arg("-R").args([ours.join(&released), ours.join(&next)])).await?;
    let components = ours.join(&next).join("infrastructure-components.yaml");
    fs::write(
        &components,
        fs::read_to_string(&components)?.replace(&format!("}}:{VERSION}"), "}:next"),
    )?;
    let providers = json!([
        {"name": "mooring", "type": "InfrastructureProvider", "url": components},
        {"name": "cluster-api", "type": "CoreProvider", "url": empty_core(&api.directory)?},
    ]);
    let configuration = api.directory.join("clusterctl.yaml");
    fs::write(&configuration, json!({"providers": providers}).to_string())?;
    let clusterctl = async |line: &str| {
        let mut clusterctl = tools::command("clusterctl").await?;
        clusterctl
            .env_clear()
            .env("HOME", &api.directory)
            .env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true");
        clusterctl
            .env("MOORING_IMAGE_REPOSITORY", "registry.invalid/mooring")
            .env("EXP_NODE_ANTI_AFFINITY", "true");
        output(
            clusterctl
                .args(line.split(' '))
                .args(["--kubeconfig", &api.kubeconfig, "--config"])
                .arg(&configuration),
        )
        .await
    };
    let kube = api.kube.in_namespace(Chart::NAMESPACE);
    let manager = async || {
        anyhow::Ok(kube.get(DEPLOYMENT, "mooring-reconciler").await?["spec"]["template"]["spec"]["containers"][0].clone())
    };

    clusterctl(&format!(
        "init --bootstrap=- --control-plane=- --infrastructure=mooring:{released}"
    ))
    .await?;
    assert_eq!(manager().await?["image"], format!("registry.invalid/mooring:{VERSION}"));
    assert!(manager().await?["args"].to_string().contains("NodeAntiAffinity=true"));
    let identity = kind::VSPHERE_CLUSTER_IDENTITY;
    kube.create(&identity.object("kept", json!({"spec": {"secretName": "login"}}))).await?;
    kube.create(&kind::CONFIG_MAP.object("mooring-credential-servers", json!({}))).await?;

    clusterctl(&format!("upgrade apply --wait-providers=false --infrastructure=mooring:{next}"))
        .await?;
    assert_eq!(manager().await?["image"], "registry.invalid/mooring:next");
    kube.get(identity, "kept").await?;
    kube.get(kind::CONFIG_MAP, "mooring-credential-servers").await.map(drop)
}

/// clusterctl installs no cert-manager where its kinds can be made.
async fn pretend_to_be_cert_manager(api: &BareApi) -> Result<()> {
    for (kind, plural) in [("Issuer", "issuers"), ("Certificate", "certificates")] {
        api.kube.create(&schemaless_crd("cert-manager.io", "v1", kind, plural)).await?;
        let name = format!("{plural}.cert-manager.io");
        api.kube.condition(kind::CRD, &name, "Established", "True").await?;
    }
    Ok(())
}

fn schemaless_crd(group: &str, version: &str, kind: &str, plural: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    kind::CRD.object(&format!("{plural}.{group}"), json!({"spec": spec}))
}

/// A repository of Cluster API itself, with only what clusterctl reads: its contract, its namespace
/// and the stored version of Cluster.
fn empty_core(directory: &Path) -> Result<PathBuf> {
    let release = directory.join("cluster-api/v1.14.2");
    fs::create_dir_all(&release)?;
    let series = json!([{"major": 1, "minor": 14, "contract": "v1beta2"}]);
    let metadata = json!({"apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3", "kind": "Metadata", "releaseSeries": series});
    fs::write(release.join("metadata.yaml"), metadata.to_string())?;
    let components = release.join("core-components.yaml");
    let namespace = kind::NAMESPACE.object("capi-system", json!({}));
    let clusters = schemaless_crd("cluster.x-k8s.io", "v1beta2", "Cluster", "clusters");
    fs::write(&components, format!("{namespace}\n---\n{clusters}"))?;
    Ok(components)
}
