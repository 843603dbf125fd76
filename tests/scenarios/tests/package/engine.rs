//! A podman of the scenario's own, which shares no image, container or socket with the user's.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Result, ensure};
use mooring_lab::{eventually, output, repository, spawn, tools};
use tempfile::TempDir;
use tokio::process::{Child, Command};

pub struct Engine {
    directory: TempDir,
    service: Option<Child>,
    /// Where the containers' logs are left.
    logs: PathBuf,
}

pub fn exists() -> Result<()> {
    tools::installed("podman").and(tools::installed("runc")).map(drop)
}

impl Engine {
    pub fn new(logs: &Path) -> Result<Self> {
        // A socket's path must be short.
        let directory = tempfile::Builder::new().prefix("mooring-").tempdir()?;
        let root = directory.path().display();
        // These settings need no systemd, no overlay and no right to raise a limit.
        let containers = format!(
            "[containers]\nlog_driver = 'k8s-file'\n\
             default_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']\n\
             [engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\n\
             tmp_dir = '{root}/tmp'\n[network]\nnetwork_config_dir = '{root}/networks'\n"
        );
        let storage = format!(
            "[storage]\ndriver = 'vfs'\ngraphroot = '{root}/root'\nrunroot = '{root}/run'\n"
        );
        fs::write(directory.path().join("containers.conf"), containers)?;
        fs::write(directory.path().join("storage.conf"), storage)?;
        Ok(Self { directory, service: None, logs: logs.to_owned() })
    }

    pub async fn podman(&self, arguments: &[&str]) -> Result<String> {
        output(self.command()?.args(arguments)).await
    }

    /// Serves Docker's API, for Compose.
    pub async fn serve(&mut self) -> Result<()> {
        let mut command = self.command()?;
        command.args(["system", "service", "--time=0", &self.address()]);
        self.service = Some(spawn(command.stdout(Stdio::null()).stderr(Stdio::null()))?);
        eventually("podman's socket", async || {
            ensure!(self.socket().exists(), "there is none");
            Ok(())
        })
        .await
    }

    /// Compose, with none of the user's variables and no `.env`.
    pub async fn compose(&self) -> Result<Command> {
        let mut compose = Command::new(tools::path("docker-compose").await?);
        compose.current_dir(repository()?).env_clear().env("HOME", self.directory.path());
        compose.env("DOCKER_HOST", self.address()).env("DOCKER_BUILDKIT", "0");
        compose.env("MOORING_BUILT_ON", "host").arg("--env-file=/dev/null");
        Ok(compose)
    }

    fn keep_logs(&self) -> Result<()> {
        let listed =
            self.command()?.as_std_mut().args(["ps", "--all", "--format={{.Names}}"]).output()?;
        for name in String::from_utf8(listed.stdout)?.lines() {
            let log = File::create(self.logs.join(format!("{name}.log")))?;
            let mut podman = self.command()?;
            podman.args(["logs", name]).stdout(log.try_clone()?).stderr(log);
            podman.as_std_mut().status()?;
        }
        Ok(())
    }

    fn socket(&self) -> PathBuf {
        self.directory.path().join("socket")
    }

    fn address(&self) -> String {
        format!("unix://{}", self.socket().display())
    }

    fn command(&self) -> Result<Command> {
        let mut podman = Command::new(tools::installed("podman")?);
        podman
            .current_dir(repository()?)
            .env_remove("CONTAINER_HOST")
            .env_remove("CONTAINER_CONNECTION");
        podman.env("CONTAINERS_CONF", self.directory.path().join("containers.conf"));
        podman.env("CONTAINERS_STORAGE_CONF", self.directory.path().join("storage.conf"));
        Ok(podman)
    }
}

impl Drop for Engine {
    /// Containers leave the lab's process group, so its watchdog would miss them.
    fn drop(&mut self) {
        if let Err(error) = self.keep_logs() {
            eprintln!("the containers' logs are lost: {error:#}");
        }
        let removed = self.command().and_then(|mut podman| {
            Ok(podman.as_std_mut().args(["rm", "--all", "--force", "--time=0"]).output()?)
        });
        if !removed.as_ref().is_ok_and(|removed| removed.status.success()) {
            eprintln!("containers may be left running: {removed:?}");
        }
    }
}
