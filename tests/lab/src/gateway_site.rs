//! A vCenter and a gateway, with no Kubernetes.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    Service, Stage, http, output,
    paths::{product, write},
    ports::Port,
    tools,
    vcenter::{GATEWAY_USER, VCenter},
};

/// What grpcurl needs to be let in.
const GRPCURL_FLAGS: &str = "-plaintext";
const CONFIGURATION: &str = "gateway.yaml";

/// The gateway starts with one configured connection, `lab`.
pub struct GatewaySite {
    pub gateway: Service,
    pub vcenter: Arc<VCenter>,
    /// Where the logs are, and a place for a scenario's own files.
    pub directory: PathBuf,
    port: Port,
}

impl GatewaySite {
    /// Starts a gateway before a vCenter that runs already.
    pub(crate) async fn before(vcenter: Arc<VCenter>, directory: &Path) -> Result<Self> {
        let port = Port::claim()?;
        let arguments = vec![
            format!("--listen={port}"),
            format!("--config={}", directory.join(CONFIGURATION).display()),
        ];
        let gateway = Service::new(directory, "gateway", "vcenter-gateway", arguments)?;
        let site = Self { gateway, vcenter, directory: directory.to_owned(), port };
        site.configure_gateway(&json!({"connections": [site.connection()]})).await?;
        Ok(site)
    }

    /// The gateway, as `host:port`.
    pub fn gateway_address(&self) -> String {
        self.port.to_string()
    }

    /// The connection `lab`, as it stands in the gateway's configuration.
    pub fn connection(&self) -> Value {
        json!({
            "name": "lab",
            "address": self.vcenter.address,
            "username": GATEWAY_USER.name,
            "password": GATEWAY_USER.password,
            "thumbprints": [self.vcenter.trust.sha256],
        })
    }

    /// Starts the gateway anew with another configuration.
    pub async fn configure_gateway(&self, configuration: &Value) -> Result<()> {
        write(&self.directory, CONFIGURATION, format!("{configuration:#}"))?;
        self.gateway.restart().await
    }

    /// The variables that lead `mooring` and grpcurl to the gateway.
    pub fn client_environment(&self) -> [(&'static str, String); 2] {
        [("MOORING_GATEWAY", self.gateway_address()), ("GRPCURL_FLAGS", GRPCURL_FLAGS.to_owned())]
    }

    /// Runs `mooring`, and returns what it printed.
    pub async fn mooring(&self, arguments: &[&str]) -> Result<String> {
        output(Command::new(product("mooring")?).envs(self.client_environment()).args(arguments))
            .await
    }

    /// Calls `SERVICE/METHOD` with grpcurl, which learns the API by reflection.
    pub async fn grpcurl(&self, method: &str, request: &Value) -> Result<Value> {
        let mut grpcurl = tools::command("grpcurl").await?;
        grpcurl.args([GRPCURL_FLAGS, "-d", &request.to_string(), &self.gateway_address(), method]);
        http::parse(&output(&mut grpcurl).await?)
    }
}

impl Stage for GatewaySite {
    async fn set_up(directory: &Path) -> Result<Self> {
        Self::before(Arc::new(VCenter::start(directory, &[]).await?), directory).await
    }

    async fn check(&self) -> Result<()> {
        self.gateway.check()?;
        self.vcenter.check().await
    }

    async fn finish(&self, _passed: bool) -> Result<()> {
        self.gateway.audit()
    }
}
