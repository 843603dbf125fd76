//! The operations of this replica, and the rule of one at a time per VM.
//!
//! The rule holds across connections to the same vCenter: a rotated password makes
//! a new connection while the old one's clones are still queued.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::{
    v1 as api,
    v1::{
        ErrorReason, Problem,
        operation::{Kind, State},
    },
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Operation, VmChange, record::Subject, storage::Reservations};
use crate::{
    access::Caller,
    connection::Connection,
    identity::{Identity, Uuids},
    inventory::Inventory,
    library::Libraries,
    lookup::KnownOperations,
    metrics::Metrics,
    problem::invalid,
};

const KEEP_ENDED: Duration = Duration::from_secs(600);
/// Past these, the oldest are forgotten early: a client in a loop must not fill the memory.
const MAX_ENDED: usize = 20_000;
const MAX_REQUEST_IDS: usize = 64;

/// Where a request comes from.
#[derive(Clone, Copy)]
pub(super) struct Requester<'a> {
    pub client: &'a str,
    pub connection: &'a Arc<Connection>,
    pub request_id: &'a str,
}

/// A client, a connection and a request id.
type RequestKey = [String; 3];

fn request_key(client: &str, connection: &Connection, request_id: &str) -> RequestKey {
    [client, &connection.name, request_id].map(str::to_owned)
}

pub struct Operations {
    table: Mutex<Table>,
    max_concurrent_clones: usize,
    /// By vCenter.
    clone_slots: Mutex<HashMap<String, Arc<Semaphore>>>,
    pub(super) reservations: Reservations,
    pub libraries: Libraries,
    pub(super) metrics: Arc<Metrics>,
    pub(super) stop: CancellationToken,
    pub(super) jobs: TaskTracker,
}

#[derive(Default)]
struct Table {
    by_name: HashMap<String, Entry>,
    by_request: HashMap<RequestKey, Arc<Operation>>,
    /// Oldest first. Only the last can be in flight.
    by_vm: HashMap<VmKey, VecDeque<Arc<Operation>>>,
    ended: VecDeque<(Instant, String)>,
}

struct Entry {
    operation: Arc<Operation>,
    request_ids: Vec<String>,
    /// While it is in flight, and not a clone.
    change: Option<VmChange>,
}

/// A vCenter, and in it an instance UUID or, for lack of one, a reference.
#[derive(PartialEq, Eq, Hash)]
struct VmKey(String, String);

impl VmKey {
    fn new(vcenter: &str, uuids: Uuids, reference: &str) -> Self {
        Self(vcenter.to_owned(), uuids.instance.map_or(reference.to_owned(), |id| id.to_string()))
    }

    fn of(subject: &Subject) -> Self {
        Self::new(&subject.vcenter, subject.uuids, &subject.reference)
    }

    fn meant_by(inventory: &Inventory, identity: &Identity) -> Self {
        let uuids = inventory.likely_uuids(identity);
        let reference = match inventory.vms_sharing(&uuids).as_slice() {
            [vm] => &*vm.id,
            _ => identity.reference.as_deref().unwrap_or_default(),
        };
        Self::new(identity.vcenter.as_ref().unwrap_or(&inventory.vcenter), uuids, reference)
    }
}

impl Table {
    /// Most lookups come while there is no operation at all.
    fn on(&self, inventory: &Inventory, identity: &Identity) -> Option<&VecDeque<Arc<Operation>>> {
        if self.by_vm.is_empty() {
            return None;
        }
        self.by_vm.get(&VmKey::meant_by(inventory, identity))
    }

    fn in_flight(&self, vm: &VmKey) -> Option<&Arc<Operation>> {
        self.by_vm.get(vm)?.back().filter(|operation| !operation.has_ended())
    }

    /// The operation that this request repeats. `change` is `None` for a clone.
    fn earlier(
        &mut self,
        Requester { client, connection, request_id }: Requester<'_>,
        vm: &VmKey,
        uuids: Uuids,
        change: Option<&VmChange>,
    ) -> Result<Option<Arc<Operation>>, Problem> {
        let kind = change.map_or(Kind::Clone, VmChange::kind);
        if let Some(earlier) = self.by_request.get(&request_key(client, connection, request_id)) {
            if earlier.kind() != kind || contradict(uuids, earlier.subject.uuids) {
                return Err(invalid("request_id", "it was used before, for a different change"));
            }
            return Ok(Some(earlier.clone()));
        }
        let Some(running) = self.in_flight(vm).cloned() else { return Ok(None) };
        let same = running.connection.name == connection.name
            && running.client == client
            && !contradict(uuids, running.subject.uuids)
            && self.by_name[&running.name].change.as_ref() == change;
        if !same {
            running.notify_at_end(connection);
            let what = mooring_proto::enum_label(running.kind().as_str_name(), "KIND_");
            let message =
                format!("another change to this VM is in flight: {}", what.replace('_', " "));
            return Err(Problem::new(ErrorReason::OperationInProgress, message));
        }
        self.file_under(&running, request_id);
        Ok(Some(running))
    }

    fn file_under(&mut self, operation: &Arc<Operation>, request_id: &str) {
        if !request_id.is_empty()
            && let Some(entry) = self.by_name.get_mut(&operation.name)
        {
            let key = |id: &str| request_key(&operation.client, &operation.connection, id);
            if entry.request_ids.len() == MAX_REQUEST_IDS {
                // The first is the one that the operation shows.
                self.by_request.remove(&key(&entry.request_ids.remove(1)));
            }
            entry.request_ids.push(request_id.to_owned());
            self.by_request.insert(key(request_id), operation.clone());
        }
    }

    fn prune(&mut self) {
        loop {
            let is_crowded = self.ended.len() > MAX_ENDED;
            let oldest = self.ended.pop_front_if(|(at, _)| is_crowded || at.elapsed() > KEEP_ENDED);
            let Some((_, name)) = oldest else { return };
            let Some(Entry { operation, request_ids, .. }) = self.by_name.remove(&name) else {
                continue;
            };
            for id in request_ids {
                self.by_request.remove(&request_key(&operation.client, &operation.connection, &id));
            }
            let vm = VmKey::of(&operation.subject);
            let mut others = self.by_vm.remove(&vm).unwrap_or_default();
            if let Some(at) = others.iter().position(|other| other.name == name) {
                others.remove(at);
            }
            if !others.is_empty() {
                self.by_vm.insert(vm, others);
            }
        }
    }
}

/// Whether they cannot both describe one VM.
fn contradict(one: Uuids, other: Uuids) -> bool {
    let comparable =
        Uuids { bios: other.bios.and(one.bios), instance: other.instance.and(one.instance) };
    !comparable.all_in(&other)
}

impl Operations {
    pub fn new(max_concurrent_clones: usize, metrics: Arc<Metrics>) -> Self {
        let stop = CancellationToken::new();
        Self {
            libraries: Libraries::new(stop.clone()),
            table: Mutex::default(),
            max_concurrent_clones,
            reservations: Reservations::default(),
            clone_slots: Mutex::default(),
            metrics,
            stop,
            jobs: TaskTracker::new(),
        }
    }

    fn table(&self) -> parking_lot::MutexGuard<'_, Table> {
        let mut table = self.table.lock();
        table.prune();
        table
    }

    /// In order of name.
    pub fn on_connection(&self, connection: &str) -> Vec<Arc<Operation>> {
        let mut all: Vec<_> =
            self.table().by_name.values().map(|entry| entry.operation.clone()).collect();
        all.retain(|operation| operation.connection.name == connection);
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub fn get(&self, caller: &Caller, name: &str) -> Result<Arc<Operation>, Problem> {
        if !matches!(name.split('/').collect::<Vec<_>>()[..], ["connections", _, "operations", _]) {
            let form = "connections/ID/operations/ID";
            return Err(invalid("name", format!("{name:?} is not of the form {form}")));
        }
        let found = self.table().by_name.get(name).map(|entry| entry.operation.clone());
        found.filter(|operation| operation.connection.is_open_to(caller)).ok_or_else(|| {
            let message = format!("this gateway has no operation {name:?}; look the VM up instead");
            Problem::new(ErrorReason::OperationNotFound, message)
        })
    }

    /// How many operations are queued, and how many running.
    pub fn in_flight(&self) -> [(State, usize); 2] {
        let table = self.table();
        let count = |state| table.by_name.values().filter(|e| e.operation.state() == state).count();
        [State::Queued, State::Running].map(|state| (state, count(state)))
    }

    /// The operation that a request repeats, if any. A different one in flight is an error.
    pub(super) fn repeated(
        &self,
        requester: Requester<'_>,
        identity: &Identity,
        change: Option<&VmChange>,
    ) -> Result<Option<Arc<Operation>>, Problem> {
        let state = requester.connection.state();
        let vm = VmKey::meant_by(&state.inventory, identity);
        let uuids = state.inventory.likely_uuids(identity);
        self.table().earlier(requester, &vm, uuids, change)
    }

    /// Files a new operation. If an equal one got there first, returns that instead.
    pub(super) fn admit(
        &self,
        operation: &Arc<Operation>,
        change: Option<&VmChange>,
    ) -> Result<Option<Arc<Operation>>, Problem> {
        let (vm, request_id) = (VmKey::of(&operation.subject), operation.status().request_id);
        let mut table = self.table();
        let requester = Requester {
            client: &operation.client,
            connection: &operation.connection,
            request_id: &request_id,
        };
        let earlier = table.earlier(requester, &vm, operation.subject.uuids, change)?;
        if earlier.is_none() {
            let entry = Entry {
                operation: operation.clone(),
                request_ids: Vec::new(),
                change: change.cloned(),
            };
            table.by_name.insert(operation.name.clone(), entry);
            table.by_vm.entry(vm).or_default().push_back(operation.clone());
            table.file_under(operation, &request_id);
        }
        Ok(earlier)
    }

    /// Starts an ended operation's ten minutes, and drops the secrets in its request.
    pub(super) fn retire(&self, operation: &Operation) {
        let mut table = self.table();
        table.by_name.entry(operation.name.clone()).and_modify(|entry| entry.change = None);
        table.ended.push_back((Instant::now(), operation.name.clone()));
    }

    pub(super) fn clone_slots(&self, vcenter: &str) -> Arc<Semaphore> {
        let new = || Arc::new(Semaphore::new(self.max_concurrent_clones));
        self.clone_slots.lock().entry(vcenter.to_owned()).or_insert_with(new).clone()
    }

    /// Ends every operation where it stands. Tasks that vCenter has begun run on.
    pub async fn close(&self) {
        self.stop.cancel();
        self.jobs.close();
        self.jobs.wait().await;
    }
}

impl KnownOperations for Operations {
    fn latest(
        &self,
        connection: &Connection,
        inventory: &Inventory,
        identity: &Identity,
    ) -> Option<api::Operation> {
        let table = self.table();
        let mut own = table
            .on(inventory, identity)?
            .iter()
            .filter(|op| op.connection.name == connection.name);
        own.next_back().map(|operation| operation.status())
    }

    fn is_cloning(
        &self,
        connection: &Arc<Connection>,
        inventory: &Inventory,
        identity: &Identity,
    ) -> bool {
        let last = self.table().on(inventory, identity).and_then(VecDeque::back).cloned();
        let clone = last.filter(|op| op.kind() == Kind::Clone && !op.has_ended());
        // It may end before the connection is noted, and then nobody would wake it.
        clone
            .inspect(|clone| clone.notify_at_end(connection))
            .is_some_and(|clone| !clone.has_ended())
    }
}
