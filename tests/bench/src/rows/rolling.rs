//! A rolling update under Cluster API's own controllers, with clones and boots that take time.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use mooring_lab::kubernetes::kind;
use mooring_lab::vcenter::{Behaviour, Fault, FaultKind};
use serde_json::json;
use tokio::time::Instant;

use super::Bench;
use crate::bench_env::{BenchEnv, Provider};
use crate::objects::is_provisioned;
use crate::report::{Side, percentile};

const MAX_SURGE: usize = 10;

/// When a watch first showed each of these.
#[derive(Default)]
struct Life {
    has_bootstrap_data: Option<Instant>,
    has_owner: Option<Instant>,
    provisioned: Option<Instant>,
    deleting: Option<Instant>,
    gone: Option<Instant>,
}

impl Life {
    /// From the moment at which Cluster API has done its part.
    fn provisioning(&self) -> Option<f64> {
        Some((self.provisioned? - self.has_bootstrap_data?.max(self.has_owner?)).as_secs_f64())
    }

    fn deletion(&self) -> Option<f64> {
        Some((self.gone? - self.deleting?).as_secs_f64())
    }
}

pub(super) async fn run(bench: Bench<'_>) -> Result<()> {
    let (options, report, env) = (bench.options, bench.report, &bench.envs[0]);
    let Provider::Mooring(mooring) = &env.provider else { bail!("only Mooring has this row") };
    env.start().await?;
    let surge = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": MAX_SURGE, "maxUnavailable": 0}});
    let plan = mooring.cluster("rolling").workers(options.workers);
    let plan =
        plan.patch(kind::MACHINE_DEPLOYMENT, json!({"spec": {"rollout": {"strategy": surge}}}));
    let cluster = plan.create().await?;
    cluster.running(1, options.workers).await?;
    let old = cluster.workers().await?;
    env.vcenter.inject(Fault::new(FaultKind::SlowClone).lasting(options.clone_time)).await?;
    let boot_millis = options.boot_time.as_millis().try_into()?;
    env.vcenter.guests_behave("*", Behaviour { boot_millis, ..Behaviour::default() }).await?;
    env.rest().await?;
    report.say(format_args!("{} workers run", old.len()));

    let (cpu, started) = (env.cpu()?, Instant::now());
    let (lives, ()) = tokio::try_join!(follow(env, &old), cluster.start_rollout("new", json!({})))?;
    let (seconds, cpu) = (started.elapsed().as_secs_f64(), env.cpu()?.since(&cpu));

    let unavoidable = (options.clone_time + options.boot_time).as_secs_f64();
    let new = lives.iter().filter(|(name, _)| !old.contains(name)).map(|(_, life)| life);
    let provisioning: Vec<_> =
        new.filter_map(Life::provisioning).map(|it| it - unavoidable).collect();
    let deletion: Vec<_> = lives.values().filter_map(Life::deletion).collect();
    let work = format!("Rolling update of {}", options.workers);
    let add = |what: &str, value| report.add(Side::Mooring, &format!("{work}: {what}"), value);
    add("whole update, s", seconds);
    add("own CPU, s", cpu.of(BenchEnv::programs(Side::Mooring)));
    add("cores that the whole lab used", cpu.total() / seconds);
    for (name, percent) in [("median", 50), ("p99", 99)] {
        add(&format!("added to clone and boot, {name}, s"), percentile(&provisioning, percent));
        add(&format!("deletion, {name}, s"), percentile(&deletion, percent));
    }
    report.detail(
        Side::Mooring,
        &work,
        json!({"provisioning": provisioning, "deletion": deletion, "cpu": cpu}),
    )?;
    env.stop().await
}

/// Watches every machine until the old ones have gone.
async fn follow(env: &BenchEnv, old: &[String]) -> Result<BTreeMap<String, Life>> {
    let (mut machines, mut own) =
        tokio::try_join!(env.api.watch(kind::MACHINE), env.api.watch(kind::VSPHERE_MACHINE))?;
    let mut lives = BTreeMap::<String, Life>::new();
    while !old.iter().all(|name| lives.get(name).is_some_and(|life| life.gone.is_some())) {
        let event = tokio::select! {
            event = machines.next() => event?,
            event = own.next() => event?,
        };
        let (object, now) = (&event.object, Instant::now());
        let life = lives.entry(object.name().to_owned()).or_default();
        let note = |moment: &mut Option<Instant>, has_come: bool| {
            *moment = moment.or(has_come.then_some(now))
        };
        if object["kind"] == kind::MACHINE.name {
            note(
                &mut life.has_bootstrap_data,
                object["spec"]["bootstrap"]["dataSecretName"].is_string(),
            );
        } else {
            let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
            note(&mut life.has_owner, owners.any(|owner| owner["kind"] == kind::MACHINE.name));
            note(&mut life.provisioned, is_provisioned(object));
            note(&mut life.deleting, object.is_deleting());
            note(&mut life.gone, event.r#type == "DELETED");
        }
    }
    Ok(lives)
}
