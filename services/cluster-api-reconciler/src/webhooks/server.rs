//! Serves the webhooks.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::Context as _;
use axum::{
    Router,
    body::Bytes,
    extract::DefaultBodyLimit,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::{MethodRouter, post},
};
use mooring_api::manifests::{
    guards::Guard,
    webhooks::{CONVERSION_PATH, Hook},
};
use mooring_tls::{Acceptor, Files, TlsListener, TlsStream};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{guards, review};

/// Two objects of the largest size that an API server stores.
const ADMISSION_LIMIT: usize = 8 << 20;
/// An API server sends a whole list at once.
const CONVERSION_LIMIT: usize = 128 << 20;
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
    pub async fn start(flags: &WebhookFlags) -> anyhow::Result<Option<Self>> {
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
        let server = axum::serve(Connections(TlsListener::new(listener, acceptor)), routes())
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

struct Connections(TlsListener);

impl axum::serve::Listener for Connections {
    type Io = TlsStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TlsStream, SocketAddr) {
        self.0.accept().await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

async fn bind(host: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    match TcpListener::bind((host.unwrap_or(Ipv6Addr::UNSPECIFIED.into()), port)).await {
        // IPv6 may be turned off.
        Err(_) if host.is_none() => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await,
        bound => bound,
    }
}

fn routes() -> Router {
    let mut router =
        Router::new().route(CONVERSION_PATH, answer(CONVERSION_LIMIT, review::convert));
    for hook in Hook::ALL {
        for kind in hook.kinds() {
            let admit = move |body: &[u8]| review::admit(hook, kind, body);
            router = router.route(&hook.path(kind), answer(ADMISSION_LIMIT, admit));
        }
    }
    for guard in Guard::ALL {
        let admit = move |body: &[u8]| guards::admit(guard, body);
        router = router.route(&guard.path(), answer(ADMISSION_LIMIT, admit));
    }
    router
}

fn answer(
    limit: usize,
    review: impl Fn(&[u8]) -> anyhow::Result<String> + Copy + Send + Sync + 'static,
) -> MethodRouter {
    // A long list takes long enough to delay the renewal of the leader's Lease.
    let handler = move |body: Bytes| async move {
        match tokio::task::spawn_blocking(move || review(&body)).await {
            Ok(Ok(reply)) => Ok(([(CONTENT_TYPE, "application/json")], reply)),
            Ok(Err(error)) => Err((StatusCode::BAD_REQUEST, format!("not a review: {error}"))),
            Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        }
    };
    post(handler).layer(DefaultBodyLimit::max(limit))
}
