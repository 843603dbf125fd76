//! Owns every vSphere session, watch and task, and serves them over gRPC.
//!
//! It stores nothing: vCenter is the truth. A request passes through
//!
//! - `grpc`, which checks it, and finds its
//! - `connection`, whose task logs in and feeds the
//! - [`inventory`], from which [`lookup`] answers and [`locator`]s resolve, or starts an
//! - `operation`, which changes a VM and ends when the inventory shows that.
//!
//! `placement` has the calls that change no VM: checks, DRS groups and cluster modules.
//!
//! The public modules are free of I/O but for `look_up` and `Probe::run`, so that a
//! simulation can drive them.

mod config;
mod connection;
mod digest;
mod flags;
mod grpc;
pub mod identity;
pub mod inventory;
pub mod locator;
pub mod lookup;
mod mark;
mod metrics;
mod operation;
mod placement;
mod problem;
mod request;
#[cfg(test)]
mod testing;

use std::{pin::pin, sync::Arc, time::Duration};

use anyhow::Context;
use connection::Connections;
pub use flags::Flags;
use flags::Options;
use metrics::{Gauges, Metrics};
use mooring_telemetry::Diagnostics;
use operation::Operations;
use prometheus_client::registry::Registry;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::sync::CancellationToken;

/// How long a client that does not read, and then a vCenter that does not answer,
/// may hold up the exit.
const DRAIN_PATIENCE: Duration = Duration::from_secs(2);
const LOGOUT_PATIENCE: Duration = Duration::from_secs(5);

/// Serves until `shutdown` is cancelled, then logs out of every vCenter.
pub async fn run(flags: &Flags, shutdown: CancellationToken) -> anyhow::Result<()> {
    let options = flags.options;
    let mut registry = Registry::default();
    let metrics = Arc::new(Metrics::new(&mut registry));
    let connections = Arc::new(Connections::new(options, metrics.clone()));
    let operations =
        Arc::new(Operations::new(options.max_concurrent_clones.into(), metrics.clone()));
    for (name, settings) in
        flags.config.as_deref().map(config::load).transpose()?.unwrap_or_default()
    {
        connections.configure(&name, settings)?;
    }
    let gauges = Gauges { connections: connections.clone(), operations: operations.clone() };
    registry.register_collector(Box::new(gauges));

    let listener = TcpListener::bind(flags.listen)
        .await
        .with_context(|| format!("cannot listen on --listen {}", flags.listen))?;
    let diagnostics = Diagnostics::start(&flags.telemetry, registry).await?;
    tracing::info!(address = %listener.local_addr()?, "serving");
    if !flags.listen.ip().is_loopback() {
        tracing::warn!("listening beyond loopback, with no encryption and no authentication");
    }
    diagnostics.set_ready(true);

    let api = grpc::Api {
        connections: connections.clone(),
        operations: operations.clone(),
        groups: Arc::default(),
        modules: Arc::default(),
        shutdown: shutdown.clone(),
    };
    let mut server = pin!(grpc::serve(listener, api, options, metrics));
    let stopped_early = shutdown.run_until_cancelled(&mut server).await;
    diagnostics.set_ready(false);
    operations.close().await;
    let served = match stopped_early {
        Some(result) => result,
        None => timeout(DRAIN_PATIENCE, server).await.unwrap_or(Ok(())),
    };
    if timeout(LOGOUT_PATIENCE, connections.close()).await.is_err() {
        tracing::warn!("a vCenter did not answer in time; it will expire the session itself");
    }
    served
}
