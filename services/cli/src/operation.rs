//! Seeing a change through to its end.

use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use mooring_proto::v1::{Operation, WaitOperationRequest, operation::State};
use tonic::{Response, Status};

use crate::{
    gateway::{Gateway, answer},
    output::printable,
};

/// How often progress is shown. The end of an operation is heard at once.
const REFRESH: Duration = Duration::from_secs(1);

/// Returns the operation once it has succeeded. `doing` is such as "Cloning web-1".
pub async fn complete(
    gateway: &Gateway,
    doing: &str,
    started: Result<Response<Operation>, Status>,
) -> Result<Operation> {
    let mut operation = answer(started)?;
    let mut progress = Progress::new(doing)?;
    while operation.end_time.is_none() {
        let request =
            WaitOperationRequest { name: operation.name, timeout: REFRESH.try_into().ok() };
        let waited = answer(gateway.operations().wait_operation(request).await);
        operation =
            waited.context("the change may still be running; the command is safe to repeat")?;
        if operation.end_time.is_none() {
            progress.show(&operation);
        }
    }
    match operation.problem.take() {
        Some(problem) => Err(problem.into()),
        None => Ok(operation),
    }
}

/// A bar on a terminal; elsewhere a line on standard error for each step.
struct Progress {
    bar: ProgressBar,
    told: String,
}

impl Progress {
    fn new(doing: &str) -> Result<Self> {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {msg} ({elapsed})")?;
        let bar = ProgressBar::new(100).with_style(style).with_prefix(printable(doing));
        Ok(Self { bar: bar.with_finish(indicatif::ProgressFinish::AndClear), told: String::new() })
    }

    fn show(&mut self, operation: &Operation) {
        let stage = match (operation.state(), operation.task_reference.as_str()) {
            (State::Queued, _) => "queued behind other clones".to_owned(),
            (_, "") => "waiting".to_owned(),
            (_, task) => format!("{task} at {}%", operation.progress_percent),
        };
        if self.bar.is_hidden() && stage != self.told {
            eprintln!("{}: {stage}", self.bar.prefix());
        }
        self.bar.set_position(operation.progress_percent.unsigned_abs().into());
        self.bar.set_message(stage.clone());
        self.told = stage;
    }
}
