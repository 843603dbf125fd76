//! Holds calls on the management API to `--kube-api-qps`, and to a few at a time.

use std::{num::NonZeroU32, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep},
};

/// Each call under way needs a TLS connection of its own, and more make no API server faster.
const MAX_UNDER_WAY: usize = 32;

pub struct RateLimiter {
    interval: Duration,
    /// How far ahead of the rate a burst may get.
    allowance: Duration,
    /// When the calls so far would have ended at the rate.
    booked_until: Mutex<Instant>,
    under_way: Semaphore,
}

impl RateLimiter {
    pub fn new(per_second: Option<NonZeroU32>, burst: NonZeroU32) -> Self {
        let interval =
            per_second.map_or(Duration::ZERO, |rate| Duration::from_secs(1) / rate.get());
        Self {
            interval,
            allowance: interval * burst.get(),
            booked_until: Instant::now().into(),
            under_way: Semaphore::new(MAX_UNDER_WAY),
        }
    }

    /// The call counts as under way while the result is held.
    pub async fn acquire(&self) -> SemaphorePermit<'_> {
        let delay = self.book(Instant::now());
        if !delay.is_zero() {
            sleep(delay).await;
        }
        self.under_way.acquire().await.expect("it is never closed")
    }

    fn book(&self, now: Instant) -> Duration {
        let mut until = self.booked_until.lock();
        *until = now.max(*until) + self.interval;
        (*until - now).saturating_sub(self.allowance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_the_rest_at_the_rate() {
        let delays = |rate| {
            let rate_limiter = RateLimiter::new(NonZeroU32::new(rate), NonZeroU32::new(2).unwrap());
            let later = Instant::now() + Duration::from_secs(60);
            [(); 4].map(|()| rate_limiter.book(later).as_millis())
        };
        assert_eq!((delays(10), delays(0)), ([0, 0, 100, 200], [0; 4]));
    }
}
