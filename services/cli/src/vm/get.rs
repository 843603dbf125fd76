//! `mooring vm get`.

use std::process::ExitCode;

use super::{
    VmView,
    target::{Purpose, Selector},
};
use crate::{
    gateway::Gateway,
    output::{Format, print_json},
};

#[derive(clap::Args)]
pub struct Get {
    #[command(flatten)]
    selector: Selector,
}

impl Get {
    pub async fn run(self, gateway: &Gateway, format: Format) -> anyhow::Result<ExitCode> {
        let vm = VmView::from(self.selector.resolve(gateway, Purpose::Read).await?.vm);
        match format {
            Format::Json => print_json(&vm)?,
            Format::Table => vm.print_details()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
