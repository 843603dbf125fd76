//! The reconciler's process: the real reconciles, and the model of what the service wraps around them.

mod driver;
mod followers;
mod queue;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use cluster_api_reconciler::{
    runtime::{queue::Schedule, world::Access},
    state::{Controller, Key},
};
pub use driver::Driver;

use crate::{
    event_queue::{Millis, SECOND, SimEvent},
    journal::note,
    model::{Kind, Model},
};

pub type Work = (Controller, Key);

/// What the process holds outside its `Context`. A crash loses all of it.
#[derive(Clone, Default)]
pub struct Process {
    pub running: bool,
    /// The reconcile that is making a call.
    pub reconcile: Reconcile,
    /// By [`Kind`]: until when its watch delivers nothing.
    pub stalled_until: [Millis; Kind::ALL.len()],
    pub followers: BTreeMap<Key, followers::Follower>,
    schedules: BTreeMap<Controller, Schedule>,
    attached: BTreeSet<Key>,
    access: Option<Access>,
}

#[derive(Clone, Copy, Default)]
pub struct Reconcile {
    pub started: Millis,
    /// A bit for each site whose Cluster the cache showed as paused then.
    pub saw_paused: u8,
}

impl Model {
    pub fn crash_reconciler(&mut self) {
        note!(self, "reconciler: stops");
        self.process = Process::default();
        self.witness.told_missing.clear();
        self.events.cancel(|h| matches!(h, SimEvent::Reconciler(_) | SimEvent::ReconcilerStarts));
        self.events.after(self.random.span(100, 200 * SECOND), SimEvent::ReconcilerStarts);
    }
}
