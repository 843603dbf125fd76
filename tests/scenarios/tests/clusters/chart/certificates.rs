//! A rendering with no cluster to ask, as Argo CD makes it.

use std::fs;

use anyhow::Result;
use mooring_lab::{
    Chart, TempDirEnv,
    kubernetes::{BareApi, kind},
    output, product,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::helm::{certificates, trusts_the_release};

pub async fn two_renderings_are_equal_and_hold_no_key(_: &TempDirEnv) -> Result<()> {
    for source in ["helm", "cert-manager"] {
        let flag = format!("--set=certificates.source={source}");
        let (first, second) = (Chart::render(&[&flag]).await?, Chart::render(&[&flag]).await?);
        assert!(first.objects == second.objects, "{source}");
        assert_eq!(first.all("Secret").chain(first.all("Job")).count(), 0, "{source}");
    }
    Ok(())
}

pub async fn the_pod_makes_the_certificates_once_with_its_own_rights(api: &BareApi) -> Result<()> {
    const POD: &str = "mooring-certificates";
    let (kube, chart) = (&api.kube.in_namespace(Chart::NAMESPACE), Chart::render(&[]).await?);
    kube.create(&kind::NAMESPACE.object(&kube.namespace, json!({}))).await?;
    let is_needed = |object: &&Value| {
        object["metadata"]["name"] == POD
            || object["kind"] == kind::CRD.name
            || object.get("webhooks").is_some()
    };
    for object in chart.objects.iter().filter(is_needed) {
        kube.create(object).await?;
    }
    let (plan, kubeconfig) = (api.directory.join("plan.json"), api.directory.join("as-the-pod"));
    fs::write(&plan, &chart.files("ConfigMap", POD)?["plan.json"])?;
    let mut config: Value = serde_json::from_slice(&fs::read(&api.kubeconfig)?)?;
    config["users"][0]["user"]["as"] =
        format!("system:serviceaccount:{}:{POD}", kube.namespace).into();
    fs::write(&kubeconfig, config.to_string())?;
    let run = async || {
        let mut mooring = Command::new(product("mooring")?);
        mooring.args(["certificates", "--once", "-n", &kube.namespace, "--plan"]).arg(&plan);
        output(mooring.env_clear().env("KUBECONFIG", &kubeconfig)).await
    };

    mooring_lab::eventually("the pod's rights to apply", run).await?;
    trusts_the_release(kube).await?;
    let first = certificates(kube).await?;
    assert_eq!(first.len(), 4, "{:?}", first.keys());
    assert_eq!(run().await?, "");

    kube.delete(kind::SECRET, "mooring-ca").await?;
    run().await?;
    trusts_the_release(kube).await?;
    assert!(certificates(kube).await?.iter().all(|(name, files)| first[name] != *files));
    Ok(())
}
