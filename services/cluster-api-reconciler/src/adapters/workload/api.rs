//! Calls to one workload cluster's API. Each has a deadline.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use futures::Stream;
use jiff::Timestamp;
use k8s_openapi::{
    ClusterResourceScope,
    api::{coordination::v1::Lease, core::v1::Secret},
};
use kube::{
    Resource,
    api::{DeleteParams, GetParams, ListParams, ObjectMeta, Preconditions},
    core::Request,
};
use mooring_api::{kubeconfig, provider_id, stored::secrets};
use mooring_limits::Budget;
use mooring_syntax::text::{clipped, printable};
use serde::{Deserialize, de::IgnoredAny};
use uuid::Uuid;

use crate::{
    adapters::{
        calls::{Failure, Server},
        follow::{News, follow},
    },
    state::{Key, NodeCondition},
};

/// A Node's text is its kubelet's, and is quoted in conditions.
const MAX_TEXT_BYTES: usize = 300;
const MAX_CONDITIONS: usize = 16;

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

    pub fn name(&self) -> String {
        node_text(self.metadata.name.as_deref().unwrap_or_default())
    }

    pub fn uid(&self) -> String {
        node_text(self.metadata.uid.as_deref().unwrap_or_default())
    }

    pub fn unusual_conditions(&self) -> Vec<NodeCondition> {
        let unusual = self.status.conditions.iter().filter(|condition| !condition.is_ordinary());
        let clipped = |it: &NodeCondition| NodeCondition {
            type_: node_text(&it.type_),
            status: node_text(&it.status),
            message: node_text(&it.message),
        };
        unusual.take(MAX_CONDITIONS).map(clipped).collect()
    }

    pub fn bios_uuid(&self) -> Option<Uuid> {
        provider_id::of_node(&self.spec.provider_id, &self.status.node_info.system_uuid)
    }
}

fn node_text(text: &str) -> String {
    printable(&clipped(text, MAX_TEXT_BYTES))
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

/// The two fields of each Lease that are read. The rest is most of the reply, which comes at every probe.
#[derive(Deserialize)]
struct Renewals {
    items: Option<Vec<Renewal>>,
}

#[derive(Deserialize)]
struct Renewal {
    metadata: Named,
    #[serde(default)]
    spec: RenewalSpec,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RenewalSpec {
    renew_time: Option<Timestamp>,
}

pub struct WorkloadApi(Server);

impl WorkloadApi {
    /// Reads the kubeconfig that Cluster API itself uses.
    pub async fn connect(
        management: &kube::Client,
        cluster: &Key,
        timeout: Duration,
        replies: &Budget,
    ) -> Result<Self, Failure> {
        let name = format!("{}-kubeconfig", cluster.name);
        let unusable = |why: &str| Failure::unusable(format!("the Secret {name} {why}"));
        let read = Request::new(Secret::url_path(&(), Some(&cluster.namespace)))
            .get(&name, &GetParams::default())?;
        let secret = Server { timeout, ..Server::management_in_turn(management.clone()) }
            .call(read)
            .await
            .map_err(|e| unusable(&format!("cannot be read: {}", e.cause)))?;
        let file = secrets::workload_kubeconfig(&secret).map_err(|why| unusable(&why))?;
        let config = kubeconfig::load(file, None).await;
        let client = config.ok().and_then(|mut config| {
            config.default_retry = false;
            crate::adapters::client(config).ok()
        });
        let client = client.ok_or_else(|| unusable("holds no usable kubeconfig"))?;
        Ok(Self(Server {
            client,
            timeout,
            bound: Some((replies.clone(), cluster.to_string())),
            turns: None,
        }))
    }

    pub fn follow_nodes(&self) -> impl Stream<Item = Result<News<NodeSummary>, Failure>> + use<> {
        // A large cluster's Nodes take longer to list than a probe may.
        let server =
            Server { timeout: self.0.timeout.max(Duration::from_secs(30)), ..self.0.clone() };
        follow(server, &NodeSummary::url_path(&(), None), Default::default())
    }

    /// Each Node's latest renewal, by its name. This is also the probe.
    pub async fn renewals(&self) -> Result<BTreeMap<String, Timestamp>, Failure> {
        let list = Request::new(Lease::url_path(&(), Some("kube-node-lease")))
            .list(&ListParams::default())?;
        let Renewals { items } = self.0.call(list).await?;
        Ok(items
            .into_iter()
            .flatten()
            .filter_map(|lease| Some((node_text(&lease.metadata.name), lease.spec.renew_time?)))
            .collect())
    }

    /// Returns whether this call deleted it.
    pub async fn delete_node(&self, name: &str, uid: String) -> Result<bool, Failure> {
        let params = DeleteParams::default()
            .preconditions(Preconditions { uid: Some(uid), resource_version: None });
        match self
            .0
            .call::<IgnoredAny>(
                Request::new(NodeSummary::url_path(&(), None)).delete(name, &params)?,
            )
            .await
        {
            Err(failure)
                if failure.code.is_some_and(|code| [404, 409].contains(&code.as_u16())) =>
            {
                Ok(false)
            }
            deleted => deleted.map(|_| true),
        }
    }
}
