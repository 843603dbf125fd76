//! Drives the reconciler's own schedules from the simulation's clock.

use cluster_api_reconciler::{
    runtime::{
        queue::{ReconcileResult, Schedule},
        resync::RESYNC,
    },
    state::{Controller, Key},
};

use super::Work;
use crate::{
    event_queue::{MINUTE, Millis, Stimulus, millis, timestamp},
    model::Model,
};

const QUIET_AFTER: Millis = 2 * MINUTE;

impl Model {
    pub fn enqueue(&mut self, (controller, key): Work, at: Millis) {
        let at = timestamp(at.max(self.now()));
        self.edit_schedule(controller, |schedule| schedule.enqueue(key, at));
    }

    pub(super) fn start_due(&mut self, controller: Controller) -> Option<Key> {
        let now = timestamp(self.now());
        self.edit_schedule(controller, |schedule| schedule.start(now))
    }

    pub(super) fn finish(&mut self, (controller, key): Work, result: &ReconcileResult) {
        let now = timestamp(self.now());
        let is_quiet = self.now() > self.last_change + QUIET_AFTER;
        // Most of a run is silence, in which a resync each minute would cost much and show nothing.
        let result = match result {
            Ok(Some(at)) if is_quiet && *at == now + RESYNC => &Ok(Some(now + 10 * RESYNC)),
            other => other,
        };
        self.edit_schedule(controller, |schedule| schedule.finish(key, result, now));
    }

    /// Makes sure that the controller's workers look at the schedule when its first key is due.
    fn edit_schedule<T>(
        &mut self,
        controller: Controller,
        edit: impl FnOnce(&mut Schedule) -> T,
    ) -> T {
        let now = self.now();
        let schedule = self.process.schedules.entry(controller).or_default();
        let before = schedule.next_due();
        let result = edit(schedule);
        if let Some(due) = schedule.next_due().filter(|&due| Some(due) != before) {
            let delay = millis(due).max(now) - now;
            self.events.stimulate(delay, Stimulus::ReconcilesDue(controller));
        }
        result
    }
}
