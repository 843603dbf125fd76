//! Wires the service together, runs it while it leads, and stops it cleanly.

use std::time::Duration;

use anyhow::Context as _;
use kube::config::Kubeconfig;
use mooring_api::kubeconfig;
use mooring_telemetry::Diagnostics;
use tokio_util::sync::CancellationToken;

use super::{Flags, leader_election::Election, machine_gauges::MachineGauges, term::Term};
use crate::{
    adapters::{self, kubernetes::cache_health::CacheHealth},
    runtime::metrics::Metrics,
    webhooks,
};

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

    let election = Election::new(&lease_client, &flags.election, &flags.settings.scope);
    // With no other replica to give way to, it goes on trying.
    let patience = election.as_ref().map_or(Duration::MAX, |_| flags.election.stale_cache_timeout);
    let prepare = || {
        let (client, gateway) = (client.clone(), gateway.clone());
        Term::prepare(flags, client, gateway, metrics.clone(), shutdown.clone())
    };
    let lead = async |term: Term| {
        let caches = term.caches();
        tokio::select! {
            outcome = term.run(gauges) => outcome,
            stale = report_stale_caches(&caches, &metrics, diagnostics, patience) => Err(stale),
        }
    };
    let Some(mut election) = election else { return lead(prepare()).await };
    let Some(term) = shutdown.run_until_cancelled(election.win(prepare)).await else {
        return Ok(());
    };
    let caches = term.caches();
    let outcome = tokio::select! {
        outcome = lead(term) => outcome,
        () = election.hold(&caches) => anyhow::bail!("the leader Lease could not be renewed, so another replica may be acting"),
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
