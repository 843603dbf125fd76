//! Loads the inventory, and keeps it current until the session breaks.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::{join_all, try_join};
use mooring_limits::Exhausted;
use mooring_vsphere::{Error, ObjectRef, ObjectUpdate, Session, UpdateKind};
use tokio::time::sleep;

use super::{
    Connection, LiveSession,
    collector::{Collector, UpdatePage},
    footprint::Footprint,
    rereads::Rereads,
    state::Phase,
};
use crate::inventory::Effects;

/// In a burst, a short rest between waits lets one reply carry many changes.
const REST_PER_OPERATION: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_millis(200);
const TASK_READ_TICK: Duration = Duration::from_millis(250);

impl Connection {
    /// Returns why the inventory stopped being current, or never became so.
    pub(super) async fn watch(&self, session: Arc<Session>, heartbeat: Duration) -> Error {
        let mut footprint = Footprint::new(self.budgets.inventories.open(&self.name));
        let (collector, mut inventory) = match Collector::load(&session, &mut footprint).await {
            Ok(loaded) => loaded,
            Err(error) => return error,
        };
        let live = LiveSession::new(session.clone(), self.budgets.inventories.open(&self.name));
        let _broken_on_return = live.broken.clone().drop_guard();
        tracing::info!(
            connection = self.name,
            vms = inventory.vm_count(),
            "the inventory is current"
        );
        self.change_state(|state| {
            inventory.succeed(&state.inventory, Instant::now());
            (state.inventory, state.footprint) = (inventory, footprint);
            state.confirmed_at = Instant::now();
            state.journal.restart(live.epoch.clone());
            state.phase = Phase::Ready(live.clone());
        });

        let follow = try_join(self.follow(collector, heartbeat), self.read_unwatched_tasks(&live));
        match live.broken.run_until_cancelled(follow).await {
            Some(Err(error)) => error,
            None => Error::NoAnswer("a call found the session expired, or the watch stale".into()),
        }
    }

    async fn follow(
        &self,
        mut collector: Collector<'_>,
        heartbeat: Duration,
    ) -> Result<Infallible, Error> {
        let mut rereads = Rereads::default();
        loop {
            let asked_at = Instant::now();
            let due = rereads.take_due(&self.state().inventory, asked_at);
            for id in due {
                let whole = collector.read_whole(&ObjectRef::vm(&id)).await?;
                // If it has left, the collector will say so.
                if whole.kind == UpdateKind::Enter {
                    self.change_inventory(|inventory| inventory.apply(&[whole], Instant::now()));
                }
            }
            let max_wait = if self.state().inventory.awaits_silence() {
                Duration::ZERO
            } else {
                rereads.until_next(asked_at).min(heartbeat)
            };
            let seconds = u32::try_from(max_wait.as_secs()).unwrap_or(u32::MAX).max(1);
            let lacks = |update: &ObjectUpdate| self.state().inventory.lacks_subject_of(update);
            let page = collector.next_page(seconds, lacks).await?;
            self.change_inventory(|inventory| {
                let mut effects = inventory.apply(&page.updates, Instant::now());
                if !page.truncated {
                    inventory.caught_up(asked_at, &mut effects);
                }
                effects
            });
            let known_objects = self.account_for(&page)?;
            collector.pacing.note_page(page.truncated, known_objects)?;
            let operations = self.usage.borrow().operations;
            if !page.truncated && operations == 0 {
                collector.pacing.note_idle_news(&page.updates, Instant::now());
            }
            if !page.truncated && operations > 1 {
                sleep(REST_PER_OPERATION.saturating_mul(operations as u32).min(LONGEST_REST)).await;
            }
        }
    }

    /// Takes in a page that has been applied, and returns how many objects are known.
    fn account_for(&self, page: &UpdatePage) -> Result<usize, Exhausted> {
        let state = &mut *self.state.write();
        if let Err(exhausted) = state.footprint.update(&state.inventory, &page.updates) {
            state.phase = Phase::Connecting;
            state.forget_inventory();
            return Err(exhausted);
        }
        state.journal.trim();
        if !page.truncated {
            state.confirmed_at = Instant::now();
        }
        Ok(state.inventory.object_count())
    }

    /// `recentTask` can omit a task, or drop one that is still running.
    async fn read_unwatched_tasks(&self, live: &LiveSession) -> Result<Infallible, Error> {
        loop {
            let any = |state: &super::State| state.inventory.has_unwatched_tasks().then_some(());
            self.wait_for(Duration::MAX, any).await;
            sleep(TASK_READ_TICK).await;
            let due = self.state.write().inventory.take_tasks_to_read(Instant::now());
            join_all(due.iter().map(|id| self.read_task(live, id))).await;
        }
    }

    /// Fails if vCenter neither shows the task, nor says that it is gone or not ours to see.
    pub async fn read_task(&self, live: &LiveSession, id: &str) -> Result<(), Error> {
        let read = live.session.read(&ObjectRef::new("Task", id), &["info"]).await;
        let read = live.observe(read.and_then(|read| read.map(ObjectUpdate::complete).transpose()));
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
