//! A burst over many clusters, whose workload APIs answer in one run and are silent in the next.

use anyhow::Result;
use futures::future::try_join_all;
use mooring_lab::kubernetes::Cut;

use super::{Bench, burst::Cost};
use crate::objects::{add_cluster, remove_cluster};

pub(super) async fn run(bench: Bench<'_>) -> Result<()> {
    let (options, report) = (bench.options, bench.report);
    let names: Vec<_> = (0..options.cut_clusters).map(|n| format!("far-{n}")).collect();
    let clusters: Vec<_> = names.iter().map(String::as_str).collect();
    let work = format!("Burst of {} over {} clusters", options.burst, clusters.len());
    for env in bench.envs {
        // The management API, which has no Nodes, stands in for each workload API.
        let network = env.management.proxy(&env.directory, "workload-apiproxy").await?;
        env.start().await?;
        try_join_all(clusters.iter().map(|name| add_cluster(env, name, Some(&network.kubeconfig))))
            .await?;
        env.stop().await?;
        let seconds = async || -> Result<f64> {
            env.start().await?;
            let cost = Cost::of(env, None, &clusters, options.burst).await?;
            env.stop().await.map(|()| cost.seconds())
        };
        let add = |what, value| report.add(env.side(), &format!("{work}: {what}"), value);
        for _ in 0..options.repeats {
            let undisturbed = seconds().await?;
            add("all reachable, s", undisturbed);
            network.cut(Cut::Everyone).await?;
            let cut_off = seconds().await?;
            network.heal().await?;
            add("all cut off, s", cut_off);
            add("all cut off, × reachable", cut_off / undisturbed);
        }
        env.start().await?;
        try_join_all(clusters.iter().map(|name| remove_cluster(env, name))).await?;
        env.stop().await?;
    }
    Ok(())
}
