//! When to read a VM again whose properties vCenter withheld. The fault may have
//! passed, and the collector says nothing more until the property itself changes.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::inventory::{Id, Inventory};

/// From a second to about four minutes. Every later delay is the longest.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .with_factor(4.0)
    .without_max_delay()
    .with_max_times(5);
/// A lasting denial must not make an idle vCenter busy.
const LONGEST_DELAY: Duration = Duration::from_secs(600);
const PER_ROUND: usize = 5;

#[derive(Default)]
pub(super) struct Rereads {
    /// How often each VM has been read again.
    attempts: BTreeMap<Id, usize>,
    last_round: Option<Instant>,
}

impl Rereads {
    pub fn take_due(&mut self, inventory: &Inventory, now: Instant) -> Vec<Id> {
        let so_far = |id: &Id| (id.clone(), self.attempts.get(id).copied().unwrap_or(0));
        self.attempts = inventory.partly_withheld().map(|vm| so_far(&vm.id)).collect();
        if self.attempts.is_empty() {
            self.last_round = None;
            return Vec::new();
        }
        self.last_round.get_or_insert(now);
        if !self.until_next(now).is_zero() {
            return Vec::new();
        }
        self.last_round = Some(now);
        let mut all: Vec<_> = self.attempts.iter_mut().collect();
        all.sort_by_key(|(_, attempts)| **attempts);
        let round = all.into_iter().take(PER_ROUND).map(|(id, attempts)| {
            *attempts += 1;
            id.clone()
        });
        round.collect()
    }

    /// The VM that has been tried least sets the pace.
    pub fn until_next(&self, now: Instant) -> Duration {
        let (Some(last), Some(attempts)) = (self.last_round, self.attempts.values().min()) else {
            return Duration::MAX;
        };
        let delay = BACKOFF.build().nth(*attempts).unwrap_or(LONGEST_DELAY);
        (last + delay).saturating_duration_since(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    #[test]
    fn a_withheld_vm_is_read_ever_more_rarely_until_it_is_whole() {
        let mut world =
            World::with(&[vm("vm-1", 1, 1), vm("vm-2", 2, 2), withhold("vm-1", "name")]);
        let mut rereads = Rereads::default();
        let mut is_read = |world: &World, second| {
            *rereads.take_due(&world.inventory, world.now + Duration::from_secs(second))
                == ["vm-1".into()]
        };
        let read_at: Vec<_> = (0..1600).filter(|second| is_read(&world, *second)).collect();
        assert_eq!(read_at, [1, 5, 21, 85, 341, 941, 1541]);

        world.hears(&[vm("vm-1", 1, 1)]);
        assert!(!is_read(&world, 9999));
        assert_eq!(rereads.until_next(world.now), Duration::MAX);
    }
}
