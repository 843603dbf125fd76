//! `mooring task`.

use std::process::ExitCode;

use anyhow::Result;
use mooring_proto::v1::{Problem, Task, WatchTasksRequest, task::State};
use serde::Serialize;

use crate::{
    gateway::{Gateway, GatewayFlags, answer, keep_watching},
    output::{Format, print_json, print_json_line, print_row, print_table, word},
};

const HEADER: [&str; 6] = ["QUEUED", "TASK", "ACTION", "TARGET", "USER", "STATE"];
const WIDTHS: [usize; 6] = [20, 12, 32, 30, 24, 0];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists the tasks of about the last 10 minutes, whoever started them, oldest first.
    List,
    /// Prints those, and then each task that starts or changes, until Ctrl-C.
    Watch,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TaskView {
    reference: String,
    description_id: String,
    entity_name: String,
    entity_reference: String,
    state: String,
    progress_percent: i32,
    user: String,
    fault: String,
    queue_time: Option<String>,
    end_time: Option<String>,
}

impl From<Task> for TaskView {
    fn from(task: Task) -> Self {
        let state = match task.state() {
            State::Unspecified => "lost".to_owned(),
            known => word(known.as_str_name(), "STATE_"),
        };
        let entity = task.entity.unwrap_or_default();
        Self {
            reference: task.reference,
            description_id: task.description_id,
            entity_name: entity.name,
            entity_reference: entity.reference,
            state,
            progress_percent: task.progress_percent,
            user: task.user,
            fault: task.fault,
            queue_time: task.queue_time.map(|time| time.to_string()),
            end_time: task.end_time.map(|time| time.to_string()),
        }
    }
}

impl TaskView {
    fn row(self) -> [String; 6] {
        let state = match self.state.as_str() {
            "running" => format!("running {}%", self.progress_percent),
            "failed" => format!("failed: {}", self.fault),
            _ => self.state,
        };
        let queued = self.queue_time.map(|time| format!("{time:.19}Z")).unwrap_or_default();
        [queued, self.reference, self.description_id, self.entity_name, self.user, state]
    }
}

impl Command {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let gateway = flags.connect().await?;
        if let Self::Watch = self {
            if format == Format::Table {
                print_row(WIDTHS, HEADER)?;
            }
            return Err(keep_watching(async || follow(&gateway, format).await).await);
        }
        let mut tasks = gateway.list_tasks().await?;
        tasks.sort_by_key(|task| task.queue_time.map(|time| (time.seconds, time.nanos)));
        let views = tasks.into_iter().map(TaskView::from);
        match format {
            Format::Json => print_json(&views.collect::<Vec<_>>())?,
            Format::Table => print_table(HEADER, views.map(TaskView::row))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn follow(gateway: &Gateway, format: Format) -> Result<()> {
    let request = WatchTasksRequest { parent: gateway.parent.clone() };
    let mut stream = answer(gateway.tasks().watch_tasks(request).await)?;
    while let Some(message) = stream.message().await.map_err(Problem::from)? {
        let view = TaskView::from(message.task.unwrap_or_default());
        match format {
            Format::Json => print_json_line(&view)?,
            Format::Table => print_row(WIDTHS, view.row())?,
        }
    }
    Ok(())
}
