//! The virtual clock, and what is due to happen.

use std::{
    collections::BTreeMap,
    sync::LazyLock,
    time::{Duration, Instant},
};

use cluster_api_reconciler::state::{Controller, Key};
use jiff::Timestamp;
use mooring_proto::v1::watch_virtual_machines_response::Event as GatewayEvent;

use crate::{
    faults::Mend,
    model::{Kind, VmId},
    reconciler::Work,
};

/// Since the run began.
pub type Millis = u64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;

const START: i64 = 1_800_000_000_000;

pub fn timestamp(time: Millis) -> Timestamp {
    Timestamp::from_millisecond(START + time as i64).expect("runs last hours")
}

/// The gateway's monotonic clock. Only differences are used, so its origin does not matter.
pub fn instant(time: Millis) -> Instant {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    *ORIGIN + Duration::from_millis(time)
}

/// Rounds up, so that a reconcile never comes before its deadline.
pub fn millis(time: Timestamp) -> Millis {
    let partial = time.subsec_nanosecond() % 1_000_000 != 0;
    (time.as_millisecond() + i64::from(partial) - START).max(0) as Millis
}

#[derive(Clone)]
pub enum SimEvent {
    Fault,
    Mend(Mend),
    /// Cluster API, the garbage collector and the kubelets take a turn.
    Tick,
    TaskEnds(u64),
    GuestBoots(VmId),
    LeaseEnds,
    /// The gateway's wait for updates ends with none.
    CollectorIdle,
    KindRestored(Kind),
    ReconcilerStarts(Side),
    /// It is lost if the reconciler crashes first.
    Reconciler(Side, Stimulus),
}

/// Whose reconciler something is for.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Side {
    #[default]
    Production,
    /// That of a drill in a second management cluster.
    Elsewhere,
}

#[derive(Clone)]
pub enum Stimulus {
    ReconcilesDue(Controller),
    /// A call arrives, or its reply does.
    ReconcileResumes(Work),
    WatchDelivers(Kind),
    WatchRelists(Kind),
    /// The watch on the gateway notices how the connection stands.
    Link,
    Gateway(Box<GatewayEvent>),
    AccessChanged(Key),
    WorkloadChanged(Key),
    Probe(Key),
}

#[derive(Clone, Default)]
pub struct EventQueue {
    /// The side whose reconciler is running.
    pub side: Side,
    now: Millis,
    added: u64,
    due: BTreeMap<(Millis, u64), SimEvent>,
}

impl EventQueue {
    pub fn now(&self) -> Millis {
        self.now
    }

    pub fn after(&mut self, delay: Millis, event: SimEvent) {
        self.added += 1;
        self.due.insert((self.now + delay, self.added), event);
    }

    pub fn stimulate(&mut self, delay: Millis, stimulus: Stimulus) {
        self.stimulate_side(self.side, delay, stimulus);
    }

    pub fn stimulate_side(&mut self, side: Side, delay: Millis, stimulus: Stimulus) {
        self.after(delay, SimEvent::Reconciler(side, stimulus));
    }

    /// Moves the clock on to the next event, unless that is later than the limit.
    pub fn next_until(&mut self, limit: Millis) -> Option<SimEvent> {
        let entry = self.due.first_entry().filter(|entry| entry.key().0 <= limit)?;
        self.now = entry.key().0;
        Some(entry.remove())
    }

    pub fn any(&self, test: impl Fn(&SimEvent) -> bool) -> bool {
        self.due.values().any(test)
    }

    pub fn cancel(&mut self, test: impl Fn(&SimEvent) -> bool) {
        self.due.retain(|_, event| !test(event));
    }
}
