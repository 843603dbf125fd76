//! A small JSON client for the programs on loopback.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, Method, RequestBuilder};
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone)]
pub(crate) struct Http {
    client: Client,
    base: String,
}

impl Http {
    /// `ca` is the only authority that an `https` base is checked against.
    pub fn new(base: String, ca: Option<&str>) -> Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let roots = ca.map(|pem| Certificate::from_pem(pem.as_bytes())).transpose()?;
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only(roots)
            .timeout(Duration::from_secs(60))
            .build()?;
        Ok(Self { client, base })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.base))
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        send(self.request(Method::GET, path)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        parse(&self.text(path).await?)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        parse(&send(self.request(Method::POST, path).json(body)).await?)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        send(self.request(Method::DELETE, path)).await.map(drop)
    }
}

/// Returns a successful reply's body. Any other reply becomes the error.
pub(crate) async fn send(request: RequestBuilder) -> Result<String> {
    let response = request.send().await?;
    let (status, path) = (response.status(), response.url().path().to_owned());
    let body = response.text().await?;
    ensure!(status.is_success(), "{path}: {status}: {}", body.trim());
    Ok(body)
}

pub(crate) fn parse<T: DeserializeOwned>(body: &str) -> Result<T> {
    serde_json::from_str(body).with_context(|| format!("reading {body:.300}"))
}
