//! Which cluster uses which gateway connection, and the calls made over them.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use k8s_openapi::api::core::v1::Secret;
use mooring_proto::v1::{
    CancelOperationRequest, DiagnoseVirtualMachineRequest, DiagnoseVirtualMachineResponse,
    GetOperationRequest, ListVirtualMachinesRequest, ListVirtualMachinesResponse,
    LookupVirtualMachineRequest, LookupVirtualMachineResponse, Operation, Problem,
    RegisterConnectionRequest, operation_service_client::OperationServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient,
};
use mooring_telemetry::{GrpcClientTraceLayer, Traced, unrecorded};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;
use tower::{ServiceBuilder, timeout::Timeout};

use super::{Live, Signal, attachment::Attachment, credentials::CredentialWatch, link::Link};
use crate::{
    state::Key,
    world::{Access, Detour, Login, VCenters, VmChange},
};

/// It ends with a response's headers, so it does not cut a watch short.
const CALL_TIMEOUT: Duration = Duration::from_secs(45);

pub type Transport = Traced<Timeout<Channel>>;

pub struct Connections {
    pub transport: Transport,
    client: kube::Client,
    credentials_file: PathBuf,
    signals: mpsc::Sender<Signal>,
    shutdown: CancellationToken,
    attached: Mutex<BTreeMap<Key, Attachment>>,
    /// Clusters with equal settings share a link, and so a login.
    links: Mutex<Vec<Weak<Link>>>,
}

impl Connections {
    pub fn new(
        channel: Channel,
        client: kube::Client,
        credentials_file: PathBuf,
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
            credentials_file,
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

impl VCenters for Live {
    fn attach(&self, cluster: &Key, login: Login) {
        let connections = &self.vcenters;
        let mut attached = connections.attached.lock();
        let old = attached.remove(cluster);
        let is_news = old.as_ref().is_none_or(|old| old.login != login);
        let (watch, mut links) = old.map(|old| (old.credentials, old.links)).unwrap_or_default();
        let credentials = login.source.as_ref().ok().map(|source| {
            watch.filter(|watch| watch.source == *source).unwrap_or_else(|| {
                let (client, signals) = (connections.client.clone(), connections.signals.clone());
                let file = &connections.credentials_file;
                CredentialWatch::start(client, file, cluster.clone(), source.clone(), signals)
            })
        });
        let attachment = Attachment { login, credentials, links: BTreeMap::new() };
        links.retain(|detour, link| {
            attachment.settings(detour).is_ok_and(|now| now == link.settings)
        });
        // A link that another cluster made is ready already, and will send no news of that.
        if is_news || links.is_empty() && attachment.settings(&Detour::default()).is_ok() {
            let (signals, key) = (connections.signals.clone(), cluster.clone());
            tokio::spawn(async move { signals.send(Signal::AccessChanged(key)).await.is_ok() });
        }
        attached.insert(cluster.clone(), Attachment { links, ..attachment });
    }

    fn detach(&self, cluster: &Key) {
        self.vcenters.attached.lock().remove(cluster);
    }

    fn credentials_secret(&self, cluster: &Key) -> Option<Arc<Secret>> {
        self.vcenters.attached.lock().get(cluster)?.credentials.as_ref()?.secret()
    }

    fn access(&self, cluster: &Key, detour: &Detour) -> Access {
        let mut attached = self.vcenters.attached.lock();
        let Some(attachment) = attached.get_mut(cluster) else { return Access::Pending };
        let link = match attachment.settings(detour) {
            Ok(settings) => self.vcenters.link(settings),
            Err(access) => return access,
        };
        attachment.links.insert(attachment.needed(detour), link.clone());
        match link.access() {
            Access::Failing(problem) => Access::Failing(attachment.in_spec_terms(problem)),
            access => access,
        }
    }

    async fn lookup(
        &self,
        request: LookupVirtualMachineRequest,
    ) -> Result<LookupVirtualMachineResponse, Problem> {
        Ok(unrecorded(self.vcenters.vms().lookup_virtual_machine(request)).await?.into_inner())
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
            VmChange::Renew(name) => {
                unrecorded(operations.get_operation(GetOperationRequest { name })).await
            }
            VmChange::Cancel(name) => {
                operations.cancel_operation(CancelOperationRequest { name }).await
            }
        };
        Ok(response?.into_inner())
    }
}
