//! Dialling the gateway.

use std::{io, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use clap::builder::BoolishValueParser;
use hyper_util::rt::TokioIo;
use mooring_syntax::is_loopback;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};
use tonic::transport::{Channel, Endpoint, Uri};

use crate::files::{Files, Material, Renewable, crypto};

#[derive(Debug, Clone, clap::Args)]
pub struct GatewayTlsFlags {
    /// A directory with this client's tls.crt and tls.key, and the ca.crt that the gateway's
    /// certificate chains to. Without it, only a gateway on loopback is called, in plain text.
    #[arg(long, global = true, value_name = "DIRECTORY", env = "MOORING_GATEWAY_TLS_DIR")]
    #[arg(value_parser = |text: &str| io::Result::Ok(PathBuf::from(text.trim())))]
    gateway_tls_dir: Option<PathBuf>,

    /// Call a gateway beyond loopback with no TLS. Whoever is on the way can then read vCenter's
    /// passwords and the machines' bootstrap data.
    #[arg(long, global = true, env = "MOORING_GATEWAY_ALLOW_PLAINTEXT", value_parser = BoolishValueParser::new())]
    gateway_allow_plaintext: bool,
}

impl GatewayTlsFlags {
    pub async fn dialer(&self, gateway: &Endpoint) -> Result<Dialer> {
        let directory = self.gateway_tls_dir.as_ref().filter(|path| !path.as_os_str().is_empty());
        match directory {
            Some(directory) => {
                Dialer::mutual(Files::mutual_in(directory)).await.context("--gateway-tls-dir")
            }
            None if self.gateway_allow_plaintext || is_loopback(host(gateway.uri())) => {
                Ok(Dialer(None))
            }
            None => bail!(
                "the gateway at {} is beyond loopback, so passwords would cross the network in plain text; pass --gateway-tls-dir, or --gateway-allow-plaintext",
                host(gateway.uri())
            ),
        }
    }
}

#[derive(Clone)]
pub struct Dialer(Option<Arc<Renewable<ClientConfig>>>);

impl Dialer {
    pub async fn mutual(files: Files) -> Result<Self> {
        Ok(Self(Some(Arc::new(Renewable::load(files, configure).await?))))
    }

    pub fn uses_tls(&self) -> bool {
        self.0.is_some()
    }

    /// It connects on first use, and again whenever the connection has broken.
    pub fn channel(&self, endpoint: &Endpoint) -> Channel {
        let Some(config) = self.0.clone() else { return endpoint.connect_lazy() };
        endpoint.connect_with_connector_lazy(tower::service_fn(move |uri: Uri| {
            let config = config.clone();
            async move { connect(config.current().await, &uri).await.map(TokioIo::new) }
        }))
    }
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn configure(material: Material) -> Result<ClientConfig> {
    let mut config = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(material.authorities.unwrap_or_else(RootCertStore::empty))
        .with_client_auth_cert(material.chain, material.key)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config)
}

pub(crate) async fn connect(
    config: Arc<ClientConfig>,
    uri: &Uri,
) -> io::Result<TlsStream<TcpStream>> {
    let host = host(uri);
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let tcp = TcpStream::connect((host, uri.port_u16().unwrap_or(443))).await?;
    tcp.set_nodelay(true)?;
    TlsConnector::from(config).connect(name, tcp).await
}
