//! Holds calls on the management API to `--kube-api-qps`, and to a few at a time.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Arc, Weak},
    time::Duration,
};

use mooring_limits::Pace;
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep_until},
};

/// Each call under way needs a TLS connection of its own, and more make no API server faster.
const MAX_UNDER_WAY: usize = 32;

pub struct RateLimiter {
    pace: Mutex<Pace<Instant>>,
    shared: Arc<Semaphore>,
    /// One more place for each namespace: a tenant's webhook can hold up all the shared ones.
    reserved: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl RateLimiter {
    pub fn new(per_second: Option<NonZeroU32>, burst: NonZeroU32) -> Self {
        let interval =
            per_second.map_or(Duration::ZERO, |rate| Duration::from_secs(1) / rate.get());
        Self {
            pace: Pace::new(burst.get(), interval).into(),
            shared: Semaphore::new(MAX_UNDER_WAY).into(),
            reserved: Mutex::default(),
        }
    }

    /// The call counts as under way while the result is held.
    pub async fn acquire(&self, namespace: &str) -> OwnedSemaphorePermit {
        let turn = self.pace.lock().book(Instant::now());
        if turn > Instant::now() {
            sleep_until(turn).await;
        }
        let place = tokio::select! {
            biased;
            place = self.shared.clone().acquire_owned() => place,
            place = async { self.reserved_for(namespace).acquire_owned().await } => place,
        };
        place.expect("they are never closed")
    }

    fn reserved_for(&self, namespace: &str) -> Arc<Semaphore> {
        let mut reserved = self.reserved.lock();
        reserved.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let place = Arc::new(Semaphore::new(1));
            reserved.retain(|_, place| place.strong_count() > 0);
            reserved.insert(namespace.to_owned(), Arc::downgrade(&place));
            place
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn calls_that_hang_in_one_namespace_hold_up_no_other() {
        let limiter = RateLimiter::new(None, NonZeroU32::MIN);
        let hung: Vec<_> = std::iter::from_fn(|| limiter.acquire("a").now_or_never()).collect();
        assert_eq!(hung.len(), MAX_UNDER_WAY + 1);
        assert!(limiter.acquire("b").now_or_never().is_some());
    }
}
