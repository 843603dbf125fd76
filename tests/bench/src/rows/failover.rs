//! The leading reconciler is killed, and a machine is waiting when its Lease passes.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mooring_lab::{Service, kubernetes::kind};
use tokio::time::sleep;

use super::Bench;
use crate::{
    bench_env::{BenchEnv, Provider},
    fleet::{Fleet, cluster_name},
    life::Batch,
    objects::add_machine,
    report::Side,
};

const LEASE: &str = "capv-controller-manager-runtime";
const NAMESPACE: &str = "mooring-system";
const LOOK: Duration = Duration::from_millis(20);

pub(super) async fn run(bench: Bench<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
    bench.grow(std::slice::from_mut(fleet), bench.options.fleet).await?;
    let env = fleet.env;
    let Provider::Mooring(mooring) = &env.provider else { bail!("only Mooring has this row") };
    let direct = format!("--kubeconfig={}", env.reconciler_kubeconfig);
    let lease = format!("--leader-election-namespace={NAMESPACE}");
    let electing = [&direct, &lease, "--leader-elect=true"];
    let (first, second) =
        (mooring.another_reconciler("first")?, mooring.another_reconciler("second")?);
    let (mut leader, mut standby) = (&first, &second);
    mooring.gateway.start().await?;
    leader.restart_with(&electing).await?;
    let cluster = cluster_name(0);
    for round in 0..bench.options.repeats {
        leader.shows("mooring_leader", 1).await?;
        standby.restart_with(&electing).await?;
        let warm = Batch::new(env, None, &[&cluster], 1);
        warm.provision().await?;
        warm.delete().await?;
        env.rest().await?;
        let seconds = take_over(env, leader, &cluster, &format!("waiting-{round}")).await?;
        let measure = format!(
            "A leader dies with {} machines: from the Lease's passing to the next clone, s",
            bench.options.fleet
        );
        bench.report.add(Side::Mooring, &measure, seconds);
        (leader, standby) = (standby, leader);
    }
    leader.stop().await?;
    env.stop().await
}

async fn take_over(env: &BenchEnv, leader: &Service, cluster: &str, machine: &str) -> Result<f64> {
    let holder = async || {
        anyhow::Ok(
            env.management
                .kube()
                .in_namespace(NAMESPACE)
                .get(kind::LEASE, LEASE)
                .await?
                .text("/spec/holderIdentity")
                .to_owned(),
        )
    };
    let clones = async || anyhow::Ok(env.vcenter.calls().await?["CloneVM_Task"]);
    let (dead, before) = (holder().await?, clones().await?);
    leader.kill().await?;
    add_machine(env, cluster, machine).await?;
    while holder().await? == dead {
        sleep(LOOK).await;
    }
    let passed = Instant::now();
    while clones().await? == before {
        sleep(LOOK).await;
    }
    Ok(passed.elapsed().as_secs_f64())
}
