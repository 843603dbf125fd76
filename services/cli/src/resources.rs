//! `mooring host list`, and the same for datastores, networks and resource pools.

use std::process::ExitCode;

use anyhow::Result;
use mooring_proto::v1::{HostStatus, Resource, Space, host_status::Maintenance, resource::Kind};
use serde::Serialize;

use crate::{
    gateway::GatewayFlags,
    output::{Format, gib, print_json, print_table, word},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists them, by path.
    List,
}

/// The JSON names are an interface: add to them, and rename none.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceView {
    name: String,
    reference: String,
    path: String,
    r#type: String,
    vms: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    host_status: Option<HostStatusView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    storage: Option<SpaceView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<SpaceView>,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct HostStatusView {
    connection: String,
    ha_state: String,
    maintenance: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SpaceView {
    capacity_bytes: i64,
    free_bytes: i64,
}

impl From<HostStatus> for HostStatusView {
    fn from(status: HostStatus) -> Self {
        let maintenance = Some(status.maintenance()).filter(|&it| it != Maintenance::Unspecified);
        Self {
            connection: word(status.connection().as_str_name(), "CONNECTION_"),
            maintenance: maintenance.map(|it| word(it.as_str_name(), "MAINTENANCE_")),
            ha_state: status.ha_state,
        }
    }
}

impl From<Resource> for ResourceView {
    fn from(resource: Resource) -> Self {
        let view =
            |space: Space| SpaceView { capacity_bytes: space.capacity, free_bytes: space.free };
        Self {
            name: resource.display_name,
            reference: resource.reference,
            path: resource.path,
            r#type: resource.r#type,
            vms: resource.vm_count,
            host_status: resource.host_status.map(Into::into),
            storage: resource.storage.map(view),
            memory: resource.memory.map(view),
        }
    }
}

impl ResourceView {
    /// What there is to say of its kind.
    fn state(&self) -> String {
        let host = self.host_status.iter().map(|it| match &it.maintenance {
            Some(stage) => format!("{}, maintenance {stage}", it.connection),
            None => it.connection.clone(),
        });
        let spaces = [(&self.storage, ""), (&self.memory, " of memory")].into_iter().filter_map(
            |(space, what)| {
                let space = space.as_ref()?;
                Some(format!(
                    "{} of {}{what} free",
                    gib(space.free_bytes),
                    gib(space.capacity_bytes)
                ))
            },
        );
        Vec::from_iter(host.chain(spaces)).join("; ")
    }
}

pub async fn list(flags: &GatewayFlags, kind: Kind, format: Format) -> Result<ExitCode> {
    let listed = flags.connect().await?.list_resources(kind).await?;
    let mut views: Vec<_> = listed.into_iter().map(ResourceView::from).collect();
    views.sort_by(|a, b| a.path.cmp(&b.path));
    match format {
        Format::Json => print_json(&views)?,
        Format::Table => print_table(
            ["NAME", "REFERENCE", "TYPE", "VMS", "STATE", "PATH"],
            views.iter().map(|it| {
                [
                    it.name.clone(),
                    it.reference.clone(),
                    it.r#type.clone(),
                    it.vms.to_string(),
                    it.state(),
                    it.path.clone(),
                ]
            }),
        )?,
    }
    Ok(ExitCode::SUCCESS)
}
