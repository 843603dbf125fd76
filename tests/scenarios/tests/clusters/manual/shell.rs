//! A user's shell, in a folder that stands for their checkout.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Stdio};

use anyhow::{Context, Result, bail};
use mooring_lab::{
    ClusterEnv, Fixture, fresh_directory,
    kubernetes::{BareApi, kind},
    product, repository, tools,
};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
};

const END: &str = "the commands have ended";

pub struct Shell {
    pub directory: PathBuf,
    bash: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    /// Where `helm` installs.
    empty_cluster: BareApi,
}

impl Shell {
    pub async fn open(env: &ClusterEnv) -> Result<Self> {
        let directory = fresh_directory(env.directory.join("checkout"))?;
        let programs = fresh_directory(env.directory.join("bin"))?;
        for name in ["charts", "templates", "Makefile"] {
            symlink(repository()?.join(name), directory.join(name))?;
        }
        for name in ["mooring", "vcenter-gateway"] {
            symlink(product(name)?, programs.join(name))?;
        }
        for name in ["clusterctl", "govc", "helm", "kubectl"] {
            symlink(tools::path(name).await?, programs.join(name))?;
        }
        fs::copy(&env.management.kubeconfig, directory.join("kubeconfig"))?;
        let empty_cluster = BareApi::set_up(&fresh_directory(env.directory.join("empty"))?).await?;

        let mut bash = Command::new("bash");
        bash.env_clear()
            .env("PATH", format!("{}:/usr/bin:/bin", programs.display()))
            .env("HOME", &directory)
            .env("KUBECONFIG", directory.join("kubeconfig"))
            .env("EMPTY_CLUSTER", &empty_cluster.kubeconfig)
            .env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true")
            .current_dir(&directory);
        let mut bash =
            bash.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?;
        let input = bash.stdin.take().context("no input")?;
        let output = BufReader::new(bash.stdout.take().context("no output")?).lines();
        let mut shell = Self { directory, bash, input, output, empty_cluster };
        shell.run(include_str!("prelude.sh")).await?;
        shell
            .run(&format!(
                "kubectl config set-context --current --namespace {}",
                env.kube.namespace
            ))
            .await?;
        Ok(shell)
    }

    /// Returns what the commands printed. It fails if one of them does.
    pub async fn run(&mut self, commands: &str) -> Result<String> {
        self.input
            .write_all(format!("{{\n{commands}\n}} </dev/null\necho {END}\n").as_bytes())
            .await?;
        let mut printed = String::new();
        while let Some(line) = self.output.next_line().await? {
            if line.ends_with(END) {
                return Ok(printed);
            }
            printed += &(line + "\n");
        }
        bail!("one of these commands failed:\n{commands}\nThey printed:\n{printed}")
    }

    pub async fn has_installed_the_chart(&self) -> Result<()> {
        let kube = self.empty_cluster.kube.in_namespace("mooring-system");
        kube.get(kind::SERVICE, "mooring-gateway").await.map(drop)
    }
}

/// The commands that set these variables.
pub fn exports<'a>(variables: impl IntoIterator<Item = (&'a str, String)>) -> String {
    String::from_iter(
        variables.into_iter().map(|(name, value)| format!("export {name}='{value}'\n")),
    )
}

impl Drop for Shell {
    fn drop(&mut self) {
        if let Some(id) = self.bash.id() {
            let _has_ended = killpg(Pid::from_raw(id.cast_signed()), Signal::SIGKILL);
        }
    }
}
