//! What a running operation has to work with: a way to call vCenter, and ways to wait.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::{Error, Fault, ObjectRef, ObjectUpdate};

use super::{Operation, question};
use crate::{
    connection::{InUse, LiveSession, RECENT_TASKS_AGE},
    inventory::{Inventory, Vm},
    lookup::inaccessible,
    problem,
};

/// How long a step that has sent nothing yet waits for vCenter to come back.
const SESSION_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the end of something that was sent is awaited while vCenter is away.
const OUTAGE_TIMEOUT: Duration = Duration::from_secs(300);
/// How long someone else's task on the VM is waited for.
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_ATTEMPTS: usize = 4;

/// Why an attempt stopped.
#[derive(Debug)]
pub enum Halt {
    /// The request was not carried out. The attempt can start again in a new session.
    SessionExpired,
    /// vCenter refused the request, or its task failed.
    Fault(Fault),
    /// The request may or may not have been carried out.
    OutcomeUnknown(String),
    Failed(Problem),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            _ if error.is_session_expired() => Self::SessionExpired,
            Error::Fault(fault) => Self::Fault(fault),
            _ => Self::Failed(problem::from_error(&error)),
        }
    }
}

impl From<Halt> for Problem {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::SessionExpired => problem::not_current("the vCenter session keeps expiring"),
            Halt::Fault(fault) => problem::from_fault(&fault),
            Halt::OutcomeUnknown(why) => {
                let message = format!("whether vCenter made the change is not known: {why}");
                Problem::new(ErrorReason::OutcomeUnknown, message)
            }
            Halt::Failed(problem) => problem,
        }
    }
}

pub struct Job {
    pub operation: Arc<Operation>,
    pub connection: InUse,
    /// Whether vCenter may have been changed.
    pub(super) touched: AtomicBool,
}

impl Job {
    pub fn new(operation: Arc<Operation>) -> Self {
        let connection = operation.connection.acquire_for_operation();
        Self { operation, connection, touched: AtomicBool::new(false) }
    }

    pub fn has_touched(&self) -> bool {
        self.touched.load(Ordering::SeqCst)
    }

    pub(super) fn note_touched(&self) {
        self.touched.store(true, Ordering::SeqCst);
    }

    /// The VM being changed. A clone has none.
    pub fn vm(&self) -> ObjectRef {
        ObjectRef::vm(&self.operation.subject.reference)
    }

    /// Starts the attempt again whenever it finds its session expired.
    pub async fn persist<Attempt>(&self, attempt: impl Fn() -> Attempt) -> Result<(), Problem>
    where
        Attempt: Future<Output = Result<(), Halt>>,
    {
        for _ in 1..MAX_ATTEMPTS {
            match attempt().await {
                Err(Halt::SessionExpired) => {}
                result => return Ok(result?),
            }
        }
        Ok(attempt().await?)
    }

    /// Runs a wait that ends when the operation is cancelled, or its lease runs out.
    pub async fn cancellable<T>(&self, wait: impl Future<Output = T>) -> Result<T, Problem> {
        tokio::select! {
            biased;
            () = self.operation.cancelled.cancelled() => Err(cancelled()),
            result = wait => Ok(result),
            () = self.operation.neglected_for(self.operation.lease) => Err(expired()),
        }
    }

    /// Waits for a current inventory of the operation's own vCenter to show something.
    pub async fn until<T>(
        &self,
        timeout: Duration,
        mut check: impl FnMut(&Inventory) -> Option<T>,
    ) -> Option<T> {
        let vcenter = Some(self.operation.subject.vcenter.as_str());
        let current = |state: &crate::connection::State| {
            state.live_session_for(vcenter).ok().and_then(|_| check(&state.inventory))
        };
        self.connection.wait_for(timeout, current).await
    }

    /// Like [`Self::until`], for something that may show only in a task that this replica does not know.
    pub async fn until_among_all_tasks(
        &self,
        timeout: Duration,
        check: impl Fn(&Inventory) -> bool,
    ) {
        let started = Instant::now();
        loop {
            let live = self.connection.state().live_session().cloned();
            if let Some(live) = live {
                let _tried_again =
                    self.connection.read_recent_tasks(&live, RECENT_TASKS_AGE / 2).await;
            }
            let shown = self.until(RECENT_TASKS_AGE, |now| check(now).then_some(())).await;
            if shown.is_some() || started.elapsed() >= timeout {
                return;
            }
        }
    }

    /// Like [`Self::until`], for as long as it takes while vCenter can be watched.
    pub async fn eventually<T>(
        &self,
        mut check: impl FnMut(&Inventory) -> Option<T>,
    ) -> Result<T, Halt> {
        loop {
            if let Err(problem) = self.await_live_session(OUTAGE_TIMEOUT).await {
                return Err(Halt::OutcomeUnknown(problem.message));
            } else if let Some(found) = self.until(SESSION_TIMEOUT, &mut check).await {
                return Ok(found);
            }
        }
    }

    pub async fn live_session(&self) -> Result<LiveSession, Problem> {
        self.cancellable(self.await_live_session(SESSION_TIMEOUT)).await?
    }

    async fn await_live_session(&self, timeout: Duration) -> Result<LiveSession, Problem> {
        let vcenter = Some(self.operation.subject.vcenter.as_str());
        let decided = |state: &crate::connection::State| match state.live_session_for(vcenter) {
            Err(problem) if problem.reason() != ErrorReason::VcenterMismatch => None,
            result => Some(result.cloned()),
        };
        let decided = self.connection.wait_for(timeout, decided).await;
        decided.unwrap_or_else(|| self.connection.state().live_session_for(vcenter).cloned())
    }

    /// Waits until no task runs on the VM, and checks that it may be changed and asks no question.
    pub async fn idle_vm(&self) -> Result<(LiveSession, Arc<Vm>), Problem> {
        let id = &self.operation.subject.reference;
        let blocker = |inventory: &Inventory| {
            inventory.unfinished_tasks_on(id).next().map(|task| task.id.clone())
        };
        self.live_session().await?;
        let is_halted =
            |inventory: &Inventory| inventory.vm(id).is_some_and(|vm| vm.question.is_some());
        let idle = self
            .until(BUSY_TIMEOUT, |now| (blocker(now).is_none() || is_halted(now)).then_some(()));
        let was_idle = self.cancellable(idle).await?.is_some();

        let live = self.live_session().await?;
        let state = self.connection.state();
        if !was_idle && let Some(task) = blocker(&state.inventory) {
            let message = format!("{task} has been running on the VM for too long to wait for");
            return Err(
                Problem::new(ErrorReason::OperationInProgress, message).with("object", &*task)
            );
        }
        let vm = state.inventory.vm(id).ok_or_else(|| self.vm_gone())?;
        self.check_changeable(vm)?;
        question::pending(vm).map_or_else(|| Ok((live, vm.clone())), Err)
    }

    /// Refuses a VM that cannot be read, that no longer has the UUIDs that it was found by, that
    /// is a template, or that another product manages.
    pub fn check_changeable(&self, vm: &Vm) -> Result<(), Problem> {
        if let Some(problem) = inaccessible(vm) {
            return Err(problem);
        } else if vm.uuids != self.operation.subject.uuids {
            let message = format!("{} no longer has the UUIDs that it was found by", vm.id);
            return Err(Problem::new(ErrorReason::VmAmbiguous, message));
        }
        refuse_if_protected(&vm.name, vm.template, &vm.managed_by)
    }

    /// A snapshot, a datastore or a host can be "not found" too.
    pub fn says_vm_is_gone(&self, fault: &Fault) -> bool {
        fault.kind == "ManagedObjectNotFound" && fault.detail.reference_at("obj") == Some(self.vm())
    }

    pub fn vm_gone(&self) -> Problem {
        let message = format!("{} has left the inventory", self.operation.subject.reference);
        Problem::new(ErrorReason::VmNotFound, message)
    }

    /// Reads from vCenter itself.
    pub async fn read(
        &self,
        live: &LiveSession,
        object: &ObjectRef,
        paths: &[&str],
    ) -> Result<ObjectUpdate, Halt> {
        match self.cancellable(read_all(live, object, paths)).await? {
            Err(Halt::Fault(fault)) if self.says_vm_is_gone(&fault) => Err(self.vm_gone().into()),
            result => result,
        }
    }

    /// Makes a call that changes something. `call` must not have been polled yet.
    pub async fn send<T>(
        &self,
        live: &LiveSession,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Halt> {
        if self.operation.cancelled.is_cancelled() {
            return Err(cancelled().into());
        } else if self.operation.has_expired() {
            return Err(expired().into());
        }
        let touched_before = self.touched.swap(true, Ordering::SeqCst);
        live.observe(call.await).map_err(|error| {
            if error.may_have_acted() {
                return Halt::OutcomeUnknown(error.to_string());
            }
            self.touched.store(touched_before, Ordering::SeqCst);
            error.into()
        })
    }
}

/// Reads properties, none of which may be withheld.
pub async fn read_all(
    live: &LiveSession,
    object: &ObjectRef,
    paths: &[&str],
) -> Result<ObjectUpdate, Halt> {
    let read = live.read_complete(object, paths).await?.ok_or_else(|| {
        let message = format!("vCenter does not show {object} to this account");
        Problem::new(ErrorReason::PermissionDenied, message).with("object", object.to_string())
    })?;
    Ok(read)
}

fn cancelled() -> Problem {
    Problem::new(ErrorReason::Cancelled, "the operation was cancelled")
}

fn expired() -> Problem {
    Problem::new(ErrorReason::Cancelled, "the request expired: nobody renewed its lease")
}

pub fn refuse_if_protected(name: &str, template: bool, managed_by: &str) -> Result<(), Problem> {
    let message = match (template, managed_by) {
        (false, "") => return Ok(()),
        (true, _) => format!("{name:?} is a template, which the gateway never changes"),
        (_, product) => {
            format!("{name:?} is managed by {product}, so the gateway does not change it")
        }
    };
    Err(Problem::new(ErrorReason::VmProtected, message))
}
