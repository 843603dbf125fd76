//! The gateway alone, asked for VMs by BIOS UUID, beside its empty health call.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use mooring_proto::v1::{
    LookupVirtualMachineRequest, VmIdentity, lookup_virtual_machine_response::Answer,
    virtual_machine_service_client::VirtualMachineServiceClient,
};
use tokio::{task::JoinSet, time::sleep};
use tonic::transport::Channel;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use super::Bench;
use crate::{
    bench_env::Provider,
    fleet::Fleet,
    processes::BENCH,
    report::{Side, percentile},
};

const CALLERS: usize = 64;
/// Below the gateway's limit for one client. The wait for a turn counts as latency.
const MOST_IN_FLIGHT: usize = 200;

#[derive(Clone)]
struct Caller {
    channel: Channel,
    /// With none, it makes the health call.
    uuids: Option<Arc<[String]>>,
}

pub(super) async fn run(bench: Bench<'_>, fleet: &Fleet<'_>) -> Result<()> {
    let (options, report, env) = (bench.options, bench.report, fleet.env);
    let Provider::Mooring(mooring) = &env.provider else { bail!("a peer has no gateway") };
    let copies = fleet.copy_vms("other", fleet.vms.len()..options.vms).await?;
    let mut uuids: Vec<_> =
        fleet.vms.iter().chain(&copies).map(|vm| vm.bios_uuid.clone()).collect();
    // They are random, so this shuffles the VMs.
    uuids.sort_by_key(|uuid| uuid.chars().rev().collect::<String>());
    let work = format!("Gateway with {} VMs", uuids.len());
    let add = |side, what: &str, value| report.add(side, &format!("{work}: {what}"), value);

    env.rest().await?;
    let (cpu, started) = (env.cpu()?, Instant::now());
    mooring.gateway.start().await?;
    let channel = mooring.channel()?;
    let lookups = Caller { channel: channel.clone(), uuids: Some(uuids.into()) };
    while let Err(error) = lookups.call(0).await {
        ensure!(mooring.gateway.is_running(), "{error:#}");
        sleep(Duration::from_millis(100)).await;
    }
    add(Side::Mooring, "inventory loaded, s", started.elapsed().as_secs_f64());
    let loading = env.cpu()?.since(&cpu);
    add(Side::Mooring, "loading: own CPU, s", loading.of(&["gateway"]));
    add(Side::Mooring, "loading: CPU of the simulator, s", loading.of(&["vcenter"]));
    env.rest().await?;

    let asked = async || anyhow::Ok(env.vcenter.calls_but_waits().await?.values().sum::<u64>());
    let before = asked().await?;
    let sides = [(Side::Mooring, lookups), (Side::Floor, Caller { channel, uuids: None })];
    let latency = format!("p99 at {} calls a second", options.rate);
    for _ in 0..options.repeats {
        let mut slowest = std::collections::BTreeMap::new();
        for (side, caller) in &sides {
            let cpu = env.cpu()?;
            let (calls, seconds) = caller.flat_out(options.lookup_window).await?;
            let cpu = env.cpu()?.since(&cpu);
            add(*side, "calls a second, flat out", (calls / seconds).round());
            add(*side, "gateway's CPU a call, µs", cpu.of(&["gateway"]) * 1e6 / calls);
            add(*side, "client's CPU a call, µs", cpu.of(&[BENCH]) * 1e6 / calls);
            let p99 = percentile(&caller.paced(options.rate, options.lookup_window).await?, 99);
            add(*side, &format!("{latency}, ms"), p99 * 1e3);
            slowest.insert(*side, p99);
        }
        report.compare(&format!("{work}: {latency}"), &slowest);
    }
    add(Side::Mooring, "vCenter calls but the long poll", (asked().await? - before) as f64);
    add(Side::Mooring, "memory, MB", env.memory("VmRSS")?);
    add(Side::Mooring, "peak memory, MB", env.memory("VmHWM")?);
    env.stop().await
}

impl Caller {
    /// A lookup fails unless it finds the VM that it asked for.
    async fn call(&self, number: usize) -> Result<()> {
        let Some(uuids) = &self.uuids else {
            HealthClient::new(self.channel.clone()).check(HealthCheckRequest::default()).await?;
            return Ok(());
        };
        let uuid = &uuids[number % uuids.len()];
        let identity = Some(VmIdentity { bios_uuid: uuid.clone(), ..VmIdentity::default() });
        let request = LookupVirtualMachineRequest { identity, ..Default::default() };
        let reply = VirtualMachineServiceClient::new(self.channel.clone())
            .lookup_virtual_machine(request)
            .await?;
        match reply.into_inner().answer {
            Some(Answer::Present(found))
                if found.vm.as_ref().is_some_and(|vm| vm.bios_uuid == *uuid) =>
            {
                Ok(())
            }
            other => bail!("the lookup of {uuid} gave {other:?}"),
        }
    }

    /// Returns the calls made, and the seconds that they took.
    async fn flat_out(&self, window: Duration) -> Result<(f64, f64)> {
        let (mut callers, started) = (JoinSet::new(), Instant::now());
        for first in 0..CALLERS {
            let caller = self.clone();
            callers.spawn(async move {
                let mut made = 0;
                while started.elapsed() < window {
                    caller.call(first + made * CALLERS).await?;
                    made += 1;
                }
                anyhow::Ok(made)
            });
        }
        let made = callers.join_all().await.into_iter().sum::<Result<usize>>()?;
        Ok((made as f64, started.elapsed().as_secs_f64()))
    }

    /// Returns each call's seconds, from when it was due: a late start counts against it.
    async fn paced(&self, rate: usize, window: Duration) -> Result<Vec<f64>> {
        let total = (rate as f64 * window.as_secs_f64()).ceil() as usize;
        let (mut calls, mut times, started) = (JoinSet::new(), vec![], Instant::now());
        for number in 0..total {
            let mut due = started + Duration::from_secs_f64(number as f64 / rate as f64);
            if due > Instant::now() {
                tokio::time::sleep_until(due.into()).await;
            }
            // The timer wakes once a millisecond, and that lateness is not the gateway's.
            due = Instant::now().min(due + Duration::from_millis(2));
            while let Some(ended) = if calls.len() < MOST_IN_FLIGHT {
                calls.try_join_next()
            } else {
                calls.join_next().await
            } {
                times.push(ended??);
            }
            let caller = self.clone();
            calls.spawn(
                async move { caller.call(number).await.map(|()| due.elapsed().as_secs_f64()) },
            );
        }
        calls.join_all().await.into_iter().chain(times.into_iter().map(Ok)).collect()
    }
}
