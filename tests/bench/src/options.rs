//! The command line.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};
use humantime::parse_duration;

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Row {
    /// One machine, from created to provisioned
    One,
    /// A burst of machines, provisioned and then deleted
    Burst,
    /// That burst, with its workload clusters reachable and cut off
    CutOff,
    /// Calls and writes of an idle fleet
    Idle,
    /// A restart with a fleet, and the memory after it
    Restart,
    /// A burst in a large cluster, beside one in an empty cluster
    Crowded,
    /// From the passing of a dead leader's Lease until the next change
    Failover,
    /// From a VM's destruction until its VSphereMachine is not ready
    Detection,
    /// CPU and memory per machine, in a fleet and in a large one. It runs only if named
    Scale,
    /// Lookups in the gateway alone
    Gateway,
    /// Many small clusters with Nodes and Leases. It runs only if named, and alone
    Clusters,
    /// An idle fleet in a vCenter full of other people's VMs. It runs only if named, and alone
    Busy,
    /// A rolling update with slow clones and boots. It runs only if named, and alone
    Rolling,
}

/// Each of these needs a lab of its own.
const ALONE: [Row; 3] = [Row::Clusters, Row::Busy, Row::Rolling];

/// Measures Mooring in the lab, beside a bare client and, if given, another provider.
#[derive(Debug, Parser)]
pub struct Options {
    /// The rows to measure [default: all but scale, clusters, busy and rolling]
    #[arg(long, value_delimiter = ',', value_name = "ROWS")]
    only: Vec<Row>,
    /// Another provider: a directory with the program `start`, and CRDs and webhooks in *.yaml
    #[arg(long, value_name = "DIRECTORY")]
    pub peer: Option<PathBuf>,
    /// How often each burst, restart and run of lookups is repeated
    #[arg(long, default_value_t = 3, value_parser = count())]
    pub repeats: usize,
    /// How often one machine is provisioned
    #[arg(long, default_value_t = 9, value_parser = count())]
    pub singles: usize,
    /// The machines in a burst
    #[arg(long, default_value_t = 200, value_parser = count())]
    pub burst: usize,
    /// The workload clusters that are cut off
    #[arg(long, default_value_t = 20, value_parser = count())]
    pub cut_clusters: usize,
    /// The machines in the fleet, and in each cluster of the large one
    #[arg(long, default_value_t = 1000, value_parser = count())]
    pub fleet: usize,
    /// The machines in the large fleet
    #[arg(long, default_value_t = 10_000, value_parser = count())]
    pub large_fleet: usize,
    /// How many small clusters there are
    #[arg(long, default_value_t = 500, value_parser = count())]
    pub clusters: usize,
    /// The machines in each of those
    #[arg(long, default_value_t = 20, value_parser = count())]
    pub cluster_size: usize,
    /// How long an idle fleet is watched, at a tenth of its size and at its full size
    #[arg(long, default_value = "90s", value_parser = parse_duration)]
    pub idle_window: Duration,
    /// How many VMs of the fleet are destroyed, one at a time
    #[arg(long, default_value_t = 200, value_parser = count())]
    pub destructions: usize,
    /// The VMs in vCenter for the rows gateway and busy
    #[arg(long, default_value_t = 40_000, value_parser = count())]
    pub vms: usize,
    /// How many guests of a busy vCenter change each second
    #[arg(long, default_value_t = 100, value_parser = count())]
    pub churn: usize,
    /// The workers in a rolling update
    #[arg(long, default_value_t = 100, value_parser = count())]
    pub workers: usize,
    /// How long a clone takes in that update
    #[arg(long, default_value = "30s", value_parser = parse_duration)]
    pub clone_time: Duration,
    /// How long a guest takes to boot in it
    #[arg(long, default_value = "20s", value_parser = parse_duration)]
    pub boot_time: Duration,
    /// The calls a second at which the gateway's latency is taken
    #[arg(long, default_value_t = 10_000, value_parser = count())]
    pub rate: usize,
    /// How long each run of calls to the gateway lasts
    #[arg(long, default_value = "3s", value_parser = parse_duration)]
    pub lookup_window: Duration,
    /// What is added to every vCenter call
    #[arg(long, default_value = "20ms", value_parser = parse_duration)]
    pub latency: Duration,
    /// How long one row may take
    #[arg(long, default_value = "1h", value_parser = parse_duration)]
    pub limit: Duration,
    /// Where to write every sample [default: .lab/bench/results.json]
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

/// The lab has addresses for no more VMs than this.
fn count() -> RangedU64ValueParser<usize> {
    (1..=60_000).into()
}

impl Options {
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        Row::value_variants().iter().copied().filter(|row| self.wants(*row))
    }

    pub fn wants(&self, row: Row) -> bool {
        self.only.contains(&row)
            || self.only.is_empty() && row != Row::Scale && !ALONE.contains(&row)
    }

    pub fn check(&self) -> Result<()> {
        let (detection, scale) = (self.wants(Row::Detection), self.wants(Row::Scale));
        ensure!(!(detection && scale), "scale needs the VMs that detection destroys: run it apart");
        ensure!(
            !detection || self.destructions < self.fleet,
            "--destructions must be below --fleet"
        );
        ensure!(!scale || self.fleet < self.large_fleet, "--large-fleet must be above --fleet");
        ensure!(
            self.only.len() == 1 || !ALONE.iter().any(|row| self.wants(*row)),
            "clusters, busy and rolling each need a lab of their own: run them apart"
        );
        ensure!(!self.lookup_window.is_zero(), "--lookup-window must be above zero");
        Ok(())
    }
}
