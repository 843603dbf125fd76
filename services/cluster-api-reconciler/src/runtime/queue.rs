//! When each object's next reconcile is due: one at a time for each key, at the earliest time that
//! was asked for.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    time::{BackOff, earliest},
    world::ApiError,
};
use crate::state::Key;

const AFTER_ERROR: BackOff =
    BackOff { first: Duration::from_millis(100), longest: Duration::from_secs(30) };

const USUAL_ROOM: usize = 256;

/// When to requeue the object, if a deadline or a back-off calls for that.
pub type ReconcileResult = Result<Option<Timestamp>, ApiError>;

#[derive(Clone, Default)]
pub struct Schedule {
    due: BTreeSet<(Timestamp, Key)>,
    times: HashMap<Key, Timestamp>,
    /// Keys in a reconcile, with the time of the next one if it has been asked for.
    running: HashMap<Key, Option<Timestamp>>,
    failures: HashMap<Key, u32>,
}

impl Schedule {
    pub fn enqueue(&mut self, key: Key, at: Timestamp) {
        if let Some(next) = self.running.get_mut(&key) {
            *next = earliest(*next, Some(at));
        } else if self.times.get(&key).is_none_or(|&scheduled| at < scheduled) {
            if let Some(later) = self.times.insert(key.clone(), at) {
                self.due.remove(&(later, key.clone()));
            }
            self.due.insert((at, key));
        }
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.due.first().map(|&(at, _)| at)
    }

    /// Takes the key that has been due longest. It is not given out again before [`Self::finish`].
    pub fn start(&mut self, now: Timestamp) -> Option<Key> {
        if self.next_due()? > now {
            return None;
        }
        let (_, key) = self.due.pop_first()?;
        self.times.remove(&key);
        self.running.insert(key.clone(), None);
        Some(key)
    }

    /// A key that has waited for a worker since [`Self::start`] is reconciled now, which answers all that was asked meanwhile.
    pub fn begin(&mut self, key: &Key) {
        self.running.get_mut(key).map(Option::take);
    }

    pub fn finish(&mut self, key: Key, result: &ReconcileResult, now: Timestamp) {
        let asked = self.running.remove(&key).flatten();
        let failures = self.failures.remove(&key).unwrap_or(0) + 1;
        let next = match result {
            Ok(requeue_at) => earliest(asked, *requeue_at),
            Err(error) => {
                self.failures.insert(key.clone(), failures);
                let retry = Some(now + AFTER_ERROR.after(failures));
                // A reconcile that writes and then fails enqueues itself, and must not spin on that.
                if error.is_race() { earliest(asked, retry) } else { retry }
            }
        };
        if let Some(at) = next {
            self.enqueue(key, at.max(now));
        }
        // A start queues every object at once, and that room is not needed again.
        if self.running.is_empty() && self.running.capacity() > USUAL_ROOM {
            self.running.shrink_to_fit();
            self.times.shrink_to_fit();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millisecond: i64) -> Timestamp {
        Timestamp::from_millisecond(millisecond).unwrap()
    }

    fn key() -> Key {
        Key::new("ns", "a")
    }

    #[test]
    fn requests_merge_into_the_earliest() {
        let mut schedule = Schedule::default();
        [30, 10, 20].into_iter().for_each(|time| schedule.enqueue(key(), at(time)));
        assert_eq!((schedule.start(at(9)), schedule.start(at(10))), (None, Some(key())));
        schedule.finish(key(), &Ok(None), at(11));
        assert_eq!(schedule.start(at(1000)), None);
    }

    #[test]
    fn a_request_during_a_reconcile_waits_for_its_end_and_is_not_lost() {
        let mut schedule = Schedule::default();
        schedule.enqueue(key(), at(0));
        schedule.start(at(0));
        schedule.enqueue(key(), at(1));
        assert_eq!(schedule.start(at(2)), None);
        schedule.finish(key(), &Ok(Some(at(500))), at(3));
        assert_eq!(schedule.start(at(3)), Some(key()));
    }

    #[test]
    fn failures_back_off_even_if_the_reconcile_enqueues_itself() {
        let mut schedule = Schedule::default();
        schedule.enqueue(key(), at(0));
        for (start, retry) in [(0, 100), (100, 300), (300, 700)] {
            assert_eq!(schedule.start(at(start)), Some(key()));
            schedule.enqueue(key(), at(start));
            schedule.finish(key(), &Err(ApiError::Failed(String::new())), at(start));
            assert_eq!(schedule.start(at(retry - 1)), None);
        }
    }
}
