//! A number of bytes that many holders share.

use std::{collections::HashMap, fmt, pin::pin, sync::Arc, time::Duration};

use bytesize::ByteSize;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

/// No holder may have more than three quarters of what the others leave. So the sum never passes
/// the size, and however many are greedy, there is room for a holder who is not.
#[derive(Clone)]
pub struct Budget(Arc<Pool>);

struct Pool {
    /// What the bytes are for, as in "the memory for replies".
    purpose: &'static str,
    size: usize,
    held: Mutex<Held>,
    freed: Notify,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_holder: HashMap<Arc<str>, usize>,
}

/// Bytes of a budget, until it is dropped.
pub struct Reservation {
    budget: Budget,
    holder: Arc<str>,
    bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{holder} would take {} of the memory for {purpose}, and may have {}; that follows from --memory-limit",
    ByteSize(*.wanted as u64),
    ByteSize(*.allowed as u64)
)]
pub struct Exhausted {
    purpose: &'static str,
    holder: Arc<str>,
    wanted: usize,
    allowed: usize,
}

impl Budget {
    pub fn new(purpose: &'static str, size: usize) -> Self {
        Self(Arc::new(Pool { purpose, size, held: Mutex::default(), freed: Notify::new() }))
    }

    /// An empty reservation. All those of one holder count together.
    pub fn open(&self, holder: &str) -> Reservation {
        Reservation { budget: self.clone(), holder: holder.into(), bytes: 0 }
    }

    pub fn reserve(&self, holder: &str, bytes: usize) -> Result<Reservation, Exhausted> {
        let mut reservation = self.open(holder);
        reservation.resize(bytes).map(|()| reservation)
    }

    fn share(&self, taken_by_others: usize) -> usize {
        self.0.size.saturating_sub(taken_by_others) / 4 * 3
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn grow(&mut self, more: usize) -> Result<(), Exhausted> {
        self.resize(self.bytes.saturating_add(more))
    }

    /// Shrinking never fails. If growing does, the reservation stays as it was.
    pub fn resize(&mut self, bytes: usize) -> Result<(), Exhausted> {
        if bytes == self.bytes {
            return Ok(());
        }
        let pool = &self.budget.0;
        let mut held = pool.held.lock();
        let own = held.by_holder.get(&self.holder).copied().unwrap_or(0);
        let (others, wanted) = (held.total - own, (own - self.bytes).saturating_add(bytes));
        let allowed = self.budget.share(others);
        if bytes > self.bytes && wanted > allowed {
            let (purpose, holder) = (pool.purpose, self.holder.clone());
            return Err(Exhausted { purpose, holder, wanted, allowed });
        }
        held.total = others + wanted;
        match wanted {
            0 => held.by_holder.remove(&self.holder),
            _ => held.by_holder.insert(self.holder.clone(), wanted),
        };
        if std::mem::replace(&mut self.bytes, bytes) > bytes {
            pool.freed.notify_waiters();
        }
        Ok(())
    }

    /// Waits a few seconds for room. Those who wait for each other give up one by one, and what
    /// could never fit is refused at once.
    pub async fn grow_patiently(&mut self, more: usize) -> Result<(), Exhausted> {
        let deadline = Instant::now() + Duration::from_millis(fastrand::u64(2000..5000));
        let budget = self.budget.clone();
        loop {
            let mut freed = pin!(budget.0.freed.notified());
            freed.as_mut().enable();
            let Err(exhausted) = self.grow(more) else { return Ok(()) };
            if self.bytes.saturating_add(more) > budget.share(0)
                || timeout_at(deadline, freed).await.is_err()
            {
                return Err(exhausted);
            }
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let _shrinks = self.resize(0);
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of {}", self.bytes, self.holder)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_greedy_holder_leaves_room_for_another() {
        let budget = Budget::new("replies", 1000);
        let greedy = [budget.reserve("a", 400).unwrap(), budget.reserve("a", 350).unwrap()];
        let refusal = budget.reserve("a", 1).unwrap_err().to_string();
        assert!(refusal.contains("751 B") && refusal.contains("750 B"), "{refusal}");
        assert!(budget.reserve("b", 180).is_ok());
        drop(greedy);
        assert!(budget.reserve("b", 750).is_ok());
    }

    #[tokio::test]
    async fn a_patient_holder_gets_what_another_gives_back() {
        let budget = Budget::new("replies", 1000);
        let (first, mut second) = (budget.reserve("a", 700).unwrap(), budget.open("b"));
        let (grown, ()) = tokio::join!(biased; second.grow_patiently(700), async { drop(first) });
        assert_eq!((grown, second.bytes()), (Ok(()), 700));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_sum_stays_below_the_size(steps in prop::collection::vec((0..8_usize, 0..1200_usize), 0..60)) {
            let budget = Budget::new("replies", 1000);
            let mut all: Vec<_> = (0..8).map(|index| budget.open(&(index % 5).to_string())).collect();
            for (index, bytes) in steps {
                let before = all[index].bytes();
                prop_assert!(all[index].resize(bytes).is_ok() || bytes > before);
                prop_assert!(all.iter().map(Reservation::bytes).sum::<usize>() < 1000);
            }
            drop(all);
            prop_assert!(budget.0.held.lock().by_holder.is_empty());
        }
    }
}
