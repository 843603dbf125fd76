//! `helm upgrade` from a release's chart.

use anyhow::Result;
use mooring_lab::{
    Chart, Release,
    kubernetes::{BareApi, Kind, kind},
};
use serde_json::json;

use crate::support::helm::{
    certificates, create_identity, has_the_current_definitions, run, trusts_the_release,
};

const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");

pub async fn upgrades(api: &BareApi, release: &Release) -> Result<()> {
    let kube = &api.kube.in_namespace(Chart::NAMESPACE);
    kube.create(&kind::NAMESPACE.object(&kube.namespace, json!({}))).await?;
    let [chart, values] = release.chart();
    run(api, kube, &["install", "mooring", &chart, "--values", &values]).await?;
    let (before, identity) = (certificates(kube).await?, create_identity(kube).await?);
    assert!(before.contains_key("mooring-client-example-tool"), "{:?}", before.keys());

    // Given no values, Helm takes those of the installed release.
    run(api, kube, &["upgrade", "mooring", Chart::SOURCE]).await?;
    let after = certificates(kube).await?;
    for (name, certificate) in &before {
        assert!(after.get(name) == Some(certificate), "{name} has changed");
    }
    trusts_the_release(kube).await?;
    has_the_current_definitions(kube).await?;
    assert_eq!(*kube.get(kind::VSPHERE_CLUSTER_IDENTITY, "kept").await?, identity);
    let gateway = kube.get(CONFIG_MAP, "mooring-gateway").await?["data"].to_string();
    assert!(gateway.contains("vcenter.invalid") && gateway.contains("example-tool"), "{gateway}");
    Ok(())
}
