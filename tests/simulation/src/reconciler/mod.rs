//! The reconciler's process: the real reconciles, and the model of what the service wraps around them.

mod acts;
mod driver;
mod followers;
mod queue;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use cluster_api_reconciler::{
    runtime::{queue::Schedule, world::Access},
    state::{Controller, Key},
};

use crate::{
    event_queue::{Millis, SECOND, Side, SimEvent},
    journal::note,
    model::{Kind, Model},
};

pub use driver::Driver;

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
    /// Whether its object is a drill's copy.
    pub is_drills: bool,
}

impl Model {
    pub fn crash_reconciler(&mut self) {
        note!(self, "reconciler: stops");
        self.process = Process::default();
        self.witness.told_missing.clear();
        self.events.cancel(|h| {
            matches!(
                h,
                SimEvent::Reconciler(Side::Production, _)
                    | SimEvent::ReconcilerStarts(Side::Production)
            )
        });
        self.events.after(
            self.random.span(100, 200 * SECOND),
            SimEvent::ReconcilerStarts(Side::Production),
        );
    }

    /// Makes `process` that of this side, so that the rest of the model need not know of sides.
    fn turn_to(&mut self, side: Side) {
        if std::mem::replace(&mut self.events.side, side) != side {
            std::mem::swap(&mut self.process, &mut self.drill.process);
        }
    }
}
