//! Create, delete and replace, disturbed at each of their steps in turn. The
//! steps are learnt from an undisturbed run, and so is the state to end in.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv, Scenario, eventually,
    kubernetes::{Object, kind},
    vcenter::{Fault, FaultKind},
};
use serde_json::{Value, json};

const RECONCILER_ARGUMENTS: &[&str] = &[
    // A killed gateway can forget that it saw a VM destroyed, which is then only missing.
    "--missing-vm-grace=1s",
    "--workload-probe-interval=1s",
    "--node-lease-timeout=3s",
    "--replace-after-stale-lease=3s",
    "--brake-percent=100",
];

pub fn scenarios() -> Vec<Scenario> {
    let mut scenarios = Vec::new();
    for operation in [Operation::Replace, Operation::Delete, Operation::Create] {
        let shares = operation.shares();
        for share in 0..if mooring_lab::is_full() { shares } else { 1 } {
            let name =
                format!("crash_sweep::{operation:?}_{}_of_{shares}", share + 1).to_lowercase();
            scenarios.push(Scenario::new(&name, async move |env: &ClusterEnv| {
                sweep(env, operation, share).await
            }));
        }
    }
    scenarios
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Create,
    Delete,
    /// A worker's VM is destroyed in vCenter, and a successor joins.
    Replace,
}

impl Operation {
    /// Its points are dealt into so many shares, of about six. `make test` plays half of the first.
    fn shares(self) -> usize {
        match self {
            Self::Create => 6,
            Self::Delete => 4,
            Self::Replace => 12,
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Victim {
    Reconciler,
    Gateway,
}

/// The nth call of a vCenter method, counting from 1.
type Call = (String, u32);

#[derive(Debug)]
enum Point {
    KillAfterWrite(Victim, usize),
    KillAfterChange(Victim, Call),
    LoseReply(Call),
}

async fn sweep(env: &ClusterEnv, operation: Operation, share: usize) -> Result<()> {
    env.reconciler.restart_with(RECONCILER_ARGUMENTS).await?;
    let cluster = match operation {
        Operation::Replace => env.cluster("c").workers(1).create().await?,
        _ => env.bare_cluster("c").create().await?,
    };
    let run = Run { env, cluster: &cluster, operation };
    // The first run pays for what happens once per cluster, and so is not typical.
    run.undisturbed("first").await?;
    let (points, expected) = run.undisturbed("typical").await?;

    let (mut played, mut reached) = (0, 0);
    let stride =
        if mooring_lab::is_full() { operation.shares() } else { 2 * operation.shares() + 1 };
    for (n, point) in points.iter().enumerate().skip(share).step_by(stride) {
        let struck = run.disturbed(&format!("m{n}"), point, &expected).await;
        played += 1;
        reached += usize::from(struck.with_context(|| format!("at {point:?}"))?);
    }
    eprintln!(
        "          {operation:?}: {} points, {played} played, {reached} reached",
        points.len()
    );
    // Passes merge by chance, so a run can end in fewer steps than the typical one.
    ensure!(2 * reached > played, "only {reached} of {played} points were reached");
    Ok(())
}

struct Run<'a> {
    env: &'a ClusterEnv,
    cluster: &'a Cluster<'a>,
    operation: Operation,
}

impl Run<'_> {
    /// Returns the points at which the run could have been disturbed, and its end state.
    async fn undisturbed(&self, name: &str) -> Result<(Vec<Point>, Value)> {
        let (env, subject) = (self.env, self.prepare(name).await?);
        let writes = env.reconciler_network.writes().await?.len();
        let requests = env.vcenter.requests("").await?.len();
        let booted = env.vcenter.guests().await?.len();
        self.begin(&subject).await?;
        self.complete(&subject).await?;

        let mut points = Vec::new();
        let victims = [Victim::Reconciler, Victim::Gateway];
        let writes = env.reconciler_network.writes().await?.len() - writes;
        for victim in victims {
            points.extend((1..=writes).map(|n| Point::KillAfterWrite(victim, n)));
        }
        let mut counts = BTreeMap::new();
        for request in env.vcenter.requests("").await?.split_off(requests) {
            let nth =
                counts.entry(request.method.clone()).and_modify(|count| *count += 1).or_insert(1);
            let call = (request.method, *nth);
            if call.0.ends_with("_Task") || call.0 == "ShutdownGuest" {
                points.extend(victims.map(|victim| Point::KillAfterChange(victim, call.clone())));
            }
            points.push(Point::LoseReply(call));
        }
        let state = self.end_state(booted).await?;
        self.tidy(&subject).await?;
        Ok((points, state))
    }

    /// Returns whether the run got as far as the point.
    async fn disturbed(&self, name: &str, point: &Point, expected: &Value) -> Result<bool> {
        let (env, subject) = (self.env, self.prepare(name).await?);
        let booted = env.vcenter.guests().await?.len();
        let fault = |kind, (method, nth): &Call| {
            env.vcenter.inject(Fault::new(kind).on(method).from_nth(*nth).times(1))
        };
        match point {
            Point::KillAfterWrite(_, n) => env.reconciler_network.cut_after_writes(*n).await?,
            Point::KillAfterChange(_, call) => drop(fault(FaultKind::HoldReply, call).await?),
            Point::LoseReply(call) => drop(fault(FaultKind::LoseReply, call).await?),
        }
        let is_reached = async || {
            anyhow::Ok(
                env.reconciler_network.has_tripped().await?
                    || env.vcenter.faults().await?[0]["hits"] == 1,
            )
        };
        self.begin(&subject).await?;
        tokio::select! {
            completed = self.complete(&subject) => completed?,
            Ok(()) = eventually("the point", async || is_reached().await?.then_some(()).context("not yet")) => {}
        }
        let reached = is_reached().await?;
        let victim = match point {
            Point::KillAfterWrite(victim, _) | Point::KillAfterChange(victim, _) if reached => {
                Some(match victim {
                    Victim::Reconciler => &env.reconciler,
                    Victim::Gateway => &env.gateway,
                })
            }
            _ => None,
        };
        if let Some(victim) = victim {
            victim.kill().await?;
        }
        env.reconciler_network.heal().await?;
        env.vcenter.clear_all().await?;
        if let Some(victim) = victim {
            victim.start().await?;
        }

        self.complete(&subject).await?;
        eventually("the undisturbed run's end state", async || {
            let state = self.end_state(booted).await?;
            ensure!(state == *expected, "{state:#}\nin place of {expected:#}");
            Ok(())
        })
        .await?;
        self.tidy(&subject).await?;
        Ok(reached)
    }

    /// Returns the name of the machine that the operation is about.
    async fn prepare(&self, name: &str) -> Result<String> {
        match self.operation {
            Operation::Create => Ok(name.to_owned()),
            Operation::Delete => Ok(self.cluster.provision(name).await?.name),
            Operation::Replace => {
                self.cluster.running(1, 1).await?;
                self.cluster.workers().await?.pop().context("no worker")
            }
        }
    }

    async fn begin(&self, subject: &str) -> Result<()> {
        match self.operation {
            Operation::Create => self.cluster.add_machine(subject, json!({})).await,
            Operation::Delete => self.env.kube.delete(kind::MACHINE, subject).await,
            Operation::Replace => self.env.vcenter.govc(&["vm.destroy", subject]).await.map(drop),
        }
    }

    async fn complete(&self, subject: &str) -> Result<()> {
        if let Operation::Create = self.operation {
            return self.cluster.provisioned(subject).await.map(drop);
        }
        for kind in [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
            self.env.kube.gone(kind, subject).await?;
        }
        match self.operation {
            Operation::Replace => self.cluster.running(1, 1).await,
            _ => Ok(()),
        }
    }

    async fn tidy(&self, subject: &str) -> Result<()> {
        match self.operation {
            Operation::Create => self.cluster.delete_machine(subject).await,
            _ => Ok(()),
        }
    }

    /// Everything that exists, without the names, ids and times in which two runs must differ.
    async fn end_state(&self, booted_before: usize) -> Result<Value> {
        let vcenter = &self.env.vcenter;
        let guests = vcenter.guests().await?;
        let vms = vcenter.vms().await?.into_iter().map(|vm| {
            let boots = guests.iter().find(|guest| guest.vm == vm.name).map(|guest| guest.boots);
            let keys: Vec<_> = vm.extra_config.keys().collect();
            json!([
                vm.power_state,
                boots,
                vm.cpus,
                vm.memory_mib,
                vm.disks_gib,
                vm.macs.len(),
                keys
            ])
        });
        let mut state = json!({
            "VMs": sorted(vms),
            "guests booted": guests.len() - booted_before,
            "Machines": self.cluster.machines().await?.len(),
        });
        for kind in [kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
            state[kind.name] = sorted(self.env.kube.list(kind).await?.iter().map(outline));
        }
        Ok(state)
    }
}

fn outline(object: &Object) -> Value {
    let keys = |map: &Value| json!(map.as_object().map(|map| map.keys().collect::<Vec<_>>()));
    json!({
        "deleting": object.is_deleting(),
        "finalizers": object["metadata"]["finalizers"],
        "spec": keys(&object["spec"]),
        "addresses": object["status"]["addresses"].as_array().map(Vec::len),
        "conditions": sorted(object.conditions().into_iter().map(|c| json!([c.r#type, c.status, c.reason]))),
    })
}

fn sorted(values: impl Iterator<Item = Value>) -> Value {
    let mut texts: Vec<_> = values.map(|value| value.to_string()).collect();
    texts.sort();
    texts.into()
}
