//! Reaching the gateway.

use std::time::Duration;

use anyhow::{Result, anyhow};
use mooring_proto::v1::{
    ListResourcesRequest, Resource, cluster_module_service_client::ClusterModuleServiceClient,
    connection_service_client::ConnectionServiceClient,
    inventory_service_client::InventoryServiceClient, library_service_client::LibraryServiceClient,
    operation_service_client::OperationServiceClient,
    placement_service_client::PlacementServiceClient, resource,
    task_service_client::TaskServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient, *,
};
use mooring_tls::GatewayTlsFlags;
use tonic::{Response, Status, transport::Channel};

/// Longer than the gateway's own limit, whose error says more.
const CALL_TIMEOUT: Duration = Duration::from_secs(90);
/// Well within gRPC's limit on a message, even for VMs with many disks.
const PAGE_SIZE: i32 = 250;
pub const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct GatewayFlags {
    /// The address of vcenter-gateway.
    #[arg(
        long,
        global = true,
        env = "MOORING_GATEWAY",
        value_name = "HOST:PORT",
        default_value = mooring_proto::DEFAULT_ADDRESS
    )]
    gateway: String,

    #[command(flatten)]
    tls: GatewayTlsFlags,

    /// Which of the gateway's vCenter connections to use, if it has several.
    #[arg(long, global = true, env = "MOORING_CONNECTION", value_name = "NAME")]
    connection: Option<String>,
}

#[derive(Clone)]
pub struct Gateway {
    channel: Channel,
    /// The connection that `--connection` names, or empty.
    pub parent: String,
    /// Who the gateway takes us for.
    pub caller: Caller,
}

impl GatewayFlags {
    pub async fn connect(&self) -> Result<Gateway> {
        let endpoint = mooring_proto::endpoint(&self.gateway)?.timeout(CALL_TIMEOUT);
        let dialer = self.tls.dialer(&endpoint).await?;
        let channel = dialer.channel(&endpoint);
        let caller =
            ConnectionServiceClient::new(channel.clone()).get_caller(GetCallerRequest {}).await;
        let caller = answer(caller).map_err(|error| {
            let hint = if dialer.uses_tls() {
                "check --gateway, and that each side's ca.crt fits the other's certificate"
            } else {
                "set --gateway or MOORING_GATEWAY, and --gateway-tls-dir if it uses TLS"
            };
            let cause = error.to_string();
            let cause = cause.trim_start_matches("the gateway did not answer: ");
            anyhow!("cannot reach the gateway at {}: {cause}; {hint}", self.gateway.trim())
        })?;
        let parent = match self.connection.as_deref().map(str::trim) {
            None | Some("") => String::new(),
            Some(name) => format!("connections/{}", name.trim_start_matches("connections/")),
        };
        Ok(Gateway { channel, parent, caller })
    }
}

impl Gateway {
    /// The same gateway, set to another of its connections.
    pub fn through(&self, connection: &str) -> Self {
        Self { parent: connection.to_owned(), ..self.clone() }
    }

    pub fn inventory(&self) -> InventoryServiceClient<Channel> {
        InventoryServiceClient::new(self.channel.clone())
    }

    pub fn virtual_machines(&self) -> VirtualMachineServiceClient<Channel> {
        VirtualMachineServiceClient::new(self.channel.clone())
    }

    pub fn connections(&self) -> ConnectionServiceClient<Channel> {
        ConnectionServiceClient::new(self.channel.clone())
    }

    pub fn operations(&self) -> OperationServiceClient<Channel> {
        OperationServiceClient::new(self.channel.clone())
    }

    pub fn placement(&self) -> PlacementServiceClient<Channel> {
        PlacementServiceClient::new(self.channel.clone())
    }

    pub fn modules(&self) -> ClusterModuleServiceClient<Channel> {
        ClusterModuleServiceClient::new(self.channel.clone())
    }

    pub fn libraries(&self) -> LibraryServiceClient<Channel> {
        LibraryServiceClient::new(self.channel.clone())
    }

    pub fn tasks(&self) -> TaskServiceClient<Channel> {
        TaskServiceClient::new(self.channel.clone())
    }

    pub async fn list_tasks(&self) -> Result<Vec<Task>> {
        every_page(async |page_token| {
            let request =
                ListTasksRequest { parent: self.parent.clone(), page_size: PAGE_SIZE, page_token };
            let page = answer(self.tasks().list_tasks(request).await)?;
            Ok((page.tasks, page.next_page_token))
        })
        .await
    }

    pub async fn look_up(&self, identity: VmIdentity) -> Result<LookupVirtualMachineResponse> {
        self.look_up_named(identity, "").await
    }

    pub async fn look_up_named(
        &self,
        identity: VmIdentity,
        name: &str,
    ) -> Result<LookupVirtualMachineResponse> {
        let (parent, identity) = (self.parent.clone(), Some(identity));
        let request = LookupVirtualMachineRequest {
            parent,
            identity,
            display_name: name.trim().to_owned(),
            ..Default::default()
        };
        answer(self.virtual_machines().lookup_virtual_machine(request).await)
    }

    /// Those that pass the filters of the request.
    pub async fn list_vms(
        &self,
        filters: ListVirtualMachinesRequest,
    ) -> Result<Vec<VirtualMachine>> {
        every_page(async |page_token| {
            let request = ListVirtualMachinesRequest {
                parent: self.parent.clone(),
                page_size: PAGE_SIZE,
                page_token,
                ..filters.clone()
            };
            let page = answer(self.virtual_machines().list_virtual_machines(request).await)?;
            Ok((page.virtual_machines, page.next_page_token))
        })
        .await
    }

    pub async fn list_resources(&self, kind: resource::Kind) -> Result<Vec<Resource>> {
        every_page(async |page_token| {
            let request = ListResourcesRequest {
                parent: self.parent.clone(),
                kind: kind.into(),
                page_size: PAGE_SIZE,
                page_token,
                with_usage: true,
            };
            let page = answer(self.inventory().list_resources(request).await)?;
            Ok((page.resources, page.next_page_token))
        })
        .await
    }

    pub async fn list_connections(&self) -> Result<Vec<Connection>> {
        every_page(async |page_token| {
            let request = ListConnectionsRequest { page_size: PAGE_SIZE, page_token };
            let page = answer(self.connections().list_connections(request).await)?;
            Ok((page.connections, page.next_page_token))
        })
        .await
    }
}

async fn every_page<T>(page: impl AsyncFn(String) -> Result<(Vec<T>, String)>) -> Result<Vec<T>> {
    let (mut all, mut token) = (Vec::new(), String::new());
    loop {
        let (items, next) = page(token).await?;
        all.extend(items);
        if next.is_empty() {
            return Ok(all);
        }
        token = next;
    }
}

/// A call's result, or the gateway's own words for what went wrong.
pub fn answer<T>(reply: Result<Response<T>, Status>) -> Result<T> {
    reply.map(Response::into_inner).map_err(|status| {
        let problem = Problem::from(status);
        match problem.message.strip_prefix("parent: ") {
            Some(complaint) => anyhow!("--connection: {complaint}"),
            None => problem.into(),
        }
    })
}

pub fn reason_of(error: &anyhow::Error) -> Option<ErrorReason> {
    error.downcast_ref().map(Problem::reason)
}

/// Whether the same call may succeed in a moment.
pub fn is_passing(error: &anyhow::Error) -> bool {
    use ErrorReason::*;
    matches!(
        reason_of(error),
        Some(
            GatewayUnavailable
                | LimitExceeded
                | InventoryNotCurrent
                | VcenterUnreachable
                | ClonePending
        )
    )
}

/// Follows a stream for ever, and opens it again whenever the gateway has been away.
pub async fn keep_watching(mut follow: impl AsyncFnMut() -> Result<()>) -> anyhow::Error {
    let mut told = String::new();
    loop {
        match follow().await {
            Ok(()) => {}
            Err(error) if is_passing(&error) => {
                let news = crate::output::printable(&error.to_string());
                if std::mem::replace(&mut told, news.clone()) != news {
                    eprintln!("{news}; trying again");
                }
            }
            Err(error) => return error,
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}
