//! One machine, and a burst of them, by each side in turn.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::Bench;
use crate::{
    bench_env::BenchEnv,
    floor::{Floor, Script},
    life::{Batch, Lap, OWN_WRITES},
    meter::Traffic,
    objects::add_cluster,
    processes::Amounts,
    report::Side,
};

const CLUSTER: &str = "burst";

pub struct Bursts<'a> {
    bench: Bench<'a>,
    script: Script,
}

/// What provisioning and then deleting some machines took.
pub struct Cost {
    pub provisioning: Lap,
    pub deletion: Lap,
    /// These two also cover what was done after the clock had stopped.
    pub cpu: Amounts,
    pub traffic: Traffic,
}

impl Cost {
    /// One machine goes first, unmeasured, so that nobody is timed on a login.
    pub async fn of(
        env: &BenchEnv,
        floor: Option<&Floor<'_>>,
        clusters: &[&str],
        count: usize,
    ) -> Result<Self> {
        let first = Batch::new(env, floor, clusters, 1);
        first.provision().await?;
        first.delete().await?;
        let batch = Batch::new(env, floor, clusters, count);
        env.rest().await?;
        let (traffic, cpu) = (Traffic::so_far(env).await?, env.cpu()?);
        let provisioning = batch.provision().await?;
        batch.expect_vms(count).await?;
        env.rest().await?;
        let deletion = batch.delete().await?;
        batch.expect_vms(0).await?;
        env.rest().await?;
        let cpu = env.cpu()?.since(&cpu);
        Ok(Self { provisioning, deletion, cpu, traffic: traffic.until_now(env).await? })
    }

    pub fn seconds(&self) -> f64 {
        self.provisioning.seconds + self.deletion.seconds
    }
}

impl<'a> Bursts<'a> {
    pub(super) async fn prepared<'s>(
        bench: Bench<'a>,
        slot: &'s mut Option<Self>,
    ) -> Result<&'s Self> {
        if let Some(prepared) = slot {
            return Ok(prepared);
        }
        for env in bench.envs {
            env.start().await?;
            add_cluster(env, CLUSTER, None).await?;
            env.stop().await?;
        }
        let mooring = &bench.envs[0];
        mooring.start().await?;
        Cost::of(mooring, None, &[CLUSTER], 1).await?;
        let script = Script::record(mooring, CLUSTER).await?;
        mooring.stop().await?;
        bench.report.say(format_args!("The floor replays: {}", script.steps().join(", ")));
        bench.report.detail(Side::Floor, "steps", script.steps())?;
        Ok(slot.insert(Self { bench, script }))
    }

    pub async fn one(&self) -> Result<()> {
        const MEASURE: &str = "One machine, created to provisioned";
        let report = self.bench.report;
        for _ in 0..self.bench.options.singles {
            let mut times = BTreeMap::new();
            for (side, cost) in self.round(1).await? {
                times.insert(side, cost.provisioning.seconds);
                report.add(side, &format!("{MEASURE}, s"), cost.provisioning.seconds);
                self.add_calls(side, "One machine, created and deleted", &cost.traffic, 1);
                report.detail(side, MEASURE, cost.traffic)?;
            }
            report.compare(MEASURE, &times);
        }
        Ok(())
    }

    pub async fn many(&self) -> Result<()> {
        let (report, count) = (self.bench.report, self.bench.options.burst);
        let work = format!("Burst of {count}");
        for _ in 0..self.bench.options.repeats {
            let (mut times, mut cpu) = (BTreeMap::new(), BTreeMap::new());
            for (side, cost) in self.round(count).await? {
                let add = |what, value| report.add(side, &format!("{work}: {what}"), value);
                let writes = cost.traffic.writes_to_vsphere_kinds() / count as f64 - OWN_WRITES;
                times.insert(side, cost.seconds());
                cpu.insert(side, cost.cpu.of(BenchEnv::programs(side)));
                self.add_calls(side, &work, &cost.traffic, count);
                add("writes to the vSphere kinds a machine", writes);
                add("provisioned, s", cost.provisioning.seconds);
                add("deleted, s", cost.deletion.seconds);
                add("provisioned and deleted, s", cost.seconds());
                add("own CPU, s", cpu[&side]);
                add("CPU of the whole lab until it rests, s", cost.cpu.total());
                let on_the_clock = cost.provisioning.cpu.plus(cost.deletion.cpu);
                self.bench.add_lab_cpu(side, &work, &on_the_clock);
                report.detail(
                    side,
                    &work,
                    json!({"traffic": cost.traffic, "cpu": on_the_clock}),
                )?;
            }
            report.compare(&format!("{work}: provisioned and deleted"), &times);
            report.compare(&format!("{work}: own CPU"), &cpu);
        }
        Ok(())
    }

    fn add_calls(&self, side: Side, work: &str, traffic: &Traffic, machines: usize) {
        let add = |what, calls: f64| {
            self.bench.report.add(side, &format!("{work}: {what}"), calls / machines as f64)
        };
        add("vCenter calls a machine", traffic.calls() - traffic.task_registrations());
        add("further calls a machine that register its tasks", traffic.task_registrations());
    }

    async fn round(&self, count: usize) -> Result<BTreeMap<Side, Cost>> {
        let mut costs = BTreeMap::new();
        for env in self.bench.envs {
            env.start().await?;
            costs.insert(env.side(), Cost::of(env, None, &[CLUSTER], count).await?);
            env.stop().await?;
        }
        let env = &self.bench.envs[0];
        let floor = Floor::start(env, &self.script).await?;
        costs.insert(Side::Floor, Cost::of(env, Some(&floor), &[CLUSTER], count).await?);
        floor.stop().await?;
        Ok(costs)
    }
}
