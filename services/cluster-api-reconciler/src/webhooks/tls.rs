//! TLS with a certificate that is renewed on disk.

use std::{io, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, ensure};
use axum::serve::Listener;
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A chain and its key. Connections are few and long, so each new one reads the files.
pub struct Certificate {
    files: [PathBuf; 2],
    /// What the files held when they were last usable.
    loaded: Mutex<([Vec<u8>; 2], TlsAcceptor)>,
}

impl Certificate {
    pub async fn load(files: [PathBuf; 2]) -> Result<Self> {
        let contents = read(&files).await?;
        let acceptor = acceptor(&files, &contents)?;
        Ok(Self { files, loaded: Mutex::new((contents, acceptor)) })
    }

    async fn current(&self) -> TlsAcceptor {
        if let Err(error) = self.refresh().await {
            // The two files of a renewal need not arrive together.
            tracing::warn!(error = format!("{error:#}"), "keeping the webhooks' last certificate");
        }
        self.loaded.lock().1.clone()
    }

    async fn refresh(&self) -> Result<()> {
        let contents = read(&self.files).await?;
        let mut loaded = self.loaded.lock();
        if loaded.0 != contents {
            loaded.1 = acceptor(&self.files, &contents)?;
            loaded.0 = contents;
            tracing::info!("loaded the webhooks' new certificate");
        }
        Ok(())
    }
}

async fn read([chain, key]: &[PathBuf; 2]) -> Result<[Vec<u8>; 2]> {
    let unreadable = |file: &PathBuf| format!("cannot read the webhooks' {}", file.display());
    Ok([
        tokio::fs::read(chain).await.with_context(|| unreadable(chain))?,
        tokio::fs::read(key).await.with_context(|| unreadable(key))?,
    ])
}

fn acceptor(files: &[PathBuf; 2], [chain, key]: &[Vec<u8>; 2]) -> Result<TlsAcceptor> {
    let (chain_file, key_file) = (files[0].display(), files[1].display());
    // The parser's message may quote a line of the key.
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>();
    let chain = chain.unwrap_or_default();
    ensure!(!chain.is_empty(), "{chain_file} is not a PEM certificate chain");
    let key = PrivateKeyDer::from_pem_slice(key).ok();
    let key = key.with_context(|| format!("{key_file} is not a PEM private key"))?;
    let config = ServerConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| format!("{key_file} is not a usable key for {chain_file}"))?;
    Ok(Arc::new(config).into())
}

#[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
fn crypto() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Handshakes run side by side, so that a silent client holds up no other.
pub struct TlsListener {
    tcp: TcpListener,
    certificate: Arc<Certificate>,
    handshakes: JoinSet<io::Result<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl TlsListener {
    pub fn new(tcp: TcpListener, certificate: Certificate) -> Self {
        Self { tcp, certificate: Arc::new(certificate), handshakes: JoinSet::new() }
    }
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            tokio::select! {
                (stream, peer) = Listener::accept(&mut self.tcp) => {
                    self.handshakes.spawn(handshake(self.certificate.clone(), stream, peer));
                }
                Some(ended) = self.handshakes.join_next() => match ended.unwrap_or_else(|panic| Err(panic.into())) {
                    Ok(connection) => return connection,
                    Err(error) => tracing::debug!(%error, "a webhook client's handshake failed"),
                },
            }
        }
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        self.tcp.local_addr()
    }
}

async fn handshake(
    certificate: Arc<Certificate>,
    stream: TcpStream,
    peer: SocketAddr,
) -> io::Result<(TlsStream<TcpStream>, SocketAddr)> {
    stream.set_nodelay(true)?;
    let accept = certificate.current().await.accept(stream);
    Ok((tokio::time::timeout(HANDSHAKE_TIMEOUT, accept).await??, peer))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rcgen::{CertifiedKey, KeyPair};
    use rustls::{ClientConfig, RootCertStore};
    use tokio_rustls::TlsConnector;

    use super::*;

    async fn is_served(address: SocketAddr, trusted: &CertifiedKey<KeyPair>) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add(trusted.cert.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let stream = TcpStream::connect(address).await.unwrap();
        let connect = TlsConnector::from(Arc::new(config)).connect(address.ip().into(), stream);
        tokio::time::timeout(HANDSHAKE_TIMEOUT / 2, connect).await.unwrap().is_ok()
    }

    #[tokio::test]
    async fn a_renewed_certificate_is_served_once_both_of_its_files_are_there() {
        let directory = tempfile::tempdir().unwrap();
        let files = ["tls.crt", "tls.key"].map(|name| directory.path().join(name));
        let [old, new] =
            [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
        let error = async || Certificate::load(files.clone()).await.err().unwrap().to_string();
        assert!(error().await.contains("tls.crt"));
        fs::write(&files[0], old.cert.pem()).unwrap();
        fs::write(&files[1], new.signing_key.serialize_pem()).unwrap();
        assert!(error().await.contains("not a usable key"));

        fs::write(&files[1], old.signing_key.serialize_pem()).unwrap();
        let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = tcp.local_addr().unwrap();
        let listener = TlsListener::new(tcp, Certificate::load(files.clone()).await.unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new()).into_future());
        let _silent = TcpStream::connect(address).await.unwrap();

        fs::write(&files[0], new.cert.pem()).unwrap();
        assert!(is_served(address, &old).await);
        fs::write(&files[1], new.signing_key.serialize_pem()).unwrap();
        assert!(is_served(address, &new).await && !is_served(address, &old).await);
    }
}
