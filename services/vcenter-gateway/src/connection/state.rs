//! Where a connection stands.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_limits::Reservation;
use mooring_proto::v1::{Problem, connection};
use mooring_vsphere::{Error, ObjectRef, ObjectUpdate, Session};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{
    footprint::Footprint, journal::Journal, snapshot_devices::SnapshotDevices,
    template_read::TemplateRead,
};
use crate::{
    access::Budgets,
    inventory::Inventory,
    problem::{not_current, wrong_vcenter},
};

pub struct State {
    pub(super) phase: Phase,
    /// Who last answered at the address. It may not be whom the inventory describes.
    pub vcenter: About,
    /// Current only while there is a [`LiveSession`]. It is kept through breaks for what it remembers.
    pub inventory: Inventory,
    pub(super) footprint: Footprint,
    pub journal: Journal,
    pub logged_in: bool,
    pub(super) quirks: BTreeSet<connection::Quirk>,
    /// When vCenter last confirmed the inventory, or else when the connection came into use.
    pub(super) confirmed_at: Instant,
}

#[derive(Debug, Default)]
pub struct About {
    pub instance_uuid: String,
    pub version: String,
}

pub(super) enum Phase {
    Idle,
    Connecting,
    Ready(LiveSession),
    Failing(Problem),
}

/// A session under which the inventory is current.
#[derive(Clone)]
pub struct LiveSession {
    pub session: Arc<Session>,
    pub epoch: Arc<str>,
    pub snapshot_devices: Arc<SnapshotDevices>,
    pub template_read: Arc<TemplateRead>,
    /// Its lock lets callers share one read.
    pub(super) recent_tasks_read_at: Arc<tokio::sync::Mutex<Instant>>,
    pub(super) broken: CancellationToken,
}

impl LiveSession {
    pub(super) fn new(session: Arc<Session>, memory: Reservation, loading_since: Instant) -> Self {
        let epoch = Uuid::new_v4().simple().to_string().into();
        Self {
            session,
            epoch,
            snapshot_devices: SnapshotDevices::new(memory).into(),
            template_read: Arc::default(),
            recent_tasks_read_at: Arc::new(loading_since.into()),
            broken: CancellationToken::new(),
        }
    }

    /// Passes a call's result on. If the session has expired, however many callers
    /// notice that, the connection logs in again once.
    pub fn observe<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if result.as_ref().is_err_and(Error::is_session_expired) {
            self.abandon();
        }
        result
    }

    /// Reads properties, and fails if one is withheld. `None` means that the object is not shown.
    pub async fn read_complete(
        &self,
        object: &ObjectRef,
        paths: &[&str],
    ) -> Result<Option<ObjectUpdate>, Error> {
        let read = self.session.read(object, paths).await;
        self.observe(read.and_then(|read| read.map(ObjectUpdate::complete).transpose()))
    }

    /// Has the session replaced and the inventory rebuilt.
    pub fn abandon(&self) {
        self.broken.cancel();
    }
}

impl State {
    pub(super) fn new(connection: &str, budgets: &Budgets, watch_backlog: usize) -> Self {
        Self {
            phase: Phase::Idle,
            vcenter: About::default(),
            inventory: Inventory::new("", "", Instant::now()),
            footprint: Footprint::new(budgets.inventories.open(connection)),
            journal: Journal::new(watch_backlog, budgets.events.open(connection)),
            logged_in: false,
            quirks: BTreeSet::new(),
            confirmed_at: Instant::now(),
        }
    }

    /// What it remembered of VMs that have left is lost, as in a restart. It must not be current.
    pub(super) fn forget_inventory(&mut self) {
        self.inventory = Inventory::new("", "", Instant::now());
        let _shrinks = self.footprint.weigh(&self.inventory);
    }

    pub fn live_session(&self) -> Option<&LiveSession> {
        match &self.phase {
            Phase::Ready(live) if !live.broken.is_cancelled() => Some(live),
            _ => None,
        }
    }

    /// `None` while nobody uses the connection, which is then not meant to be current.
    pub fn inventory_age(&self) -> Option<Duration> {
        (!matches!(self.phase, Phase::Idle)).then(|| self.confirmed_at.elapsed())
    }

    /// The live session, or why there is none with the expected vCenter.
    pub fn live_session_for(&self, expected: Option<&str>) -> Result<&LiveSession, Problem> {
        let found = self.vcenter.instance_uuid.as_str();
        if let Some(expected) = expected.filter(|expected| !found.is_empty() && *expected != found)
        {
            return Err(wrong_vcenter(expected, found));
        }
        self.live_session().ok_or_else(|| match &self.phase {
            Phase::Failing(problem) => problem.clone(),
            _ => not_current("the gateway is logging in to vCenter and loading its inventory"),
        })
    }

    pub(super) fn is_settled(&self) -> bool {
        self.live_session().is_some() || matches!(self.phase, Phase::Failing(_))
    }

    pub(super) fn describe_phase(&self) -> (connection::State, Option<Problem>) {
        match &self.phase {
            Phase::Idle => (connection::State::Idle, None),
            Phase::Failing(problem) => (connection::State::Failing, Some(problem.clone())),
            _ if self.live_session().is_some() => (connection::State::Ready, None),
            _ => (connection::State::Connecting, None),
        }
    }
}
