//! What each stage of a VM's life hands back to `decide`.

use jiff::Timestamp;
use mooring_api::wait::Wait;

use super::Action;
use crate::world::Event;

/// What `VirtualMachineProvisioned` should say.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Progress {
    /// What it said before: there is no positive evidence of a change.
    #[default]
    Unchanged,
    Waiting(&'static str, Wait),
    Failed(&'static str, Wait),
    Provisioned,
}

#[derive(Debug, Default)]
pub struct Step {
    pub action: Option<Action>,
    pub progress: Progress,
    pub wake_at: Option<Timestamp>,
    pub events: Vec<Event>,
}

impl Step {
    pub fn doing(action: Action) -> Self {
        Self { action: Some(action), ..Self::default() }
    }

    pub fn showing(progress: Progress) -> Self {
        Self { progress, ..Self::default() }
    }

    pub fn waiting(reason: &'static str, wait: Wait) -> Self {
        Self::showing(Progress::Waiting(reason, wait))
    }

    /// The gateway is at a limit, which is no failure of this machine's.
    pub fn throttled(why: &str) -> Self {
        Self::waiting("WaitingForVCenter", Wait::on(why).then("It is asked again"))
    }

    pub fn failed(reason: &'static str, wait: Wait) -> Self {
        Self::showing(Progress::Failed(reason, wait))
    }

    pub fn until(self, wake_at: Option<Timestamp>) -> Self {
        Self { wake_at, ..self }
    }

    pub fn telling(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.events.extend(events);
        self
    }
}
