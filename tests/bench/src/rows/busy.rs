//! What other people's VMs cost, while their guests keep changing.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::time::sleep;

use super::{Bench, detection};
use crate::bench_env::BenchEnv;
use crate::fleet::Fleet;
use crate::meter::Traffic;
use crate::processes;
use crate::report::Side;

const MACHINES: usize = 100;
const VMS_AT_ONCE: usize = 1000;

pub(super) async fn run(bench: Bench<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
    let (options, report, env) = (bench.options, bench.report, fleet.env);
    bench.grow(std::slice::from_mut(fleet), MACHINES).await?;
    let names: Vec<_> = (0..options.vms).map(|n| format!("stranger-{n:05}")).collect();
    for some in names.chunks(VMS_AT_ONCE) {
        env.vcenter.add_strangers(&fleet.vms[0], some).await?;
    }
    env.vcenter.compress().await?;
    env.rest().await?;
    let work = format!("Among {} other VMs", options.vms);
    let add = |what: &str, value| report.add(Side::Mooring, &format!("{work}: {what}"), value);
    let since = async |before: &BTreeMap<String, u64>| -> Result<_> {
        let now = env.vcenter.traffic().await?;
        Ok(["sentBytes", "plainBytes", "guestChanges"].map(|key| (now[key] - before[key]) as f64))
    };

    let (before, cpu) = (env.vcenter.traffic().await?, env.cpu()?);
    add("restart, s", fleet.start_provider().await?);
    add("restart: own CPU, s", env.cpu()?.since(&cpu).of(BenchEnv::programs(Side::Mooring)));
    let [sent, plain, _] = since(&before).await?;
    add("restart: MB from vCenter", sent / 1e6);
    add("restart: bytes, × those uncompressed", sent / plain);
    env.rest().await?;

    let seconds = options.idle_window.as_secs_f64();
    let (before, calls, cpu) =
        (env.vcenter.traffic().await?, Traffic::so_far(env).await?, env.cpu()?);
    // It goes on while VMs are destroyed.
    env.vcenter.start_churn(options.churn, options.limit).await?;
    sleep(options.idle_window).await;
    let (cpu, [sent, plain, changes]) = (env.cpu()?.since(&cpu), since(&before).await?);
    add("guests changed a second", changes / seconds);
    add("cores", cpu.of(BenchEnv::programs(Side::Mooring)) / seconds);
    add("vCenter calls a second", calls.until_now(env).await?.calls() / seconds);
    add("kB a second from vCenter", sent / 1e3 / seconds);
    add("bytes, × those uncompressed", sent / plain);
    add("memory, MB", env.memory("VmRSS")?);
    report.detail(Side::Mooring, &work, (cpu, processes::memory(&env.directory, "VmRSS")?))?;

    detection::measure(bench, fleet, &format!("{work}: VM destroyed to not ready"), MACHINES / 2)
        .await?;
    env.stop().await
}
