//! `mooring connection`.

use std::process::ExitCode;

use mooring_proto::v1::Connection;
use serde::Serialize;

use crate::{
    gateway::GatewayFlags,
    output::{Format, print_json, print_table, word},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists the connections that this client may use. It logs in to none.
    List,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConnectionView {
    name: String,
    address: String,
    username: String,
    configured: bool,
    state: String,
    problem: Option<String>,
    vcenter_instance_uuid: String,
    vcenter_version: String,
}

impl From<Connection> for ConnectionView {
    fn from(connection: Connection) -> Self {
        Self {
            name: connection.name.trim_start_matches("connections/").to_owned(),
            state: word(connection.state().as_str_name(), "STATE_"),
            address: connection.address,
            username: connection.username,
            configured: connection.configured,
            problem: connection.problem.map(|problem| problem.message),
            vcenter_instance_uuid: connection.vcenter_instance_uuid,
            vcenter_version: connection.vcenter_version,
        }
    }
}

impl Command {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> anyhow::Result<ExitCode> {
        let Self::List = self;
        let connections = flags.connect().await?.list_connections().await?;
        let views: Vec<_> = connections.into_iter().map(ConnectionView::from).collect();
        let row = |view: ConnectionView| {
            let problem = view.problem.unwrap_or_default();
            [view.name, view.address, view.username, view.state, view.vcenter_version, problem]
        };
        match format {
            Format::Json => print_json(&views)?,
            Format::Table => print_table(
                ["NAME", "ADDRESS", "USER", "STATE", "VERSION", "PROBLEM"],
                views.into_iter().map(row),
            )?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
