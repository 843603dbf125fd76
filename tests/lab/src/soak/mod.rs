//! Weeks of a bad network in an hour: rounds of overlapping faults over several
//! clusters. After each round everything is mended, and must come right by itself.

mod drill;
mod faults;
mod report;
mod survey;

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;

pub use self::report::Report;
use self::{faults::FaultInjector, survey::Witness};
use crate::{Cluster, ClusterEnv, Fixture, within};

const WORKERS: usize = 3;

/// After a partition of about a minute, Cluster API leaves `RemoteConnectionProbe` false until its
/// resync, which comes every ten minutes.
const RECOVERY_LIMIT: Duration = Duration::from_secs(720);

const RECONCILER_ARGUMENTS: &[&str] = &[
    "--missing-vm-grace=10s",
    "--replace-after-stale-lease=30s",
    "--replace-after-unreadable-lease=45s",
    // At this rate of faults the brake would rightly stop all repair, and wait for a person.
    "--brake-percent=100",
    // One process must last the whole run, on a machine that may be starved of CPU.
    "--leader-elect-lease-duration=90s",
    "--leader-elect-renew-deadline=60s",
];

pub struct Plan {
    pub clusters: usize,
    /// Rounds go on until there have been this many faults and this much time has passed.
    pub faults: usize,
    pub duration: Duration,
    pub faults_per_round: usize,
    /// The longest time from one fault to the next.
    pub spacing: Duration,
    /// Fixes the dice, though not the timing.
    pub seed: u64,
    /// Whether the management cluster is its own, so that it may stop the webhooks and use other namespaces.
    pub is_alone: bool,
}

/// Runs the soak, and fails unless it finds nothing. The report is current whenever this is dropped.
pub async fn run(
    env: &ClusterEnv,
    plan: &Plan,
    report: &RefCell<Report>,
    tell: impl Fn(&str),
) -> Result<()> {
    env.reconciler.restart_with(RECONCILER_ARGUMENTS).await?;
    let clusters = try_join_all((0..plan.clusters).map(async |n| {
        let cluster = env.cluster(&format!("soak{n}")).workers(WORKERS).create().await?;
        cluster.running(1, WORKERS).await?;
        anyhow::Ok(cluster)
    }))
    .await?;
    report.borrow_mut().measure(env)?;

    let witness = Witness::new(env, report);
    let rounds = async {
        let mut injector = FaultInjector::new(env, &clusters, &witness, plan);
        let start = Instant::now();
        while start.elapsed() < plan.duration || report.borrow().fault_count() < plan.faults {
            for _ in 0..plan.faults_per_round {
                let (fault, subject) = injector.strike().await?;
                *report.borrow_mut().faults.entry(fault).or_default() += 1;
                tell(&format!("{:>5} s  {fault} {subject}", start.elapsed().as_secs()));
                tokio::time::sleep(injector.up_to(plan.spacing)).await;
            }
            injector.mend_all().await?;
            let took = recover(env, &clusters, injector.wanted_workers(), report).await?;
            witness.review_deletions().await?;
            report.borrow_mut().end_round(env, took)?;
            tell(&format!(
                "{:>5} s  all is well, {} s after the mending",
                start.elapsed().as_secs(),
                took.as_secs()
            ));
        }
        try_join_all(clusters.iter().map(Cluster::delete)).await?;
        recover(env, &[], &[], report).await?;
        env.nothing_left().await
    };
    env.unless_broken(async {
        tokio::select! {
            ended = rounds => ended,
            Err(error) = witness.watch() => Err(error),
        }
    })
    .await?;
    let wrongly_destroyed = &report.borrow().wrongly_destroyed;
    ensure!(wrongly_destroyed.is_empty(), "wrongly destroyed: {wrongly_destroyed:?}");
    Ok(())
}

/// Waits for a survey that finds nothing. What is still there at the limit goes into the report.
async fn recover(
    env: &ClusterEnv,
    clusters: &[Cluster<'_>],
    workers: &[usize],
    report: &RefCell<Report>,
) -> Result<Duration> {
    let start = Instant::now();
    let mut last = survey::Findings::default();
    let recovered = within(RECOVERY_LIMIT, "everything to come right", async || {
        // A survey is dear, and the awaited work needs the CPU.
        tokio::time::sleep(Duration::from_secs(1)).await;
        last = survey::take(env, clusters, workers).await?;
        ensure!(last == survey::Findings::default(), "{last:#?}");
        Ok(())
    })
    .await;
    report.borrow_mut().findings = last;
    recovered.map(|()| start.elapsed())
}
