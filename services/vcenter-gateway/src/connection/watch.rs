//! Loads the inventory, and keeps it current until the session breaks.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::try_join;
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
use crate::inventory::properties::EXTRA_CONFIG;

/// In a burst, a short rest between waits lets one reply carry many changes.
const REST_PER_OPERATION: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_millis(200);

impl Connection {
    /// Returns why the inventory stopped being current, or never became so.
    pub(super) async fn watch(&self, session: Arc<Session>, heartbeat: Duration) -> Error {
        let began = Instant::now();
        let mut footprint = Footprint::new(self.budgets.inventories.open(&self.name));
        let (collector, mut inventory) = match Collector::load(&session, &mut footprint).await {
            Ok(loaded) => loaded,
            Err(error) => return error,
        };
        let live =
            LiveSession::new(session.clone(), self.budgets.inventories.open(&self.name), began);
        let _broken_on_return = live.broken.clone().drop_guard();
        tracing::info!(
            connection = self.name,
            vms = inventory.vm_count(),
            "the inventory is current"
        );
        self.change_state(|state| {
            inventory.succeed(&state.inventory, Instant::now());
            (state.inventory, state.footprint) = (inventory, footprint);
            state.quirks.extend(collector.quirk);
            state.confirmed_at = Instant::now();
            state.journal.restart(live.epoch.clone());
            state.phase = Phase::Ready(live.clone());
        });

        mooring_limits::release_free_memory();
        let follow =
            try_join(self.follow(collector, &live, heartbeat), self.follow_unreported_tasks(&live));
        match live.broken.run_until_cancelled(follow).await {
            Some(Err(error)) => error,
            None => Error::NoAnswer("a call found the session expired, or the watch stale".into()),
        }
    }

    async fn follow(
        &self,
        mut collector: Collector<'_>,
        live: &LiveSession,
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
            let heard_until = self.read_tasks_for_departures(live, asked_at).await;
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
                if let Some(heard_until) = heard_until.filter(|_| !page.truncated) {
                    inventory.caught_up(heard_until, &mut effects);
                }
                effects
            });
            if collector.tells_of_tasks(&page)
                && let Err(error) = self.read_recent_tasks(live, Duration::ZERO).await
            {
                tracing::warn!(%error, "a host is entering maintenance, and its task could not be read");
            }
            let known_objects = self.account_for(&page)?;
            collector.pacing.note_page(page.truncated, known_objects)?;
            let operations = self.usage.borrow().operations;
            if !page.truncated && operations == 0 {
                let is_marked =
                    |id: &str| self.state().inventory.vm(id).is_some_and(|vm| vm.mark.is_some());
                collector.pacing.note_idle_news(&page.updates, is_marked, Instant::now());
            }
            if !page.truncated && operations > 1 {
                sleep(REST_PER_OPERATION.saturating_mul(operations as u32).min(LONGEST_REST)).await;
            }
        }
    }

    /// Takes in a VM's extraConfig from a read. A collector need not report changes to single keys.
    pub fn learn_extra_config(&self, mut read: ObjectUpdate) {
        read.kind = UpdateKind::Modify;
        read.changes.retain(|change| change.path == EXTRA_CONFIG);
        self.change_inventory(|inventory| inventory.apply(&[read], Instant::now()));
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
}
