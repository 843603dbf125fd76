//! `README.md`.

use std::fs;

use anyhow::{Result, ensure};
use mooring_lab::{ClusterEnv, eventually};
use mooring_manual::Page;

use super::shell::{Shell, exports};

pub async fn its_commands_work(env: &ClusterEnv) -> Result<()> {
    let (mut shell, cluster) =
        (Shell::open(env).await?, env.cluster("demo").workers(2).create().await?);
    cluster.running(1, 2).await?;
    let before = cluster.workers().await?;
    let variables = env.vcenter.govc_environment().into_iter().chain(env.client_environment());
    fs::create_dir(shell.directory.join(".lab"))?;
    fs::write(shell.directory.join(".lab/env"), exports(variables))?;

    for block in Page::read("README.md").blocks_of("sh") {
        shell.run(block).await?;
    }

    shell.has_installed_the_chart().await?;
    eventually("the worker whose VM was destroyed to be replaced", async || {
        let workers = cluster.workers().await?;
        ensure!(workers.iter().filter(|name| before.contains(name)).count() == 1, "{workers:?}");
        Ok(())
    })
    .await?;
    cluster.running(1, 2).await
}
