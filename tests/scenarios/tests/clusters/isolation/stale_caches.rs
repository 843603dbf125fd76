//! A list or a watch of the management cluster hangs.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind, throughout};

use crate::support::{
    ELECTING,
    cli::{self, NEEDS_A_PERSON},
    is_running,
};

const STALE_CACHES: &str = "mooring_stale_caches";

async fn lead(env: &ClusterEnv, timeout: &str) -> Result<()> {
    let lease = format!("--leader-election-id={}", env.kube.namespace);
    let timeout = format!("--stale-cache-timeout={timeout}");
    env.reconciler.restart_with(&[ELECTING, &[&lease, &timeout]].concat()).await
}

pub async fn a_silent_watch_is_reported_and_nothing_rests_on_it(env: &ClusterEnv) -> Result<()> {
    lead(env, "1h").await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;

    env.reconciler_network.stall("machinehealthchecks").await?;
    env.reconciler.shows(STALE_CACHES, 1).await?;
    assert!(env.reconciler.probe("readinessProbe").await.is_err());
    env.reconciler.probe("livenessProbe").await?;
    eventually("doctor to name the kind", async || {
        let report = cli::mooring(env, "doctor", "").await?;
        let is_named = report.printed.contains("these kinds: MachineHealthCheck");
        ensure!(report.status == NEEDS_A_PERSON && is_named, "{report:?}");
        Ok(())
    })
    .await?;
    env.kube.delete(kind::MACHINE, "m").await?;
    throughout(Duration::from_secs(4), "the VM runs", async || is_running(env, "m").await).await?;

    env.reconciler_network.heal().await?;
    env.kube.gone(kind::MACHINE, "m").await?;
    env.reconciler.shows(STALE_CACHES, 0).await?;
    env.reconciler.probe("readinessProbe").await
}

pub async fn a_leader_whose_list_is_never_answered_gives_way(env: &ClusterEnv) -> Result<()> {
    env.reconciler_network.stall("vspheremachines").await?;
    lead(env, "1s").await?;
    assert!(!env.reconciler.ended().await?.success());
    env.reconciler.logs(&["gives way to another: VSphereMachine"]).await?;
    let lease = env.kube.get(kind::LEASE, &env.kube.namespace).await?;
    assert_eq!(lease.text("/spec/holderIdentity"), "");
    Ok(())
}
