//! `mooring`: the gateway's command-line client, and the operator's diagnosis.
//!
//! Each command is a module with its arguments and a `run`, and has one variant in
//! [`Command`]. They share `gateway` and `kubernetes` for calls, and `output` for printing.

mod abandon;
mod adopt;
mod bundle;
mod certificates;
mod check;
mod connection;
mod doctor;
mod fleet;
mod gateway;
mod history;
mod host;
mod imports;
mod kubernetes;
mod left;
mod operation;
mod orphans;
mod output;
mod release;
mod resources;
mod task;
mod version;
mod vm;

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    os::unix::process::CommandExt,
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use mooring_proto::v1::resource::Kind;

use crate::{gateway::GatewayFlags, output::Format};

/// Works on vSphere VMs through vcenter-gateway, and explains Cluster API machines that wait.
#[derive(Parser)]
#[command(name = "mooring", version)]
struct Cli {
    #[command(flatten)]
    gateway: GatewayFlags,

    /// How to print the result.
    #[arg(short, long, global = true, value_enum, ignore_case = true, default_value = "table")]
    output: Format,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compares Machines, VMs and Nodes, and says what each unhealthy one is waiting for. It changes nothing.
    #[command(
        after_help = "docs/troubleshooting.md explains each reason.\n\nExit status: 3 if something needs a person, else 0; 1 or 2 on an error."
    )]
    Doctor(doctor::Doctor),
    /// Shows a line for each cluster in every namespace, worst first.
    #[command(
        after_help = "Exit status: 3 if something needs a person, else 0; 1 or 2 on an error."
    )]
    Fleet(fleet::ShowFleet),
    /// Shows what has happened to a cluster or a machine, and who did it.
    #[command(
        after_help = "Exit status: 4 if a source could not be read, else 0; 1 or 2 on an error."
    )]
    History(history::History),
    /// Writes one archive for a bug report. It holds no Secret and no bootstrap data.
    Bundle(bundle::Bundle),
    /// Lists the VMs that Mooring made and that have no object, or destroys one.
    Orphans(orphans::Orphans),
    /// Lets a deleting Machine skip its drain, or lets one Machine or Node be repaired although too many have failed.
    Release(release::Release),
    /// Lets the deletions of Machines finish with their VMs left as they are.
    Abandon(abandon::Abandon),
    /// Hands a Machine's VM to this management cluster, after a restore or a move. Any other then loses it.
    Adopt(adopt::Adopt),
    /// Lists the VMs, disks and addresses that deletions have left behind.
    Left(left::ListLeft),
    /// Lists the templates that clones have imported from Content Libraries, or removes some.
    Imports(imports::Imports),
    /// Finds, watches and changes virtual machines.
    #[command(subcommand)]
    Vm(vm::Command),
    /// Shows ESXi hosts, and what depends on one.
    #[command(subcommand)]
    Host(host::Command),
    /// Shows datastores and their free space.
    #[command(subcommand)]
    Datastore(resources::Command),
    /// Shows networks.
    #[command(subcommand)]
    Network(resources::Command),
    /// Shows resource pools and their free memory.
    #[command(subcommand)]
    Pool(resources::Command),
    /// Shows vCenter's recent tasks.
    #[command(subcommand)]
    Task(task::Command),
    /// Shows the gateway's connections to vCenter.
    #[command(subcommand)]
    Connection(connection::Command),
    /// Checks a manifest, or the VSPHERE_* variables, against vCenter, and lists every mistake.
    #[command(after_help = "Exit status: 3 if a check failed, else 0; 1 or 2 on an error.")]
    Check(Box<check::Check>),
    /// Makes and renews the chart's certificates. The chart runs it where Helm cannot see the cluster.
    Certificates(certificates::Certificates),
    /// Runs vcenter-gateway for the vCenter in the GOVC_* variables, until Ctrl-C.
    Gateway {
        /// Further flags of vcenter-gateway, such as --listen.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "FLAGS")]
        flags: Vec<OsString>,
    },
    /// Prints a shell's completion script.
    Completions { shell: clap_complete::Shell },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        Command::Doctor(doctor) => doctor.run(&cli.gateway, cli.output).await,
        Command::Orphans(orphans) => orphans.run(&cli.gateway, cli.output).await,
        Command::Release(release) => release.run(cli.output).await,
        Command::Abandon(abandon) => abandon.run(cli.output).await,
        Command::Adopt(adopt) => adopt.run(&cli.gateway, cli.output).await,
        Command::Left(left) => left.run(cli.output).await,
        Command::Imports(imports) => imports.run(&cli.gateway, cli.output).await,
        Command::Vm(command) => command.run(&cli.gateway, cli.output).await,
        Command::Host(command) => command.run(&cli.gateway, cli.output).await,
        Command::Datastore(resources::Command::List) => {
            resources::list(&cli.gateway, Kind::Datastore, cli.output).await
        }
        Command::Network(resources::Command::List) => {
            resources::list(&cli.gateway, Kind::Network, cli.output).await
        }
        Command::Pool(resources::Command::List) => {
            resources::list(&cli.gateway, Kind::ResourcePool, cli.output).await
        }
        Command::Fleet(fleet) => fleet.run(cli.output).await,
        Command::History(history) => history.run(&cli.gateway, cli.output).await,
        Command::Bundle(bundle) => bundle.run(&cli.gateway, cli.output).await,
        Command::Task(command) => command.run(&cli.gateway, cli.output).await,
        Command::Connection(command) => command.run(&cli.gateway, cli.output).await,
        Command::Check(check) => check.run(&cli.gateway, cli.output).await,
        Command::Certificates(certificates) => certificates.run().await,
        Command::Gateway { flags } => become_gateway(&flags),
        Command::Completions { shell } => print_completions(shell),
    };
    result.unwrap_or_else(|error| {
        // The reader has seen enough, as `head` does.
        if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {}", output::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// The gateway beside this program is of its version, so it comes before one on PATH.
fn become_gateway(flags: &[OsString]) -> Result<ExitCode> {
    const PROGRAM: &str = "vcenter-gateway";
    let beside = env::current_exe().map(|own| own.with_file_name(PROGRAM));
    let program = beside.ok().filter(|path| path.exists()).unwrap_or(PROGRAM.into());
    let mut gateway = std::process::Command::new(program);
    if !flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(b"--log-format")) {
        gateway.arg("--log-format=text");
    }
    Err(gateway.arg("--govc").args(flags).exec())
        .context("cannot run vcenter-gateway, which must be beside mooring or on PATH")
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mooring", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn the_reference_of_commands_is_current() {
        let introduction = "# Commands\n\nThe options of `mooring` itself work with every command. [The `mooring` command](../cli.md) explains what each does.\n";
        let commands = mooring_manual::flags::sections("mooring", &Cli::command());
        mooring_manual::assert_generated("commands.md", &[introduction, &commands].concat());
    }
}
