//! `mooring`: the gateway's command-line client, and the operator's diagnosis.
//!
//! Each command is a module with its arguments and a `run`, and has one variant in
//! [`Command`]. They share `gateway` and `kubernetes` for calls, and `output` for printing.

mod abandon;
mod doctor;
mod gateway;
mod kubernetes;
mod orphans;
mod output;
mod release;
mod vm;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{gateway::GatewayFlags, output::Format};

/// Looks at Cluster API machines and their vSphere VMs, and ends the waits that need a person.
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
    /// Joins Machines, VMs and Nodes, and says what each unhealthy one waits for. It only reads.
    #[command(
        after_help = "Exit status: 3 if something needs a person, else 0; 1 or 2 on an error."
    )]
    Doctor(doctor::Doctor),
    /// Lists the VMs that Mooring made and that have no object, or destroys one.
    Orphans(orphans::Orphans),
    /// Lets a deleting Machine go undrained, or one Machine or Node past the brake on repairs.
    Release(release::Release),
    /// Lets a Machine's deletion finish with its VM left as it is.
    Abandon(abandon::Abandon),
    /// Lists and finds virtual machines.
    #[command(subcommand)]
    Vm(vm::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        Command::Doctor(doctor) => doctor.run(&cli.gateway, cli.output).await,
        Command::Orphans(orphans) => orphans.run(&cli.gateway, cli.output).await,
        Command::Release(release) => release.run(cli.output).await,
        Command::Abandon(abandon) => abandon.run(cli.output).await,
        Command::Vm(command) => command.run(&cli.gateway, cli.output).await,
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
