//! What a fleet that needs nothing costs, at two sizes.

use anyhow::Result;
use tokio::time::sleep;

use super::Bench;
use crate::{bench_env::BenchEnv, fleet::Fleet, meter::Traffic};

pub(super) async fn run(bench: Bench<'_>, fleets: &mut [Fleet<'_>]) -> Result<()> {
    let (options, report) = (bench.options, bench.report);
    for size in [options.fleet.div_ceil(10), options.fleet] {
        bench.grow(fleets, size).await?;
        let work = format!("Idle for {:?} with {size} machines", options.idle_window);
        for fleet in &*fleets {
            let (env, side) = (fleet.env, fleet.env.side());
            fleet.start_provider().await?;
            env.rest().await?;
            let (before, cpu) = (Traffic::so_far(env).await?, env.cpu()?);
            sleep(options.idle_window).await;
            let (cpu, traffic) = (env.cpu()?.since(&cpu), before.until_now(env).await?);
            let megabytes = env.memory("VmRSS")?;
            env.stop().await?;
            let add = |what, value| report.add(side, &format!("{work}: {what}"), value);
            add("vCenter calls", traffic.calls());
            add("writes but to Leases", traffic.writes_but_to_leases());
            add("own CPU, s", cpu.of(BenchEnv::programs(side)));
            add("memory at the end, MB", megabytes);
            report.detail(side, &work, traffic)?;
        }
    }
    Ok(())
}
