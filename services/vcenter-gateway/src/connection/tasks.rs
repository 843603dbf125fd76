//! Follows the tasks that the watch does not report. vCenter need not tell when one joins its
//! recent tasks, and it drops running ones from them.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    time::{Duration, Instant},
};

use futures::future::join_all;
use mooring_proto::v1::connection::Quirk;
use mooring_vsphere::{Error, ObjectRef};
use tokio::time::sleep;

use super::{Connection, LiveSession, State};
use crate::inventory::{Effects, Id, Progress, TaskKind};

/// Long enough for a vCenter that reports tasks to do so, and for a burst to share a call.
const REST: Duration = Duration::from_millis(150);
/// How long one read of the recent tasks serves.
pub const RECENT_TASKS_AGE: Duration = Duration::from_secs(1);

/// A session's list view of tasks, which is made when it is first needed.
#[derive(Default)]
struct TaskList {
    view: Option<ObjectRef>,
    members: BTreeSet<Id>,
}

fn task(id: &Id) -> ObjectRef {
    ObjectRef::new("Task", id)
}

impl Connection {
    pub(super) async fn follow_unreported_tasks(
        &self,
        live: &LiveSession,
    ) -> Result<Infallible, Error> {
        let mut list = TaskList::default();
        loop {
            self.wait_for(Duration::MAX, |state| {
                state.inventory.has_unwatched_tasks().then_some(())
            })
            .await;
            sleep(REST).await;
            if let Err(error) = live.observe(self.list_tasks(live, &mut list).await) {
                tracing::debug!(%error, "tasks could not be listed, so they are read");
            }
            let due = self.state.write().inventory.take_tasks_to_read(Instant::now());
            if !due.is_empty() {
                self.note_quirk(Quirk::ListedTasksUnreported);
            }
            join_all(due.iter().map(|id| self.read_task(live, id))).await;
        }
    }

    async fn list_tasks(&self, live: &LiveSession, list: &mut TaskList) -> Result<(), Error> {
        let new = self.state.write().inventory.take_tasks_to_list();
        if new.is_empty() {
            return Ok(());
        }
        self.note_quirk(Quirk::RecentTasksUnreported);
        let view = match &list.view {
            Some(view) => view,
            None => list.view.insert(live.session.watch_task_list().await?),
        };
        let has_ended =
            |id: &Id| self.state().inventory.task(id).is_none_or(|task| !task.is_unfinished());
        let ended: Vec<_> = list.members.extract_if(.., has_ended).map(|id| task(&id)).collect();
        list.members.extend(new.iter().cloned());
        live.session.modify_list(view, &Vec::from_iter(new.iter().map(task)), &ended).await
    }

    /// Returns the time up to which every task is known, unless that cannot be learnt.
    pub(super) async fn read_tasks_for_departures(
        &self,
        live: &LiveSession,
        now: Instant,
    ) -> Option<Instant> {
        let Some(left_at) = self.state().inventory.latest_unexplained_departure() else {
            return Some(now);
        };
        match self.read_recent_tasks(live, RECENT_TASKS_AGE.min(left_at.elapsed())).await {
            Ok(read_at) => Some(read_at.min(now)),
            // It will never show them. A VM that leaves unexplained is in doubt, so no harm follows.
            Err(error) => error.is_fault("NoPermission").then_some(now),
        }
    }

    /// Brings other people's tasks into the inventory, unless that was done within `max_age`.
    /// Whatever is concluded from there being no such task comes after this. Returns when it was done.
    pub async fn read_recent_tasks(
        &self,
        live: &LiveSession,
        max_age: Duration,
    ) -> Result<Instant, Error> {
        let asked_at = Instant::now();
        let mut read_at = live.recent_tasks_read_at.lock().await;
        if *read_at + max_age < asked_at {
            let began = Instant::now();
            let reads = live.observe(live.session.read_recent_tasks().await)?;
            self.change_inventory(|inventory| {
                inventory.record_recent_tasks(&reads, *read_at, Instant::now())
            });
            *read_at = began;
        }
        Ok(*read_at)
    }

    /// Follows a task that this replica has started, and returns how it stands after at most `timeout`.
    pub async fn await_task(
        &self,
        id: &str,
        kind: TaskKind,
        entity: &str,
        timeout: Duration,
    ) -> Progress {
        self.change_inventory(|inventory| {
            inventory.expect_task(id, kind, entity, None, Instant::now());
            Effects::default()
        });
        let ended = |state: &State| match state.inventory.task(id) {
            Some(task) => (!task.is_unfinished()).then(|| task.progress.clone()),
            None => Some(Progress::Lost),
        };
        self.wait_for(timeout, ended).await.unwrap_or(Progress::Unfinished { percent: 0 })
    }

    /// Fails if vCenter neither shows the task, nor says that it is gone or not ours to see.
    pub async fn read_task(&self, live: &LiveSession, id: &str) -> Result<(), Error> {
        let read = live.read_complete(&ObjectRef::new("Task", id), &["info"]).await;
        self.change_inventory(|inventory| {
            let (now, mut effects) = (Instant::now(), Effects::default());
            match read.as_ref().map(|read| read.as_ref().and_then(|read| read.value("info"))) {
                Ok(Some(info)) => inventory.record_task(id, info.into(), now, &mut effects),
                Err(error) if error.is_not_found() => {
                    inventory.lose_task(id, true, now, &mut effects)
                }
                Err(error) if !error.is_fault("NoPermission") => {}
                Ok(None) | Err(_) => inventory.lose_task(id, false, now, &mut effects),
            }
            // A read says nothing of how far the watch has heard.
            inventory.settle_departures(inventory.built_at, &mut effects);
            effects
        });
        match read {
            Err(error) if !error.is_not_found() && !error.is_fault("NoPermission") => Err(error),
            _ => Ok(()),
        }
    }
}
