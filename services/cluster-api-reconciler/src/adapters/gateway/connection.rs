//! One connection on the gateway: keeps it registered, and relays its watch.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use mooring_proto::v1::{
    Connection, DeleteConnectionRequest, ErrorReason, Problem, RegisterConnectionRequest,
    WatchVirtualMachinesRequest, connection::State,
    connection_service_client::ConnectionServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient,
    watch_virtual_machines_response::Event as GatewayEvent,
};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connections::Transport;
use crate::{
    adapters::{Signal, reconnect_delays},
    runtime::world::{Access, Session},
};

/// The gateway's name for each connection, by its id. Settings that differ only in spelling get one name.
pub type NamesInUse = Mutex<BTreeMap<u64, String>>;

/// Dropping it gives the connection up, which logs it out.
pub struct GatewayConnection {
    pub id: u64,
    pub settings: RegisterConnectionRequest,
    access: Arc<Mutex<Access>>,
    _unused: DropGuard,
}

impl GatewayConnection {
    pub fn start(
        transport: Transport,
        settings: RegisterConnectionRequest,
        names: Arc<NamesInUse>,
        signals: mpsc::Sender<Signal>,
        shutdown: CancellationToken,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (access, unused) = (Arc::new(Mutex::new(Access::Pending)), CancellationToken::new());
        let relay = Relay {
            id,
            transport,
            settings: settings.clone(),
            access: access.clone(),
            signals,
            names,
            unused: unused.clone(),
        };
        tokio::spawn(relay.run(shutdown));
        Self { id, settings, access, _unused: unused.drop_guard() }
    }

    pub fn access(&self) -> Access {
        self.access.lock().clone()
    }
}

struct Relay {
    id: u64,
    transport: Transport,
    settings: RegisterConnectionRequest,
    access: Arc<Mutex<Access>>,
    signals: mpsc::Sender<Signal>,
    names: Arc<NamesInUse>,
    unused: CancellationToken,
}

impl Relay {
    async fn run(self, shutdown: CancellationToken) {
        self.keep_up().await;
        let name = {
            let mut names = self.names.lock();
            names.remove(&self.id).filter(|name| !names.values().any(|other| other == name))
        };
        // At shutdown the connection stays for the next leader, with what it knows of destroyed VMs.
        if let Some(name) = name.filter(|_| !shutdown.is_cancelled())
            && let Err(status) = ConnectionServiceClient::new(self.transport)
                .delete_connection(DeleteConnectionRequest { name })
                .await
        {
            tracing::warn!(
                error = status.message(),
                "the connection was not given up; the gateway ends it once idle"
            );
        }
    }

    /// Returns once the connection is unused.
    async fn keep_up(&self) {
        let mut delays = reconnect_delays();
        while !self.unused.is_cancelled() {
            // Never cut short: a connection whose name is not known could not be logged out.
            let problem = match self.register().await {
                Ok(name) => match self.unused.run_until_cancelled(self.follow(name)).await {
                    Some(Err(problem)) => problem,
                    None => return,
                },
                Err(problem) => problem,
            };
            if matches!(*self.access.lock(), Access::Ready(_)) {
                delays = reconnect_delays();
            }
            let delay = delays.next().max(problem.retry_after()).unwrap_or_default();
            self.set(Access::Failing(problem)).await;
            self.unused.run_until_cancelled(tokio::time::sleep(delay)).await;
        }
    }

    async fn register(&self) -> Result<String, Problem> {
        let mut connections = ConnectionServiceClient::new(self.transport.clone());
        let name = connections.register_connection(self.settings.clone()).await?.into_inner().name;
        self.names.lock().insert(self.id, name.clone());
        Ok(name)
    }

    /// Each new stream starts with a snapshot, whose end enqueues every VM, so none is resumed.
    async fn follow(&self, parent: String) -> Result<std::convert::Infallible, Problem> {
        let request =
            WatchVirtualMachinesRequest { parent, skip_snapshot_vms: true, ..Default::default() };
        let mut vms = VirtualMachineServiceClient::new(self.transport.clone());
        let mut stream = vms.watch_virtual_machines(request).await?.into_inner();
        while let Some(message) = stream.message().await? {
            match message.event {
                Some(GatewayEvent::Connection(connection)) => self.observe(connection).await,
                Some(event) => self.signal(Signal::Gateway(self.id, Box::new(event))).await,
                None => {}
            }
        }
        Err(Problem::new(ErrorReason::GatewayUnavailable, "the gateway ended the watch"))
    }

    async fn observe(&self, connection: Connection) {
        let before = self.access.lock().clone();
        let access = match (connection.state(), before) {
            (State::Ready, _) => Access::Ready(Session {
                connection: connection.name,
                vcenter: connection.vcenter_instance_uuid,
                version: connection.vcenter_version,
            }),
            (State::Failing, _) => Access::Failing(connection.problem.unwrap_or_default()),
            // Another try is no news until it has an outcome.
            (_, failing @ Access::Failing(_)) => failing,
            _ => Access::Pending,
        };
        self.set(access).await;
    }

    async fn set(&self, access: Access) {
        if std::mem::replace(&mut *self.access.lock(), access.clone()) != access {
            self.signal(Signal::ConnectionChanged(self.id)).await;
        }
    }

    async fn signal(&self, signal: Signal) {
        // The receiver goes only at shutdown.
        let _ = self.signals.send(signal).await;
    }
}
