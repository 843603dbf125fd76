//! A lab whose VMs boot as containers, with real cloud-init, kubeadm and etcd. It works only under
//! `tests/nodes/isolate`.

mod cloud_provider;
mod cluster;
mod load_balancer;

use std::{
    env,
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
pub use cluster::{RealCluster, patiently};
use tokio::process::Command;

use crate::{
    ClusterEnv, Fixture, GatewayEnv, kubernetes::Management, output, process::Process, repository,
    vcenter::VCenter,
};

/// Where the nodes find the lab.
pub const SWITCH: &str = "198.18.0.1";
/// The versions of Kubernetes that the image has.
pub const OLDER: &str = "v1.34.0";
pub const NEWER: &str = "v1.34.3";

pub struct NodesEnv {
    env: ClusterEnv,
    load_balancer: Process,
}

impl Deref for NodesEnv {
    type Target = ClusterEnv;

    fn deref(&self) -> &ClusterEnv {
        &self.env
    }
}

/// Fails unless this process runs under `tests/nodes/isolate`.
pub fn is_isolated() -> Result<()> {
    image().map(drop)
}

fn image() -> Result<PathBuf> {
    Ok(env::var_os("NODES_IMAGE").context("real nodes boot only under `make test-nodes`")?.into())
}

pub fn script(name: &str) -> Result<PathBuf> {
    Ok(repository()?.join("tests/nodes").join(name))
}

/// One of the image's programs, to be run in the lab's own network.
fn of_the_image(program: &str) -> Result<Command> {
    let mut command = Command::new("chroot");
    command.arg(image()?.join("root")).arg(program);
    Ok(command)
}

impl NodesEnv {
    /// Runs a line of shell on a node, and returns what it printed.
    pub async fn on_node(&self, vm: &str, line: &str) -> Result<String> {
        output(Command::new(script("node")?).args(["exec", vm, "sh", "-ec", line])).await
    }

    /// Cuts the management cluster off from the workload API, which the nodes and the scenario still reach.
    pub async fn cut(&self) -> Result<()> {
        load_balancer::filter("--append").await
    }

    pub async fn heal(&self) -> Result<()> {
        load_balancer::filter("--delete").await
    }
}

impl Fixture for NodesEnv {
    async fn set_up(directory: &Path) -> Result<Self> {
        let boot = format!("--nodes={}", script("node")?.display());
        let vcenter = Arc::new(VCenter::start(directory, &[&boot]).await?);
        for version in [OLDER, NEWER] {
            vcenter.add_image(version).await?;
        }
        let load_balancer = load_balancer::start(directory, &vcenter)?;
        let management = Arc::new(Management::start(directory).await?);
        let gateway_env = GatewayEnv::before(vcenter, directory);
        let env = ClusterEnv::around(gateway_env, directory, management, Some("nodes")).await?;
        Ok(Self { env, load_balancer })
    }

    async fn check(&self) -> Result<()> {
        self.load_balancer.check()?;
        self.env.check().await
    }

    async fn finish(&self, passed: bool) -> Result<()> {
        self.env.finish(passed).await
    }
}
