//! `make soak`.

use std::{cell::RefCell, time::Duration};

use anyhow::{Result, anyhow};
use clap::Args;
use mooring_lab::{fresh_directory, repository, soak};
use tokio::signal::unix::{SignalKind, signal};

use crate::progress::{start_env, watched};

#[derive(Args)]
pub struct Options {
    /// The least time to go on for
    #[arg(long, default_value = "1h", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// The least number of faults to cause
    #[arg(long, default_value_t = 200)]
    faults: usize,
    /// How many workload clusters to run
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    clusters: u8,
    /// The seed of the dice that choose the faults [default: random]
    #[arg(long)]
    seed: Option<u64>,
}

pub async fn run(options: Options) -> Result<()> {
    let plan = soak::Plan {
        clusters: options.clusters.into(),
        faults: options.faults,
        duration: options.duration,
        faults_per_round: 15,
        is_alone: true,
        spacing: Duration::from_secs(16),
        seed: options.seed.unwrap_or_else(|| fastrand::u64(..)),
    };
    let env = start_env(&fresh_directory(repository()?.join(".lab/soak"))?).await?;
    println!("Soaking with seed {}; the logs are in .lab/soak", plan.seed);

    let report = RefCell::default();
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let outcome = tokio::select! {
        outcome = watched(&env, soak::run(&env, &plan, &report, |line| println!("{line}"))) => outcome,
        _ = interrupt.recv() => Err(anyhow!("interrupted: the findings are those of the last completed round")),
        _ = terminate.recv() => Err(anyhow!("terminated: the findings are those of the last completed round")),
    };
    print!("\n{}", report.borrow());
    outcome
}
