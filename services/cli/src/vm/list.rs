//! `mooring vm list`.

use std::process::ExitCode;

use mooring_proto::v1::ListVirtualMachinesRequest;

use super::view::{VmView, print_vms};
use crate::{
    gateway::{Gateway, answer},
    output::{Format, print_json},
};

/// Well within gRPC's limit on a message, even for VMs with many disks.
const PAGE_SIZE: i32 = 250;

#[derive(clap::Args)]
pub struct List {
    /// Only the VMs that a gateway cloned, and copies of them.
    #[arg(long)]
    marked: bool,
}

impl List {
    pub async fn run(self, gateway: &Gateway, format: Format) -> anyhow::Result<ExitCode> {
        let mut request = ListVirtualMachinesRequest {
            parent: gateway.parent.clone(),
            page_size: PAGE_SIZE,
            page_token: String::new(),
            marked_only: self.marked,
        };
        let mut vms = Vec::new();
        loop {
            let page =
                answer(gateway.virtual_machines().list_virtual_machines(request.clone()).await)?;
            vms.extend(page.virtual_machines.into_iter().map(VmView::from));
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break;
            }
        }
        vms.sort_by(|a, b| a.name.cmp(&b.name));
        match format {
            Format::Json => print_json(&vms)?,
            Format::Table => print_vms(&vms)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
