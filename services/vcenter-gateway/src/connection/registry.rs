//! The gateway's connections, by name.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::Client;
use parking_lot::RwLock;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Connection, InUse, Settings, Shared, login::Refusals, supervisor::Supervisor};
use crate::{
    access::{Budgets, Caller, Quota},
    flags::Options,
    metrics::Metrics,
    problem,
};

/// A registered connection that stays logged out this long is dropped. By then it
/// remembers no destroy, and a client that comes back registers it again.
const FORGET_UNUSED: Duration = Duration::from_secs(3600);

pub struct Connections {
    entries: RwLock<BTreeMap<String, Entry>>,
    pub budgets: Budgets,
    options: Options,
    metrics: Arc<Metrics>,
    refusals: Arc<Refusals>,
    stop: CancellationToken,
    chores: TaskTracker,
}

struct Entry {
    connection: Arc<Connection>,
    stop: CancellationToken,
}

impl Connections {
    pub fn new(options: Options, metrics: Arc<Metrics>) -> Self {
        Self {
            entries: RwLock::default(),
            budgets: Budgets::new(options.limits.memory),
            options,
            metrics,
            refusals: Arc::new(Refusals::new(options.login_retry_interval)),
            stop: CancellationToken::new(),
            chores: TaskTracker::new(),
        }
    }

    pub fn configure(&self, id: &str, settings: Settings) -> Result<(), Problem> {
        let name = format!("connections/{id}");
        let entry = self.start(&name, None, settings)?;
        self.entries.write().insert(name, entry);
        Ok(())
    }

    /// Makes the connection with this derived id, or finds it.
    pub fn register(
        &self,
        caller: &Caller,
        id: &str,
        settings: Settings,
    ) -> Result<InUse, Problem> {
        let name = format!("connections/{id}");
        let mut entries = self.entries.write();
        entries.retain(|_, entry| {
            let usage = *entry.connection.usage.borrow();
            let unused = usage.last_used.elapsed().saturating_sub(self.options.idle_timeout);
            let keep =
                entry.connection.is_configured() || usage.users > 0 || unused < FORGET_UNUSED;
            if !keep {
                entry.stop.cancel();
            }
            keep
        });
        if !entries.contains_key(&name) {
            self.make_room(&mut entries, caller)?;
            entries.insert(name.clone(), self.start(&name, Some(caller.name.clone()), settings)?);
        }
        let connection = &entries[&name].connection;
        connection.usage.send_modify(|usage| usage.deleted = false);
        Ok(connection.acquire())
    }

    /// At the limit, deleted connections stop lingering.
    fn make_room(
        &self,
        entries: &mut BTreeMap<String, Entry>,
        caller: &Caller,
    ) -> Result<(), Problem> {
        let limit = self.options.limits.max_connections_per_client;
        let is_own = |entry: &Entry| entry.connection.registrant.as_ref() == Some(&caller.name);
        let is_full = |entries: &BTreeMap<_, _>| {
            entries.values().filter(|entry| is_own(entry)).count() >= limit as usize
        };
        if is_full(entries) {
            let is_spare = |entry: &Entry| {
                let usage = entry.connection.usage.borrow();
                is_own(entry) && usage.deleted && usage.users == 0
            };
            entries
                .extract_if(.., |_, entry| is_spare(entry))
                .for_each(|(_, gone)| gone.stop.cancel());
        }
        if is_full(entries) {
            return Err(Quota::exceeded("max-connections-per-client", limit));
        }
        Ok(())
    }

    fn start(
        &self,
        name: &str,
        registrant: Option<String>,
        settings: Settings,
    ) -> Result<Entry, Problem> {
        let (address, timeout) = (settings.address.clone(), self.options.vcenter_timeout);
        let client = Client::new(
            address,
            &settings.trust,
            timeout,
            self.metrics.clone(),
            self.budgets.replies.clone(),
        )
        .map_err(|error| problem::from_error(&error))?;
        let shared = Shared {
            limits: self.options.limits,
            budgets: self.budgets.clone(),
            refusals: self.refusals.clone(),
            chores: self.chores.clone(),
        };
        let connection =
            Arc::new(Connection::new(name.to_owned(), registrant, settings, client, shared));
        let stop = self.stop.child_token();
        let supervisor = Supervisor {
            connection: connection.clone(),
            options: self.options,
            stop: stop.clone(),
        };
        self.chores.spawn(supervisor.run());
        Ok(Entry { connection, stop })
    }

    /// In order of name.
    pub fn all(&self) -> Vec<Arc<Connection>> {
        let entries = self.entries.read();
        entries.values().map(|entry| entry.connection.clone()).filter(|c| !c.is_deleted()).collect()
    }

    /// In order of name.
    pub fn open_to(&self, caller: &Caller) -> Vec<Arc<Connection>> {
        let entries = self.entries.read();
        let all = entries.values().map(|entry| &entry.connection);
        all.filter(|c| c.is_open_to(caller) && !c.is_deleted()).cloned().collect()
    }

    /// Finds a connection by the name in a request's `field`. No name means the only one.
    pub fn get(
        &self,
        caller: &Caller,
        field: &str,
        name: &str,
    ) -> Result<Arc<Connection>, Problem> {
        if name.is_empty() {
            return self.only(caller, field);
        }
        check_name(field, name)?;
        let found = self.entries.read().get(name).map(|entry| entry.connection.clone());
        let found = found.filter(|found| found.is_open_to(caller) && !found.is_deleted());
        found.ok_or_else(|| Self::not_found(name))
    }

    pub fn not_found(name: &str) -> Problem {
        let message = format!("this gateway has no connection {name:?} for this client");
        Problem::new(ErrorReason::ConnectionNotFound, message).with("value", name)
    }

    fn only(&self, caller: &Caller, field: &str) -> Result<Arc<Connection>, Problem> {
        let mut candidates = self.open_to(caller);
        if candidates.iter().any(|connection| connection.is_configured()) {
            candidates.retain(|connection| connection.is_configured());
        }
        match candidates.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(Problem::new(
                ErrorReason::ConnectionNotFound,
                "this gateway has no connection for this client",
            )),
            several => {
                let names: Vec<_> = several.iter().map(|connection| &*connection.name).collect();
                Err(problem::invalid(field, format!("name one connection of {}", names.join(", "))))
            }
        }
    }

    pub fn delete(&self, caller: &Caller, name: &str) -> Result<(), Problem> {
        check_name("name", name)?;
        let entries = self.entries.read();
        let found = entries.get(name).filter(|entry| entry.connection.is_open_to(caller));
        let Some(Entry { connection, .. }) = found else { return Ok(()) };
        if connection.is_configured() {
            return Err(problem::invalid("name", "a configured connection cannot be deleted"));
        }
        connection.usage.send_modify(|usage| usage.deleted = true);
        // Its watches end when they see that.
        connection.changed.send_replace(());
        Ok(())
    }

    /// Logs out everywhere.
    pub async fn close(&self) {
        self.stop.cancel();
        self.chores.close();
        self.chores.wait().await;
    }
}

fn check_name(field: &str, name: &str) -> Result<(), Problem> {
    match name.strip_prefix("connections/") {
        Some(id) if !id.is_empty() && !id.contains('/') => Ok(()),
        _ => Err(problem::invalid(field, format!("{name:?} is not of the form connections/ID"))),
    }
}
