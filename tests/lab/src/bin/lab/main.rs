//! `lab`: starts the lab, steers it while it runs, and gives the demo.

mod demo;
mod environment;
mod order;
mod progress;
mod record;
mod server;
mod soak;

use std::{env, process::ExitCode};

use anyhow::Result;
use clap::Parser;
use mooring_lab::{repository, stop_everything, tools};

use crate::order::Order;

/// A management cluster, a simulated vCenter and Mooring, all on loopback
#[derive(Parser)]
#[command(name = "lab")]
enum Command {
    /// Walk through a cluster's life in a lab of its own
    Demo,
    /// Start the lab with the cluster `demo`, and leave it running
    Up,
    #[command(flatten)]
    Order(Order),
    /// Cause overlapping faults for an hour in a lab of its own, and report what stuck or leaked
    Soak(soak::Options),
    /// Run a release in a lab of its own, and save what it stores for the upgrade scenarios
    Record(record::Options),
    /// Fetch or build the outside programs, and print where they are
    Tools {
        /// Which ones [default: all]
        names: Vec<String>,
    },
    /// Be the process that `up` leaves running
    #[command(hide = true)]
    Serve,
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = run(Command::parse()).await;
    stop_everything();
    outcome.unwrap_or_else(|error| {
        eprintln!("lab: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> Result<ExitCode> {
    // The socket's path is relative, since an absolute one can exceed the system's limit.
    env::set_current_dir(repository()?)?;
    match command {
        Command::Demo => demo::run().await?,
        Command::Up => return server::launch().await,
        Command::Soak(options) => soak::run(options).await?,
        Command::Record(options) => record::run(options).await?,
        Command::Serve => server::serve().await?,
        Command::Order(order) => print!("{}", server::send(&order).await?),
        Command::Tools { mut names } => {
            if names.is_empty() {
                names.extend(tools::names().map(String::from));
            }
            for name in names {
                println!("{}", tools::path(&name).await?.display());
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
