//! The management cluster, which scenarios share.

use std::path::Path;

use anyhow::Result;
use futures::future::try_join_all;

use super::{
    ApiProxy, Kube,
    api_server::ApiServer,
    cluster_api::{MANAGERS, Manager},
    etcd::Etcd,
    pki::Pki,
    provider::Provider,
};
use crate::{Service, fresh_directory, manifest, paths::write, process::Process, tools};

pub struct Management {
    /// The path of an administrator's kubeconfig.
    pub kubeconfig: String,
    controllers: Vec<Process>,
    _managers: Vec<Manager>,
    pub(super) provider: Provider,
    api_server: ApiServer,
    pub(super) etcd: Etcd,
    pub(super) pki: Pki,
}

impl Management {
    pub async fn start(directory: &Path) -> Result<Self> {
        Self::start_with(directory, &[]).await
    }

    /// Passes more arguments to Cluster API's managers.
    pub async fn start_with(directory: &Path, arguments: &[&str]) -> Result<Self> {
        let pki = Pki::create(directory)?;
        let etcd = Etcd::start(directory).await?;
        let api_server = ApiServer::start(
            directory,
            "kube-apiserver",
            &etcd,
            &pki,
            // As on OpenShift.
            &[
                "--authorization-mode=RBAC",
                "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            ],
        )
        .await?;
        let kubeconfig =
            write(directory, "kubeconfig", pki.kubeconfig(&api_server.port.to_string()))?;

        // Each manager watches the others' kinds, so all are defined before any starts.
        let kube = &api_server.kube;
        let (managers, provider) = tokio::try_join!(
            try_join_all(MANAGERS.map(|manager| Manager::install(
                kube,
                &pki,
                "127.0.0.1",
                manager
            ))),
            Provider::install(directory, kube),
        )?;
        let mut controllers = try_join_all(
            managers.iter().map(|manager| manager.start(directory, &kubeconfig, &pki, arguments)),
        )
        .await?;

        let mut command = tools::command("kube-controller-manager").await?;
        command.args(["--kubeconfig", &kubeconfig]).args([
            "--controllers=garbage-collector-controller,namespace-controller",
            "--leader-elect=false",
            "--secure-port=0",
        ]);
        controllers.push(Process::start(directory, "kube-controller-manager", &mut command)?);
        Ok(Self { kubeconfig, controllers, _managers: managers, provider, api_server, etcd, pki })
    }

    /// Runs Cluster API for another API server, which reaches this machine as `host`, until the result is dropped.
    pub async fn serve_another(
        &self,
        directory: &Path,
        kube: &Kube,
        kubeconfig: &str,
        host: &str,
    ) -> Result<impl Sized + use<>> {
        let directory = fresh_directory(directory.join("another"))?;
        let managers =
            try_join_all(MANAGERS.map(|manager| Manager::install(kube, &self.pki, host, manager)))
                .await?;
        let running = try_join_all(
            managers.iter().map(|manager| manager.start(&directory, kubeconfig, &self.pki, &[])),
        )
        .await?;
        Ok((running, managers))
    }

    pub(crate) fn webhooks(&self) -> &Service {
        &self.provider.webhooks
    }

    pub fn kube(&self) -> &Kube {
        &self.api_server.kube
    }

    /// The same client, with only the rights that the chart gives the reconciler.
    pub fn as_reconciler(&self, kube: &Kube) -> Kube {
        kube.with_token(&self.provider.token)
    }

    /// The chart's ServiceAccount, with no proxy in between.
    pub fn direct_reconciler_kubeconfig(&self) -> String {
        self.pki.kubeconfig_with(&self.api_server.port.to_string(), &self.provider.token)
    }

    /// Leads the chart's ServiceAccount through a proxy.
    pub(crate) fn reconciler_kubeconfig(&self, network: &ApiProxy) -> String {
        self.pki.kubeconfig_with(&network.port.to_string(), &self.provider.token)
    }

    /// Writes objects past the API, with their uids and status.
    pub async fn restore(&self, objects: &[serde_json::Value]) -> Result<()> {
        self.api_server.storage.restore(objects).await
    }

    /// Creates the key pairs that KubeadmControlPlane makes only for a new cluster.
    pub(crate) async fn add_certificates(&self, kube: &Kube, cluster: &str) -> Result<()> {
        let pair = serde_json::json!({"tls.crt": self.pki.certificate, "tls.key": self.pki.key});
        for purpose in ["ca", "sa", "proxy"] {
            kube.create(&manifest::cluster_secret(cluster, purpose, pair.clone())).await?;
        }
        Ok(())
    }

    /// Starts a way to the API server that can be watched and cut.
    pub async fn proxy(&self, directory: &Path, name: &str) -> Result<ApiProxy> {
        ApiProxy::start(directory, name, &self.api_server, &self.pki).await
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.provider.webhooks.check()?;
        [&self.etcd.process, &self.api_server.process]
            .into_iter()
            .chain(&self.controllers)
            .try_for_each(Process::check)
    }
}
