//! Runs `mooring` as an operator would.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result};
use mooring_lab::{ClusterEnv, kubernetes::Condition, output, product, tools};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

/// The exit status of `mooring doctor` when a finding needs a person.
pub const NEEDS_A_PERSON: i32 = 3;

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub printed: String,
    pub said: String,
}

/// Runs a command line in the environment's namespace, with `typed` as its input.
pub async fn mooring(env: &ClusterEnv, line: &str, typed: &str) -> Result<Outcome> {
    let mut command = Command::new(product("mooring")?);
    command.args(line.trim_start_matches("mooring ").split(' '));
    if !line.contains(" -n ") {
        command.args(["-n", &env.kube.namespace]);
    }
    if line.starts_with("doctor") {
        // Other scenarios leave expired Leases under the usual name.
        command.args(["--leader-election-id", &env.kube.namespace]);
    }
    command.envs(env.client_environment()).env("KUBECONFIG", &env.management.kubeconfig);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn()?;
    child.stdin.take().context("no input")?.write_all(typed.as_bytes()).await?;
    let output = timeout(Duration::from_secs(120), child.wait_with_output()).await??;
    let (printed, said) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    Ok(Outcome { status: output.status.code().unwrap_or(-1), printed, said })
}

/// Pastes a condition's kubectl command into an administrator's shell.
pub async fn follow_the_advice(env: &ClusterEnv, condition: &Condition) -> Result<()> {
    let (_, arguments) = condition.message.split_once("Command: kubectl ").context("no command")?;
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!(r#""$0" --cache-dir= {arguments}"#)])
        .arg(tools::path("kubectl").await?);
    output(shell.env("KUBECONFIG", &env.management.kubeconfig)).await.map(drop)
}
