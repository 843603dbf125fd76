//! Calls to one workload cluster's API. Each has a deadline.

use std::{borrow::Cow, collections::BTreeMap, error::Error, io, time::Duration};

use futures::{Stream, StreamExt};
use jiff::Timestamp;
use k8s_openapi::{
    ClusterResourceScope,
    api::{coordination::v1::Lease, core::v1::Secret},
};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, ListParams, ObjectMeta, Preconditions},
    config::KubeConfigOptions,
    runtime::watcher::{self, watcher},
};
use mooring_api::{provider_id, stored::secrets};
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    adapters::root_cause,
    state::{Key, NodeCondition},
};

const MESSAGE_LIMIT: usize = 300;

#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    /// Whether our credentials or trust are at fault, and not the network.
    pub refused: bool,
}

impl Failure {
    fn unusable(cause: String) -> Self {
        Self { cause, refused: true }
    }

    fn of(error: &(dyn Error + 'static)) -> Self {
        // An I/O error hides the one that it wraps from `source`.
        fn deeper<'a>(error: &&'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
            match error.downcast_ref::<io::Error>() {
                Some(io) => io.get_ref().map(|inner| inner as _),
                None => (*error).source(),
            }
        }
        let refused = std::iter::successors(Some(error), deeper).any(|cause| {
            let status = cause.downcast_ref::<Box<kube::core::Status>>();
            cause.is::<rustls::Error>()
                || status.is_some_and(|status| [401, 403].contains(&status.code))
        });
        Self { cause: root_cause(error), refused }
    }
}

/// The few fields of a Node that are read.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeSummary {
    metadata: ObjectMeta,
    spec: NodeSpec,
    status: NodeStatus,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    #[serde(rename = "providerID")]
    provider_id: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeStatus {
    node_info: NodeInfo,
    conditions: Vec<NodeCondition>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct NodeInfo {
    #[serde(rename = "systemUUID")]
    system_uuid: String,
}

impl NodeSummary {
    pub fn is_vsphere(&self) -> bool {
        provider_id::parse(&self.spec.provider_id).is_some()
    }

    /// A Node's own text is clipped, since it is quoted in conditions.
    pub fn unusual_conditions(&self) -> Vec<NodeCondition> {
        let unusual = self.status.conditions.iter().filter(|condition| !condition.is_ordinary());
        let clipped = |it: &NodeCondition| NodeCondition {
            message: it.message.chars().take(MESSAGE_LIMIT).collect(),
            ..it.clone()
        };
        unusual.map(clipped).collect()
    }

    pub fn bios_uuid(&self) -> Option<Uuid> {
        provider_id::of_node(&self.spec.provider_id, &self.status.node_info.system_uuid)
    }
}

impl Resource for NodeSummary {
    type DynamicType = ();
    type Scope = ClusterResourceScope;

    fn kind(_: &()) -> Cow<'_, str> {
        "Node".into()
    }
    fn group(_: &()) -> Cow<'_, str> {
        "".into()
    }
    fn version(_: &()) -> Cow<'_, str> {
        "v1".into()
    }
    fn plural(_: &()) -> Cow<'_, str> {
        "nodes".into()
    }
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

pub struct WorkloadApi {
    client: kube::Client,
    timeout: Duration,
}

impl WorkloadApi {
    /// Reads the kubeconfig that Cluster API itself uses.
    pub async fn connect(
        management: &kube::Client,
        cluster: &Key,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let name = format!("{}-kubeconfig", cluster.name);
        let unusable = |why: &str| Failure::unusable(format!("the Secret {name} {why}"));
        let api = Api::<Secret>::namespaced(management.clone(), &cluster.namespace);
        let secret = within(timeout, api.get(&name))
            .await
            .map_err(|e| unusable(&format!("cannot be read: {}", e.cause)))?;
        let file = secrets::workload_kubeconfig(&secret).map_err(|why| unusable(&why))?;
        let config =
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        let client = config.ok().and_then(|mut config| {
            config.default_retry = false;
            crate::adapters::client(config).ok()
        });
        Ok(Self { client: client.ok_or_else(|| unusable("holds no usable kubeconfig"))?, timeout })
    }

    pub fn watch_nodes(
        &self,
    ) -> impl Stream<Item = Result<watcher::Event<NodeSummary>, Failure>> + use<> {
        watcher(Api::all(self.client.clone()), watcher::Config::default())
            .map(|event| event.map_err(|e| Failure::of(&e)))
    }

    /// Each Node's latest renewal, by its name. This is also the probe.
    pub async fn renewals(&self) -> Result<BTreeMap<String, Timestamp>, Failure> {
        let leases = Api::<Lease>::namespaced(self.client.clone(), "kube-node-lease");
        let list = within(self.timeout, leases.list(&ListParams::default())).await?;
        Ok(list
            .into_iter()
            .filter_map(|lease| Some((lease.name_any(), lease.spec?.renew_time?.0)))
            .collect())
    }

    /// Returns whether this call deleted it.
    pub async fn delete_node(&self, name: &str, uid: String) -> Result<bool, Failure> {
        let params = DeleteParams::default()
            .preconditions(Preconditions { uid: Some(uid), resource_version: None });
        let request = async {
            match Api::<NodeSummary>::all(self.client.clone()).delete(name, &params).await {
                Err(kube::Error::Api(status)) if [404, 409].contains(&status.code) => Ok(false),
                deleted => deleted.map(|_| true),
            }
        };
        within(self.timeout, request).await
    }
}

async fn within<T>(
    timeout: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, Failure> {
    match tokio::time::timeout(timeout, request).await {
        Ok(result) => result.map_err(|error| Failure::of(&error)),
        Err(_) => Err(Failure { cause: "no answer in time".into(), refused: false }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_told_from_a_partition() {
        let api = |code| {
            kube::Error::Api(kube::core::Status::failure("no", "Reason").with_code(code).boxed())
        };
        let service = |error: io::Error| kube::Error::Service(Box::new(io::Error::other(error)));
        let untrusted = rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer);
        assert!(Failure::of(&api(401)).refused && Failure::of(&api(403)).refused);
        assert!(Failure::of(&service(io::Error::other(untrusted))).refused);
        assert!(!Failure::of(&api(503)).refused);
        assert!(!Failure::of(&service(io::ErrorKind::ConnectionRefused.into())).refused);
    }
}
