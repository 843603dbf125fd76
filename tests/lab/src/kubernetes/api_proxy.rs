//! The network between an API server and its clients: `tests/fakes/apiproxy`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{api_server::ApiServer, pki::Pki};
use crate::{http::Http, ports::Port, process::Process, tools};

/// Who gets no answer during a partition.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    Everyone,
    /// Every client but Mooring.
    ClusterApi,
}

pub struct ApiProxy {
    /// Leads to the API server through this proxy.
    pub kubeconfig: String,
    pub port: Port,
    pub(crate) process: Process,
    control: Http,
    _control_port: Port,
}

#[derive(Deserialize)]
struct State {
    writes: Vec<String>,
    tripped: bool,
    contended: Vec<String>,
    throttled: Vec<f64>,
}

impl ApiProxy {
    pub(super) async fn start(
        directory: &Path,
        name: &str,
        server: &ApiServer,
        pki: &Pki,
    ) -> Result<Self> {
        let (port, control_port) = (Port::claim()?, Port::claim()?);
        let mut command = tools::command("apiproxy").await?;
        command.args([
            format!("--listen={port}"),
            format!("--control={control_port}"),
            format!("--upstream={}", server.port),
            pki.flag("ca", "ca.crt"),
            pki.flag("cert", "tls.crt"),
            pki.flag("key", "tls.key"),
        ]);
        let process = Process::start(directory, name, &mut command)?;
        let control = Http::new(format!("http://{control_port}"), None)?;
        let through = pki.client(&port.to_string())?;
        process
            .ready(async || through.probe("/version").await.and(control.text("/state").await))
            .await?;
        Ok(Self {
            kubeconfig: pki.kubeconfig(&port.to_string()),
            port,
            process,
            control,
            _control_port: control_port,
        })
    }

    /// Leaves requests unanswered, and watches silent, until [`Self::heal`].
    pub async fn cut(&self, who: Cut) -> Result<()> {
        self.control.post("/rule", &json!({"cut": who})).await
    }

    /// Lets so many more writes take effect, and cuts everyone off before the last is answered.
    pub async fn cut_after_writes(&self, count: usize) -> Result<()> {
        ensure!(count > 0, "the count starts at 1");
        self.control.post("/rule", &json!({"afterWrites": count})).await
    }

    /// Whether the last write that [`Self::cut_after_writes`] allowed has taken effect.
    pub async fn has_tripped(&self) -> Result<bool> {
        Ok(self.control.get::<State>("/state").await?.tripped)
    }

    /// Makes the first patch to the finalizers of each object whose name ends so meet a conflict.
    pub async fn contend(&self, name_ending: &str) -> Result<()> {
        self.control.post("/rule", &json!({"contend": name_ending})).await
    }

    /// The path of each object that has met one.
    pub async fn contended(&self) -> Result<Vec<String>> {
        Ok(self.control.get::<State>("/state").await?.contended)
    }

    /// Silences every watch but those of one resource, and lets all other requests through.
    pub async fn mute_watches(&self, spared: Option<&str>) -> Result<()> {
        self.control
            .post("/rule", &json!({"mute": true, "spare": spared.unwrap_or_default()}))
            .await
    }

    /// Leaves every list and watch of one resource unanswered.
    pub async fn stall(&self, resource: &str) -> Result<()> {
        self.control.post("/rule", &json!({"stall": resource})).await
    }

    /// Answers each of Mooring's requests with 429, and asks it to wait this long.
    pub async fn throttle(&self, seconds: u32) -> Result<()> {
        self.control.post("/rule", &json!({"retryAfter": seconds})).await
    }

    /// When each request was throttled, in seconds of the proxy's clock.
    pub async fn throttled(&self) -> Result<Vec<f64>> {
        Ok(self.control.get::<State>("/state").await?.throttled)
    }

    /// Answers each of Mooring's requests with a list that never ends.
    pub async fn flood(&self) -> Result<()> {
        self.control.post("/rule", &json!({"flood": true})).await
    }

    /// Never answers the next request for an object of this name.
    pub async fn swallow(&self, name: &str) -> Result<()> {
        self.control.post("/rule", &json!({"swallow": name})).await
    }

    pub async fn heal(&self) -> Result<()> {
        self.control.post("/rule", &json!({})).await
    }

    /// Each write so far as `METHOD PATH`, leaving out those to Leases.
    pub async fn writes(&self) -> Result<Vec<String>> {
        Ok(self.control.get::<State>("/state").await?.writes)
    }
}
