//! What this process has done for VMs that lost their objects. Forgetting it costs time, never
//! safety.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use uuid::Uuid;

use super::Key;

const FINISHED_VMS_KEPT_FOR: Duration = Duration::from_secs(3600);

/// The BIOS and instance UUIDs of VMs whose deletion this process finished, and when.
#[derive(Default)]
pub struct FinishedVms(Mutex<HashMap<Uuid, Timestamp>>);

impl FinishedVms {
    pub fn insert(&self, uuid: Uuid, now: Timestamp) {
        let mut finished = self.0.lock();
        // Only when it would have to grow, or a burst of deletions would be quadratic.
        if finished.len() == finished.capacity() {
            finished.retain(|_, &mut time| now < time + FINISHED_VMS_KEPT_FOR);
        }
        finished.insert(uuid, now);
    }

    pub fn contains(&self, uuid: Uuid) -> bool {
        self.0.lock().contains_key(&uuid)
    }
}

/// The stand-in VSphereVMs that this process made for a Machine whose owners it had just found whole.
#[derive(Default)]
pub struct StandIns(Mutex<BTreeSet<Key>>);

impl StandIns {
    pub fn insert(&self, vm: Key) {
        self.0.lock().insert(vm);
    }

    pub fn remove(&self, vm: &Key) {
        self.0.lock().remove(vm);
    }

    pub fn contains(&self, vm: &Key) -> bool {
        self.0.lock().contains(vm)
    }
}
