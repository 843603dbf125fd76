//! `mooring`: the gateway's command-line client.
//!
//! Each group of commands is a module with its arguments and a `run`, and has one
//! variant in [`Command`]. They share `gateway` for calls and `output` for printing.

mod gateway;
mod output;
mod vm;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{gateway::GatewayFlags, output::Format};

/// Looks at vSphere through vcenter-gateway.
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
    /// Lists and finds virtual machines.
    #[command(subcommand)]
    Vm(vm::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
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
