//! Reaching the gateway.

use std::time::Duration;

use anyhow::{Result, anyhow};
use mooring_proto::v1::{
    Connection, ListConnectionsRequest, ListVirtualMachinesRequest, Problem, VirtualMachine,
    connection_service_client::ConnectionServiceClient,
    operation_service_client::OperationServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient,
};
use tonic::{Response, Status, transport::Channel};

/// Longer than the gateway's own limit, whose error says more.
const CALL_TIMEOUT: Duration = Duration::from_secs(90);
/// Well within gRPC's limit on a message, even for VMs with many disks.
const PAGE_SIZE: i32 = 250;

#[derive(clap::Args)]
pub struct GatewayFlags {
    /// The address of vcenter-gateway.
    #[arg(
        long,
        global = true,
        env = "MOORING_GATEWAY",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:50051"
    )]
    gateway: String,

    /// Which of the gateway's vCenter connections to use, if it has several.
    #[arg(long, global = true, env = "MOORING_CONNECTION", value_name = "NAME")]
    connection: Option<String>,
}

pub struct Gateway {
    channel: Channel,
    /// The connection that `--connection` names, or empty.
    pub parent: String,
}

impl GatewayFlags {
    pub async fn connect(&self) -> Result<Gateway> {
        let endpoint = mooring_proto::endpoint(&self.gateway)?.timeout(CALL_TIMEOUT);
        let channel = endpoint.connect().await.map_err(|error| {
            let (address, error) = (self.gateway.trim(), anyhow::Error::from(error));
            let cause = error.root_cause();
            anyhow!(
                "cannot reach the gateway at {address}: {cause}; set --gateway or MOORING_GATEWAY"
            )
        })?;
        let parent = match self.connection.as_deref().map(str::trim) {
            None | Some("") => String::new(),
            Some(name) => format!("connections/{}", name.trim_start_matches("connections/")),
        };
        Ok(Gateway { channel, parent })
    }
}

impl Gateway {
    pub fn virtual_machines(&self) -> VirtualMachineServiceClient<Channel> {
        VirtualMachineServiceClient::new(self.channel.clone())
    }

    pub fn connections(&self) -> ConnectionServiceClient<Channel> {
        ConnectionServiceClient::new(self.channel.clone())
    }

    pub fn operations(&self) -> OperationServiceClient<Channel> {
        OperationServiceClient::new(self.channel.clone())
    }

    pub async fn list_vms(&self, parent: &str, marked_only: bool) -> Result<Vec<VirtualMachine>> {
        every_page(async |page_token| {
            let parent = parent.to_owned();
            let request = ListVirtualMachinesRequest {
                parent,
                page_size: PAGE_SIZE,
                page_token,
                marked_only,
            };
            let page = answer(self.virtual_machines().list_virtual_machines(request).await)?;
            Ok((page.virtual_machines, page.next_page_token))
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
