//! The VMs that the gateway is working on, as its events have told. It only ever delays a reconcile.

use std::collections::HashSet;

use parking_lot::Mutex;
use uuid::Uuid;

/// By instance UUID.
#[derive(Default)]
pub struct BusyVms(Mutex<HashSet<Uuid>>);

impl BusyVms {
    pub fn set(&self, vm: Uuid, is_busy: bool) {
        let mut all = self.0.lock();
        if is_busy {
            all.insert(vm);
        } else {
            all.remove(&vm);
        }
    }

    pub fn contains(&self, vm: Uuid) -> bool {
        self.0.lock().contains(&vm)
    }

    /// The end of an operation may have been missed.
    pub fn forget_all(&self) {
        self.0.lock().clear();
    }
}
