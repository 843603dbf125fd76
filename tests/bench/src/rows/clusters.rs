//! Many small clusters, each with a workload API, at a tenth of their number and in full.

use std::time::Instant;

use anyhow::{Result, ensure};
use mooring_lab::product;
use tokio::{process::Command, time::sleep};

use super::{Bench, detection};
use crate::{
    bench_env::BenchEnv, fleet::Fleet, meter::Traffic, processes, report::Side,
    workloads::Workloads,
};

pub(super) async fn run(bench: Bench<'_>) -> Result<()> {
    let (options, report, env) = (bench.options, bench.report, &bench.envs[0]);
    let workloads = Workloads::start(&env.directory).await?;
    let mut fleet = Fleet::found(env, options.cluster_size, Some(&workloads)).await?;
    let mut costs = vec![];
    for count in [options.clusters.div_ceil(10), options.clusters] {
        bench.grow(std::slice::from_mut(&mut fleet), count * options.cluster_size).await?;
        let work = format!("{count} clusters of {}", options.cluster_size);
        let add = |what, value| report.add(Side::Mooring, &format!("{work}: {what}"), value);
        add("restart, s", fleet.start_provider().await?);
        env.rest().await?;

        let (before, cpu) = (Traffic::so_far(env).await?, env.cpu()?);
        sleep(options.idle_window).await;
        let (cpu, traffic) = (env.cpu()?.since(&cpu), before.until_now(env).await?);
        let (cores, megabytes) = (
            cpu.of(BenchEnv::programs(Side::Mooring)) / options.idle_window.as_secs_f64(),
            env.memory("VmRSS")?,
        );
        add("idle, cores", cores);
        add("memory, MB", megabytes);
        add("idle writes but to Leases", traffic.writes_but_to_leases());
        add("`mooring fleet`, s", time_fleet_command(env, count).await?);
        report.detail(
            Side::Mooring,
            &work,
            (cpu, traffic, processes::memory(&env.directory, "VmRSS")?),
        )?;
        costs.push([cores, megabytes].map(|cost| cost / count as f64));
        if count == options.clusters {
            detection::measure(
                bench,
                &mut fleet,
                &format!("{work}: VM destroyed to not ready"),
                options.destructions,
            )
            .await?;
        }
        env.stop().await?;
    }
    for (index, cost) in ["idle CPU", "memory"].iter().enumerate() {
        report.add(
            Side::Mooring,
            &format!("A cluster's {cost} among all, × that among a tenth"),
            costs[1][index] / costs[0][index],
        );
    }
    Ok(())
}

async fn time_fleet_command(env: &BenchEnv, clusters: usize) -> Result<f64> {
    let (mut mooring, started) = (Command::new(product("mooring")?), Instant::now());
    let printed = mooring
        .args(["fleet", "-o", "json", "--kubeconfig", &env.management.kubeconfig])
        .output()
        .await?;
    let seconds = started.elapsed().as_secs_f64();
    let listed: Vec<serde_json::Value> = serde_json::from_slice(&printed.stdout)?;
    ensure!(listed.len() == clusters, "it lists {} clusters", listed.len());
    Ok(seconds)
}
