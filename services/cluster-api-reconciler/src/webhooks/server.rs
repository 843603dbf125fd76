//! Serves the webhooks.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::Context as _;
use axum::{extract::connect_info::Connected, serve::IncomingStream};
use mooring_limits::{Budget, Socket, Sockets};
use mooring_tls::{Acceptor, Files, TlsListener, TlsStream};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::routes::{Peer, routes};

const MAX_CONNECTIONS: usize = 256;
const DRAIN_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookFlags {
    /// The port of the conversion and admission webhooks. -1 turns them off.
    #[arg(long, value_name = "PORT", default_value_t = 9443, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i32).range(-1..=65535))]
    pub webhook_port: i32,

    /// The address that they listen on. Without it: every interface.
    #[arg(long, value_name = "IP")]
    pub webhook_host: Option<IpAddr>,

    /// The directory of their certificate and key, which are read again when they change.
    /// Without it: k8s-webhook-server/serving-certs in the temporary directory, and no webhooks
    /// if that does not exist.
    #[arg(long, value_name = "DIRECTORY")]
    pub webhook_cert_dir: Option<PathBuf>,

    /// The PEM certificate chain in that directory.
    #[arg(long, value_name = "FILE", default_value = "tls.crt")]
    pub webhook_cert_name: PathBuf,

    /// The PEM key in that directory.
    #[arg(long, value_name = "FILE", default_value = "tls.key")]
    pub webhook_key_name: PathBuf,

    /// Serve the webhooks and run no controller. This needs no access to any cluster.
    #[arg(long)]
    pub webhooks_only: bool,
}

pub struct Server {
    stop: CancellationToken,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Returns once the port is open, or with `None` if the flags ask for no webhooks.
    pub async fn start(flags: &WebhookFlags, budget: Budget) -> anyhow::Result<Option<Self>> {
        let usual = std::env::temp_dir().join("k8s-webhook-server/serving-certs");
        let directory = flags.webhook_cert_dir.clone().or(usual.exists().then_some(usual));
        let (Ok(port), Some(directory)) = (u16::try_from(flags.webhook_port), directory) else {
            let needed = "--webhook-cert-dir and a --webhook-port";
            anyhow::ensure!(!flags.webhooks_only, "--webhooks-only needs {needed}");
            tracing::info!("not serving the webhooks, which need {needed}");
            return Ok(None);
        };
        let files = Files {
            chain: directory.join(&flags.webhook_cert_name),
            key: directory.join(&flags.webhook_key_name),
            authorities: None,
        };
        let acceptor = Acceptor::load(files).await.context("the webhooks' certificate")?;
        let listener = bind(flags.webhook_host, port).await;
        let listener =
            listener.with_context(|| format!("cannot listen on --webhook-port {port}"))?;
        tracing::info!(address = %listener.local_addr()?, "serving the webhooks");

        let stop = CancellationToken::new();
        let connections =
            Connections(TlsListener::new(listener, acceptor), Sockets::new(MAX_CONNECTIONS));
        let server =
            axum::serve(connections, routes(budget).into_make_service_with_connect_info::<Peer>())
                .with_graceful_shutdown(stop.clone().cancelled_owned());
        Ok(Some(Self { stop, task: tokio::spawn(server.into_future()) }))
    }

    /// Answers the requests under way, and no others.
    pub async fn stop(self) {
        self.stop.cancel();
        // A client that stalls must not hold up the exit.
        let _ = tokio::time::timeout(DRAIN_TIME, self.task).await;
    }
}

struct Connections(TlsListener, Sockets);

impl axum::serve::Listener for Connections {
    type Io = Socket<TlsStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let (stream, peer) = self.0.accept().await;
        (self.1.admit(stream), peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl Connected<IncomingStream<'_, Connections>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Connections>) -> Self {
        Self(stream.remote_addr().ip())
    }
}

async fn bind(host: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    match TcpListener::bind((host.unwrap_or(Ipv6Addr::UNSPECIFIED.into()), port)).await {
        // IPv6 may be turned off.
        Err(_) if host.is_none() => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await,
        bound => bound,
    }
}
