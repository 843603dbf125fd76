//! The devices of the snapshots that clones link to. A snapshot never changes, so each is read once.

use std::collections::HashMap;

use mooring_limits::Reservation;
use mooring_vsphere::{Device, ObjectRef};
use parking_lot::Mutex;

pub struct SnapshotDevices(Mutex<(HashMap<ObjectRef, Vec<Device>>, Reservation)>);

impl SnapshotDevices {
    pub(super) fn new(memory: Reservation) -> Self {
        Self(Mutex::new((HashMap::new(), memory)))
    }

    pub fn get(&self, snapshot: &ObjectRef) -> Option<Vec<Device>> {
        self.0.lock().0.get(snapshot).cloned()
    }

    /// Without the memory for them, they are read again next time.
    pub fn remember(&self, snapshot: &ObjectRef, devices: &[Device]) {
        let (known, memory) = &mut *self.0.lock();
        let weight = snapshot.id.len() + devices.iter().map(Device::weight).sum::<usize>();
        if !known.contains_key(snapshot) && memory.grow(weight).is_ok() {
            known.insert(snapshot.clone(), devices.to_vec());
        }
    }
}
