//! Keeps short waits out of the status: most end before anyone could read them,
//! and writes are the main cost of a burst.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use mooring_api::conditions::HasConditions;
use parking_lot::Mutex;
use serde::Serialize;

use super::{Controller, PassResult};
use crate::{context::Context, state::Key, wakes::Wakes, world::World};

const PATIENCE: Duration = Duration::from_secs(5);

/// The wait that each object is in, and since when.
#[derive(Default)]
pub struct Patience(Mutex<BTreeMap<(Controller, Key), Waiting>>);

type Waiting = (&'static str, Timestamp);

impl Patience {
    /// When the wait will have lasted long enough to be written, unless it has.
    fn due(&self, id: (Controller, Key), wait: &'static str, now: Timestamp) -> Option<Timestamp> {
        let mut waits = self.0.lock();
        let entry = waits.entry(id).or_insert((wait, now));
        if entry.0 != wait {
            *entry = (wait, now);
        }
        Some(entry.1 + PATIENCE).filter(|&due| now < due)
    }

    pub fn forget(&self, controller: Controller, key: &Key) {
        self.0.lock().remove(&(controller, key.clone()));
    }
}

impl<W: World> Context<W> {
    /// Writes a status at once, or if it tells of the named `wait`, once that has lasted 5 s.
    pub(super) async fn report<K: Wakes + Serialize + HasConditions>(
        &self,
        controller: Controller,
        old: &K,
        new: &K,
        wait: Option<&'static str>,
    ) -> PassResult {
        let (patience, key) = (&self.memory.patience, Key::of(old));
        match wait {
            None => patience.forget(controller, &key),
            Some(wait) => {
                let due = patience.due((controller, key), wait, self.now());
                if due.is_some() && old != new {
                    return Ok(due);
                }
            }
        }
        self.update_status(old, new).await.map(|()| None)
    }
}
