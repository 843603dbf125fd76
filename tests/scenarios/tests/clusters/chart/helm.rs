//! The real Helm against a real API server.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result};
use mooring_lab::{
    Chart, capv_crds, helm,
    kubernetes::{BareApi, Kind, Kube, kind},
    output, repository, tools,
};
use serde_json::{Value, json};
use tokio::process::Command;

const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const POD: Kind = Kind::new("v1", "Pod");
const HOOKS: [Kind; 2] = [
    Kind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
];
const VMS: &str = "vspherevms.infrastructure.cluster.x-k8s.io";
const IMAGE: &str = "--set=image.repository=registry.invalid/mooring";
const INJECT: &str = "cert-manager.io/inject-ca-from";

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

    run(api, kube, &["uninstall", "mooring"]).await?;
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
    for ours in Chart::of_the_lab().await?.all(kind::CRD.name) {
        let stored =
            kube.get(kind::CRD, ours["metadata"]["name"].as_str().context("no name")?).await?;
        assert!(stored["spec"]["versions"] == ours["spec"]["versions"], "{}", stored.name());
    }
    assert_eq!(*kube.get(kind::VSPHERE_CLUSTER_IDENTITY, "kept").await?, identity);

    run(api, kube, &["uninstall", "mooring"]).await?;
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

async fn run(api: &BareApi, kube: &Kube, arguments: &[&str]) -> Result<String> {
    let mut helm = helm(&api.directory).await?;
    helm.args(["--kubeconfig", &api.kubeconfig, "--namespace", &kube.namespace]);
    output(helm.args(arguments)).await
}

/// No webhook runs here, and this kind needs none.
async fn create_identity(kube: &Kube) -> Result<Value> {
    let kind = kind::VSPHERE_CLUSTER_IDENTITY;
    kube.create(&kind.object("kept", json!({"spec": {"secretName": "login"}}))).await?;
    Ok((*kube.get(kind, "kept").await?).clone())
}

async fn certificates(kube: &Kube) -> Result<BTreeMap<String, Value>> {
    let secrets = kube.select(kind::SECRET, "app.kubernetes.io/name=mooring").await?;
    Ok(secrets.iter().map(|secret| (secret.name().to_owned(), secret["data"].clone())).collect())
}

async fn pod_templates(kube: &Kube) -> Result<BTreeMap<String, Value>> {
    let all = kube.list(DEPLOYMENT).await?;
    assert_eq!(all.iter().map(|one| &one["spec"]["replicas"]).collect::<Vec<_>>(), [2, 2]);
    Ok(all.iter().map(|one| (one.name().to_owned(), one["spec"]["template"].clone())).collect())
}

/// Every webhook leads to this release's reconciler, under the authority of its certificate.
async fn trusts_the_release(kube: &Kube) -> Result<()> {
    let secret = kube.get(kind::SECRET, "mooring-reconciler-tls").await?;
    let mut objects = kube.list(kind::CRD).await?;
    objects.retain(|crd| !crd.name().starts_with("vsphereremediation"));
    objects.extend([kube.get(HOOKS[0], "mooring").await?, kube.get(HOOKS[1], "mooring").await?]);
    assert_eq!(objects.len(), 10);
    for object in objects {
        let from = format!("{}/{}", kube.namespace, secret.name());
        assert_eq!(object["metadata"]["annotations"][INJECT], from, "{}", object.name());
        let conversion = std::slice::from_ref(&object["spec"]["conversion"]["webhook"]);
        for hook in object["webhooks"].as_array().map_or(conversion, Vec::as_slice) {
            let client = &hook["clientConfig"];
            assert_eq!(client["caBundle"], secret["data"]["ca.crt"], "{}", object.name());
            assert_eq!(client["service"]["namespace"], kube.namespace);
            assert_eq!(client["service"]["name"], "mooring-reconciler");
        }
    }
    Ok(())
}
