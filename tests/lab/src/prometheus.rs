//! A real Prometheus, which scrapes an environment as the chart's ServiceMonitor would have it.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Chart, ClusterEnv, http::Http, paths::write, ports::Port, process::Process, tools};

pub struct Prometheus {
    api: Http,
    _process: Process,
    _port: Port,
}

impl Prometheus {
    /// It evaluates the chart's PrometheusRule, and does not start if that is malformed.
    pub async fn start(env: &ClusterEnv) -> Result<Self> {
        let (chart, directory) = (Chart::of_the_lab().await?, &env.directory);
        let monitor = &chart.get("ServiceMonitor", "mooring")?["spec"];
        let selector = monitor["selector"]["matchLabels"].as_object().context("no selector")?;
        let mut jobs = vec![];
        for service in chart.all("Service") {
            let (metadata, ports) = (&service["metadata"], service["spec"]["ports"].as_array());
            let is_selected = selector.iter().all(|(key, value)| metadata["labels"][key] == *value);
            let is_scraped = |port: &&Value| port["name"] == monitor["endpoints"][0]["port"];
            for port in ports.into_iter().flatten().filter(is_scraped).filter(|_| is_selected) {
                let (name, port) =
                    metadata["name"].as_str().zip(port["port"].as_u64()).context("no port")?;
                let pods = [&env.gateway.pod, &env.reconciler.pod];
                let targets = pods.iter().filter_map(|pod| pod.behind(name, port).ok());
                let targets: Vec<_> = targets.map(Port::to_string).collect();
                jobs.push(json!({"job_name": name, "static_configs": [{"targets": targets}]}));
            }
        }
        let rules = chart.get("PrometheusRule", "mooring")?["spec"].to_string();
        let configuration = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [write(directory, "rules.yaml", rules)?],
            "scrape_configs": jobs,
        });

        let port = Port::claim()?;
        let mut command = tools::command("prometheus").await?;
        command.current_dir(directory).args([
            format!(
                "--config.file={}",
                write(directory, "prometheus.yaml", configuration.to_string())?
            ),
            format!("--web.listen-address={port}"),
        ]);
        let process = Process::start(directory, "prometheus", &mut command)?;
        let api = Http::new(format!("http://{port}"), None)?;
        process.ready(async || api.text("/-/ready").await).await?;
        Ok(Self { api, _process: process, _port: port })
    }

    /// The series that an expression gives now.
    pub async fn query(&self, expression: &str) -> Result<Vec<Value>> {
        let escaped: String = expression.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let mut answer: Value = self.api.get(&format!("/api/v1/query?query={escaped}")).await?;
        Ok(serde_json::from_value(answer["data"]["result"].take())?)
    }

    /// Each alert, with its `health` and `state`.
    pub async fn alerts(&self) -> Result<Vec<Value>> {
        let mut answer: Value = self.api.get("/api/v1/rules").await?;
        Ok(serde_json::from_value(answer["data"]["groups"][0]["rules"].take())?)
    }
}
