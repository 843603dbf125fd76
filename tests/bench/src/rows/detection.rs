//! How soon a VSphereMachine stops being ready, once its VM is destroyed.

use std::time::{Duration, Instant};

use anyhow::Result;
use mooring_lab::kubernetes::kind;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::Bench;
use crate::{fleet::Fleet, report::percentile};

/// A provider that has not noticed by then is asked no further.
const TIMEOUT: Duration = Duration::from_secs(45);
/// Between two destructions, for the first to be dealt with.
const PAUSE: Duration = Duration::from_millis(50);

pub(super) async fn run(bench: Bench<'_>, fleets: &mut [Fleet<'_>]) -> Result<()> {
    let options = bench.options;
    bench.grow(fleets, options.fleet).await?;
    let work = format!("VM destroyed to not ready, with {} machines", options.fleet);
    for fleet in fleets {
        let env = fleet.env;
        fleet.start_provider().await?;
        env.rest().await?;
        measure(bench, fleet, &work, options.destructions).await?;
        env.stop().await?;
    }
    Ok(())
}

/// The provider must be running. The fleet loses those VMs.
pub(super) async fn measure(
    bench: Bench<'_>,
    fleet: &mut Fleet<'_>,
    work: &str,
    count: usize,
) -> Result<()> {
    let (report, env, side) = (bench.report, fleet.env, fleet.env.side());
    let mut watch = env.api.watch(kind::VSPHERE_MACHINE).await?;
    let (mut times, mut reasons) = (vec![], vec![]);
    for _ in 0..count {
        let Some(vm) = fleet.vms.pop() else { break };
        let started = Instant::now();
        env.vcenter.destroy_running(&vm).await?;
        let noticed = timeout(TIMEOUT, async {
            loop {
                let machine = watch.next().await?.object;
                if let (true, Ok(ready)) =
                    (machine.name() == vm.name, machine.has("Ready", "False"))
                {
                    return anyhow::Ok(ready.reason);
                }
            }
        });
        let Ok(reason) = noticed.await else {
            break;
        };
        times.push(started.elapsed().as_secs_f64());
        reasons.push(reason?);
        sleep(PAUSE).await;
    }

    let add = |what: &str, value| report.add(side, &format!("{work}: {what}"), value);
    if times.len() < count {
        add(&format!("noticed before one went unseen for {TIMEOUT:?}"), times.len() as f64);
    } else {
        add("median, s", percentile(&times, 50));
        add(&format!("p99 of {}, s", times.len()), percentile(&times, 99));
    }
    reasons.dedup();
    report.detail(side, work, json!({"seconds": times, "reasons": reasons}))?;
    Ok(())
}
