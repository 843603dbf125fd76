//! One operation, as callers see and steer it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, Instant, SystemTime},
};

use mooring_proto::v1::{
    self as api, Problem, operation::State, watch_virtual_machines_response::Event,
};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{connection::Connection, identity::Uuids};

pub struct Operation {
    pub name: String,
    /// Who started it.
    pub client: String,
    pub connection: Arc<Connection>,
    pub(super) subject: Subject,
    pub(super) cancelled: CancellationToken,
    /// How long it goes on with nobody asking about it.
    pub(super) lease: Duration,
    status: watch::Sender<api::Operation>,
    interest: watch::Sender<Interest>,
    /// Other connections to the same vCenter whose answers this operation holds up.
    onlookers: Mutex<HashMap<String, Weak<Connection>>>,
}

/// The VM that an operation is about.
#[derive(Debug, Clone)]
pub(super) struct Subject {
    pub vcenter: String,
    pub uuids: Uuids,
    /// Empty for a clone.
    pub reference: String,
}

/// How long a request holds, from when it arrived.
#[derive(Debug, Clone, Copy)]
pub struct Lease {
    pub length: Option<Duration>,
    pub since: Instant,
}

/// What keeps a lease alive.
#[derive(Debug, Clone, Copy)]
struct Interest {
    waiters: usize,
    last_asked: Instant,
}

struct Waiter<'a>(&'a watch::Sender<Interest>);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|interest| {
            *interest = Interest { waiters: interest.waiters - 1, last_asked: Instant::now() };
        });
    }
}

pub(super) fn has_ended(status: &api::Operation) -> bool {
    matches!(status.state(), State::Succeeded | State::Failed)
}

impl Operation {
    /// `status` needs its kind, state, request id and any plan.
    pub(super) fn new(
        connection: Arc<Connection>,
        subject: Subject,
        status: api::Operation,
        lease: Lease,
    ) -> Self {
        let name = format!("{}/operations/{}", connection.name, uuid::Uuid::new_v4().simple());
        let text = |uuid: Option<uuid::Uuid>| uuid.map(|uuid| uuid.to_string()).unwrap_or_default();
        let vm = api::VmIdentity {
            bios_uuid: text(subject.uuids.bios),
            instance_uuid: text(subject.uuids.instance),
            reference: subject.reference.clone(),
            vcenter_instance_uuid: subject.vcenter.clone(),
        };
        let create_time = Some(SystemTime::now().into());
        let status = api::Operation { name: name.clone(), vm: Some(vm), create_time, ..status };
        Self {
            name,
            client: status.client.clone(),
            connection,
            subject,
            cancelled: CancellationToken::new(),
            lease: lease.length.unwrap_or(Duration::MAX),
            status: watch::Sender::new(status),
            interest: watch::Sender::new(Interest { waiters: 0, last_asked: lease.since }),
            onlookers: Mutex::default(),
        }
    }

    pub fn status(&self) -> api::Operation {
        self.status.borrow().clone()
    }

    pub(super) fn kind(&self) -> api::operation::Kind {
        self.status.borrow().kind()
    }

    pub(super) fn state(&self) -> State {
        self.status.borrow().state()
    }

    pub(super) fn has_ended(&self) -> bool {
        has_ended(&self.status.borrow())
    }

    /// Returns the status once it has ended, or after `timeout`. The lease
    /// is renewed throughout.
    pub async fn wait(&self, timeout: Duration) -> api::Operation {
        let _waiter = (!self.has_expired()).then(|| {
            self.interest.send_modify(|interest| interest.waiters += 1);
            Waiter(&self.interest)
        });
        self.wait_without_renewing(timeout).await
    }

    /// Like [`Self::wait`], for someone whose interest renews no lease.
    pub async fn wait_without_renewing(&self, timeout: Duration) -> api::Operation {
        let mut status = self.status.subscribe();
        let _ = tokio::time::timeout(timeout, status.wait_for(has_ended)).await;
        self.status()
    }

    /// Returns the status, and renews the lease.
    pub fn get(&self) -> api::Operation {
        if !self.has_expired() {
            self.interest.send_modify(|interest| interest.last_asked = Instant::now());
        }
        self.status()
    }

    pub fn cancel(&self) {
        self.cancelled.cancel();
    }

    /// Once it has, nothing renews it.
    pub(super) fn has_expired(&self) -> bool {
        let interest = self.interest.borrow();
        interest.waiters == 0 && interest.last_asked.elapsed() >= self.lease
    }

    /// Ends once nobody has asked about the operation for `lease`.
    pub(super) async fn neglected_for(&self, lease: Duration) {
        let mut changes = self.interest.subscribe();
        loop {
            let interest = *changes.borrow_and_update();
            let left = match interest.waiters {
                0 => lease.saturating_sub(interest.last_asked.elapsed()),
                _ => Duration::MAX,
            };
            if tokio::time::timeout(left, changes.changed()).await.is_err() {
                return;
            }
        }
    }

    /// Has `connection`'s watchers woken when this ends.
    pub(super) fn notify_at_end(&self, connection: &Arc<Connection>) {
        if connection.name != self.connection.name {
            self.onlookers.lock().insert(connection.name.clone(), Arc::downgrade(connection));
        }
    }

    /// Changes the status, and tells watchers if that made a difference.
    pub(super) fn update(&self, change: impl FnOnce(&mut api::Operation)) {
        let differs = self.status.send_if_modified(|status| {
            let before = status.clone();
            change(status);
            *status != before
        });
        if differs {
            self.announce();
        }
    }

    pub(super) fn announce(&self) {
        self.connection.announce(Event::Operation(self.status()));
    }

    pub(super) fn end(&self, result: Result<(), Problem>, touched: bool) {
        self.update(|status| {
            status.end_time = Some(SystemTime::now().into());
            match result {
                Ok(()) => (status.state, status.progress_percent) = (State::Succeeded.into(), 100),
                Err(problem) => {
                    status.state = State::Failed.into();
                    (status.problem, status.changed_nothing) = (Some(problem.clipped()), !touched);
                }
            }
        });
        let onlookers = std::mem::take(&mut *self.onlookers.lock());
        for connection in onlookers.values().filter_map(Weak::upgrade) {
            connection.announce(Event::SurroundingsChanged(Default::default()));
        }
    }
}
