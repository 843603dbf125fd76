//! The chart's alerts and dashboard, against the metrics that there are.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    Chart, ClusterEnv, Prometheus, TempDirEnv, eventually, output, repository, tools,
    vcenter::{Fault, FaultKind},
    within,
};
use serde_json::{Value, json};
use tokio::process::Command;

pub async fn every_metric_that_is_named_is_served(env: &ClusterEnv) -> Result<()> {
    env.gateway.restart_with(&["--vcenter-heartbeat=1s"]).await?;
    let prometheus = Prometheus::start(env).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    let machines = |state| format!("mooring_machines{{state=\"{state}\"}}");
    env.reconciler.shows(&machines("ready"), 1).await?;

    let chart = Chart::of_the_lab().await?;
    let dashboard: Value =
        serde_json::from_slice(&chart.files("ConfigMap", "mooring-dashboard")?["mooring.json"])?;
    let text = format!("{dashboard} {}", chart.get("PrometheusRule", "mooring")?["spec"]);
    let named: BTreeSet<_> = (text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(|word| word.starts_with("mooring_") || word.starts_with("gateway_"))
        .collect();
    assert!(named.len() > 15, "{named:?}");
    for name in named {
        answers(&prometheus, name, "").await?;
    }
    let panels = dashboard["panels"].as_array().context("no panels")?;
    for target in panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten() {
        let [expression, legend] = ["expr", "legendFormat"].map(|key| target[key].as_str());
        let (expression, legend) = expression.zip(legend).context("a target is incomplete")?;
        answers(&prometheus, &expression.replace("$__rate_interval", "5m"), legend).await?;
    }
    eventually("every alert to be evaluated, and quiet", async || {
        let alerts = prometheus.alerts().await?;
        ensure!(!alerts.is_empty(), "no alerts");
        let loud = alerts.iter().find(|it| it["health"] != "ok" || it["state"] != "inactive");
        ensure!(loud.is_none(), "{loud:?}");
        Ok(())
    })
    .await?;

    env.vcenter.govc(&["vm.power", "-off", "m"]).await?;
    env.reconciler.shows(&machines("not_ready"), 1).await?;
    env.reconciler.shows(&machines("ready"), 0).await?;

    // Only a vCenter that answers keeps the age low, and a machine that it cannot make grows older.
    let fault = env.vcenter.inject(Fault::new(FaultKind::Unavailable)).await?;
    cluster.add_machine("waiting", json!({})).await?;
    env.reconciler.shows(&machines("provisioning"), 1).await?;
    answers(&prometheus, "gateway_inventory_age_seconds > 4", "").await?;
    answers(&prometheus, "mooring_machines_longest_seconds{state=\"provisioning\"} > 1", "")
        .await?;
    env.vcenter.clear(fault).await?;
    answers(&prometheus, "max(gateway_inventory_age_seconds) < 3", "").await
}

/// Waits for an expression to give a series with every `{{label}}` of a legend.
async fn answers(prometheus: &Prometheus, expression: &str, legend: &str) -> Result<()> {
    within(Duration::from_secs(120), expression, async || {
        let series = prometheus.query(expression).await?;
        let labels = &series.first().context("no series")?["metric"];
        for label in legend.split("{{").filter_map(|part| Some(part.split_once("}}")?.0)) {
            ensure!(labels[label].is_string(), "no {label} in {labels}");
        }
        Ok(())
    })
    .await
}

pub async fn promtool_sees_each_alert_fire(_: &TempDirEnv) -> Result<()> {
    let (rules, cases) = ("charts/mooring/monitoring/alerts.yaml", "tests/data/alerts.yaml");
    for arguments in [["check", "rules", rules], ["test", "rules", cases]] {
        let mut promtool = Command::new(tools::installed("promtool")?);
        output(promtool.current_dir(repository()?).args(arguments)).await?;
    }
    let cases = std::fs::read_to_string(repository()?.join(cases))?;
    let groups = &Chart::of_the_lab().await?.get("PrometheusRule", "mooring")?["spec"]["groups"];
    for rule in groups[0]["rules"].as_array().context("no rules")? {
        let name = rule["alert"].as_str().context("no name")?;
        assert!(cases.contains(name), "no case has {name}");
    }
    Ok(())
}
