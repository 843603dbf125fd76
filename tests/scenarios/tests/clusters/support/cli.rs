//! Runs `mooring` as an operator would.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use mooring_lab::{ClusterEnv, eventually, kubernetes::Condition, output, product, tools};
use serde_json::Value;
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
    if !line.contains(" -n ")
        && !["check", "vm"].iter().any(|word| line.trim_start_matches("mooring ").starts_with(word))
    {
        command.args(["-n", &env.kube.namespace]);
    }
    if ["doctor", "fleet", "bundle"].iter().any(|word| line.starts_with(word)) {
        // Other scenarios leave expired Leases under the usual name.
        command.args(["--leader-election-id", &env.kube.namespace]);
    }
    command.envs(env.client_environment()).env("KUBECONFIG", &env.management.kubeconfig);
    command
        .current_dir(&env.directory)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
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

/// Waits until the doctor's findings have just these reasons, and returns its report on the cluster.
pub async fn doctor_finds(env: &ClusterEnv, reasons: &[&str]) -> Result<Value> {
    eventually(&format!("the findings {reasons:?}"), async || {
        let mut report: Value =
            serde_json::from_str(&mooring(env, "doctor -o json", "").await?.printed)?;
        let findings = report["clusters"][0]["findings"].as_array().context("no findings")?;
        ensure!(findings.iter().map(|it| &it["reason"]).eq(reasons), "{findings:?}");
        Ok(report["clusters"][0].take())
    })
    .await
}

/// The exit status, and what it printed as JSON.
pub async fn json_of(env: &ClusterEnv, line: &str) -> Result<(i32, Value)> {
    let outcome = mooring(env, &format!("{line} -o json"), "").await?;
    Ok((
        outcome.status,
        serde_json::from_str(&outcome.printed).with_context(|| format!("{outcome:?}"))?,
    ))
}

/// Waits until the doctor has a finding with this reason, and returns it.
pub async fn finding(env: &ClusterEnv, flags: &str, reason: &str) -> Result<Value> {
    eventually(&format!("the finding {reason}"), async || {
        let (_, report) = json_of(env, format!("doctor {flags}").trim()).await?;
        let all = &report["clusters"][0]["findings"];
        all.as_array()
            .into_iter()
            .flatten()
            .find(|it| it["reason"] == reason)
            .cloned()
            .with_context(|| all.to_string())
    })
    .await
}
