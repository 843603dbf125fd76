//! `mooring vm`.

mod clone;
mod destroy;
mod find;
mod get;
mod list;
mod power;
mod screenshot;
mod target;
mod view;
mod watch;

use std::process::ExitCode;

pub use clone::{Place, Template};
pub use target::Target;
pub use view::VmView;

use crate::{gateway::GatewayFlags, output::Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists VMs and templates, by name.
    List(list::List),
    /// Shows all that the gateway knows of one VM.
    Get(get::Get),
    /// Says whether a VM is present, absent, unknown or ambiguous.
    #[command(
        after_help = "Exit status: 0 present, 3 absent, 4 unknown, 5 ambiguous; 1 or 2 on an error."
    )]
    Find(find::Find),
    /// Prints every VM, and then each change, until Ctrl-C.
    Watch(watch::Watch),
    /// Saves a picture of a running VM's console.
    Screenshot(screenshot::Screenshot),
    /// Makes a VM from a template.
    Clone(Box<clone::Clone>),
    /// Starts, stops or restarts a VM.
    Power(power::Power),
    /// Deletes a VM and its own disks, after asking. Volumes are detached and kept.
    Destroy(destroy::Destroy),
}

impl Command {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> anyhow::Result<ExitCode> {
        let gateway = flags.connect().await?;
        match self {
            Self::List(list) => list.run(&gateway, format).await,
            Self::Get(get) => get.run(&gateway, format).await,
            Self::Find(find) => find.run(&gateway, format).await,
            Self::Watch(watch) => watch.run(&gateway, format).await,
            Self::Screenshot(screenshot) => screenshot.run(&gateway, format).await,
            Self::Clone(clone) => clone.run(&gateway, format).await,
            Self::Power(power) => power.run(&gateway, format).await,
            Self::Destroy(destroy) => destroy.run(&gateway, format).await,
        }
    }
}
