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
    GetOperationRequest, GetVirtualMachineRequest, ListVirtualMachinesRequest,
    ListVirtualMachinesResponse, LookupVirtualMachineRequest, LookupVirtualMachineResponse,
    Operation, Problem, RegisterConnectionRequest, VirtualMachine,
    operation_service_client::OperationServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient,
};
use mooring_telemetry::{GrpcClientTraceLayer, Traced, unrecorded};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;
use tower::{ServiceBuilder, timeout::Timeout};

use super::{
    connection::{GatewayConnection, NamesInUse},
    credentials::CredentialWatch,
    login::ClusterLogin,
};
use crate::{
    adapters::{Live, Signal},
    runtime::world::{Access, ConnectionOverride, Harmless, Logins, VCenters},
    state::Key,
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
    attached: Mutex<BTreeMap<Key, ClusterLogin>>,
    /// Clusters with equal settings share a connection, and so a login.
    shared: Mutex<Vec<Weak<GatewayConnection>>>,
    names: Arc<NamesInUse>,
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
            shared: Mutex::default(),
            names: Arc::default(),
        }
    }

    pub fn users_of(&self, connection: u64) -> Vec<Key> {
        let attached = self.attached.lock();
        let users = attached.iter().filter(|(_, cluster_login)| {
            cluster_login.connections.values().any(|used| used.id == connection)
        });
        users.map(|(key, _)| key.clone()).collect()
    }

    fn connection(&self, settings: RegisterConnectionRequest) -> Arc<GatewayConnection> {
        let mut shared = self.shared.lock();
        shared.retain(|connection| connection.strong_count() > 0);
        let existing = shared
            .iter()
            .filter_map(Weak::upgrade)
            .find(|connection| connection.settings == settings);
        existing.unwrap_or_else(|| {
            let connection = Arc::new(GatewayConnection::start(
                self.transport.clone(),
                settings,
                self.names.clone(),
                self.signals.clone(),
                self.shutdown.clone(),
            ));
            shared.push(Arc::downgrade(&connection));
            connection
        })
    }

    pub fn vms(&self) -> VirtualMachineServiceClient<Transport> {
        VirtualMachineServiceClient::new(self.transport.clone())
    }

    fn operations(&self) -> OperationServiceClient<Transport> {
        OperationServiceClient::new(self.transport.clone())
    }

    /// Reading an operation renews its lease.
    pub async fn renew(&self, name: String) -> Result<Operation, Problem> {
        Ok(unrecorded(self.operations().get_operation(GetOperationRequest { name }))
            .await?
            .into_inner())
    }
}

impl VCenters for Live {
    fn attach(&self, cluster: &Key, logins: Logins) {
        let gateway = &self.vcenters;
        let mut attached = gateway.attached.lock();
        let old = attached.remove(cluster);
        let is_news = old.as_ref().is_none_or(|old| old.logins != logins);
        let (mut credentials, mut connections) =
            old.map(|old| (old.credentials, old.connections)).unwrap_or_default();
        let all = || [&logins.own].into_iter().chain(logins.others.values());
        credentials.retain(|watch| all().any(|login| login.source.as_ref() == Ok(&watch.source)));
        for login in all() {
            if let Ok(source) = &login.source
                && credentials.iter().all(|watch| watch.source != *source)
            {
                let (client, signals) = (gateway.client.clone(), gateway.signals.clone());
                let (file, zone) = (&gateway.credentials_file, login.zone.as_deref());
                credentials.push(CredentialWatch::start(
                    client,
                    file,
                    cluster.clone(),
                    source.clone(),
                    zone,
                    signals,
                ));
            }
        }
        let cluster_login = ClusterLogin { logins, credentials, connections: BTreeMap::new() };
        connections.retain(|overrides, connection| {
            cluster_login.settings(overrides).is_ok_and(|now| now == connection.settings)
        });
        // A connection that another cluster made is ready already, and will send no news of that.
        if is_news
            || connections.is_empty()
                && cluster_login.settings(&ConnectionOverride::default()).is_ok()
        {
            let (signals, key) = (gateway.signals.clone(), cluster.clone());
            tokio::spawn(async move { signals.send(Signal::AccessChanged(key)).await.is_ok() });
        }
        attached.insert(cluster.clone(), ClusterLogin { connections, ..cluster_login });
    }

    fn detach(&self, cluster: &Key) {
        self.vcenters.attached.lock().remove(cluster);
    }

    fn credentials_secret(&self, cluster: &Key) -> Option<Arc<Secret>> {
        let attached = self.vcenters.attached.lock();
        let cluster_login = attached.get(cluster)?;
        cluster_login.credentials_of(&cluster_login.logins.own)?.secret()
    }

    fn access(&self, cluster: &Key, overrides: &ConnectionOverride) -> Access {
        let mut attached = self.vcenters.attached.lock();
        let Some(cluster_login) = attached.get_mut(cluster) else { return Access::Pending };
        let connection = match cluster_login.settings(overrides) {
            Ok(settings) => self.vcenters.connection(settings),
            Err(access) => return access,
        };
        cluster_login.connections.insert(cluster_login.needed(overrides), connection.clone());
        match connection.access() {
            Access::Failing(problem) => {
                Access::Failing(cluster_login.in_spec_terms(cluster, overrides, problem))
            }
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

    async fn get(&self, request: GetVirtualMachineRequest) -> Result<VirtualMachine, Problem> {
        Ok(unrecorded(self.vcenters.vms().get_virtual_machine(request)).await?.into_inner())
    }

    async fn request(&self, request: Harmless) -> Result<Operation, Problem> {
        let response = match request {
            Harmless::Clone(request) => self.vcenters.vms().clone_virtual_machine(*request).await,
            Harmless::RenewClone(name) => return self.vcenters.renew(name).await,
            Harmless::Cancel(name) => {
                self.vcenters.operations().cancel_operation(CancelOperationRequest { name }).await
            }
        };
        Ok(response?.into_inner())
    }
}
