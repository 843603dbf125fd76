//! Which cluster uses which gateway connection, and the calls made over them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use k8s_openapi::api::core::v1::Secret;
use mooring_api::{
    secrets,
    v1beta2::{IdentityKind, VSphereCluster, VSphereClusterSpec},
};
use mooring_proto::v1::{
    CancelOperationRequest, Credential, DiagnoseVirtualMachineRequest,
    DiagnoseVirtualMachineResponse, ErrorReason, GetOperationRequest, ListVirtualMachinesRequest,
    ListVirtualMachinesResponse, LookupVirtualMachineRequest, LookupVirtualMachineResponse,
    Operation, Problem, RegisterConnectionRequest, Trust,
    operation_service_client::OperationServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient,
};
use mooring_telemetry::{GrpcClientTraceLayer, Traced};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;
use tower::{ServiceBuilder, timeout::Timeout};

use super::{
    Live, Signal,
    credentials::{Contents, SecretWatch},
    link::Link,
};
use crate::{
    state::Key,
    world::{Access, VCenters, VmChange},
};

/// It ends with a response's headers, so it does not cut a watch short.
const CALL_TIMEOUT: Duration = Duration::from_secs(45);

pub type Transport = Traced<Timeout<Channel>>;

pub struct Connections {
    transport: Transport,
    client: kube::Client,
    signals: mpsc::Sender<Signal>,
    shutdown: CancellationToken,
    attached: Mutex<BTreeMap<Key, Attachment>>,
    /// Clusters with equal settings share a link, and so a login.
    links: Mutex<Vec<Weak<Link>>>,
}

struct Attachment {
    spec: VSphereClusterSpec,
    secret: Option<SecretWatch>,
    /// By the machine's thumbprint that stands in for the cluster's, if any does.
    links: BTreeMap<Option<String>, Arc<Link>>,
}

impl Connections {
    pub fn new(
        channel: Channel,
        client: kube::Client,
        signals: mpsc::Sender<Signal>,
        shutdown: CancellationToken,
    ) -> Self {
        let transport = ServiceBuilder::new()
            .layer(GrpcClientTraceLayer)
            .timeout(CALL_TIMEOUT)
            .service(channel);
        Self {
            transport,
            client,
            signals,
            shutdown,
            attached: Mutex::default(),
            links: Mutex::default(),
        }
    }

    pub fn users_of(&self, link: u64) -> Vec<Key> {
        let attached = self.attached.lock();
        let users = attached
            .iter()
            .filter(|(_, attachment)| attachment.links.values().any(|used| used.id == link));
        users.map(|(key, _)| key.clone()).collect()
    }

    fn link(&self, settings: RegisterConnectionRequest) -> Arc<Link> {
        let mut links = self.links.lock();
        links.retain(|link| link.strong_count() > 0);
        let shared = links.iter().filter_map(Weak::upgrade).find(|link| link.settings == settings);
        shared.unwrap_or_else(|| {
            let link = Arc::new(Link::start(
                self.transport.clone(),
                settings,
                self.signals.clone(),
                self.shutdown.clone(),
            ));
            links.push(Arc::downgrade(&link));
            link
        })
    }

    fn vms(&self) -> VirtualMachineServiceClient<Transport> {
        VirtualMachineServiceClient::new(self.transport.clone())
    }
}

impl Attachment {
    /// What to register with the gateway, or how things stand instead.
    fn settings(
        &self,
        fallback_thumbprint: Option<&str>,
    ) -> Result<RegisterConnectionRequest, Access> {
        let failing = |message| Access::Failing(Problem::new(ErrorReason::LoginFailed, message));
        let Some(watch) = &self.secret else {
            return Err(failing("spec.identityRef must name a Secret; Mooring does not support other sources of credentials yet".into()));
        };
        let credential = match watch.contents() {
            Contents::Loading => return Err(Access::Pending),
            Contents::Unavailable(why) => Err(why),
            Contents::Found(secret) => secrets::vcenter_login(&secret)
                .map(|(username, password)| Credential { username, password }),
        };
        let credential = credential.map_err(|why| {
            failing(format!("The Secret {} of spec.identityRef {why}", watch.name))
        })?;
        let thumbprint = self.spec.thumbprint.as_deref().or(fallback_thumbprint);
        // As with CAPV, no thumbprint means no check.
        let trust = Trust {
            insecure: thumbprint.is_none(),
            thumbprints: thumbprint.map(str::to_owned).into_iter().collect(),
            ca_bundle: String::new(),
        };
        Ok(RegisterConnectionRequest {
            address: self.spec.server.clone(),
            trust: Some(trust),
            credential: Some(credential),
        })
    }

    /// Leads the gateway's message with what to change on the cluster.
    fn in_spec_terms(&self, mut problem: Problem) -> Problem {
        let field = problem.metadata.get("field").map_or("", String::as_str);
        let culprit = match problem.reason() {
            ErrorReason::LoginFailed => {
                format!(
                    "The username or password in the Secret {}",
                    self.secret.as_ref().map_or("", |watch| &watch.name)
                )
            }
            ErrorReason::CertificateUntrusted => "spec.thumbprint".into(),
            ErrorReason::InvalidArgument if field.starts_with("trust") => "spec.thumbprint".into(),
            ErrorReason::VcenterUnreachable | ErrorReason::VcenterUnsupported => {
                "spec.server".into()
            }
            ErrorReason::InvalidArgument if field == "address" => "spec.server".into(),
            _ => return problem,
        };
        problem.message = format!("{culprit}: {}", problem.message);
        problem
    }
}

impl VCenters for Live {
    fn attach(&self, cluster: &VSphereCluster) {
        let (connections, key) = (&self.vcenters, Key::of(cluster));
        let identity = cluster
            .spec
            .identity_ref
            .as_ref()
            .filter(|identity| identity.kind == IdentityKind::Secret);
        let mut attached = connections.attached.lock();
        let (secret, links) =
            attached.remove(&key).map(|old| (old.secret, old.links)).unwrap_or_default();
        let secret = identity.map(|identity| {
            secret.filter(|watch| watch.name == identity.name).unwrap_or_else(|| {
                SecretWatch::start(
                    connections.client.clone(),
                    key.clone(),
                    identity.name.clone(),
                    connections.signals.clone(),
                )
            })
        });
        let mut attachment =
            Attachment { spec: cluster.spec.clone(), secret, links: BTreeMap::new() };
        let current = |(fallback, link): &(Option<String>, Arc<Link>)| {
            attachment.settings(fallback.as_deref()).is_ok_and(|settings| settings == link.settings)
        };
        let kept: BTreeMap<_, _> = links.into_iter().filter(current).collect();
        // A link that another cluster made is ready already, and will send no news of that.
        if kept.is_empty() && attachment.settings(None).is_ok() {
            let (signals, key) = (connections.signals.clone(), key.clone());
            tokio::spawn(async move { signals.send(Signal::AccessChanged(key)).await.is_ok() });
        }
        attachment.links = kept;
        attached.insert(key, attachment);
    }

    fn detach(&self, cluster: &Key) {
        self.vcenters.attached.lock().remove(cluster);
    }

    fn credentials_secret(&self, cluster: &Key) -> Option<Arc<Secret>> {
        match self.vcenters.attached.lock().get(cluster)?.secret.as_ref()?.contents() {
            Contents::Found(secret) => Some(secret),
            _ => None,
        }
    }

    fn access(&self, cluster: &Key, fallback_thumbprint: Option<&str>) -> Access {
        let mut attached = self.vcenters.attached.lock();
        let Some(attachment) = attached.get_mut(cluster) else { return Access::Pending };
        let fallback = fallback_thumbprint.filter(|_| attachment.spec.thumbprint.is_none());
        let link = match attachment.settings(fallback) {
            Ok(settings) => self.vcenters.link(settings),
            Err(access) => return access,
        };
        attachment.links.insert(fallback.map(str::to_owned), link.clone());
        match link.access() {
            Access::Failing(problem) => Access::Failing(attachment.in_spec_terms(problem)),
            access => access,
        }
    }

    async fn lookup(
        &self,
        request: LookupVirtualMachineRequest,
    ) -> Result<LookupVirtualMachineResponse, Problem> {
        Ok(self.vcenters.vms().lookup_virtual_machine(request).await?.into_inner())
    }

    async fn list(
        &self,
        request: ListVirtualMachinesRequest,
    ) -> Result<ListVirtualMachinesResponse, Problem> {
        Ok(self.vcenters.vms().list_virtual_machines(request).await?.into_inner())
    }

    async fn diagnose(
        &self,
        request: DiagnoseVirtualMachineRequest,
    ) -> Result<DiagnoseVirtualMachineResponse, Problem> {
        Ok(self.vcenters.vms().diagnose_virtual_machine(request).await?.into_inner())
    }

    async fn change(&self, change: VmChange) -> Result<Operation, Problem> {
        let mut vms = self.vcenters.vms();
        let mut operations = OperationServiceClient::new(self.vcenters.transport.clone());
        let response = match change {
            VmChange::Clone(request) => vms.clone_virtual_machine(*request).await,
            VmChange::Reconfigure(request) => vms.reconfigure_virtual_machine(request).await,
            VmChange::PowerOn(request) => vms.power_on_virtual_machine(request).await,
            VmChange::PowerOff(request) => vms.power_off_virtual_machine(request).await,
            VmChange::Reset(request) => vms.reset_virtual_machine(request).await,
            VmChange::Destroy(request) => vms.destroy_virtual_machine(request).await,
            VmChange::Renew(name) => operations.get_operation(GetOperationRequest { name }).await,
            VmChange::Cancel(name) => {
                operations.cancel_operation(CancelOperationRequest { name }).await
            }
        };
        Ok(response?.into_inner())
    }
}
