//! The benchmark. `docs/performance.md` gives its method.

mod api;
mod bench_env;
mod fleet;
mod floor;
mod life;
mod meter;
mod objects;
mod options;
mod processes;
mod renaming;
mod report;
mod rows;
mod workloads;

use anyhow::{Result, anyhow};
use clap::Parser;
use mooring_lab::{fresh_directory, repository, stop_everything};

use crate::{options::Options, report::Report};

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    options.check()?;
    let directory = fresh_directory(repository()?.join(".lab/bench"))?;
    let json = options.json.clone().unwrap_or_else(|| directory.join("results.json"));
    let report = Report::new(json)?;
    let outcome = tokio::select! {
        outcome = rows::run(&options, &directory, &report) => outcome,
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    stop_everything();
    println!("\n{}\nThe logs are in {}.", report.table(), directory.display());
    outcome
}
