//! Cluster API's three managers, unmodified, with their CRDs and webhooks.

use std::{fs, path::Path};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Kube, kind::CRD, pki::Pki};
use crate::{
    http::Http,
    manifest, output,
    paths::write,
    ports::Port,
    process::Process,
    tools::{self, CLUSTER_API_MODULE},
};

/// Each manager's program, and its directory in Cluster API's source.
pub(super) const MANAGERS: [(&str, &str); 3] = [
    ("capi-core", "core"),
    ("capi-bootstrap", "bootstrap/kubeadm"),
    ("capi-control-plane", "controlplane/kubeadm"),
];

/// `ReconcilerRateLimiting` must stay on, though it is slower: it also keeps a MachineSet from acting
/// on a stale cache, and so from deleting a new Machine's VSphereMachine as an orphan.
const FLAGS: [&str; 4] = [
    "--diagnostics-address=0",
    "--leader-elect=false",
    "--feature-gates=ClusterTopology=true,KubeadmBootstrapFormatIgnition=true",
    "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
];

pub(super) struct Manager {
    program: &'static str,
    webhooks: Port,
    health: Port,
}

impl Manager {
    /// Creates a manager's CRDs and webhook configurations. The API server reaches this machine as `host`.
    pub async fn install(
        kube: &Kube,
        pki: &Pki,
        host: &str,
        (program, source): (&'static str, &str),
    ) -> Result<Self> {
        let manager = Self { program, webhooks: Port::claim()?, health: Port::claim()? };
        for object in definitions(program, source).await? {
            install(kube, pki, &format!("{host}:{}", manager.webhooks.number), object).await?;
        }
        Ok(manager)
    }

    pub async fn start(
        &self,
        directory: &Path,
        kubeconfig: &str,
        pki: &Pki,
        arguments: &[&str],
    ) -> Result<Process> {
        let mut command = tools::command(self.program).await?;
        command.args(FLAGS).args(arguments).args([
            format!("--kubeconfig={kubeconfig}"),
            format!("--webhook-port={}", self.webhooks.number),
            format!("--health-addr={}", self.health),
            pki.flag("webhook-cert-dir", ""),
        ]);
        let process = Process::start(directory, self.program, &mut command)?;
        let health = Http::new(format!("http://{}", self.health), None)?;
        process.ready(async || health.text("/readyz").await).await?;
        Ok(process)
    }
}

/// Creates a CRD or a webhook configuration, with its webhooks at this address.
pub(super) async fn install(
    kube: &Kube,
    pki: &Pki,
    address: &str,
    mut object: Value,
) -> Result<()> {
    let redirect = |webhook: &mut Value| {
        let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap_or_default();
        webhook["clientConfig"] =
            json!({"url": format!("https://{address}{path}"), "caBundle": pki.ca_base64()});
    };
    object.pointer_mut("/spec/conversion/webhook").map(redirect);
    object
        .get_mut("webhooks")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .for_each(redirect);
    if object["kind"] == CRD.name {
        install_crd(kube, object).await
    } else {
        kube.create(&object).await
    }
}

/// Creates a CRD with the label that clusterctl would add.
pub(super) async fn install_crd(kube: &Kube, mut crd: Value) -> Result<()> {
    crd["metadata"]["labels"]["clusterctl.cluster.x-k8s.io"] = "".into();
    establish(kube, &crd).await
}

/// Creates a CRD, and waits until it is served.
pub(super) async fn establish(kube: &Kube, crd: &Value) -> Result<()> {
    kube.create(crd).await?;
    kube.condition(CRD, crd["metadata"]["name"].as_str().unwrap_or_default(), "Established", "True")
        .await
        .map(drop)
}

/// The CRDs and webhook configurations of a manager's release manifest.
async fn definitions(program: &str, source: &str) -> Result<Vec<Value>> {
    const FILE: &str = "definitions.json";
    let key = format!("{program}-definitions-{}", tools::source_hash(CLUSTER_API_MODULE)?);
    let directory = tools::cached(&key, async |directory| {
        let module = output(tools::go(CLUSTER_API_MODULE)?.args([
            "mod",
            "download",
            "-json",
            "sigs.k8s.io/cluster-api",
        ]))
        .await?;
        let module: Value = serde_json::from_str(&module)?;
        let config = Path::new(module["Dir"].as_str().unwrap_or_default())
            .join(source)
            .join("config/default");
        let mut objects = manifest::parse(
            &output(tools::command("kustomize").await?.arg("build").arg(config)).await?,
        )?;
        objects.retain(|object| object["kind"] == CRD.name || object.get("webhooks").is_some());
        write(directory, FILE, serde_json::to_vec(&objects)?).map(drop)
    });
    Ok(serde_json::from_slice(&fs::read(directory.await?.join(FILE))?)?)
}
