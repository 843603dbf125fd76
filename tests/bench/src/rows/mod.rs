//! Runs the chosen rows. Between two measurements every provider is stopped.

mod burst;
mod busy;
mod clusters;
mod crowded;
mod cut_off;
mod detection;
mod failover;
mod gateway;
mod idle;
mod restart;
mod rolling;
mod scale;

use std::path::Path;

use anyhow::{Context, Result};
use tokio::time::timeout;

use self::burst::Bursts;
use crate::{
    bench_env::BenchEnv,
    fleet::Fleet,
    options::{Options, Row},
    processes::Amounts,
    report::{Report, Side},
};

/// What every row needs.
#[derive(Clone, Copy)]
struct Bench<'a> {
    options: &'a Options,
    report: &'a Report,
    /// Mooring's, and then the peer's.
    envs: &'a [BenchEnv],
}

pub async fn run(options: &Options, directory: &Path, report: &Report) -> Result<()> {
    report.say("Starting the lab");
    let mut envs = vec![BenchEnv::set_up(directory, None, options).await?];
    if let Some(peer) = &options.peer {
        envs.push(BenchEnv::set_up(directory, Some(peer), options).await?);
    }
    let bench = Bench { options, report, envs: &envs };
    let (mut bursts, mut fleets) = (None, vec![]);
    for row in options.rows() {
        report.say(format_args!("Row {row:?}"));
        let measured = timeout(options.limit, measure(bench, row, &mut bursts, &mut fleets)).await;
        report.save()?;
        measured
            .context("it took longer than --limit")
            .flatten()
            .with_context(|| format!("row {row:?}"))?;
    }
    Ok(())
}

/// What one row sets up is kept for the next.
async fn measure<'a>(
    bench: Bench<'a>,
    row: Row,
    bursts: &mut Option<Bursts<'a>>,
    fleets: &mut Vec<Fleet<'a>>,
) -> Result<()> {
    match row {
        Row::One => Bursts::prepared(bench, bursts).await?.one().await,
        Row::Burst => Bursts::prepared(bench, bursts).await?.many().await,
        Row::CutOff => cut_off::run(bench).await,
        Row::Idle => idle::run(bench, bench.founded(fleets).await?).await,
        Row::Restart => restart::run(bench, bench.founded(fleets).await?).await,
        Row::Failover => failover::run(bench, &mut bench.founded(fleets).await?[0]).await,
        Row::Clusters => clusters::run(bench).await,
        Row::Busy => busy::run(bench, &mut bench.founded(fleets).await?[0]).await,
        Row::Rolling => rolling::run(bench).await,
        Row::Crowded => crowded::run(bench, &mut bench.founded(fleets).await?[0]).await,
        Row::Detection => detection::run(bench, bench.founded(fleets).await?).await,
        Row::Scale => scale::run(bench, bench.founded(fleets).await?).await,
        Row::Gateway => gateway::run(bench, &bench.founded(fleets).await?[0]).await,
    }
}

impl<'a> Bench<'a> {
    async fn founded<'f>(self, fleets: &'f mut Vec<Fleet<'a>>) -> Result<&'f mut [Fleet<'a>]> {
        for env in &self.envs[fleets.len()..] {
            fleets.push(Fleet::found(env, self.options.fleet, None).await?);
        }
        Ok(fleets)
    }

    async fn grow(self, fleets: &mut [Fleet<'_>], size: usize) -> Result<()> {
        for fleet in fleets.iter_mut().filter(|fleet| fleet.vms.len() < size) {
            fleet.grow(size).await?;
            self.report.say(format_args!("{:7} has {size} machines", fleet.env.side()));
        }
        Ok(())
    }

    /// Shows whose limit a time is.
    fn add_lab_cpu(self, side: Side, work: &str, cpu: &Amounts) {
        let programs: [(_, &[&str]); 2] = [
            ("the simulator", &["vcenter"]),
            ("the API server and etcd", &["kube-apiserver", "etcd"]),
        ];
        for (who, programs) in programs {
            self.report.add(side, &format!("{work}: CPU of {who}, s"), cpu.of(programs));
        }
    }
}
