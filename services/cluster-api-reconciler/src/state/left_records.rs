//! The records of what deletions have left, as last read or written.

use std::collections::{BTreeMap, BTreeSet};

use mooring_api::stored::left::Left;
use parking_lot::{Mutex, RwLock};

use super::Key;

#[derive(Default)]
pub struct LeftRecords {
    /// By their ConfigMaps. It is unset until they have been listed.
    all: RwLock<Option<BTreeMap<Key, Left>>>,
    /// The debts that clusterctl has been seen to take elsewhere. Their cluster is gone a moment later.
    moved: Mutex<BTreeSet<Key>>,
}

impl LeftRecords {
    pub fn is_listed(&self) -> bool {
        self.all.read().is_some()
    }

    pub fn get(&self, key: &Key) -> Option<Left> {
        self.all.read().as_ref()?.get(key).cloned()
    }

    pub fn keys_where(&self, holds: impl Fn(&Left) -> bool) -> Vec<Key> {
        let all = self.all.read();
        all.iter().flatten().filter(|(_, left)| holds(left)).map(|(key, _)| key.clone()).collect()
    }

    pub fn note_moved(&self, key: &Key) {
        self.moved.lock().extend(self.get(key).map(|_| key.clone()));
    }

    pub fn has_moved(&self, key: &Key) -> bool {
        self.moved.lock().contains(key)
    }

    pub fn listed(&self, all: BTreeMap<Key, Left>) {
        *self.all.write() = Some(all);
    }

    pub fn set(&self, key: &Key, left: Option<Left>) {
        if left.is_none() {
            self.moved.lock().remove(key);
        }
        if let Some(all) = &mut *self.all.write() {
            all.remove(key);
            all.extend(left.map(|left| (key.clone(), left)));
        }
    }
}
