//! `mooring vm`.

mod find;
mod list;
mod view;

use std::process::ExitCode;

pub use view::VmView;

use crate::{gateway::GatewayFlags, output::Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists VMs and templates, by name.
    List(list::List),
    /// Says whether a VM is present, absent, unknown or ambiguous.
    #[command(
        after_help = "Exit status: 0 present, 3 absent, 4 unknown, 5 ambiguous; 1 or 2 on an error."
    )]
    Find(find::Find),
}

impl Command {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> anyhow::Result<ExitCode> {
        let gateway = flags.connect().await?;
        match self {
            Self::List(list) => list.run(&gateway, format).await,
            Self::Find(find) => find.run(&gateway, format).await,
        }
    }
}
