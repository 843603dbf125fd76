//! A token bucket, on any clock.

use std::{
    ops::{Add, Sub},
    time::Duration,
};

/// Lets a burst go at once, and after that one in each interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace<Time> {
    interval: Duration,
    allowance: Duration,
    /// When all that has gone would have ended, at one in each interval.
    booked_until: Option<Time>,
}

impl<Time> Pace<Time>
where
    Time: Copy + Ord + Add<Duration, Output = Time> + Sub<Duration, Output = Time>,
{
    pub fn new(burst: u32, interval: Duration) -> Self {
        Self { interval, allowance: interval * burst.saturating_sub(1), booked_until: None }
    }

    /// When the next may go, which is never before `now`.
    pub fn next(&self, now: Time) -> Time {
        self.booked_until.map_or(now, |until| now.max(until - self.allowance))
    }

    /// Takes the next turn, and returns its time.
    pub fn book(&mut self, now: Time) -> Time {
        let turn = self.next(now);
        self.booked_until =
            Some(self.booked_until.map_or(now, |until| until.max(now)) + self.interval);
        turn
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_is_earned_back_by_a_rest() {
        let (mut pace, start) = (Pace::new(2, Duration::from_secs(10)), Instant::now());
        let turns = [0, 0, 0, 0, 100, 100, 100]
            .map(|second| (pace.book(start + Duration::from_secs(second)) - start).as_secs());
        assert_eq!(turns, [0, 0, 10, 20, 100, 100, 110]);
    }
}
