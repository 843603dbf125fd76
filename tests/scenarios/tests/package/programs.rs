//! The three programs, away from the checkout.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mooring_lab::{ClusterEnv, output};
use tokio::process::Command;

use crate::{VERSION, dist};

pub async fn the_archive_s_programs_make_a_machine(env: &ClusterEnv) -> Result<()> {
    output(Command::new("sha256sum").args(["--check", "SHA256SUMS"]).current_dir(dist("")?))
        .await?;
    let (name, away) =
        (format!("mooring-{VERSION}-linux-{}", env::consts::ARCH), tempfile::tempdir()?);
    output(
        Command::new("tar").arg("-xzf").arg(dist(&format!("{name}.tar.gz"))?).current_dir(&away),
    )
    .await?;
    make_a_machine(env, &away.path().join(name)).await
}

pub fn installed() -> Result<PathBuf> {
    let root = env::var_os("MOORING_INSTALLED").context("MOORING_INSTALLED is not set")?;
    Ok(PathBuf::from(root).join("bin"))
}

pub async fn those_from_cargo_install_do_too(env: &ClusterEnv) -> Result<()> {
    make_a_machine(env, &installed()?).await
}

async fn make_a_machine(env: &ClusterEnv, programs: &Path) -> Result<()> {
    env.gateway.restart_from(programs).await?;
    env.reconciler.restart_from(programs).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let vm = cluster.provision("m").await?;

    for command in [&["vm", "list"][..], &["doctor", "-n", &env.kube.namespace]] {
        let mut mooring = Command::new(programs.join("mooring"));
        mooring.current_dir(programs).env_clear().envs(env.client_environment());
        let printed =
            output(mooring.env("KUBECONFIG", &env.management.kubeconfig).args(command)).await?;
        assert!(printed.contains(&vm.address), "{printed}");
    }
    cluster.delete().await?;
    env.nothing_left().await
}
