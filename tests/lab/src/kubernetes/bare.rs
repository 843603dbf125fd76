//! An API server with nothing installed and no controllers, for scenarios that install.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Kube, api_server::ApiServer, etcd::Etcd, pki::Pki};
use crate::{Fixture, paths::write};

pub struct BareApi {
    pub kube: Kube,
    /// The path of an administrator's kubeconfig.
    pub kubeconfig: String,
    pub directory: PathBuf,
    api_server: ApiServer,
    etcd: Etcd,
}

impl Fixture for BareApi {
    async fn set_up(directory: &Path) -> Result<Self> {
        let (pki, etcd) = (Pki::create(directory)?, Etcd::start(directory).await?);
        // A webhook is then sought among its Service's endpoints, so no cluster address is dialled.
        let flags = [
            "--watch-cache=false",
            "--enable-aggregator-routing",
            "--runtime-config=batch/v1=true",
        ];
        let api_server = ApiServer::start(directory, "kube-apiserver", &etcd, &pki, &flags).await?;
        let kubeconfig =
            write(directory, "kubeconfig", pki.kubeconfig(&api_server.port.to_string()))?;
        let (kube, directory) = (api_server.kube.clone(), directory.to_owned());
        Ok(Self { kube, kubeconfig, directory, api_server, etcd })
    }

    async fn check(&self) -> Result<()> {
        self.etcd.process.check().and(self.api_server.process.check())
    }

    async fn finish(&self, _passed: bool) -> Result<()> {
        Ok(())
    }
}
