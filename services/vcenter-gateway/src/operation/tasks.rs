//! Starting a vCenter task, following it, and waiting for its effect to show.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant, SystemTime},
};

use mooring_proto::v1::{Problem, connection::Quirk, operation::Kind};
use mooring_vsphere::{Error, Fault, ObjectRef};
use tracing::{Instrument, Span, field::Empty};

use super::{Halt, Job, job::read_all, question};
use crate::{
    connection::LiveSession,
    inventory::{
        CloneTarget, Effects, Inventory, Progress, Task, TaskDetails, TaskKind, Vm,
        properties::Wanted,
    },
    problem::not_current,
};

/// After a lost reply, how long the request's task or effect is given to show.
pub const LOST_REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a task's effect normally takes to reach the inventory, at the very most.
const EFFECT_DELAY: Duration = Duration::from_secs(5);
/// After this long without it, the watch is taken to be broken.
pub const EFFECT_TIMEOUT: Duration = Duration::from_secs(60);

/// What the inventory should know about a task from its start.
pub struct Expected<'a> {
    pub kind: TaskKind,
    pub entity: &'a str,
    pub target: Option<CloneTarget>,
}

/// vCenter undoes a task that fails, unless it lost touch with the host doing the work.
/// A destroy cannot be undone, so it changed nothing only if it never began.
fn is_clean_failure(kind: TaskKind, fault: &Fault) -> bool {
    if kind == TaskKind::Destroy {
        return matches!(
            fault.kind.as_str(),
            "InvalidPowerState" | "NoPermission" | "TaskInProgress"
        );
    }
    !matches!(
        fault.kind.as_str(),
        "HostCommunication"
            | "HostNotConnected"
            | "HostNotReachable"
            | "Timedout"
            | "SystemError"
            | "MethodFault"
    )
}

/// The span is timed by our clock, which vCenter's need not agree with. These are vCenter's own figures.
fn describe(span: &Span, task: &Task) {
    let TaskDetails { description_id, queued, started, completed, .. } = &task.details;
    let between = |from: &Option<SystemTime>, to: &Option<SystemTime>| {
        i64::try_from((*to)?.duration_since((*from)?).ok()?.as_millis()).ok()
    };
    span.record("vsphere.task.description_id", description_id)
        .record("vsphere.task.queued_ms", between(queued, started))
        .record("vsphere.task.running_ms", between(started, completed));
    // The fault's message can quote what was sent. The operation's span has it without that.
    if let Progress::Failed(fault) = &task.progress {
        mooring_telemetry::record_failure(span, &fault.kind, &fault.kind);
    }
}

impl Job {
    /// Starts a task and follows it to its end. Cancelling no longer stops it.
    pub async fn run_task(
        &self,
        live: &LiveSession,
        expected: Expected<'_>,
        start: impl Future<Output = Result<ObjectRef, Error>>,
    ) -> Result<(), Halt> {
        let touched_before = self.has_touched();
        let id = self.send(live, start).await?.id;
        self.connection.change_inventory(|inventory| {
            inventory.expect_task(
                &id,
                expected.kind,
                expected.entity,
                expected.target,
                Instant::now(),
            );
            Effects::default()
        });
        let span = tracing::info_span!(
            "vCenter task",
            vsphere.task.id = id,
            vsphere.task.description_id = Empty,
            vsphere.task.queued_ms = Empty,
            vsphere.task.running_ms = Empty,
        );
        let progress = self.follow(&id).instrument(span.clone()).await?;
        if let Some(task) = self.connection.state().inventory.task(&id) {
            describe(&span, task);
        }
        match progress {
            Progress::Succeeded { .. } => Ok(()),
            Progress::Failed(fault) => {
                self.touched.store(
                    touched_before || !is_clean_failure(expected.kind, &fault),
                    Ordering::SeqCst,
                );
                Err(Halt::Fault(fault))
            }
            _ => Err(Halt::OutcomeUnknown(format!("vCenter no longer shows {id}"))),
        }
    }

    /// Returns how the task ended.
    async fn follow(&self, id: &str) -> Result<Progress, Halt> {
        let mut progress = Progress::Unfinished { percent: 0 };
        while let Progress::Unfinished { percent } = progress {
            self.operation.update(|status| {
                (status.task_reference, status.progress_percent) = (id.to_owned(), percent);
            });
            let moved_on = |inventory: &Inventory| {
                let now = inventory.task(id).map_or(&Progress::Lost, |task| &task.progress);
                match self.question_met(inventory) {
                    Some(question) if *now == progress => Some(Err(question)),
                    _ => (*now != progress).then(|| Ok(now.clone())),
                }
            };
            progress = self.eventually(moved_on).await??;
        }
        Ok(progress)
    }

    /// A task that starts a VM waits for the answer, for ever if need be. The caller must be free to stop it.
    fn question_met(&self, inventory: &Inventory) -> Option<Problem> {
        let vm = inventory.vm(&self.operation.subject.reference)?;
        question::pending(vm)
            .filter(|_| matches!(self.operation.kind(), Kind::PowerOn | Kind::Reset))
    }

    pub async fn run_vm_task(
        &self,
        live: &LiveSession,
        kind: TaskKind,
        start: impl Future<Output = Result<ObjectRef, Error>>,
    ) -> Result<(), Halt> {
        let expected = Expected { kind, entity: &self.operation.subject.reference, target: None };
        self.run_task(live, expected, start).await
    }

    /// Runs a task on the VM, which must not show the `effect` yet, until it does.
    pub async fn change(
        &self,
        live: &LiveSession,
        start: impl Future<Output = Result<ObjectRef, Error>>,
        effect: impl Fn(&Vm) -> bool,
    ) -> Result<(), Halt> {
        let id = &self.operation.subject.reference;
        match self.run_vm_task(live, TaskKind::Other, start).await {
            Ok(()) => self.await_effect(effect).await,
            Err(Halt::OutcomeUnknown(why)) => {
                self.find_out(why, |inventory| inventory.vm(id).is_some_and(|vm| effect(vm))).await
            }
            failed => failed,
        }
    }

    /// After a lost reply: succeeds if the effect shows by the time the VM is idle.
    pub async fn find_out(
        &self,
        why: String,
        done: impl Fn(&Inventory) -> bool,
    ) -> Result<(), Halt> {
        let id = &self.operation.subject.reference;
        let busy = |inventory: &Inventory| inventory.unfinished_tasks_on(id).next().is_some();
        self.eventually(|_| Some(())).await?;
        self.until_among_all_tasks(LOST_REPLY_TIMEOUT, |now| done(now) || busy(now)).await;
        self.eventually(|now| (!busy(now)).then_some(())).await?;
        let shown = self.until(Duration::from_secs(1), |now| done(now).then_some(())).await;
        shown.ok_or(Halt::OutcomeUnknown(why))
    }

    /// The change was made; waits for lookups to show it, or something later.
    pub async fn await_effect(&self, effect: impl Fn(&Vm) -> bool) -> Result<(), Halt> {
        self.await_effect_on(self.vm(), effect).await
    }

    pub async fn await_effect_on(
        &self,
        vm: ObjectRef,
        effect: impl Fn(&Vm) -> bool,
    ) -> Result<(), Halt> {
        let shown =
            |inventory: &Inventory| inventory.vm(&vm.id).is_none_or(|vm| effect(vm)).then_some(());
        if self.until(EFFECT_DELAY, shown).await.is_some() {
            return Ok(());
        }
        // Someone may have undone it before the watch could report it.
        let live = self.live_session().await?;
        if let Ok(read) = read_all(&live, &vm, Wanted::unkeyed().paths_of(&vm.kind)).await {
            if !effect(&Vm::from_read(&read)) {
                return Ok(());
            }
            self.connection.learn_extra_config(read);
            if shown(&self.connection.state().inventory).is_some() {
                self.connection.note_quirk(Quirk::KeyChangesUnreported);
            }
        }
        self.until(EFFECT_TIMEOUT, shown).await.ok_or_else(|| stale(&live))
    }
}

/// The watch has missed something, so nothing that it says can be trusted.
pub fn stale(live: &LiveSession) -> Halt {
    live.abandon();
    not_current("vCenter made the change, but the inventory does not show it and is being rebuilt")
        .into()
}
