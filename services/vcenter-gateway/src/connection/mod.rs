//! A connection: one login to one vCenter, and the inventory that it keeps current.
//!
//! Each has a task of its own (`supervisor`), so one vCenter's trouble never slows
//! another. Everyone else reads its [`State`], and waits for that to change.

mod collector;
mod footprint;
mod journal;
mod login;
mod pacing;
mod registry;
mod rereads;
mod rest;
mod settings;
mod snapshot_devices;
mod state;
mod supervisor;
mod tasks;
mod template_read;
mod watch;

use std::{
    collections::HashMap,
    ops::Deref,
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::{
    v1 as api,
    v1::{Problem, watch_virtual_machines_response::Event},
};
use mooring_vsphere::Client;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::sync::watch as signal;
use tokio_util::task::TaskTracker;

use crate::{
    access::{Budgets, Caller, ClientQuotas, Limits, Quota, Ticket},
    identity::Uuids,
    inventory::{Effects, Inventory},
};

pub use journal::Cursor;
pub use registry::Connections;
pub use rest::RestLogin;
pub use settings::{InvalidSetting, Settings};
pub use state::{LiveSession, State};
pub use tasks::RECENT_TASKS_AGE;

/// How long a call waits for a login and an inventory that are under way.
const CONNECTING_TIMEOUT: Duration = Duration::from_secs(10);
/// A question about an unresolved clone is new again after this long unasked.
const FORGET_QUESTION: Duration = Duration::from_secs(3600);
const MAX_QUESTIONS: usize = 20_000;

pub struct Connection {
    /// `connections/{id}`.
    pub name: String,
    /// The one client that may use it, unless it is from the configuration.
    pub registrant: Option<String>,
    /// What its registrant has in flight on it.
    registrants_quotas: Option<ClientQuotas>,
    pub budgets: Budgets,
    calls: Quota,
    pub clones: Quota,
    pub changes: Quota,
    settings: Settings,
    client: Client,
    refusals: Arc<login::Refusals>,
    /// What must end before the gateway exits.
    chores: TaskTracker,
    rest_login: rest::SharedRestLogin,
    state: RwLock<State>,
    changed: signal::Sender<()>,
    usage: signal::Sender<Usage>,
    /// When each VM with an unresolved clone was first and last asked about.
    questions: Mutex<HashMap<Uuids, (Instant, Instant)>>,
}

/// What the gateway gives each of its connections.
struct Shared {
    limits: Limits,
    budgets: Budgets,
    refusals: Arc<login::Refusals>,
    chores: TaskTracker,
}

#[derive(Debug, Clone, Copy)]
struct Usage {
    /// Calls, watches and operations.
    users: usize,
    operations: usize,
    last_used: Instant,
    /// A deleted connection lingers, so that registering it again finds its operations.
    deleted: bool,
}

/// Keeps a connection logged in.
pub struct InUse {
    connection: Arc<Connection>,
    is_operation: bool,
    _ticket: Option<Ticket>,
}

impl Connection {
    fn new(
        name: String,
        registrant: Option<String>,
        settings: Settings,
        client: Client,
        Shared { limits, budgets, refusals, chores }: Shared,
    ) -> Self {
        let usage = Usage { users: 0, operations: 0, last_used: Instant::now(), deleted: false };
        let operations =
            || Quota::new("max-operations-per-connection", limits.max_operations_per_connection);
        Self {
            state: RwLock::new(State::new(&name, &budgets, limits.max_watch_backlog as usize)),
            registrants_quotas: registrant.is_some().then(|| ClientQuotas::new(limits)),
            name,
            registrant,
            budgets,
            calls: Quota::new("max-calls-per-connection", limits.max_calls_per_connection),
            clones: operations(),
            changes: operations(),
            settings,
            client,
            refusals,
            chores,
            rest_login: Default::default(),

            changed: signal::Sender::new(()),
            usage: signal::Sender::new(usage),
            questions: Mutex::default(),
        }
    }

    pub fn vm_name(&self, reference: &str) -> String {
        format!("{}/virtualMachines/{reference}", self.name)
    }

    pub fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read()
    }

    pub fn describe(&self, state: &State) -> api::Connection {
        let (phase, problem) = state.describe_phase();
        api::Connection {
            name: self.name.clone(),
            address: self.settings.address.to_string(),
            username: self.settings.username.clone(),
            configured: self.is_configured(),
            state: phase.into(),
            problem,
            vcenter_instance_uuid: state.vcenter.instance_uuid.clone(),
            insecure: self.settings.trust.is_insecure(),
            vcenter_version: state.vcenter.version.clone(),
            quirks: state.quirks.iter().map(|&quirk| quirk.into()).collect(),
        }
    }

    pub fn is_configured(&self) -> bool {
        self.registrant.is_none()
    }

    pub fn is_open_to(&self, caller: &Caller) -> bool {
        caller.may_use(&self.name, self.registrant.as_deref())
    }

    /// The limits that count for what this client asks of this connection.
    pub fn quotas_of<'a>(&'a self, caller: &'a Caller) -> &'a ClientQuotas {
        self.registrants_quotas.as_ref().unwrap_or(&caller.quotas)
    }

    pub fn has_operations(&self) -> bool {
        self.usage.borrow().operations > 0
    }

    pub fn is_deleted(&self) -> bool {
        self.usage.borrow().deleted
    }

    /// Logs in, if need be, and stays so while the guard lives.
    pub fn acquire(self: &Arc<Self>) -> InUse {
        InUse::new(self, false)
    }

    /// The same for a call, which counts against the connection's limit.
    pub fn acquire_for_call(self: &Arc<Self>) -> Result<InUse, Problem> {
        let ticket = self.calls.take()?;
        let mut in_use = self.acquire();
        in_use._ticket = Some(ticket);
        Ok(in_use)
    }

    pub fn acquire_for_operation(self: &Arc<Self>) -> InUse {
        InUse::new(self, true)
    }

    /// Is marked whenever the state may have changed.
    pub fn subscribe(&self) -> signal::Receiver<()> {
        self.changed.subscribe()
    }

    /// Waits until `check` finds something in the state, or until `timeout` runs out.
    pub async fn wait_for<T>(
        &self,
        timeout: Duration,
        mut check: impl FnMut(&State) -> Option<T>,
    ) -> Option<T> {
        let mut changes = self.subscribe();
        let wait = async {
            loop {
                if let Some(found) = check(&self.state()) {
                    return Some(found);
                }
                changes.changed().await.ok()?;
            }
        };
        tokio::time::timeout(timeout, wait).await.ok().flatten()
    }

    /// Waits briefly for a connection that is in use to be either ready or failing.
    pub async fn settle(&self) {
        if !self.state().is_settled() {
            self.wait_for(CONNECTING_TIMEOUT, |state| state.is_settled().then_some(())).await;
        }
    }

    /// Reads the inventory, if it is current and of the expected vCenter.
    pub async fn with_inventory<T>(
        &self,
        vcenter: Option<&str>,
        read: impl FnOnce(&Inventory, &LiveSession) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.settle().await;
        let state = self.state();
        read(&state.inventory, state.live_session_for(vcenter)?)
    }

    /// Changes the inventory, and tells watchers what came of it.
    pub fn change_inventory(&self, change: impl FnOnce(&mut Inventory) -> Effects) {
        self.change_state(|state| {
            let effects = change(&mut state.inventory);
            for event in effects.events(&state.inventory, |reference| self.vm_name(reference)) {
                state.journal.push(event);
            }
        });
    }

    pub fn note_quirk(&self, quirk: api::connection::Quirk) {
        self.state.write().quirks.insert(quirk);
    }

    pub fn announce(&self, event: Event) {
        self.change_state(|state| state.journal.push(event));
    }

    fn change_state(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.write());
        self.changed.send_replace(());
    }

    /// When this replica first heard that a clone of the VM is unresolved.
    pub fn first_asked_about(&self, vm: Uuids) -> Instant {
        let now = Instant::now();
        let mut questions = self.questions.lock();
        if questions.len() >= questions.capacity().min(MAX_QUESTIONS) {
            questions.retain(|_, (_, last)| now - *last < FORGET_QUESTION);
        }
        // An answer of "just now" waits for every clone that shows, which is the cautious way.
        if questions.len() >= MAX_QUESTIONS && !questions.contains_key(&question_key(vm)) {
            return now;
        }
        let (first, last) = questions.entry(question_key(vm)).or_insert((now, now));
        *last = now;
        *first
    }

    /// Another clone of the VM is being sent, so the next question is about that one.
    pub fn forget_questions_about(&self, vm: Uuids) {
        self.questions.lock().remove(&question_key(vm));
    }
}

fn question_key(vm: Uuids) -> Uuids {
    Uuids { bios: vm.bios.filter(|_| vm.instance.is_none()), ..vm }
}

impl InUse {
    fn new(connection: &Arc<Connection>, is_operation: bool) -> Self {
        connection.usage.send_if_modified(|usage| {
            usage.users += 1;
            usage.operations += usize::from(is_operation);
            usage.users == 1
        });
        Self { connection: connection.clone(), is_operation, _ticket: None }
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        self.connection.usage.send_if_modified(|usage| {
            usage.users -= 1;
            usage.operations -= usize::from(self.is_operation);
            usage.last_used = Instant::now();
            usage.users == 0
        });
    }
}

impl Deref for InUse {
    type Target = Arc<Connection>;

    fn deref(&self) -> &Arc<Connection> {
        &self.connection
    }
}
