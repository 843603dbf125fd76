//! Keeps short waits out of the status: most end before anyone could read them,
//! and writes are the main cost of a burst.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use mooring_api::status::{conditions::HasConditions, reason::Reason};
use parking_lot::Mutex;
use serde::Serialize;

use super::{context::Context, queue::ReconcileResult, triggers::Triggers, world::World};
use crate::state::{Controller, Key};

const DEBOUNCE: Duration = Duration::from_secs(5);

/// The wait that each object is in, and since when.
#[derive(Default)]
pub struct StatusDebounce(Mutex<BTreeMap<(Controller, Key), Waiting>>);

type Waiting = (Debounced, Timestamp);

/// News in a status that is written only once it has lasted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Debounced {
    Wait(Reason),
    /// Only details have changed, such as the host or the running task.
    Details,
}

impl StatusDebounce {
    /// When the wait will have lasted long enough to be written, unless it has.
    fn due(&self, id: (Controller, Key), wait: Debounced, now: Timestamp) -> Option<Timestamp> {
        let mut waits = self.0.lock();
        let entry = waits.entry(id).or_insert((wait, now));
        if entry.0 != wait {
            *entry = (wait, now);
        }
        Some(entry.1 + DEBOUNCE).filter(|&due| now < due)
    }

    pub fn forget(&self, controller: Controller, key: &Key) {
        self.0.lock().remove(&(controller, key.clone()));
    }
}

impl<W: World> Context<W> {
    /// Writes a status at once, or if it tells of a `wait`, once that has lasted 5 s.
    pub(crate) async fn report<K: Triggers + Serialize + HasConditions>(
        &self,
        controller: Controller,
        old: &K,
        new: &K,
        wait: Option<Debounced>,
    ) -> ReconcileResult {
        let (debounce, key) = (&self.status_debounce, Key::of(old));
        match wait {
            None => debounce.forget(controller, &key),
            Some(wait) => {
                let due = debounce.due((controller, key), wait, self.now());
                if due.is_some() && old != new {
                    return Ok(due);
                }
            }
        }
        self.update_status(old, new).await.map(|()| None)
    }
}
