//! Wires the service together, runs it while it leads, and stops it cleanly.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use kube::config::Kubeconfig;
use mooring_api::kubeconfig;
use mooring_telemetry::Diagnostics;
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use super::{Flags, leader_election::Election, machine_gauges::MachineGauges, workers};
use crate::{
    adapters::{
        self, Clock, Live, Queue, Signal,
        gateway::connections::Connections,
        kubernetes::{
            cache_health::CacheHealth, credential_servers, events::Publisher, left_records,
            rate_limit::RateLimiter, watch,
        },
        workload::{monitor::Tools, registry::WorkloadMonitors},
    },
    controllers::Controllers,
    runtime::{context::Context, metrics::Metrics},
    state::Controller,
    webhooks,
};

/// How long reconciles under way get to end. Every step is safe to cut short.
const DRAIN_TIME: Duration = Duration::from_secs(5);

pub async fn serve(flags: &Flags, shutdown: CancellationToken) -> anyhow::Result<()> {
    flags.check()?;
    for gate in &flags.settings.feature_gates.without_effect {
        tracing::warn!(gate, "this feature gate of CAPV's has no effect");
    }
    let (metrics, gauges) = (Metrics::default(), MachineGauges::default());
    let mut registry = metrics.registry();
    registry.register_collector(Box::new(gauges.clone()));
    let diagnostics = Diagnostics::start(&flags.telemetry, registry).await?;
    // They come first and go last: until they answer, objects stored as v1beta1 cannot be listed.
    let webhooks =
        webhooks::Server::start(&flags.webhooks, flags.memory.budget("webhook requests", 8))
            .await?;
    if flags.webhooks.webhooks_only {
        diagnostics.set_ready(true);
        shutdown.cancelled().await;
    } else {
        control(flags, metrics, &gauges, &diagnostics, shutdown).await?;
    }
    if let Some(webhooks) = webhooks {
        webhooks.stop().await;
    }
    Ok(())
}

async fn control(
    flags: &Flags,
    metrics: Metrics,
    gauges: &MachineGauges,
    diagnostics: &Diagnostics,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    let config = kube_config(flags).await?;
    let connect = || adapters::client(config.clone()).context("the kubeconfig is not usable");
    // The Lease has a connection of its own, so that a renewal never waits for a handshake on a busy server.
    let (client, lease_client) = (connect()?, connect()?);
    let gateway = flags.gateway_tls.dialer(&flags.gateway).await?.channel(&flags.gateway);
    // A replica that waits for the Lease is ready: it serves the webhooks, and would take over.
    diagnostics.set_ready(true);

    let caches = Arc::new(CacheHealth::default());
    let election =
        Election::new(&lease_client, &flags.election, &flags.settings.scope, caches.clone());
    // With no other replica to give way to, it goes on trying.
    let patience = election.as_ref().map_or(Duration::MAX, |_| flags.election.stale_cache_timeout);
    let leading = async {
        tokio::select! {
            outcome = lead(flags, client.clone(), gateway, metrics.clone(), gauges, caches.clone(), shutdown.clone()) => outcome,
            stale = report_stale_caches(&caches, &metrics, diagnostics, patience) => Err(stale),
        }
    };
    let Some(mut election) = election else { return leading.await };
    if shutdown.run_until_cancelled(election.win()).await.is_none() {
        return Ok(());
    }
    let outcome = tokio::select! {
        outcome = leading => outcome,
        () = election.hold() => anyhow::bail!("the leader Lease could not be renewed, so another replica may be acting"),
    };
    election.resign().await;
    outcome
}

/// Shows stale caches in readiness and in a metric. Returns once they have outlasted `patience`.
async fn report_stale_caches(
    caches: &CacheHealth,
    metrics: &Metrics,
    diagnostics: &Diagnostics,
    patience: Duration,
) -> anyhow::Error {
    loop {
        let stale = caches.stale_kinds();
        metrics.stale_caches.set(stale.len() as i64);
        diagnostics.set_ready(stale.is_empty());
        if !stale.is_empty() && caches.broken_for() > patience {
            return anyhow::anyhow!(
                "these kinds cannot be listed or watched, so this replica gives way to another: {}",
                stale.join(", ")
            );
        } else if stale.is_empty() {
            caches.becomes(false).await;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn kube_config(flags: &Flags) -> anyhow::Result<kube::Config> {
    // A parser's message may quote the file, and with it a key.
    let Some(path) = &flags.kubeconfig else {
        let unusable = "no usable kubeconfig or service account was found; pass --kubeconfig";
        let inferred = match Kubeconfig::read() {
            Ok(file) => kubeconfig::load(file, None).await.ok(),
            Err(_) => None,
        };
        return inferred.or_else(|| kube::Config::incluster().ok()).context(unusable);
    };
    let flag = format!("--kubeconfig {}", path.display());
    std::fs::File::open(path).with_context(|| format!("cannot read {flag}"))?;
    let file =
        Kubeconfig::read_from(path).ok().with_context(|| format!("{flag} is not a kubeconfig"))?;
    let config = kubeconfig::load(file, None).await;
    config.with_context(|| format!("{flag} is not usable"))
}

async fn lead(
    flags: &Flags,
    client: kube::Client,
    gateway: Channel,
    metrics: Metrics,
    gauges: &MachineGauges,
    caches: Arc<CacheHealth>,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    metrics.leader.set(1);
    let (signals, news) = mpsc::channel(1024);
    let (clock, events) =
        (Clock::start(), Publisher::start(client.clone(), &flags.settings.scope.records_namespace));
    let live = Live {
        queues: Controller::ALL.iter().map(|&controller| (controller, Queue::default())).collect(),
        vcenters: Connections::new(
            gateway,
            client.clone(),
            flags.credentials_file.clone(),
            signals.clone(),
            shutdown.clone(),
        ),
        workloads: WorkloadMonitors::new(Tools {
            clock,
            management: client.clone(),
            events: events.clone(),
            metrics: metrics.clone(),
            signals,
            probe_interval: flags.workload_probe_interval,
            lease_timeout: flags.settings.node_lease_timeout,
            budget: flags.memory.budget("workload clusters", 3),
        }),
        rate_limiter: RateLimiter::new(flags.kube_api_qps, flags.kube_api_burst),
        object_reads: Default::default(),
        metadata_reads: Default::default(),
        metrics: metrics.clone(),
        caches,
        clock,
        client,
        events,
    };
    let context = Arc::new(Context::new(live, flags.settings.clone(), metrics));
    // However this ends, as by the loss of the Lease, the gateway keeps its connections for the next
    // leader, with what they know of VMs that have left.
    let _keep_connections = shutdown.clone().drop_guard();

    // These run for ever, so the end of one is a panic, and with it would go our view of the world.
    let mut essential = JoinSet::new();
    essential.spawn(dispatch(context.clone(), news));
    let listed = futures::future::join_all(watch::start_all(&context, &mut essential));
    // A reconcile of half-filled caches would take objects for gone.
    let Some(listed) = shutdown.run_until_cancelled(listed).await else { return Ok(()) };
    anyhow::ensure!(listed.iter().all(Result::is_ok), "a watch ended before its first list");
    tracing::info!("the caches are filled; starting the controllers");
    mooring_limits::release_free_memory();
    gauges.begin(&context);
    essential.spawn(credential_servers::follow(context.clone()));
    essential.spawn(left_records::follow(context.clone()));

    let controllers = Arc::new(Controllers::default());
    let workers = Controller::ALL.iter().map(|&controller| {
        let concurrency = flags.concurrency.of(controller);
        workers::work(context.clone(), controllers.clone(), controller, concurrency, &shutdown)
    });
    tokio::select! {
        _ = futures::future::join_all(workers) => {}
        () = async { shutdown.cancelled().await; tokio::time::sleep(DRAIN_TIME).await } => {}
        ended = essential.join_next() => anyhow::bail!("a background task ended: {ended:?}"),
    }
    context.world.events.flush().await;
    Ok(())
}

async fn dispatch(context: Arc<Context<Live>>, mut news: mpsc::Receiver<Signal>) {
    while let Some(signal) = news.recv().await {
        match signal {
            Signal::AccessChanged(cluster) => context.access_changed(&cluster),
            Signal::ConnectionChanged(connection) => {
                for cluster in context.world.vcenters.users_of(connection) {
                    context.access_changed(&cluster);
                }
            }
            Signal::Gateway(connection, event) => {
                context.gateway_reported(&context.world.vcenters.users_of(connection), &event)
            }
            Signal::WorkloadChanged(cluster) => context.workload_changed(&cluster),
        }
    }
}
