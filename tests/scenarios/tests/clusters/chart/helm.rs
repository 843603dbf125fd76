//! The real Helm against a real API server.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result};
use mooring_lab::{
    Chart, capv_crds,
    kubernetes::{BareApi, Kind, Kube, kind},
    output, product, repository, tools,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::helm::{
    HOOKS, INJECT, certificates, create_identity, has_the_current_definitions, run,
    trusts_the_release,
};

const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const POD: Kind = Kind::new("v1", "Pod");
const VMS: &str = "vspherevms.infrastructure.cluster.x-k8s.io";
const IMAGE: &str = "--set=image.repository=registry.invalid/mooring";

pub async fn an_upgrade_keeps_certificates_and_an_uninstall_keeps_objects(
    api: &BareApi,
) -> Result<()> {
    // Not the chart's usual namespace, so that none of its objects can get by on that.
    let kube = &api.kube.in_namespace("providers");
    let strict =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    kube.create(&kind::NAMESPACE.object(&kube.namespace, strict)).await?;
    let older = api.directory.join("older");
    output(Command::new("cp").arg("-R").arg(repository()?.join(Chart::SOURCE)).arg(&older)).await?;
    let file = older.join("generated/crds/vspherevms.yaml");
    fs::write(&file, fs::read_to_string(&file)?.replace("name: Address", "name: Earlier"))?;

    run(api, kube, &["install", "mooring", &older.to_string_lossy(), IMAGE]).await?;
    assert!(kube.get(kind::CRD, VMS).await?["spec"].to_string().contains("Earlier"));
    let (first, pods) = (certificates(kube).await?, pod_templates(kube).await?);
    assert_eq!(first.len(), 3, "{:?}", first.keys());
    trusts_the_release(kube).await?;
    for (name, template) in &pods {
        kube.create(&POD.object(name, template.clone())).await.context("as a restricted pod")?;
    }
    let identity = create_identity(kube).await?;

    let client = r#"--set-json=gateway.clients=[{"name": "backup", "role": "register"}]"#;
    let name = "--set=gateway.extraNames={gateway.example.com}";
    run(api, kube, &["upgrade", "mooring", Chart::SOURCE, IMAGE, client, name]).await?;
    assert!(!kube.get(kind::CRD, VMS).await?["spec"].to_string().contains("Earlier"));
    let (second, new_pods) = (certificates(kube).await?, pod_templates(kube).await?);
    let changed = second.keys().filter(|name| first.get(*name) != second.get(*name));
    assert_eq!(changed.collect::<Vec<_>>(), ["mooring-client-backup", "mooring-gateway-tls"]);
    assert_eq!(second["mooring-client-backup"]["ca.crt"], first["mooring-ca"]["tls.crt"]);
    trusts_the_release(kube).await?;
    assert_ne!(new_pods["mooring-gateway"], pods["mooring-gateway"], "it must learn of the client");
    assert_eq!(new_pods["mooring-reconciler"], pods["mooring-reconciler"]);

    the_uninstall_waits_for_its_check(api, kube).await?;
    run(api, kube, &["uninstall", "mooring", "--no-hooks"]).await?;
    for kind in [DEPLOYMENT, kind::SECRET, kind::SERVICE, HOOKS[0], HOOKS[1]] {
        assert_eq!(kube.names(kind).await?, [""; 0], "{kind}");
    }
    assert_eq!(kube.select(kind::CRD, "clusterctl.cluster.x-k8s.io").await?.len(), 10);
    assert_eq!(*kube.get(kind::VSPHERE_CLUSTER_IDENTITY, "kept").await?, identity);

    run(api, kube, &["install", "mooring", Chart::SOURCE, IMAGE]).await?;
    assert_ne!(certificates(kube).await?["mooring-ca"], first["mooring-ca"]);
    trusts_the_release(kube).await
}

pub async fn capv_s_definitions_are_adopted_and_handed_back(api: &BareApi) -> Result<()> {
    let kube = &api.kube.in_namespace("capv-system");
    kube.create(&kind::NAMESPACE.object(&kube.namespace, json!({}))).await?;
    // As CAPV's release manifest has them.
    let service =
        json!({"namespace": "capv-system", "name": "capv-webhook-service", "path": "/convert"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});
    let mut crds = capv_crds()?;
    for crd in &mut crds {
        crd["metadata"]["annotations"] = json!({INJECT: "capv-system/capv-serving-cert"});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
        kube.create(crd).await?;
    }
    let hooks = "capv-validating-webhook-configuration";
    kube.create(&HOOKS[1].object(hooks, json!({}))).await?;
    for crd in kube.names(kind::CRD).await? {
        kube.condition(kind::CRD, &crd, "Established", "True").await?;
    }
    let identity = create_identity(kube).await?;

    let adopt =
        ["install", "mooring", Chart::SOURCE, IMAGE, "--take-ownership", "--force-conflicts"];
    let refusal = run(api, kube, &adopt).await.unwrap_err().to_string();
    assert!(refusal.contains(&format!("stop it, and delete {hooks}")), "{refusal}");
    kube.delete(HOOKS[1], hooks).await?;
    run(api, kube, &adopt).await?;
    trusts_the_release(kube).await?;
    has_the_current_definitions(kube).await?;
    assert_eq!(*kube.get(kind::VSPHERE_CLUSTER_IDENTITY, "kept").await?, identity);

    run(api, kube, &["uninstall", "mooring", "--no-hooks"]).await?;
    let manifest = api.directory.join("capv.json");
    fs::write(&manifest, json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string())?;
    let mut kubectl = tools::command("kubectl").await?;
    kubectl.args(["--kubeconfig", &api.kubeconfig, "--cache-dir="]);
    output(kubectl.args(["apply", "--server-side", "--force-conflicts", "-f"]).arg(manifest))
        .await?;
    let back = kube.get(kind::CRD, VMS).await?;
    assert_eq!(back["metadata"]["annotations"][INJECT], "capv-system/capv-serving-cert");
    assert_eq!(back.text("/spec/conversion/webhook/clientConfig/service/name"), service["name"]);
    assert_eq!(*kube.get(kind::VSPHERE_CLUSTER_IDENTITY, "kept").await?, identity);
    Ok(())
}

/// No Job runs here, so the check never passes.
async fn the_uninstall_waits_for_its_check(api: &BareApi, kube: &Kube) -> Result<()> {
    let refusal = run(api, kube, &["uninstall", "mooring", "--timeout=2s"]).await.unwrap_err();
    assert!(refusal.to_string().contains("mooring-uninstall-check"), "{refusal}");
    assert_eq!(pod_templates(kube).await?.len(), 2);
    run(api, kube, &["rollback", "mooring", "2"]).await?;

    let job = kube.get(Kind::new("batch/v1", "Job"), "mooring-uninstall-check").await?;
    let pod = &job["spec"]["template"];
    kube.create(&POD.object("check", pod.clone())).await.context("as a restricted pod")?;
    let words: Vec<String> =
        serde_json::from_value(pod["spec"]["containers"][0]["command"].clone())?;
    assert!(words.contains(&"--to-capv".to_owned()), "{words:?}");
    let mut check = Command::new(product(&words[0])?);
    output(check.args(&words[1..]).env_clear().env("KUBECONFIG", &api.kubeconfig)).await.map(drop)
}

async fn pod_templates(kube: &Kube) -> Result<BTreeMap<String, Value>> {
    let all = kube.list(DEPLOYMENT).await?;
    assert_eq!(all.iter().map(|one| &one["spec"]["replicas"]).collect::<Vec<_>>(), [2, 2]);
    Ok(all.iter().map(|one| (one.name().to_owned(), one["spec"]["template"].clone())).collect())
}
