//! `mooring vm list`.

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::ensure;
use mooring_proto::v1::ListVirtualMachinesRequest;

use super::view::{VmView, print_usage, print_vms};
use crate::{
    gateway::Gateway,
    output::{Format, print_json},
};

#[derive(clap::Args)]
pub struct List {
    /// Only the VMs that a gateway cloned, and copies of them.
    #[arg(long)]
    marked: bool,
    /// Only the VMs with this label, such as cluster=demo. It may be repeated.
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Only the VMs on this host.
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Also read the space that each VM takes, which costs vCenter a call.
    #[arg(long)]
    usage: bool,
}

impl List {
    pub async fn run(self, gateway: &Gateway, format: Format) -> anyhow::Result<ExitCode> {
        let labels = BTreeMap::from_iter(self.labels.iter().cloned());
        ensure!(
            self.labels.iter().all(|(key, value)| labels[key] == *value),
            "--label gives one key two values, and a VM has only one"
        );
        let host = self.host.unwrap_or_default().trim().to_owned();
        let filters = ListVirtualMachinesRequest {
            marked_only: self.marked,
            labels,
            host,
            with_usage: self.usage,
            ..Default::default()
        };
        let vms = gateway.list_vms(filters).await?;
        let mut vms: Vec<_> = vms.into_iter().map(VmView::from).collect();
        vms.sort_by(|a, b| a.name.cmp(&b.name));
        match format {
            Format::Json => print_json(&vms)?,
            Format::Table if self.usage => print_usage(&vms)?,
            Format::Table => print_vms(&vms)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}
