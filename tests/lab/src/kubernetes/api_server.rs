//! A kube-apiserver, without the parts that only cost CPU here.

use std::path::Path;

use anyhow::Result;

use super::{Kube, etcd::Etcd, pki::Pki, storage::Storage};
use crate::{ports::Port, process::Process, tools};

const FLAGS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=198.18.0.0/24",
    "--service-account-issuer=https://lab.invalid",
    "--enable-priority-and-fairness=false",
    "--profiling=false",
    "--runtime-config=autoscaling/v1=false,autoscaling/v2=false,batch/v1=false,certificates.k8s.io/v1=false,\
     flowcontrol.apiserver.k8s.io/v1=false,node.k8s.io/v1=false,resource.k8s.io/v1=false,scheduling.k8s.io/v1=false",
    // No controller here creates service accounts or lifts the not-ready taint; the rest have nothing to admit.
    "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,Priority,RuntimeClass,ResourceQuota,\
     LimitRanger,DefaultIngressClass,DefaultStorageClass,ValidatingAdmissionPolicy,MutatingAdmissionPolicy",
];

pub(super) struct ApiServer {
    pub port: Port,
    pub kube: Kube,
    pub process: Process,
    pub storage: Storage,
}

impl ApiServer {
    pub async fn start(
        directory: &Path,
        name: &str,
        etcd: &Etcd,
        pki: &Pki,
        flags: &[&str],
    ) -> Result<Self> {
        let (port, storage) = (Port::claim()?, Storage::new(etcd)?);
        let mut command = tools::command("kube-apiserver").await?;
        command.args(FLAGS).args(flags).args([
            format!("--secure-port={}", port.number),
            format!("--etcd-servers={}", etcd.url),
            format!("--etcd-prefix={}", storage.prefix),
            pki.flag("tls-cert-file", "tls.crt"),
            pki.flag("tls-private-key-file", "tls.key"),
            pki.flag("service-account-key-file", "tls.crt"),
            pki.flag("service-account-signing-key-file", "tls.key"),
            pki.flag("token-auth-file", "tokens.csv"),
        ]);
        let process = Process::start(directory, name, &mut command)?;
        let kube = pki.client(&port.to_string())?;
        process
            .ready(async || {
                kube.probe("/readyz").await?;
                // The built-in namespaces are made in the background.
                for namespace in ["default", "kube-system", "kube-node-lease"] {
                    kube.get(super::kind::NAMESPACE, namespace).await?;
                }
                Ok(())
            })
            .await?;
        Ok(Self { port, kube, process, storage })
    }
}
