//! Owns every vSphere session, watch and task, and serves them over gRPC.
//!
//! It stores nothing: vCenter is the truth. A request passes through
//!
//! - `grpc`, which checks it, and by `access` its caller, and finds its
//! - `connection`, whose task logs in and feeds the
//! - [`inventory`], from which [`lookup`] answers and [`locator`]s resolve, or starts an
//! - `operation`, which changes a VM and ends when the inventory shows that.
//!
//! `placement` has the calls that change no VM: checks, DRS groups and cluster modules.
//!
//! The public modules are free of I/O but for `look_up` and `Probe::run`, so that the
//! fuzzer, the benchmark and the simulation can call them. No two modules import each other.

mod access;
mod config;
mod connection;
#[cfg(test)]
mod fixtures;
mod flags;
mod gauges;
mod grpc;
mod history;
pub mod identity;
pub mod inventory;
mod labels;
mod library;
pub mod locator;
pub mod lookup;
pub mod mark;
mod metrics;
mod operation;
mod placement;
mod problem;
mod request;
mod stamp;

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use access::Clients;
use anyhow::{Context, ensure};
use config::Config;
use connection::Connections;
pub use flags::Flags;
use gauges::Gauges;
use metrics::Metrics;
use mooring_telemetry::Diagnostics;
use mooring_tls::{Acceptor, Files};
use operation::Operations;
use prometheus_client::registry::Registry;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::sync::CancellationToken;

/// How long a client that does not read, and then a vCenter that does not answer,
/// may hold up the exit.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves until `shutdown` is cancelled, then logs out of every vCenter.
pub async fn run(flags: &Flags, shutdown: CancellationToken) -> anyhow::Result<()> {
    let options = flags.options;
    let config = configuration(flags)?;
    let (acceptor, clients) = security(flags, &config).await?;
    let mut registry = Registry::default();
    mooring_telemetry::register_build(&mut registry, "gateway_build");
    let metrics = Arc::new(Metrics::new(&mut registry));
    let connections = Arc::new(Connections::new(options, metrics.clone()));
    let operations =
        Arc::new(Operations::new(options.max_concurrent_clones.into(), metrics.clone()));
    for (name, settings) in config.connections {
        connections.configure(&name, settings)?;
    }
    let gauges = Gauges { connections: connections.clone(), operations: operations.clone() };
    registry.register_collector(Box::new(gauges));

    let listener = TcpListener::bind(flags.listen)
        .await
        .with_context(|| format!("cannot listen on --listen {}", flags.listen))?;
    let diagnostics = Diagnostics::start(&flags.telemetry, registry).await?;
    tracing::info!(address = %listener.local_addr()?, "serving");
    if flags.allow_plaintext {
        tracing::warn!("serving anyone, with no encryption and no authentication");
    }
    diagnostics.set_ready(true);

    let api = grpc::Api {
        connections: connections.clone(),
        operations: operations.clone(),
        allowed_addresses: Arc::new(config.allowed_addresses),
        groups: Arc::default(),
        modules: Arc::default(),
        shutdown: shutdown.clone(),
    };
    let mut server =
        pin!(grpc::serve(grpc::accept(listener, acceptor, clients), api, options, metrics));
    let stopped_early = shutdown.run_until_cancelled(&mut server).await;
    diagnostics.set_ready(false);
    operations.close().await;
    let served = match stopped_early {
        Some(result) => result,
        None => timeout(DRAIN_TIMEOUT, server).await.unwrap_or(Ok(())),
    };
    if timeout(LOGOUT_TIMEOUT, connections.close()).await.is_err() {
        tracing::warn!("a vCenter did not answer in time; it will expire the session itself");
    }
    served
}

fn configuration(flags: &Flags) -> anyhow::Result<Config> {
    let mut connections = BTreeMap::new();
    if flags.govc {
        let settings = config::govc::settings(|name| std::env::var(name).ok())?;
        connections.insert(config::govc::NAME.to_owned(), settings);
    }
    match &flags.config {
        Some(path) => config::load(path, connections),
        None => Ok(Config { connections, ..Config::default() }),
    }
}

async fn security(flags: &Flags, config: &Config) -> anyhow::Result<(Option<Acceptor>, Clients)> {
    let limits = flags.options.limits;
    let Some(directory) = &flags.tls_dir else {
        ensure!(
            flags.allow_plaintext || flags.listen.ip().is_loopback(),
            "--listen {} is beyond loopback; pass --tls-dir, or --allow-plaintext to let anyone there do everything",
            flags.listen
        );
        ensure!(
            config.clients.is_empty(),
            "the configuration lists clients, who cannot be told apart without --tls-dir"
        );
        // Root can read the gateway's memory anyway.
        let users = flags.local_user.iter().copied().chain([0, nix::unistd::geteuid().as_raw()]);
        let clients = if flags.allow_plaintext {
            Clients::everyone(limits)
        } else {
            Clients::local(users.collect(), limits)
        };
        return Ok((None, clients));
    };
    let acceptor = Acceptor::load(Files::mutual_in(directory)).await.context("--tls-dir")?;
    if config.clients.is_empty() {
        tracing::warn!("the configuration lists no clients, so every call will be refused");
    }
    Ok((Some(acceptor), Clients::named(config.clients.clone(), limits)))
}
