//! What passes remember between them. Losing it costs time, never safety.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{claims, modules, narration, orphan_vms, patience, repair, vm, zone};
use crate::state::Key;

#[derive(Default)]
pub(crate) struct Memory {
    pub(super) patience: patience::Patience,
    pub(super) waits: narration::Waits,
    pub(super) vms: Mutex<BTreeMap<Key, vm::Memory>>,
    /// Those that this process has made.
    pub(super) stand_ins: Mutex<BTreeSet<Key>>,
    pub(super) full_datastores: vm::FullDatastores,
    /// The BIOS and instance UUIDs of VMs whose deletion this process finished, and when.
    finished: Mutex<HashMap<Uuid, Timestamp>>,
    /// By Cluster.
    pub(super) repairs: Mutex<BTreeMap<Key, repair::Memory>>,
    pub(super) braked: Mutex<BTreeSet<Key>>,
    /// The instance UUIDs of orphan VMs, by the VSphereCluster that found them.
    pub(super) orphan_vms: Mutex<BTreeMap<Key, BTreeSet<String>>>,
    pub(super) orphan_searches: Mutex<orphan_vms::Searches>,
    /// By the VSphereVM that the claims are named for.
    pub(super) held_claims: Mutex<BTreeMap<Key, claims::Hold>>,
    /// By VSphereCluster.
    pub(super) modules: Mutex<BTreeMap<Key, modules::Memory>>,
    pub(super) zone_checks: Mutex<BTreeMap<Key, zone::Check>>,
}

impl Memory {
    pub(super) fn finish(&self, uuid: Uuid, now: Timestamp) {
        const KEPT_FOR: Duration = Duration::from_secs(3600);
        let mut finished = self.finished.lock();
        // Only when it would have to grow, or a burst of deletions would be quadratic.
        if finished.len() == finished.capacity() {
            finished.retain(|_, &mut time| now < time + KEPT_FOR);
        }
        finished.insert(uuid, now);
    }

    /// Something has happened that a search for orphan VMs, begun before now, may have missed.
    pub fn outdate_orphan_searches(&self) {
        self.orphan_searches.lock().note_news();
    }

    /// The VSphereClusters whose last search found orphan VMs.
    pub fn finders_of_orphans(&self) -> Vec<Key> {
        self.orphan_vms.lock().keys().cloned().collect()
    }

    pub(super) fn is_finished(&self, uuid: Uuid) -> bool {
        self.finished.lock().contains_key(&uuid)
    }
}
