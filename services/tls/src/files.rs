//! Reading certificates, and keeping the last usable ones.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustls::{
    RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

/// PEM files.
#[derive(Debug, Clone)]
pub struct Files {
    pub chain: PathBuf,
    pub key: PathBuf,
    /// The issuers that the other side's certificate must chain to. A server without them asks for none.
    pub authorities: Option<PathBuf>,
}

pub(crate) struct Material {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
    pub authorities: Option<RootCertStore>,
}

/// What the files hold, in the order of [`Files`].
type Contents = [Vec<u8>; 3];

impl Files {
    /// For mutual TLS, under the names that a Kubernetes Secret has.
    pub fn mutual_in(directory: &Path) -> Self {
        Self {
            chain: directory.join("tls.crt"),
            key: directory.join("tls.key"),
            authorities: Some(directory.join("ca.crt")),
        }
    }

    async fn read(&self) -> Result<Contents> {
        let read = async |file: &PathBuf| {
            let bytes = tokio::fs::read(file).await;
            let bytes = bytes.with_context(|| format!("cannot read {}", file.display()))?;
            anyhow::Ok(mooring_syntax::pem::tidy(&String::from_utf8_lossy(&bytes)).into_bytes())
        };
        let (chain, key) = (read(&self.chain).await?, read(&self.key).await?);
        match &self.authorities {
            Some(file) => Ok([chain, key, read(file).await?]),
            None => Ok([chain, key, Vec::new()]),
        }
    }

    fn parse(&self, [chain, key, authorities]: &Contents) -> Result<Material> {
        let chain = certificates(&self.chain, chain)?;
        // The parser's message may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(key).ok().with_context(|| {
            format!("{} is not a PEM private key with no passphrase", self.key.display())
        })?;
        let authorities = self.authorities.as_ref().map(|file| {
            let mut store = RootCertStore::empty();
            for certificate in certificates(file, authorities)? {
                let added = store.add(certificate);
                added
                    .with_context(|| format!("{} holds an unusable certificate", file.display()))?;
            }
            anyhow::Ok(store)
        });
        Ok(Material { chain, key, authorities: authorities.transpose()? })
    }
}

fn certificates(file: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let all =
        CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    ensure!(!all.is_empty(), "{} holds no PEM certificate, or a damaged one", file.display());
    Ok(all)
}

/// A configuration, and what the files held when it was made.
pub(crate) struct Renewable<Config> {
    files: Files,
    configure: fn(Material) -> Result<Config>,
    loaded: Mutex<(Contents, Arc<Config>)>,
}

impl<Config> Renewable<Config> {
    pub async fn load(files: Files, configure: fn(Material) -> Result<Config>) -> Result<Self> {
        let contents = files.read().await?;
        let config = Self::make(&files, &contents, configure)?;
        Ok(Self { files, configure, loaded: Mutex::new((contents, config)) })
    }

    pub async fn current(&self) -> Arc<Config> {
        if let Err(error) = self.refresh().await {
            // The files of a renewal need not arrive together.
            tracing::warn!(error = format!("{error:#}"), "keeping the last usable certificate");
        }
        self.loaded.lock().1.clone()
    }

    async fn refresh(&self) -> Result<()> {
        let contents = self.files.read().await?;
        let mut loaded = self.loaded.lock();
        if loaded.0 != contents {
            loaded.1 = Self::make(&self.files, &contents, self.configure)?;
            loaded.0 = contents;
            tracing::info!(file = %self.files.chain.display(), "loaded new certificates");
        }
        Ok(())
    }

    fn make(
        files: &Files,
        contents: &Contents,
        configure: fn(Material) -> Result<Config>,
    ) -> Result<Arc<Config>> {
        let config = configure(files.parse(contents)?).with_context(|| {
            format!("{} is not a usable key for {}", files.key.display(), files.chain.display())
        })?;
        Ok(Arc::new(config))
    }
}

#[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
pub(crate) fn crypto() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
