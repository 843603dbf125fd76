//! A client of the management API that can watch, and costs the machine little.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::kubernetes::{Kind, Object};
use reqwest::{Certificate, Client, Method, RequestBuilder, Response, header::CONTENT_TYPE};
use serde::Deserialize;
use serde_json::Value;

pub struct Api {
    client: Client,
    server: String,
    token: String,
}

#[derive(Debug, Deserialize)]
pub struct Event {
    /// `ADDED`, `MODIFIED` or `DELETED`.
    pub r#type: String,
    pub object: Object,
}

pub struct Watch {
    response: Response,
    unread: Vec<u8>,
}

/// A client that trusts one issuer, and asks no proxy.
pub fn https(ca: &[u8]) -> Result<Client> {
    Ok(Client::builder().no_proxy().tls_certs_only([Certificate::from_pem(ca)?]).build()?)
}

pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    let (status, path) = (response.status(), response.url().path().to_owned());
    ensure!(status.is_success(), "{path}: {status}: {}", response.text().await?);
    Ok(response)
}

impl Api {
    /// Takes the path of one of the lab's kubeconfigs, which are JSON.
    pub fn new(kubeconfig: &str) -> Result<Self> {
        let file: Object = serde_json::from_slice(&fs::read(kubeconfig)?)?;
        let ca = STANDARD.decode(file.text("/clusters/0/cluster/certificate-authority-data"))?;
        Ok(Self {
            client: https(&ca)?,
            server: file.text("/clusters/0/cluster/server").to_owned(),
            token: file.text("/users/0/user/token").to_owned(),
        })
    }

    pub async fn create(&self, kind: Kind, object: &Value) -> Result<Object> {
        Ok(send(self.request(Method::POST, kind, "").json(object)).await?.json().await?)
    }

    /// Applies a merge patch. For the status, name the object `NAME/status`.
    pub async fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        let request = self.request(Method::PATCH, kind, &format!("/{name}"));
        let request = request.header(CONTENT_TYPE, "application/merge-patch+json");
        drain(request.body(patch.to_string())).await
    }

    pub async fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        drain(self.request(Method::DELETE, kind, &format!("/{name}"))).await
    }

    /// Receives every object of a kind, and does not look at them.
    pub async fn download(&self, kind: Kind) -> Result<()> {
        drain(self.request(Method::GET, kind, "")).await
    }

    /// Follows the changes from now on.
    pub async fn watch(&self, kind: Kind) -> Result<Watch> {
        let list: Object = send(self.request(Method::GET, kind, "?limit=1")).await?.json().await?;
        let query = format!("?watch=1&resourceVersion={}", list.text("/metadata/resourceVersion"));
        Ok(Watch { response: send(self.request(Method::GET, kind, &query)).await?, unread: vec![] })
    }

    /// Every attempt to write so far, as the API server counts them, by `GROUP/RESOURCE`.
    pub async fn writes(&self) -> Result<BTreeMap<String, u64>> {
        let request = self.client.get(format!("{}/metrics", self.server)).bearer_auth(&self.token);
        writes_in(&send(request).await?.text().await?)
    }

    fn request(&self, method: Method, kind: Kind, rest: &str) -> RequestBuilder {
        let root = if kind.api_version == "v1" { "api" } else { "apis" };
        let (server, version, name) = (&self.server, kind.api_version, kind.name.to_lowercase());
        let url = format!("{server}/{root}/{version}/namespaces/default/{name}s{rest}");
        self.client.request(method, url).bearer_auth(&self.token)
    }
}

/// A connection is used again only if its reply was read.
async fn drain(request: RequestBuilder) -> Result<()> {
    let mut response = send(request).await?;
    while response.chunk().await?.is_some() {}
    Ok(())
}

impl Watch {
    /// It loses nothing if it is cancelled.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let event: Event = serde_json::from_slice(&self.unread[..end])?;
                self.unread.drain(..=end);
                ensure!(event.r#type != "ERROR", "the watch failed: {}", *event.object);
                return Ok(event);
            }
            self.unread.extend(self.response.chunk().await?.context("the watch ended")?);
        }
    }
}

fn writes_in(metrics: &str) -> Result<BTreeMap<String, u64>> {
    let mut writes = BTreeMap::new();
    for line in metrics.lines().filter_map(|line| line.strip_prefix("apiserver_request_total{")) {
        let (labels, count) = line.split_once("} ").context("a metric has no value")?;
        let label = |name: &str| {
            let found = labels.split(',').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
            found.unwrap_or_default().trim_matches('"')
        };
        if ["POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"].contains(&label("verb"))
        {
            let resource = format!("{}/{}", label("group"), label("resource"));
            *writes.entry(resource).or_default() += count.parse::<f64>()? as u64;
        }
    }
    Ok(writes)
}

#[cfg(test)]
mod tests {
    #[test]
    fn refused_writes_and_those_to_a_status_count_and_reads_do_not() {
        let metrics = [
            r#"apiserver_request_total{code="200",group="g",resource="as",subresource="status",verb="PATCH"} 2"#,
            r#"apiserver_request_total{code="409",group="g",resource="as",subresource="",verb="PUT"} 1e+01"#,
            r#"apiserver_request_total{code="200",group="g",resource="as",subresource="",verb="GET"} 7"#,
        ];
        assert_eq!(super::writes_in(&metrics.join("\n")).unwrap(), [("g/as".into(), 12)].into());
    }
}
