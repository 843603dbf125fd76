//! How many machines each cluster had at its last repair reconcile, for the triggers.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Key;

#[derive(Default)]
pub struct ClusterSizes(Mutex<BTreeMap<Key, usize>>);

impl ClusterSizes {
    pub fn get(&self, cluster: &Key) -> usize {
        self.0.lock().get(cluster).copied().unwrap_or(0)
    }

    pub fn set(&self, cluster: &Key, machines: usize) {
        match machines {
            0 => self.0.lock().remove(cluster),
            _ => self.0.lock().insert(cluster.clone(), machines),
        };
    }
}
