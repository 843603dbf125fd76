//! Seeing a change through to its end.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use mooring_proto::v1::{Operation, WaitOperationRequest, operation::State};
use tonic::{Response, Status};

use crate::{
    gateway::{Gateway, RETRY_PAUSE, answer, is_passing},
    output::printable,
};

/// How often progress is shown. The end of an operation is heard at once.
const REFRESH: Duration = Duration::from_secs(1);
const MAX_REFUSALS: u32 = 30;

/// Returns the operation once it has succeeded. `doing` is such as "Cloning web-1".
pub async fn complete(
    gateway: &Gateway,
    doing: &str,
    started: Result<Response<Operation>, Status>,
) -> Result<Operation> {
    let mut operation = answer(started)?;
    let (mut progress, mut refusals) = (Progress::new(doing)?, 0);
    while operation.end_time.is_none() {
        let request =
            WaitOperationRequest { name: operation.name.clone(), timeout: REFRESH.try_into().ok() };
        match answer(gateway.operations().wait_operation(request).await) {
            Ok(news) => (operation, refusals) = (news, 0),
            Err(error) if is_passing(&error) && refusals < MAX_REFUSALS => {
                refusals += 1;
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            Err(error) => return Err(error.context("the change may still be running")),
        }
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
            (State::Queued, _)
                if operation.clone_plan.as_ref().is_some_and(|plan| plan.import_pending) =>
            {
                "waiting for the template to be imported".to_owned()
            }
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
