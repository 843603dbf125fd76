//! Stand-ins for workload clusters' APIs: Nodes that are ready, and Leases that are renewed.
//!
//! One server answers for all clusters, and tells them apart by their tokens.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    io,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use axum::{
    Router,
    body::Body,
    extract::State,
    http::{HeaderMap, Uri},
    routing::get,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use futures::stream;
use mooring_lab::{Authority, vcenter::Vm};
use mooring_tls::{Acceptor, Files, TlsListener};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::task::AbortOnDropHandle;
use tonic::{service::Routes, transport::Server};

/// How long a watch stays open, as the reconciler asks.
const WATCH_TIME: Duration = Duration::from_secs(45);

/// Each cluster's VMs that have a Node.
type Members = Arc<Mutex<BTreeMap<String, Vec<Vm>>>>;

pub struct Workloads {
    members: Members,
    server: String,
    authority: String,
    _task: AbortOnDropHandle<()>,
}

impl Workloads {
    pub async fn start(directory: &Path) -> Result<Self> {
        let (authority, directory) = (Authority::new()?, directory.join("workloads"));
        authority.issue("workloads", &directory, None)?;
        let files = Files {
            chain: directory.join("tls.crt"),
            key: directory.join("tls.key"),
            authorities: None,
        };
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (server, members) = (format!("https://{}", listener.local_addr()?), Members::default());
        let routes = Router::new()
            .route("/api/v1/nodes", get(nodes))
            .route("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", get(leases))
            .with_state(members.clone());
        let incoming = stream::unfold(
            TlsListener::new(listener, Acceptor::load(files).await?),
            async |mut listener| Some((Ok::<_, io::Error>(listener.accept().await.0), listener)),
        );
        let serving = Server::builder()
            .accept_http1(true)
            .add_routes(Routes::from(routes))
            .serve_with_incoming(incoming);
        let task =
            tokio::spawn(async { serving.await.expect("the stand-ins' listener never fails") });
        Ok(Self {
            members,
            server,
            authority: authority.pem(),
            _task: AbortOnDropHandle::new(task),
        })
    }

    pub fn kubeconfig(&self, cluster: &str) -> String {
        let server = json!({"server": self.server, "certificate-authority-data": STANDARD.encode(&self.authority)});
        let file = json!({
            "clusters": [{"name": "c", "cluster": server}],
            "users": [{"name": "c", "user": {"token": cluster}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "current-context": "c",
        });
        file.to_string()
    }

    /// A watch does not report it, so the provider must be stopped.
    pub fn add_node(&self, cluster: &str, vm: &Vm) {
        self.members.lock().entry(cluster.to_owned()).or_default().push(vm.clone());
    }
}

fn list(members: &Members, headers: &HeaderMap, item: impl Fn(&Vm) -> Value) -> Body {
    let cluster =
        headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let members = members.lock();
    let items: Vec<_> =
        cluster.and_then(|name| members.get(name)).into_iter().flatten().map(item).collect();
    json!({"metadata": {"resourceVersion": "1"}, "items": items}).to_string().into()
}

async fn nodes(State(members): State<Members>, uri: Uri, headers: HeaderMap) -> Body {
    if uri.query().is_some_and(|query| query.contains("watch=true")) {
        return Body::from_stream(stream::once(async {
            sleep(WATCH_TIME).await;
            Ok::<_, Infallible>("")
        }));
    }
    list(&members, &headers, |vm| {
        json!({
            "metadata": {"name": vm.name, "uid": vm.instance_uuid},
            "spec": {"providerID": format!("vsphere://{}", vm.bios_uuid)},
            "status": {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"systemUUID": vm.bios_uuid}},
        })
    })
}

/// Each has the fields that a kubelet's has.
async fn leases(State(members): State<Members>, headers: HeaderMap) -> Body {
    let now = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
    list(&members, &headers, |vm| {
        let fields = json!({
            "f:metadata": {"f:ownerReferences": {".": {}, format!(r#"k:{{"uid":"{}"}}"#, vm.instance_uuid): {}}},
            "f:spec": {"f:holderIdentity": {}, "f:leaseDurationSeconds": {}, "f:renewTime": {}},
        });
        json!({
            "metadata": {
                "name": vm.name,
                "namespace": "kube-node-lease",
                "uid": vm.bios_uuid,
                "resourceVersion": "1",
                "creationTimestamp": "2026-01-01T00:00:00Z",
                "ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": vm.name, "uid": vm.instance_uuid}],
                "managedFields": [{"manager": "kubelet", "operation": "Update", "apiVersion": "coordination.k8s.io/v1", "time": "2026-01-01T00:00:00Z", "fieldsType": "FieldsV1", "fieldsV1": fields}],
            },
            "spec": {"holderIdentity": vm.name, "leaseDurationSeconds": 40, "renewTime": now},
        })
    })
}
