//! Whether a machine costs more in a large fleet than in a small one.

use anyhow::Result;

use super::{Bench, burst::Cost, restart};
use crate::{
    bench_env::BenchEnv,
    fleet::{Fleet, cluster_name},
    report::percentile,
};

const COSTS: [&str; 3] =
    ["CPU a machine in a restart", "memory a machine", "CPU a machine in a burst"];

pub(super) async fn run(bench: Bench<'_>, fleets: &mut [Fleet<'_>]) -> Result<()> {
    let (small, large) = (bench.options.fleet, bench.options.large_fleet);
    for fleet in fleets {
        let side = fleet.env.side();
        let (before, after) =
            (costs(bench, fleet, small).await?, costs(bench, fleet, large).await?);
        for (cost, (before, after)) in COSTS.iter().zip(before.iter().zip(after)) {
            let measure = format!("With {large} machines: {cost}, × that with {small}");
            bench.report.add(side, &measure, after / before);
        }
    }
    Ok(())
}

/// The median of each of [`COSTS`].
async fn costs(bench: Bench<'_>, fleet: &mut Fleet<'_>, size: usize) -> Result<[f64; 3]> {
    bench.grow(std::slice::from_mut(fleet), size).await?;
    let (env, side, count) = (fleet.env, fleet.env.side(), bench.options.burst);
    let work = format!("Burst of {count} among {size} machines");
    let mut rounds = vec![];
    for _ in 0..bench.options.repeats {
        let restart = restart::measure(bench, fleet).await?;
        let burst = Cost::of(env, None, &[&cluster_name(0)], count).await?;
        let cpu = burst.cpu.of(BenchEnv::programs(side));
        let add = |what, value| bench.report.add(side, &format!("{work}: {what}"), value);
        add("provisioned and deleted, s", burst.seconds());
        add("own CPU, s", cpu);
        add("peak memory, MB", env.memory("VmHWM")?);
        bench.add_lab_cpu(side, &work, &burst.provisioning.cpu.plus(burst.deletion.cpu));
        bench.report.detail(side, &work, burst.cpu)?;
        env.stop().await?;
        rounds.push([restart.own_cpu / size as f64, restart.megabytes / size as f64, cpu]);
    }
    Ok([0, 1, 2].map(|cost| percentile(&Vec::from_iter(rounds.iter().map(|it| it[cost])), 50)))
}
