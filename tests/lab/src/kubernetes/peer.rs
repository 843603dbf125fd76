//! Another provider, in Mooring's place.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use tokio::process::Command;

use super::{Kind, Management, cluster_api::install, kind::CRD};
use crate::{eventually, manifest, ports::Port, process::Process};

const GROUP: &str = "infrastructure.cluster.x-k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const DEFINITIONS: [Kind; 3] = [
    Kind::new(ADMISSION, "MutatingWebhookConfiguration"),
    Kind::new(ADMISSION, "ValidatingWebhookConfiguration"),
    CRD,
];

/// It comes as a directory: the program `start`, and its CRDs and webhooks in `*.yaml`.
pub struct Peer {
    program: PathBuf,
    logs: PathBuf,
    management: Arc<Management>,
    webhooks: Port,
    spares: [Port; 3],
    process: Mutex<Option<Process>>,
}

impl Peer {
    /// Replaces Mooring's CRDs and webhooks with the peer's.
    pub async fn install(source: &Path, logs: &Path, management: Arc<Management>) -> Result<Self> {
        let program = source.join("start");
        let program = program.canonicalize().with_context(|| program.display().to_string())?;
        let mut objects = vec![];
        for file in fs::read_dir(source)? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "yaml") {
                let parsed = manifest::parse(&fs::read_to_string(&path)?);
                objects.extend(parsed.with_context(|| path.display().to_string())?);
            }
        }
        objects.retain(|object| DEFINITIONS.iter().any(|kind| object["kind"] == kind.name));
        ensure!(!objects.is_empty(), "{} holds no CRD in a .yaml file", source.display());

        let kube = management.kube();
        for kind in DEFINITIONS {
            eventually(&format!("Mooring's {kind}s to go"), async || {
                let mut own = kube.list(kind).await?;
                own.retain(|object| {
                    [object.text("/spec/group"), object.text("/webhooks/0/rules/0/apiGroups/0")]
                        .contains(&GROUP)
                });
                for object in &own {
                    kube.delete(kind, object.name()).await?;
                }
                ensure!(own.is_empty(), "{} left", own.len());
                Ok(())
            })
            .await?;
        }
        let webhooks = Port::claim()?;
        for object in objects {
            install(kube, &management.pki, &webhooks.to_string(), object).await?;
        }
        let spares = [Port::claim()?, Port::claim()?, Port::claim()?];
        let process = Mutex::default();
        Ok(Self { program, logs: logs.to_owned(), management, webhooks, spares, process })
    }

    /// Starts it, and waits until its webhook port is open.
    pub async fn start(&self) -> Result<()> {
        let mut command = Command::new(&self.program);
        command
            .env("KUBECONFIG", &self.management.kubeconfig)
            .env("WEBHOOK_PORT", self.webhooks.number.to_string())
            .env("WEBHOOK_CERT_DIR", &self.management.pki.directory);
        for (n, port) in (1..).zip(&self.spares) {
            command.env(format!("SPARE_ADDRESS_{n}"), port.to_string());
        }
        let process = Process::start(&self.logs, "peer", &mut command)?;
        let address = self.webhooks.to_string();
        process.ready(async || Ok(tokio::net::TcpStream::connect(&address).await?)).await?;
        *self.process.lock() = Some(process);
        Ok(())
    }

    /// Sends SIGTERM if it runs, and waits for the end.
    pub async fn stop(&self) -> Result<()> {
        let Some(process) = self.process.lock().take() else { return Ok(()) };
        process.check()?;
        process.signal(Signal::SIGTERM)?;
        process.ended().await.map(drop)
    }
}
