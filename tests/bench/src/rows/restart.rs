//! A start from nothing, until every VM has been looked at.

use std::{collections::BTreeMap, time::Instant};

use anyhow::Result;
use serde_json::json;

use super::Bench;
use crate::{bench_env::BenchEnv, fleet::Fleet, floor, meter::Traffic, processes, report::Side};

pub struct Restart {
    pub seconds: f64,
    pub own_cpu: f64,
    pub megabytes: f64,
}

pub(super) async fn run(bench: Bench<'_>, fleets: &mut [Fleet<'_>]) -> Result<()> {
    let size = bench.options.fleet;
    bench.grow(fleets, size).await?;
    let work = format!("Restart with {size} machines");
    for _ in 0..bench.options.repeats {
        let mut times = BTreeMap::new();
        for fleet in &*fleets {
            times.insert(fleet.env.side(), measure(bench, fleet).await?.seconds);
            fleet.env.stop().await?;
        }
        let env = fleets[0].env;
        env.rest().await?;
        let (cpu, started) = (env.cpu()?, Instant::now());
        floor::list_once(env).await?;
        let seconds = started.elapsed().as_secs_f64();
        times.insert(Side::Floor, seconds);
        bench.add_lab_cpu(Side::Floor, &work, &env.cpu()?.since(&cpu));
        bench.report.add(Side::Floor, &format!("{work}: all verified, s"), seconds);
        bench.report.compare(&format!("{work}: all verified"), &times);
    }
    Ok(())
}

/// Leaves the provider running.
pub(super) async fn measure(bench: Bench<'_>, fleet: &Fleet<'_>) -> Result<Restart> {
    let (env, side) = (fleet.env, fleet.env.side());
    let work = format!("Restart with {} machines", fleet.vms.len());
    env.rest().await?;
    let (before, start) = (Traffic::so_far(env).await?, env.cpu()?);
    let seconds = fleet.start_provider().await?;
    let on_the_clock = env.cpu()?.since(&start);
    env.rest().await?;
    let own_cpu = env.cpu()?.since(&start).of(BenchEnv::programs(side));
    let (traffic, megabytes) = (before.until_now(env).await?, env.memory("VmRSS")?);

    let add = |what, value| bench.report.add(side, &format!("{work}: {what}"), value);
    add("all verified, s", seconds);
    add("vCenter calls", traffic.calls());
    add("writes but to Leases", traffic.writes_but_to_leases());
    add("own CPU, s", own_cpu);
    bench.add_lab_cpu(side, &work, &on_the_clock);
    add("memory, MB", megabytes);
    add("peak memory, MB", env.memory("VmHWM")?);
    let memory = processes::memory(&env.directory, "VmRSS")?;
    bench.report.detail(
        side,
        &work,
        json!({"traffic": traffic, "cpu": on_the_clock, "memory": memory}),
    )?;
    Ok(Restart { seconds, own_cpu, megabytes })
}
