//! Runs many seeds, on every core.

use std::{
    collections::BTreeMap,
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{Violation, run};

/// Enough to tell one fault from several.
const MOST_FAILURES: usize = 20;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Sweep {
    pub seeds: u64,
    pub reconciles: u64,
    /// In how many seeds each fault, Event and rare path occurred.
    pub occurred: BTreeMap<String, u64>,
    pub failures: BTreeMap<u64, Violation>,
}

pub fn sweep(seeds: Range<u64>) -> Sweep {
    let started = Instant::now();
    let shared = Mutex::new((seeds, Sweep::default(), started));
    let work = || {
        loop {
            let mut state = shared.lock();
            let Some(seed) = state.0.next().filter(|_| state.1.failures.len() < MOST_FAILURES)
            else {
                return;
            };
            drop(state);
            let journal = run(seed, false);
            let (_, sweep, reported) = &mut *shared.lock();
            sweep.seeds += 1;
            sweep.reconciles += journal.reconciles;
            for what in journal.occurred {
                *sweep.occurred.entry(what).or_default() += 1;
            }
            sweep.failures.extend(journal.violation.map(|violation| (seed, violation)));
            if reported.elapsed() > PROGRESS_INTERVAL {
                *reported = Instant::now();
                let (seeds, failed) = (sweep.seeds, sweep.failures.keys());
                println!("{seeds} seeds in {:.0?}; failed: {failed:?}", started.elapsed());
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    shared.into_inner().1
}
