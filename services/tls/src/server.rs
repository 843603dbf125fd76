//! Accepting connections.

use std::{collections::VecDeque, io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Result;
use rustls::{ServerConfig, server::NoServerSessionStorage, server::WebPkiClientVerifier};
use tokio::{
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet},
};
use tokio_rustls::TlsAcceptor;

use crate::files::{Files, Material, Renewable, crypto};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A handshake is cut off once this many have come after it, so that silent clients cannot
/// take every place.
const MAX_HANDSHAKES: usize = 256;

pub type TlsStream = tokio_rustls::server::TlsStream<TcpStream>;

pub struct Acceptor(Renewable<ServerConfig>);

impl Acceptor {
    pub async fn load(files: Files) -> Result<Self> {
        Renewable::load(files, configure).await.map(Self)
    }
}

/// Mutual TLS is for gRPC, whose clients insist on HTTP/2 being agreed.
fn configure(material: Material) -> Result<ServerConfig> {
    let builder =
        ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    let Some(authorities) = material.authorities else {
        return Ok(builder.with_no_client_auth().with_single_cert(material.chain, material.key)?);
    };
    let verifier =
        WebPkiClientVerifier::builder_with_provider(authorities.into(), crypto()).build()?;
    let mut config = builder
        .with_client_cert_verifier(verifier)
        .with_single_cert(material.chain, material.key)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    // A resumed session would skip the check of a certificate that has since expired.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    Ok(config)
}

/// Handshakes run side by side, so that a silent client holds up no other.
pub struct TlsListener {
    tcp: TcpListener,
    acceptor: Arc<Acceptor>,
    handshakes: JoinSet<(io::Result<TlsStream>, SocketAddr)>,
    latest: VecDeque<AbortHandle>,
}

impl TlsListener {
    pub fn new(tcp: TcpListener, acceptor: Acceptor) -> Self {
        Self {
            tcp,
            acceptor: Arc::new(acceptor),
            handshakes: JoinSet::new(),
            latest: VecDeque::new(),
        }
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }

    /// The next connection whose handshake succeeds.
    pub async fn accept(&mut self) -> (TlsStream, SocketAddr) {
        loop {
            tokio::select! {
                (stream, peer) = mooring_limits::accept(&self.tcp) => {
                    let acceptor = self.acceptor.clone();
                    let task = async move { (handshake(&acceptor, stream).await, peer) };
                    self.latest.push_back(self.handshakes.spawn(task));
                    if self.latest.len() > MAX_HANDSHAKES {
                        self.latest.pop_front().inspect(AbortHandle::abort);
                    }
                }
                Some(ended) = self.handshakes.join_next() => match ended {
                    Ok((Ok(stream), peer)) => return (stream, peer),
                    // Other errors are those of probes and port scans, which connect and leave.
                    Ok((Err(error), peer)) if error.kind() == io::ErrorKind::InvalidData => {
                        tracing::warn!(%peer, %error, "a client's handshake failed");
                    }
                    _ => {}
                },
            }
        }
    }
}

async fn handshake(acceptor: &Acceptor, stream: TcpStream) -> io::Result<TlsStream> {
    stream.set_nodelay(true)?;
    let accept = TlsAcceptor::from(acceptor.0.current().await).accept(stream);
    tokio::time::timeout(HANDSHAKE_TIMEOUT, accept).await?
}
