//! The deleting machines on dead hosts that repair has lately found may go, for the VM controller.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::Mutex;

/// By the VSphereVM's uid: the evidence, and when the read that it rests on expires.
#[derive(Default)]
pub struct WriteOffs(Mutex<BTreeMap<String, (String, Timestamp)>>);

impl WriteOffs {
    pub fn insert(&self, vm: String, evidence: String, expires: Timestamp, now: Timestamp) {
        let mut all = self.0.lock();
        all.retain(|_, (_, expires)| now < *expires);
        all.insert(vm, (evidence, expires));
    }

    pub fn evidence(&self, vm: &str, now: Timestamp) -> Option<String> {
        self.0
            .lock()
            .get(vm)
            .filter(|(_, expires)| now < *expires)
            .map(|(evidence, _)| evidence.clone())
    }
}
