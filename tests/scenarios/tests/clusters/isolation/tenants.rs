//! One cluster's vCenter, guest or API misbehaves.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually, is_full,
    kubernetes::kind,
    vcenter::{Fault, FaultKind, VCenter},
    within,
};
use serde_json::json;

use super::stayed_within_its_memory;
use crate::support::{
    break_a_webhook, calls_of,
    repairs::{destroy, guest, reconcile_with, workload_api_is},
};

pub async fn a_slow_vcenter_holds_up_no_other(env: &ClusterEnv) -> Result<()> {
    let (machines, workers) = if is_full() { (100, 32) } else { (12, 2) };
    env.reconciler.restart_with(&[&format!("--vspherevm-concurrency={workers}")]).await?;
    env.bare_cluster("c").create().await?.provision("m").await?;
    let slow = VCenter::start(&env.directory, &[]).await?;
    let plan = env.bare_cluster("slow").set("VSPHERE_SERVER", &slow.address);
    let cluster = plan.set("VSPHERE_TLS_THUMBPRINT", &slow.trust.sha1).create().await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "slow", "VCenterAvailable", "True").await?;

    let delay = Fault::new(FaultKind::Delay).on("RetrievePropertiesEx");
    let delay = slow.inject(delay.lasting(Duration::from_secs(20))).await?;
    for number in 0..machines {
        cluster.add_machine(&format!("slow-{number}"), json!({})).await?;
    }
    eventually("every machine to wait for the slow vCenter", async || {
        ensure!(env.kube.names(kind::VSPHERE_VM).await?.len() > machines);
        Ok(())
    })
    .await?;
    slow.struck(delay).await?;

    destroy(env, "m").await?;
    let start = Instant::now();
    // Its turn behind the others would come after twice as long.
    within(Duration::from_secs(50), "the loss to show", async || {
        env.kube.get(kind::VSPHERE_VM, "m").await?.has("Ready", "False")
    })
    .await?;
    eprintln!("beside {machines} slow machines, a loss showed after {:.2?}", start.elapsed());
    Ok(())
}

pub async fn a_guest_that_flaps_costs_little(env: &ClusterEnv) -> Result<()> {
    const LAST: u8 = 75;
    env.bare_cluster("c").create().await?.provision("m").await?;
    env.kube.event("m", "Provisioned", &[]).await?;
    let spent = async || {
        let waits = calls_of(env, "WaitForUpdatesEx").await?;
        let calls = env.vcenter.calls_but_waits().await?.values().sum::<u64>();
        anyhow::Ok([env.reconciler_network.writes().await?.len() as u64, calls, waits])
    };

    let (before, start) = (spent().await?, Instant::now());
    let mut ticks = tokio::time::interval(Duration::from_millis(200));
    for number in 1..=LAST {
        ticks.tick().await;
        guest(env, "m", |guest| guest.address = Some(format!("198.51.100.{number}"))).await?;
    }
    let last = format!("now has 198.51.100.{LAST}");
    env.kube.complaint(kind::VSPHERE_MACHINE, "m", "GuestNetworkHealthy", &[&last]).await?;

    let (after, seconds) = (spent().await?, start.elapsed().as_secs());
    let [writes, calls, waits] = [0, 1, 2].map(|index| after[index] - before[index]);
    eprintln!("in {seconds} s: {writes} writes and Events, {calls} calls, and {waits} waits");
    // Three changes are shown at once, and then one in 20 s.
    let shown = 4 + seconds / 20;
    assert!(writes <= 6 * shown && calls <= 2 * shown && waits <= 15 + 2 * seconds);
    Ok(())
}

pub async fn a_workload_api_that_throttles_or_floods_is_no_partition(
    env: &ClusterEnv,
) -> Result<()> {
    const PAUSE: u32 = 5;
    reconcile_with(env, &[]).await?;
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    workload_api_is(env, &cluster, "Reachable", &[]).await?;
    let network = &cluster.workload()?.network;

    network.throttle(PAUSE).await?;
    let times = eventually("four attempts", async || {
        let own = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
        assert!(own.has("WorkloadAPIReachable", "False").is_err(), "429 is no partition");
        let times = network.throttled().await?;
        ensure!(times.len() >= 4, "{times:?}");
        Ok(times)
    })
    .await?;
    assert!(times[3] - times[2] >= f64::from(PAUSE), "{times:?}");

    network.flood().await?;
    workload_api_is(env, &cluster, "AccessRefused", &["--memory-limit"]).await?;
    stayed_within_its_memory(env)?;
    network.heal().await?;
    workload_api_is(env, &cluster, "Reachable", &[]).await
}

pub async fn a_reconcile_that_fails_is_logged_with_its_object_and_trace(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let _closed = break_a_webhook(env, "CREATE", "vspherevms").await?;
    cluster.add_machine("m", json!({})).await?;

    let line = env.reconciler.logs(&["the reconcile failed", "down.mooring.test"]).await?;
    let object = format!(r#""object":"{}/m""#, env.kube.namespace);
    for field in [r#""controller":"machine""#, &object, r#""trace_id":""#] {
        assert!(line.contains(field), "{line}");
    }
    Ok(())
}
