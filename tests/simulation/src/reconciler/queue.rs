//! The work queues: one pass at a time for each key, at the earliest time asked for.

use cluster_api_reconciler::{controllers::PassResult, world::ApiError};

use super::Work;
use crate::{
    event_queue::{Millis, Stimulus, millis},
    model::Model,
};

#[derive(Clone, Default)]
pub struct Slot {
    due: Option<Millis>,
    running: bool,
    failures: u32,
}

impl Model {
    pub fn wake(&mut self, work: Work, at: Millis) {
        let now = self.now();
        let (at, slot) = (at.max(now), self.process.queue.entry(work.clone()).or_default());
        if slot.due.is_none_or(|due| at < due) {
            slot.due = Some(at);
            if !slot.running {
                self.events.stimulate(at - now, Stimulus::PassDue(work));
            }
        }
    }

    /// Returns false if an earlier pass has taken this one's place.
    pub(super) fn claim(&mut self, work: &Work) -> bool {
        let now = self.now();
        let slot = self.process.queue.get_mut(work);
        let slot = slot.filter(|slot| !slot.running && slot.due.is_some_and(|due| due <= now));
        slot.map(|slot| (slot.due, slot.running) = (None, true)).is_some()
    }

    pub(super) fn finish(&mut self, work: Work, result: &PassResult) {
        let Slot { due: asked, failures, .. } =
            self.process.queue.remove(&work).unwrap_or_default();
        let retry = self.now() + (100 << failures.min(9)).min(30_000);
        let wakes = match result {
            Ok(deadline) => [asked, deadline.map(millis)],
            Err(ApiError::Stale) => [asked, Some(retry)],
            Err(_) => [None, Some(retry)],
        };
        if let Some(at) = wakes.into_iter().flatten().min() {
            let failures = if result.is_ok() { 0 } else { failures + 1 };
            self.process.queue.insert(work.clone(), Slot { failures, ..Slot::default() });
            self.wake(work, at);
        }
    }
}
