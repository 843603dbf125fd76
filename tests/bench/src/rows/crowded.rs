//! Whether a burst costs more in a large cluster than in an empty one.

use anyhow::Result;

use super::Bench;
use super::burst::Cost;
use crate::bench_env::BenchEnv;
use crate::fleet::{Fleet, cluster_name};
use crate::objects::{add_cluster, remove_cluster};
use crate::report::Side;

const EMPTY: &str = "empty";

pub(super) async fn run(bench: Bench<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
    let (options, env) = (bench.options, fleet.env);
    bench.grow(std::slice::from_mut(fleet), options.fleet).await?;
    fleet.start_provider().await?;
    add_cluster(env, EMPTY, None).await?;
    let cpu_in = async |cluster: &str| -> Result<f64> {
        let cost = Cost::of(env, None, &[cluster], options.burst).await?;
        Ok(cost.cpu.of(BenchEnv::programs(Side::Mooring)))
    };
    let work = format!("Burst of {} in a cluster of {}", options.burst, options.fleet);
    for _ in 0..options.repeats {
        let (empty, crowded) = (cpu_in(EMPTY).await?, cpu_in(&cluster_name(0)).await?);
        let add = |what, value| bench.report.add(Side::Mooring, &format!("{work}: {what}"), value);
        add("own CPU, s", crowded);
        add("own CPU, × that in an empty one", crowded / empty);
    }
    remove_cluster(env, EMPTY).await?;
    env.stop().await
}
