//! A vCenter and a gateway, with no Kubernetes.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use mooring_tls::{Dialer, Files};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::process::Command;
use tonic::transport::Channel;

use crate::{
    Authority, Chart, Fixture, Service, fresh_directory, http, manifest, output,
    paths::{product, write},
    pod::Pod,
    tools,
    vcenter::{GATEWAY_USER, VCenter},
};

/// The client that `mooring`, grpcurl and scenarios are. It may do everything.
const ADMIN: &str = "admin";

/// The gateway starts with one configured connection, `lab`, and requires mutual TLS.
pub struct GatewayEnv {
    pub gateway: Service,
    pub vcenter: Arc<VCenter>,
    /// Where the logs are, and a place for a scenario's own files.
    pub directory: PathBuf,
    /// The gateway trusts it, beside the chart's own.
    pub authority: Arc<Authority>,
    admin: Dialer,
    configuration: Mutex<Value>,
    address: String,
    pub(crate) chart: &'static Chart,
    /// Both authorities, as PEM.
    trusted: String,
    certificates: PathBuf,
    configuration_file: PathBuf,
    /// The configuration as the chart has it.
    rendered: Value,
}

impl GatewayEnv {
    /// Starts a gateway before a vCenter that runs already.
    pub(crate) async fn before(vcenter: Arc<VCenter>, directory: &Path) -> Result<Self> {
        let env = Self::prepare(vcenter, Arc::new(Authority::new()?), directory).await?;
        let mut connection = env.rendered["connections"][0].clone();
        connection["address"] = json!(env.vcenter.address);
        connection["thumbprints"] = json!([env.vcenter.trust.sha256]);
        env.configure_gateway(&json!({"connections": [connection]})).await?;
        Ok(env)
    }

    /// Starts another replica of the gateway, for the same vCenter and clients.
    pub async fn replica(&self) -> Result<Self> {
        let directory = fresh_directory(self.directory.join("replica"))?;
        let replica =
            Self::prepare(self.vcenter.clone(), self.authority.clone(), &directory).await?;
        let configuration = self.configuration.lock().clone();
        replica.configure_gateway(&configuration).await?;
        Ok(replica)
    }

    async fn prepare(
        vcenter: Arc<VCenter>,
        authority: Arc<Authority>,
        directory: &Path,
    ) -> Result<Self> {
        let chart = Chart::of_the_lab().await?;
        let pod = Pod::new(chart, "mooring-gateway", directory.join("gateway-pod"))?;
        let certificates = PathBuf::from(pod.flag("--tls-dir")?);
        let configuration_file = PathBuf::from(pod.flag("--config")?);
        let trusted = fs::read_to_string(certificates.join("ca.crt"))? + &authority.pem();
        write(&certificates, "ca.crt", &trusted)?;
        let admin = certify(&authority, &trusted, directory, ADMIN)?;
        Ok(Self {
            address: pod.port("grpc")?.to_string(),
            gateway: Service::new(directory, "gateway", pod)?,
            vcenter,
            directory: directory.to_owned(),
            authority,
            chart,
            trusted,
            certificates,
            rendered: serde_json::from_slice(&fs::read(&configuration_file)?)?,
            configuration_file,
            admin: Dialer::mutual(Files::mutual_in(&admin)).await?,
            configuration: Mutex::default(),
        })
    }

    /// The directory of the gateway's own `tls.crt`, `tls.key` and `ca.crt`.
    pub fn gateway_certificates(&self) -> PathBuf {
        self.certificates.clone()
    }

    pub(crate) fn gateway_configuration(&self) -> &Path {
        &self.configuration_file
    }

    /// Where the gateway looks for a file that its configuration names.
    pub fn beside_configuration(&self, name: &str) -> PathBuf {
        self.configuration_file.with_file_name(name)
    }

    /// Issues a certificate to a client, and returns the directory for its `--gateway-tls-dir`.
    pub fn certify(&self, client: &str) -> Result<PathBuf> {
        certify(&self.authority, &self.trusted, &self.directory, client)
    }

    /// A new connection to the gateway, of a client that may do everything.
    pub fn channel(&self) -> Result<Channel> {
        Ok(self.admin.channel(&mooring_proto::endpoint(&self.gateway_address())?))
    }

    /// The same for whoever has their certificate in this directory.
    pub async fn channel_with(&self, certificates: &Path) -> Result<Channel> {
        let dialer = Dialer::mutual(Files::mutual_in(certificates)).await?;
        Ok(dialer.channel(&mooring_proto::endpoint(&self.gateway_address())?))
    }

    /// The gateway, as `host:port`.
    pub fn gateway_address(&self) -> String {
        self.address.clone()
    }

    /// The connection `lab`, as an entry for [`Self::configure_gateway`].
    pub fn connection(&self) -> Value {
        json!({
            "name": "lab",
            "address": self.vcenter.address,
            "username": GATEWAY_USER.name,
            "password": GATEWAY_USER.password,
            "thumbprints": [self.vcenter.trust.sha256],
        })
    }

    /// Starts the gateway anew, with this vCenter as its connection `lab`.
    pub async fn serve_only(&self, vcenter: &VCenter) -> Result<()> {
        let mut connection = self.connection();
        connection["address"] = json!(vcenter.address);
        connection["thumbprints"] = json!([vcenter.trust.sha256]);
        self.configure_gateway(&json!({"connections": [connection]})).await
    }

    /// Starts the gateway anew with another configuration, to which the chart's clients and the lab's are added.
    pub async fn configure_gateway(&self, configuration: &Value) -> Result<()> {
        let mut whole = self.rendered.clone();
        whole["connections"] = json!([]);
        manifest::merge(&mut whole, configuration);
        let admin =
            json!([{"name": ADMIN, "role": "register", "connections": ["*"], "anyVm": true}]);
        let lists = [&configuration["clients"], &admin, &self.rendered["clients"]];
        whole["clients"] =
            lists.into_iter().filter_map(Value::as_array).flatten().cloned().collect();
        fs::write(&self.configuration_file, format!("{whole:#}"))?;
        *self.configuration.lock() = configuration.clone();
        self.gateway.restart().await
    }

    /// The variables that lead `mooring` and grpcurl to the gateway.
    pub fn client_environment(&self) -> [(&'static str, String); 3] {
        [
            ("MOORING_GATEWAY", self.gateway_address()),
            ("MOORING_GATEWAY_TLS_DIR", self.admin_certificates().display().to_string()),
            ("GRPCURL_FLAGS", self.grpcurl_flags().join(" ")),
        ]
    }

    fn admin_certificates(&self) -> PathBuf {
        self.directory.join("tls").join(ADMIN)
    }

    fn grpcurl_flags(&self) -> [String; 3] {
        [("cacert", "ca.crt"), ("cert", "tls.crt"), ("key", "tls.key")].map(|(flag, file)| {
            format!("-{flag}={}", self.admin_certificates().join(file).display())
        })
    }

    /// Runs `mooring`, and returns what it printed.
    pub async fn mooring(&self, arguments: &[&str]) -> Result<String> {
        output(Command::new(product("mooring")?).envs(self.client_environment()).args(arguments))
            .await
    }

    /// Calls `SERVICE/METHOD` with grpcurl, which learns the API by reflection.
    pub async fn grpcurl(&self, method: &str, request: &Value) -> Result<Value> {
        let mut grpcurl = tools::command("grpcurl").await?;
        grpcurl.args(self.grpcurl_flags()).args([
            "-d",
            &request.to_string(),
            &self.gateway_address(),
            method,
        ]);
        http::parse(&output(&mut grpcurl).await?)
    }
}

fn certify(authority: &Authority, trusted: &str, env: &Path, name: &str) -> Result<PathBuf> {
    let directory = env.join("tls").join(name);
    authority.issue(name, &directory, None)?;
    write(&directory, "ca.crt", trusted)?;
    Ok(directory)
}

impl Fixture for GatewayEnv {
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
