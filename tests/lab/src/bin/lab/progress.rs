//! The steps that `lab up` and the demo share, and how a step is shown.

use std::{
    io::{Write, stdout},
    path::Path,
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result};
use mooring_lab::{Cluster, Site, Stage, kubernetes::Management};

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

pub async fn start_site(directory: &Path) -> Result<Site> {
    let management =
        step("Start the management cluster and Cluster API", Management::start(directory)).await?;
    step(
        "Start the simulated vCenter, the gateway and the reconciler",
        Site::start(directory, Arc::new(management), None),
    )
    .await
}

pub async fn start_cluster(site: &Site) -> Result<Cluster<'_>> {
    let cluster = step(
        "Apply tests/lab/cluster.yaml as the cluster demo",
        site.cluster("demo").workers(2).create(),
    )
    .await?;
    step(
        "Wait for one control plane machine and two workers to run",
        watched(site, cluster.running(1, 2)),
    )
    .await?;
    Ok(cluster)
}

/// Does some work, unless the site breaks first. A failure leaves the site's state beside its logs.
pub async fn watched<T>(site: &Site, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = site.unless_broken(work).await;
    if outcome.is_err() {
        // The first failure is the one to report, and may be why this fails too.
        let _ = site.save_state().await;
    }
    outcome.with_context(|| format!("see the logs in {}", site.directory.display()))
}
