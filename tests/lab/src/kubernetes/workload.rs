//! A workload cluster: an API server in which the guests register their Nodes.

use std::path::Path;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{ApiProxy, Kube, Management, api_server::ApiServer, cluster_api::install_crd};
use crate::{paths::write, tools::KUBERNETES_VERSION, vcenter::VCenter};

pub struct Workload {
    /// Reaches the API server during a partition too.
    pub kube: Kube,
    /// The path of a kubeconfig that does the same.
    pub kubeconfig: String,
    /// The control plane endpoint, by which the management cluster reaches it.
    pub network: ApiProxy,
    api_server: ApiServer,
    for_guests: Value,
}

impl Workload {
    /// Starts the API server, and tells the guests and Cluster API how to get in.
    pub(crate) async fn start(
        directory: &Path,
        name: &str,
        management: &Management,
        kube: &Kube,
        vcenter: &VCenter,
    ) -> Result<Self> {
        let pki = &management.pki;
        let api_server = ApiServer::start(
            directory,
            &format!("{name}-kube-apiserver"),
            &management.etcd,
            pki,
            &["--watch-cache=false"],
        )
        .await?;
        let network =
            ApiProxy::start(directory, &format!("{name}-apiproxy"), &api_server, pki).await?;
        let direct = api_server.port.to_string();
        let for_guests = json!({
            "endpoint": network.port.to_string(),
            "url": format!("https://{direct}"),
            "ca": pki.ca,
            "token": pki.token,
            "version": format!("v{KUBERNETES_VERSION}"),
        });
        vcenter.add_cluster(&for_guests).await?;

        // KubeadmControlPlane wants the two etcd Secrets, but never dials an external etcd.
        for (purpose, data) in [
            ("kubeconfig", json!({"value": network.kubeconfig})),
            ("etcd", json!({"tls.crt": pki.ca})),
            ("apiserver-etcd-client", json!({"tls.crt": pki.certificate, "tls.key": pki.key})),
        ] {
            kube.create(&crate::manifest::cluster_secret(name, purpose, data)).await?;
        }
        let kubeconfig = write(directory, &format!("{name}.kubeconfig"), pki.kubeconfig(&direct))?;
        Ok(Self { kube: api_server.kube.clone(), kubeconfig, network, api_server, for_guests })
    }

    /// Lets the guests of another vCenter join too.
    pub async fn admit(&self, vcenter: &VCenter) -> Result<()> {
        vcenter.add_cluster(&self.for_guests).await
    }

    /// Defines kinds here, so that this API server can stand for another management cluster.
    pub async fn define(&self, crds: Vec<Value>) -> Result<()> {
        try_join_all(crds.into_iter().map(|crd| install_crd(&self.kube, crd))).await.map(drop)
    }

    /// Writes objects of those kinds past the API, with their uids and status.
    pub async fn restore(&self, objects: &[Value]) -> Result<()> {
        self.api_server.storage.restore(objects).await
    }

    /// Fits the control plane in a manifest file to this kind of API server.
    pub fn adapt_manifest(file: &Path) -> Result<()> {
        let mut objects = crate::manifest::parse(&std::fs::read_to_string(file)?)?;
        objects.iter_mut().for_each(Self::adapt_control_plane);
        let documents: Vec<_> = objects.iter().map(|object| format!("---\n{object}\n")).collect();
        Ok(std::fs::write(file, documents.concat())?)
    }

    /// Puts [`Self::control_plane_patch`] into a control plane, or into the parts of a ClusterClass.
    pub(crate) fn adapt_control_plane(object: &mut Value) {
        let spec = Self::control_plane_patch()["spec"].take();
        let spec = match object["kind"].as_str() {
            Some("KubeadmControlPlane") => spec,
            Some("KubeadmControlPlaneTemplate") => {
                json!({"template": {"spec": {"kubeadmConfigSpec": spec["kubeadmConfigSpec"]}}})
            }
            Some("ClusterClass") => json!({"controlPlane": spec["machineTemplate"]}),
            _ => return,
        };
        crate::manifest::merge(&mut object["spec"], &spec);
    }

    /// The patch that lets a KubeadmControlPlane do without etcd members and kubelets.
    pub(crate) fn control_plane_patch() -> Value {
        let etcd = json!({
            "endpoints": ["https://etcd.invalid:2379"],
            "caFile": "/etc/kubernetes/pki/etcd/ca.crt",
            "certFile": "/etc/kubernetes/pki/apiserver-etcd-client.crt",
            "keyFile": "/etc/kubernetes/pki/apiserver-etcd-client.key",
        });
        let annotations =
            json!({"machine.cluster.x-k8s.io/certificates-expiry": "2099-01-01T00:00:00Z"});
        json!({"spec": {
            "kubeadmConfigSpec": {"clusterConfiguration": {"etcd": {"external": etcd}}},
            "machineTemplate": {"metadata": {"annotations": annotations}},
        }})
    }
}
