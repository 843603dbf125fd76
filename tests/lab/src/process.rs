//! Child processes that cannot outlive the lab.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use parking_lot::Mutex;
use tokio::process::{Child, Command};

use crate::wait::{DEADLINE, eventually};

/// A shell that leads the process group of all our children, and reads a pipe
/// that only we hold. However we end, the pipe closes and it kills the group.
static WATCHDOG: Mutex<Option<std::process::Child>> = Mutex::new(None);

fn with_watchdog<T>(act: impl FnOnce(&mut std::process::Child) -> Result<T>) -> Result<T> {
    const SCRIPT: &str =
        r#"while read -r path; do set -- "$@" "$path"; done; rm -rf -- "$@"; kill -s KILL 0"#;
    let mut watchdog = WATCHDOG.lock();
    match &mut *watchdog {
        Some(running) => act(running),
        none => act(none.insert(
            std::process::Command::new("sh")
                .args(["-c", SCRIPT, "lab-watchdog"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn()
                .context("starting the watchdog")?,
        )),
    }
}

/// Has a directory removed when the lab ends, however it ends.
pub(crate) fn remove_at_exit(directory: &Path) -> Result<()> {
    with_watchdog(|watchdog| {
        let pipe = watchdog.stdin.as_mut().context("the watchdog has no pipe")?;
        Ok(writeln!(pipe, "{}", directory.display())?)
    })
}

/// Kills every child now, rather than just after this process has ended.
pub fn stop_everything() {
    if let Some(mut watchdog) = WATCHDOG.lock().take() {
        // Waiting closes its pipe first. It ends by its own signal, so the status says nothing.
        let _ = watchdog.wait();
    }
}

/// Starts a command that dies with its handle, or with the lab.
pub fn spawn(command: &mut Command) -> Result<Child> {
    let group = with_watchdog(|watchdog| Ok(watchdog.id().try_into()?))?;
    command.process_group(group).kill_on_drop(true).stdin(Stdio::null());
    command
        .spawn()
        .with_context(|| format!("starting {}", command.as_std().get_program().display()))
}

/// Runs a short command, and returns what it printed. A failure carries its error output.
pub async fn output(command: &mut Command) -> Result<String> {
    output_within(DEADLINE, command).await
}

pub(crate) async fn output_within(limit: Duration, command: &mut Command) -> Result<String> {
    let child = spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let program = command.as_std().get_program().display();
    let arguments: Vec<_> = command.as_std().get_args().collect();
    let output = tokio::time::timeout(limit, child.wait_with_output())
        .await
        .with_context(|| format!("{program} {arguments:?} took over {limit:?}"))??;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} {arguments:?}: {}: {}",
        output.status,
        errors.trim()
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// A long-running program, with its output appended to `NAME.log`.
pub(crate) struct Process {
    name: String,
    log: PathBuf,
    child: Mutex<Child>,
}

impl Process {
    pub fn start(directory: &Path, name: &str, command: &mut Command) -> Result<Self> {
        let log = directory.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        // Go's programs would otherwise spend much of the lab's CPU on collecting garbage.
        let limit = std::env::var_os("GOMEMLIMIT").unwrap_or_else(|| "2GiB".into());
        command.env("GOGC", "400").env("GOMEMLIMIT", limit);
        let child = spawn(command.stdout(file.try_clone()?).stderr(file))?;
        Ok(Self { name: name.to_owned(), log, child: Mutex::new(child) })
    }

    /// Waits until the probe succeeds, and gives up at once if the program ends.
    pub async fn ready<T>(&self, probe: impl AsyncFn() -> Result<T>) -> Result<T> {
        eventually(&format!("{} to be ready", self.name), async || match self.check() {
            Ok(()) => probe().await.map(Ok),
            Err(ended) => Ok(Err(ended)),
        })
        .await?
    }

    /// Fails, with the end of the log, if the program is no longer running.
    pub fn check(&self) -> Result<()> {
        let Some(status) = self.child.lock().try_wait()? else {
            return Ok(());
        };
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let end = lines[lines.len().saturating_sub(15)..].join("\n");
        bail!("{} ended ({status}); {} closes with:\n{end}", self.name, self.log.display())
    }

    pub fn id(&self) -> Option<u32> {
        self.child.lock().id()
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        // The id is withheld once the child is reaped, so it cannot be another process's.
        match self.child.lock().id() {
            Some(id) => Ok(kill(Pid::from_raw(id.try_into()?), signal)?),
            None => Ok(()),
        }
    }

    pub async fn ended(self) -> Result<ExitStatus> {
        let mut child = self.child.into_inner();
        let status = tokio::time::timeout(DEADLINE, child.wait()).await;
        Ok(status.with_context(|| format!("{} did not end within {DEADLINE:?}", self.name))??)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[tokio::test]
    async fn closing_the_watchdogs_pipe_kills_the_children_and_removes_their_files() {
        let directory = tempfile::tempdir().unwrap();
        let sleeper =
            Process::start(directory.path(), "sleep", Command::new("sleep").arg("600")).unwrap();
        remove_at_exit(directory.path()).unwrap();
        sleeper.check().unwrap();

        stop_everything();
        assert_eq!(sleeper.ended().await.unwrap().signal(), Some(Signal::SIGKILL as i32));
        assert!(!directory.path().exists());
    }
}
