//! What each stage of a VM's life hands back to `decide`.

use jiff::Timestamp;
use mooring_api::status::{reason::Reason, wait::Wait};

use super::Action;
use crate::runtime::world::Event;

/// What `VirtualMachineProvisioned` should say.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Progress {
    /// What it said before: there is no positive evidence of a change.
    #[default]
    Unchanged,
    Waiting(Reason, Wait),
    Failed(Reason, Wait),
    /// A deletion waits for the guest, which was asked to shut down.
    ShuttingDown(Wait),
    Provisioned,
}

#[derive(Debug, Default)]
pub struct Step {
    pub action: Option<Action>,
    pub progress: Progress,
    pub requeue_at: Option<Timestamp>,
    pub events: Vec<Event>,
}

impl Step {
    pub fn doing(action: Action) -> Self {
        Self { action: Some(action), ..Self::default() }
    }

    pub fn showing(progress: Progress) -> Self {
        Self { progress, ..Self::default() }
    }

    pub fn waiting(reason: Reason, wait: Wait) -> Self {
        Self::showing(Progress::Waiting(reason, wait))
    }

    /// The gateway is at a limit, which is no failure of this machine's.
    pub fn throttled(why: &str) -> Self {
        Self::waiting(Reason::WaitingForVCenter, Wait::on(why).then("Mooring tries again shortly"))
    }

    pub fn failed(reason: Reason, wait: Wait) -> Self {
        Self::showing(Progress::Failed(reason, wait))
    }

    /// A failure that ends by itself if it is for want of room.
    pub fn lacking(reason: Reason, why: impl Into<String>) -> Self {
        let needs_room = matches!(reason, Reason::DatastoreFull | Reason::InsufficientResources);
        let next = needs_room.then(|| "It is tried again until there is room".to_owned());
        Self::failed(reason, Wait { next, ..Wait::on(why) })
    }

    pub fn until(self, requeue_at: Option<Timestamp>) -> Self {
        Self { requeue_at, ..self }
    }

    pub fn telling(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.events.extend(events);
        self
    }
}
