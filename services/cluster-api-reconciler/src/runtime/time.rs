//! Deadlines and back-off.

use std::time::Duration;

use jiff::Timestamp;

pub fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}

/// For a time that was stored, and so may be absurd.
pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// A time as conditions show it.
pub fn clock(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// The delay before a requeue. `backon` serves where a task sleeps instead.
pub struct BackOff {
    pub first: Duration,
    pub longest: Duration,
}

impl BackOff {
    /// Doubles with each failure in a row after the first.
    pub fn after(&self, failures: u32) -> Duration {
        let factor = 2u32.saturating_pow(failures.saturating_sub(1));
        self.first.saturating_mul(factor).min(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn back_off_doubles_up_to_its_limit() {
        let back_off = BackOff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
        let seconds = [1, 2, 6, 7, u32::MAX].map(|failures| back_off.after(failures).as_secs());
        assert_eq!(seconds, [1, 2, 32, 60, 60]);
    }
}
