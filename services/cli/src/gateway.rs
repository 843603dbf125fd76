//! Reaching the gateway.

use std::time::Duration;

use anyhow::{Result, anyhow};
use mooring_proto::v1::{Problem, virtual_machine_service_client::VirtualMachineServiceClient};
use tonic::{Response, Status, transport::Channel};

/// Longer than the gateway's own limit, whose error says more.
const CALL_TIMEOUT: Duration = Duration::from_secs(90);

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
    /// The `parent` of every request.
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
