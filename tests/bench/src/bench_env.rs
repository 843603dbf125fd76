//! One provider's own lab: a management cluster whose Cluster API reconciles nothing, and a vCenter.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use mooring_lab::{
    ClusterEnv, Fixture as _, Service, fresh_directory,
    kubernetes::{Management, Peer},
    vcenter::{Fault, FaultKind, VCenter},
};
use tokio::time::sleep;

use crate::{
    api::Api,
    options::{Options, Row},
    processes::{self, Amounts},
    report::Side,
};

/// Cluster API's own writes would drown the provider's. Its webhooks still answer.
const MANAGER_ARGUMENTS: [&str; 1] = ["--watch-filter=nothing"];

const LOOK: Duration = Duration::from_millis(400);
/// The share of a core below which the lab counts as at rest.
const AT_REST: f64 = 0.25;
const LONGEST_REST: Duration = Duration::from_secs(30);

pub struct BenchEnv {
    pub api: Api,
    /// The path of the reconciler's kubeconfig. Admission lets nobody else write a VM's record.
    pub reconciler_kubeconfig: String,
    pub management: Arc<Management>,
    pub vcenter: Arc<VCenter>,
    pub directory: PathBuf,
    pub provider: Provider,
}

pub enum Provider {
    Mooring(Box<ClusterEnv>),
    Peer(Box<Peer>),
}

impl BenchEnv {
    /// Sets up for Mooring, or for the peer in a directory. The provider is left stopped.
    pub async fn set_up(parent: &Path, peer: Option<&Path>, options: &Options) -> Result<Self> {
        let directory = fresh_directory(parent.join(peer.map_or("mooring", |_| "peer")))?;
        let arguments: &[_] = if options.wants(Row::Rolling) { &[] } else { &MANAGER_ARGUMENTS };
        let management = Arc::new(Management::start_with(&directory, arguments).await?);
        // The lab's proxy before the API server would cost CPU that no other side pays.
        let direct = directory.join("direct.kubeconfig").display().to_string();
        std::fs::write(&direct, management.direct_reconciler_kubeconfig())?;
        let (vcenter, provider) = match peer {
            Some(source) => (
                Arc::new(VCenter::start_lenient(&directory, &[]).await?),
                Provider::Peer(Peer::install(source, &directory, management.clone()).await?.into()),
            ),
            None => {
                let mooring = ClusterEnv::start_lenient(&directory, management.clone()).await?;
                mooring.reconciler.restart_with(&[&format!("--kubeconfig={direct}")]).await?;
                (mooring.vcenter.clone(), Provider::Mooring(Box::new(mooring)))
            }
        };
        if !options.latency.is_zero() {
            let latency = options.latency.max(Duration::from_millis(1));
            vcenter.inject(Fault::new(FaultKind::Delay).lasting(latency)).await?;
        }
        let api = Api::new(&management.kubeconfig)?;
        let env =
            Self { api, reconciler_kubeconfig: direct, management, vcenter, directory, provider };
        env.stop().await.map(|()| env)
    }

    pub fn side(&self) -> Side {
        match self.provider {
            Provider::Mooring(_) => Side::Mooring,
            Provider::Peer(_) => Side::Peer,
        }
    }

    pub async fn start(&self) -> Result<()> {
        match &self.provider {
            Provider::Mooring(mooring) => {
                mooring.gateway.start().await?;
                mooring.reconciler.start().await
            }
            Provider::Peer(peer) => peer.start().await,
        }
    }

    /// It fails if anything has crashed, or has sent vCenter a wrong request.
    pub async fn stop(&self) -> Result<()> {
        match &self.provider {
            Provider::Mooring(mooring) => {
                mooring.check().await?;
                for service in [&mooring.reconciler, &mooring.gateway] {
                    if service.is_running() {
                        service.stop().await?;
                    }
                }
                Ok(())
            }
            Provider::Peer(peer) => peer.stop().await,
        }
    }

    /// The programs whose CPU time is a side's own.
    pub fn programs(side: Side) -> &'static [&'static str] {
        match side {
            Side::Mooring => &["gateway", "reconciler", "webhooks"],
            Side::Floor => &[processes::BENCH, "webhooks"],
            Side::Peer => &["peer"],
        }
    }

    pub fn cpu(&self) -> Result<Amounts> {
        processes::cpu(&self.directory)
    }

    /// The provider's, in MB. Installed, Mooring's webhooks are no process of their own.
    pub fn memory(&self, field: &str) -> Result<f64> {
        Ok(processes::memory(&self.directory, field)?.of(&["gateway", "reconciler", "peer"]))
    }

    /// Lets earlier work end, so that it is neither timed with the next nor left uncounted.
    pub async fn rest(&self) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < LONGEST_REST {
            let before = self.cpu()?;
            sleep(LOOK).await;
            if self.cpu()?.since(&before).total() < AT_REST * LOOK.as_secs_f64() {
                break;
            }
        }
        Ok(())
    }
}

/// The sum of a metric's samples whose labels hold a text.
pub async fn metric(service: &Service, name: &str, label: &str) -> Result<f64> {
    let metrics = service.metrics().await?;
    let samples = metrics.lines().filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '));
    samples.filter(|(labels, _)| labels.contains(label)).map(|(_, it)| Ok(it.parse::<f64>()?)).sum()
}
