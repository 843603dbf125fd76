//! One of Mooring's own services, which a scenario can stop, kill and start again.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::ExitStatus,
};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use tokio::process::Command;

use crate::{Traces, http::Http, paths::product, pod::Pod, process::Process};

/// A service keeps its addresses and its log across restarts.
pub struct Service {
    name: String,
    program: Mutex<PathBuf>,
    directory: PathBuf,
    pub(crate) pod: Pod,
    http: Http,
    extra_arguments: Mutex<Vec<String>>,
    extra_environment: Mutex<Vec<(String, String)>>,
    trace_endpoint: Mutex<Option<String>>,
    process: Mutex<Option<Process>>,
}

pub struct Usage {
    resident_kib: u32,
    /// The most that has ever been resident.
    pub peak_mib: u32,
    pub open_files: usize,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.1} MiB resident, {} open files",
            f64::from(self.resident_kib) / 1024.0,
            self.open_files
        )
    }
}

impl Service {
    pub(crate) fn new(directory: &Path, name: &str, pod: Pod) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            program: Mutex::new(product(pod.program())?),
            directory: directory.to_owned(),
            pod,
            http: Http::new(String::new(), None)?,
            extra_arguments: Mutex::default(),
            extra_environment: Mutex::default(),
            trace_endpoint: Mutex::default(),
            process: Mutex::default(),
        })
    }

    /// Starts the service, and waits until it passes the chart's probes.
    pub async fn start(&self) -> Result<()> {
        ensure!(!self.is_running(), "{} is running already", self.name);
        let program = self.program.lock().clone();
        let mut command = Command::new(&program);
        // As in a container, nothing of the checkout is at hand.
        command
            .current_dir("/")
            .envs(&self.pod.environment)
            .envs(self.extra_environment.lock().clone());
        let extra = self.extra_arguments.lock().clone();
        let same_flag = |a: &str, b: &str| a.split('=').next() == b.split('=').next();
        let overridden = |usual: &str| extra.iter().any(|argument| same_flag(argument, usual));
        command.args(self.pod.arguments.iter().filter(|usual| !overridden(usual))).args(&extra);
        match &*self.trace_endpoint.lock() {
            Some(endpoint) => command
                .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
                .env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
                .env("OTEL_BSP_SCHEDULE_DELAY", "200"),
            None => command.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT"),
        };
        let process = Process::start(&self.directory, &self.name, &mut command)?;
        for probe in [self.pod.probe("readinessProbe")?, self.pod.probe("livenessProbe")?] {
            process.ready(async || self.http.text(&probe).await).await?;
        }
        *self.process.lock() = Some(process);
        Ok(())
    }

    /// Sends SIGTERM, and fails unless the service then exits with 0.
    pub async fn stop(&self) -> Result<()> {
        let process = self.take()?;
        process.signal(Signal::SIGTERM)?;
        let status = process.ended().await?;
        ensure!(status.success(), "{} answered SIGTERM with {status}", self.name);
        Ok(())
    }

    /// Sends SIGKILL, and waits for the end.
    pub async fn kill(&self) -> Result<()> {
        let process = self.take()?;
        process.signal(Signal::SIGKILL)?;
        process.ended().await.map(drop)
    }

    /// Waits for the service to end by itself, which otherwise fails the scenario.
    pub async fn ended(&self) -> Result<ExitStatus> {
        self.take()?.ended().await
    }

    /// Starts the service anew, from now on with these arguments, which override the usual ones.
    pub async fn restart_with(&self, arguments: &[&str]) -> Result<()> {
        *self.extra_arguments.lock() = arguments.iter().map(ToString::to_string).collect();
        self.restart().await
    }

    /// The same, with these variables.
    pub async fn restart_in(&self, environment: &[(&str, &str)]) -> Result<()> {
        *self.extra_environment.lock() =
            environment.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        self.restart().await
    }

    /// Starts the service anew, from now on as the program of its name in this directory.
    pub async fn restart_from(&self, programs: &Path) -> Result<()> {
        *self.program.lock() = programs.join(self.pod.program());
        self.restart().await
    }

    /// Starts the service anew, exporting its spans from now on.
    pub async fn trace_to(&self, traces: &Traces) -> Result<()> {
        self.export_to(traces.endpoint()).await
    }

    /// The same, to any OTLP endpoint.
    pub async fn export_to(&self, endpoint: &str) -> Result<()> {
        *self.trace_endpoint.lock() = Some(endpoint.to_owned());
        self.restart().await
    }

    /// Stops the service if it runs, and starts it.
    pub async fn restart(&self) -> Result<()> {
        if self.is_running() {
            self.stop().await?;
        }
        self.start().await
    }

    pub fn is_running(&self) -> bool {
        self.process.lock().as_ref().is_some_and(|process| process.check().is_ok())
    }

    /// Where one of its container's ports is, such as `metrics`.
    pub fn address(&self, port: &str) -> Result<String> {
        Ok(self.pod.port(port)?.to_string())
    }

    /// Tries the chart's `readinessProbe` or `livenessProbe`.
    pub async fn probe(&self, probe: &str) -> Result<()> {
        self.http.text(&self.pod.probe(probe)?).await.map(drop)
    }

    /// Waits for a line of its log that holds all these words, and returns it.
    pub async fn logs(&self, words: &[&str]) -> Result<String> {
        crate::eventually(&format!("{} to log {words:?}", self.name), async || {
            let log = self.log()?;
            log.lines()
                .find(|line| words.iter().all(|word| line.contains(word)))
                .map(str::to_owned)
                .context("no such line")
        })
        .await
    }

    /// The text of `/metrics`.
    pub async fn metrics(&self) -> Result<String> {
        self.http.text(&format!("http://{}/metrics", self.pod.port("metrics")?)).await
    }

    /// A sample such as `mooring_repairs_total{repair="remediate"}`, or 0 if there is none yet.
    pub async fn metric(&self, sample: &str) -> Result<f64> {
        let metrics = self.metrics().await?;
        let value = metrics.lines().find_map(|line| line.strip_prefix(sample)?.strip_prefix(' '));
        Ok(value.map_or(Ok(0.0), str::parse)?)
    }

    /// Waits for a [`Self::metric`] to have a value.
    pub async fn shows(&self, sample: &str, value: u32) -> Result<()> {
        crate::eventually(&format!("{sample} to be {value}"), async || {
            let found = self.metric(sample).await?;
            ensure!(found == f64::from(value), "{found}");
            Ok(())
        })
        .await
    }

    /// Everything that the service has logged, over all its starts.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.directory.join(format!("{}.log", self.name)))?)
    }

    pub fn usage(&self) -> Result<Usage> {
        let id = self
            .process
            .lock()
            .as_ref()
            .and_then(Process::id)
            .context("the service is not running")?;
        let status = fs::read_to_string(format!("/proc/{id}/status"))?;
        let kib = |field: &str| {
            let value =
                status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
            anyhow::Ok(value.with_context(|| format!("no {field} in /proc"))?.parse::<u32>()?)
        };
        Ok(Usage {
            resident_kib: kib("VmRSS:")?,
            peak_mib: kib("VmHWM:")? / 1024,
            open_files: fs::read_dir(format!("/proc/{id}/fd"))?.count(),
        })
    }

    fn take(&self) -> Result<Process> {
        self.process.lock().take().with_context(|| format!("{} is not running", self.name))
    }

    /// Fails if the service has ended without being asked to.
    pub(crate) fn check(&self) -> Result<()> {
        self.process.lock().as_ref().map_or(Ok(()), Process::check)
    }

    /// Fails if a task panicked or the chart's RBAC refused a call, which a service can survive,
    /// or if a password was logged.
    pub(crate) fn audit(&self) -> Result<()> {
        let passwords =
            [crate::vcenter::GATEWAY_USER.password, crate::vcenter::CLUSTER_USER.password];
        let alarming = |line: &&str| {
            let is_refusal =
                line.contains("is forbidden: User") && line.contains("system:serviceaccount:");
            line.contains("panicked at")
                || is_refusal
                || passwords.iter().any(|secret| line.contains(secret))
        };
        match self.log()?.lines().find(alarming) {
            Some(line) => bail!("{} logged: {line}", self.name),
            None => Ok(()),
        }
    }
}
