//! Lets the reconciles of a burst share their uncached reads of one object, such as their Cluster.
//!
//! A caller takes only a read that began after it asked, so that is as fresh as one of its own.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;

/// The latest answer, and when its read began. Whoever holds the lock is reading.
type Latest<T> = tokio::sync::Mutex<Option<(Instant, T)>>;

pub struct SharedReads<T>(Mutex<HashMap<String, Weak<Latest<T>>>>);

impl<T> Default for SharedReads<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> SharedReads<T> {
    /// `read` must not have been polled yet.
    pub async fn of(&self, path: String, read: impl Future<Output = T>) -> T {
        let (asked, latest) = (Instant::now(), self.latest(path));
        let mut latest = latest.lock().await;
        if let Some((_, answer)) = latest.as_ref().filter(|(began, _)| *began > asked) {
            return answer.clone();
        }
        latest.insert((Instant::now(), read.await)).1.clone()
    }

    fn latest(&self, path: String) -> Arc<Latest<T>> {
        let mut all = self.0.lock();
        all.retain(|_, latest| latest.strong_count() > 0);
        all.get(&path).and_then(Weak::upgrade).unwrap_or_else(|| {
            let new = Arc::default();
            all.insert(path, Arc::downgrade(&new));
            new
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::time::Duration;

    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn those_who_ask_during_a_read_share_the_next_one() {
        let (reads, begun) = (SharedReads::default(), AtomicU32::new(0));
        let read = async || {
            let number = begun.fetch_add(1, Ordering::SeqCst);
            tokio::time::sleep(Duration::from_millis(1)).await;
            number
        };
        let ask = |path: &str| reads.of(path.to_owned(), read());
        assert_eq!(join_all(["a", "a", "b", "a"].map(ask)).await, [0, 2, 1, 2]);
        assert_eq!(ask("a").await, 3);
    }
}
