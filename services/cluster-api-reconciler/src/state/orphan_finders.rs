//! What the triggers must know of the searches for orphan VMs.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

use super::Key;

#[derive(Default)]
pub struct OrphanFinders {
    /// The VSphereClusters whose last search found orphan VMs.
    finders: Mutex<BTreeSet<Key>>,
    generation: AtomicU64,
}

impl OrphanFinders {
    pub fn all(&self) -> BTreeSet<Key> {
        self.finders.lock().clone()
    }

    pub fn replace(&self, finders: BTreeSet<Key>) {
        *self.finders.lock() = finders;
    }

    /// Something has happened that a search begun before now may have missed.
    pub fn outdate_searches(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    /// A search is current for as long as this stays what it was when the search began.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }
}
