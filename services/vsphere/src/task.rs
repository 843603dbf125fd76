//! Tasks: vCenter's record of a change in progress.

use jiff::Timestamp;

use crate::{Element, Fault, ObjectRef, unescape_name};

/// How far a task has come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskState {
    /// Queued, running, or in a state that this client does not know.
    Unfinished,
    Succeeded,
    Failed(Fault),
}

/// A task's `info` property.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskInfo {
    /// What it does, such as `VirtualMachine.destroy`.
    pub description_id: String,
    /// What it was called on. For a clone, that is the source.
    pub entity: Option<ObjectRef>,
    pub entity_name: String,
    /// What the Automation API's caller named the work that this task does for it.
    pub activation_id: String,
    pub state: TaskState,
    /// From 0 to 100, while it runs.
    pub progress: Option<i32>,
    /// The account that started it, unless an alarm, a schedule or the system did.
    pub user: Option<String>,
    /// By vCenter's clock, like the two that follow.
    pub queue_time: Option<Timestamp>,
    pub start_time: Option<Timestamp>,
    pub complete_time: Option<Timestamp>,
}

impl From<&Element> for TaskInfo {
    fn from(info: &Element) -> Self {
        let state = match info.text_at("state") {
            Some("success") => TaskState::Succeeded,
            Some("error") => {
                TaskState::Failed(Fault::from_localized(info.at("error").unwrap_or(info)))
            }
            _ => TaskState::Unfinished,
        };
        Self {
            description_id: info.text_at("descriptionId").unwrap_or_default().to_owned(),
            entity: info.reference_at("entity"),
            entity_name: unescape_name(info.text_at("entityName").unwrap_or_default()),
            activation_id: info.text_at("activationId").unwrap_or_default().to_owned(),
            state,
            progress: info.value_at("progress"),
            user: info.text_at("reason.userName").map(str::to_owned),
            queue_time: info.value_at("queueTime"),
            start_time: info.value_at("startTime"),
            complete_time: info.value_at("completeTime"),
        }
    }
}
