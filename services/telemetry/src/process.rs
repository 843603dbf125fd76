//! How a service starts, fails and stops.

use std::process::{self, ExitCode};

use anyhow::Context;
use mooring_syntax::text::printable;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{TelemetryFlags, subscriber};

/// Parses the command line. A mistake ends the process with one line and status 2.
pub fn parse_flags<Flags: clap::Parser>() -> Flags {
    Flags::try_parse().unwrap_or_else(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        let rendered = error.to_string();
        let complaint = rendered.split("\n\n").next().unwrap_or_default();
        eprintln!("{} (see --help)", one_line(complaint));
        process::exit(2)
    })
}

/// Runs a service with logs and traces set up. The token that it is given is
/// cancelled by SIGTERM or SIGINT; a second signal ends the process at once. An
/// error becomes one line on standard error and status 1.
pub fn run(
    service_name: &'static str,
    flags: &TelemetryFlags,
    service: impl AsyncFnOnce(CancellationToken) -> anyhow::Result<()>,
) -> ExitCode {
    match try_run(service_name, flags, service) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", one_line(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn try_run(
    service_name: &'static str,
    flags: &TelemetryFlags,
    service: impl AsyncFnOnce(CancellationToken) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    raise_file_limit().context("cannot raise the limit on open files")?;
    let runtime = tokio::runtime::Runtime::new().context("cannot start the runtime")?;
    let (tracing, shutdown) = {
        let _inside = runtime.enter();
        (subscriber::install(service_name, flags)?, cancel_on_signal()?)
    };
    let outcome = runtime.block_on(service(shutdown));
    tracing.flush();
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// The usual soft limit of 1,024 is less than a few hundred clusters need.
fn raise_file_limit() -> nix::Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)
}

fn cancel_on_signal() -> anyhow::Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    let token = CancellationToken::new();
    let shutdown = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if shutdown.is_cancelled() {
                process::exit(130);
            }
            tracing::info!("shutting down");
            shutdown.cancel();
        }
    });
    Ok(token)
}

fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}
