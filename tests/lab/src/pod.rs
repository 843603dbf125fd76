//! Does a kubelet's part for one of the chart's Deployments: its volumes become directories, and
//! its ports loopback ones.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::{Chart, fresh_directory, ports::Port};

pub(crate) struct Pod {
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    chart: &'static Chart,
    template: &'static Value,
    container: &'static Value,
    /// Stands for the container's `/`.
    root: PathBuf,
    /// By the container's port.
    ports: BTreeMap<u64, Port>,
}

impl Pod {
    pub fn new(chart: &'static Chart, deployment: &str, root: PathBuf) -> Result<Self> {
        let template = &chart.get("Deployment", deployment)?["spec"]["template"];
        let container = &template["spec"]["containers"][0];
        let mut pod = Self {
            arguments: vec![],
            environment: BTreeMap::new(),
            chart,
            template,
            container,
            root: fresh_directory(root)?,
            ports: BTreeMap::new(),
        };
        for port in items(&container["ports"]) {
            pod.ports.insert(port["containerPort"].as_u64().context("no port")?, Port::claim()?);
        }
        items(&container["volumeMounts"]).try_for_each(|mount| pod.mount(mount))?;
        for argument in items(&container["args"]).map(text) {
            let (flag, value) = argument.split_once('=').context("a flag has no value")?;
            pod.arguments.push(format!("{flag}={}", pod.localise(value)?));
        }
        for variable in items(&container["env"]) {
            let value = match &variable["value"] {
                Value::String(value) => pod.localise(value)?,
                _ if variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace" => {
                    Chart::NAMESPACE.to_owned()
                }
                _ if variable["valueFrom"]["resourceFieldRef"]["resource"] == "limits.memory" => {
                    text(&container["resources"]["limits"]["memory"]).to_owned()
                }
                _ => bail!("the lab cannot fill in {variable}"),
            };
            pod.environment.insert(text(&variable["name"]).to_owned(), value);
        }
        Ok(pod)
    }

    pub fn program(&self) -> &str {
        text(&self.container["command"][0])
    }

    pub fn service_account(&self) -> &str {
        text(&self.template["spec"]["serviceAccountName"])
    }

    /// Has a variable that names a Service as `NAME:PORT` lead to the pod behind it.
    pub fn resolve(&mut self, variable: &str, server: &Self) -> Result<()> {
        let address = self.environment.get_mut(variable).context(format!("no {variable}"))?;
        let (service, port) = address.split_once(':').context(format!("{variable} has no port"))?;
        *address = server.behind(service, port.parse()?)?.to_string();
        Ok(())
    }

    /// The value that a flag has here.
    pub fn flag(&self, flag: &str) -> Result<&str> {
        let mut values = self.arguments.iter().filter_map(|argument| argument.split_once('='));
        let found = values.find(|(name, _)| *name == flag);
        Ok(found.with_context(|| format!("the chart does not pass {flag}"))?.1)
    }

    pub fn port(&self, name: &str) -> Result<&Port> {
        let declared = items(&self.container["ports"]).find(|port| port["name"] == name);
        let number = declared.and_then(|port| port["containerPort"].as_u64());
        number.and_then(|number| self.ports.get(&number)).context(format!("no port {name}"))
    }

    /// Where a port of one of the chart's Services leads, provided that it is to this pod.
    pub fn behind(&self, service: &str, port: u64) -> Result<&Port> {
        let spec = &self.chart.get("Service", service)?["spec"];
        let mut selector = spec["selector"].as_object().context("no selector")?.iter();
        let labels = &self.template["metadata"]["labels"];
        ensure!(selector.all(|(key, value)| labels[key] == *value), "{service} leads elsewhere");
        let entry = items(&spec["ports"]).find(|entry| entry["port"] == port);
        self.port(text(&entry.with_context(|| format!("{service} has no {port}"))?["targetPort"]))
    }

    /// The URL of `readinessProbe` or `livenessProbe`.
    pub fn probe(&self, probe: &str) -> Result<String> {
        let get = &self.container[probe]["httpGet"];
        Ok(format!("http://{}{}", self.port(text(&get["port"]))?, text(&get["path"])))
    }

    fn localise(&self, value: &str) -> Result<String> {
        let port = |number: &str| self.ports.get(&number.parse().ok()?);
        if let Some(number) = value.strip_prefix("0.0.0.0:") {
            return Ok(port(number)
                .context(format!("{value} is not a declared port"))?
                .to_string());
        }
        Ok(match port(value) {
            Some(port) => port.number.to_string(),
            None if value.starts_with('/') => self.inside(value).display().to_string(),
            None => value.to_owned(),
        })
    }

    fn inside(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    fn mount(&self, mount: &Value) -> Result<()> {
        let directory = fresh_directory(self.inside(text(&mount["mountPath"])))?;
        let volume = items(&self.template["spec"]["volumes"])
            .find(|volume| volume["name"] == mount["name"])
            .with_context(|| format!("no volume for {mount}"))?;
        match volume.get("projected") {
            Some(all) => items(&all["sources"]).try_for_each(|one| self.fill(&directory, one)),
            None => self.fill(&directory, volume),
        }
    }

    fn fill(&self, directory: &Path, source: &Value) -> Result<()> {
        let (kind, source) = match (source.get("secret"), source.get("configMap")) {
            (Some(secret), _) => ("Secret", secret),
            (_, Some(map)) => ("ConfigMap", map),
            _ => bail!("the lab cannot mount {source}"),
        };
        let name = text(source.get("secretName").unwrap_or(&source["name"]));
        if source["optional"] == true && self.chart.get(kind, name).is_err() {
            return Ok(());
        }
        let files = self.chart.files(kind, name)?;
        let paths: Vec<_> = match source.get("items") {
            Some(chosen) => items(chosen).map(|it| (text(&it["key"]), text(&it["path"]))).collect(),
            None => files.keys().map(|key| (key.as_str(), key.as_str())).collect(),
        };
        for (key, path) in paths {
            let contents = files.get(key).with_context(|| format!("{name} has no key {key}"))?;
            fs::write(directory.join(path), contents)?;
        }
        Ok(())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
