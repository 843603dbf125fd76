//! The HTTP endpoints for metrics and probes.

use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Context;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use mooring_limits::{Socket, Sockets};
use prometheus_client::{encoding::text, registry::Registry};
use tokio::net::{TcpListener, TcpStream};

use crate::TelemetryFlags;

const MAX_CONNECTIONS: usize = 64;
const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/metrics`, `/healthz` and `/readyz` until the process ends.
#[derive(Debug, Clone)]
pub struct Diagnostics {
    ready: Arc<AtomicBool>,
}

impl Diagnostics {
    /// Starts serving, if the flags ask for it. The service starts out not ready.
    pub async fn start(flags: &TelemetryFlags, registry: Registry) -> anyhow::Result<Self> {
        let diagnostics = Self { ready: Arc::default() };
        let servers = [
            ("--diagnostics-address", flags.diagnostics_address, diagnostics.routes(registry)),
            ("--health-addr", flags.health_addr, diagnostics.probes()),
        ];
        for (flag, address, routes) in servers {
            let Some(address) = address else { continue };
            let listener = TcpListener::bind(address)
                .await
                .with_context(|| format!("cannot listen on {flag} {address}"))?;
            let listener = Capped { listener, sockets: Sockets::new(MAX_CONNECTIONS) };
            tokio::spawn(axum::serve(listener, routes).into_future());
        }
        Ok(diagnostics)
    }

    pub fn set_ready(&self, ready: bool) {
        self.ready.store(ready, Ordering::Relaxed);
    }

    fn routes(&self, registry: Registry) -> Router {
        let registry = Arc::new(registry);
        let metrics = async move || {
            let mut body = String::new();
            text::encode(&mut body, &registry)
                .map(|()| ([(CONTENT_TYPE, OPENMETRICS)], body))
                .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        };
        self.probes().route("/metrics", get(metrics))
    }

    fn probes(&self) -> Router {
        let ready = self.ready.clone();
        let readiness = async move || {
            if ready.load(Ordering::Relaxed) {
                (StatusCode::OK, "ok\n")
            } else {
                (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
            }
        };
        Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness))
    }
}

struct Capped {
    listener: TcpListener,
    sockets: Sockets,
}

impl axum::serve::Listener for Capped {
    type Io = Socket<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let (stream, peer) = mooring_limits::accept(&self.listener).await;
        (self.sockets.admit(stream), peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
