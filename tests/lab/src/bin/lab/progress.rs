//! The steps that `lab up` and the demo share, and how a step is shown.

use std::{
    io::{Write, stdout},
    path::Path,
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result};
use mooring_lab::{Cluster, ClusterEnv, Fixture, kubernetes::Management};

/// Prints what is being done, and then how long it took.
pub async fn step<T>(title: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    print!("{title:.<72}");
    stdout().flush()?;
    let start = Instant::now();
    let outcome = work.await;
    println!(
        "{:5.1} s{}",
        start.elapsed().as_secs_f32(),
        if outcome.is_ok() { "" } else { "  failed" }
    );
    outcome
}

pub async fn start_env(directory: &Path) -> Result<ClusterEnv> {
    let management =
        step("Start the management cluster and Cluster API", Management::start(directory)).await?;
    step(
        "Start the simulated vCenter, the gateway and the reconciler",
        ClusterEnv::start(directory, Arc::new(management), None),
    )
    .await
}

pub async fn start_cluster(env: &ClusterEnv) -> Result<Cluster<'_>> {
    let cluster = step(
        "Apply tests/lab/cluster.yaml as the cluster demo",
        env.cluster("demo").workers(2).create(),
    )
    .await?;
    step(
        "Wait for one control plane machine and two workers to run",
        watched(env, cluster.running(1, 2)),
    )
    .await?;
    Ok(cluster)
}

/// Does some work, unless the environment breaks first. A failure leaves the environment's state beside its logs.
pub async fn watched<T>(env: &ClusterEnv, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = env.unless_broken(work).await;
    if outcome.is_err() {
        // The first failure is the one to report, and may be why this fails too.
        let _ = env.save_state().await;
    }
    outcome.with_context(|| format!("see the logs in {}", env.directory.display()))
}
