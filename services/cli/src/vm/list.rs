//! `mooring vm list`.

use std::process::ExitCode;

use super::view::{VmView, print_vms};
use crate::{
    gateway::Gateway,
    output::{Format, print_json},
};

#[derive(clap::Args)]
pub struct List {
    /// Only the VMs that a gateway cloned, and copies of them.
    #[arg(long)]
    marked: bool,
}

impl List {
    pub async fn run(self, gateway: &Gateway, format: Format) -> anyhow::Result<ExitCode> {
        let vms = gateway.list_vms(&gateway.parent, self.marked).await?;
        let mut vms: Vec<_> = vms.into_iter().map(VmView::from).collect();
        vms.sort_by(|a, b| a.name.cmp(&b.name));
        match format {
            Format::Json => print_json(&vms)?,
            Format::Table => print_vms(&vms)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
