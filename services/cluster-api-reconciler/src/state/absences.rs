//! Times how long each VM has been missing, for every controller that asks about it.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use parking_lot::Mutex;
use uuid::Uuid;

/// By the UUID that was looked up, and then by the epoch of the inventory that missed it. A rebuilt
/// inventory has another epoch, so the time starts again from zero.
#[derive(Default)]
pub struct Absences(Mutex<HashMap<Uuid, BTreeMap<String, Absence>>>);

#[derive(Clone, Copy)]
struct Absence {
    since: Timestamp,
    last_seen: Timestamp,
}

/// Whoever cares about a missing VM asks far more often than this.
const KEPT_FOR: std::time::Duration = std::time::Duration::from_secs(6 * 3600);

impl Absences {
    /// Takes in a lookup that missed the VM. Returns since when every lookup has.
    pub fn missed(&self, uuid: Uuid, epoch: &str, now: Timestamp) -> Timestamp {
        let mut all = self.0.lock();
        let is_wanted = |absence: &Absence| now < absence.last_seen + KEPT_FOR;
        // Only when it would have to grow, or many missing VMs would be quadratic.
        if all.len() == all.capacity() {
            all.retain(|_, epochs| epochs.values().any(is_wanted));
        }
        let epochs = all.entry(uuid).or_default();
        epochs.retain(|_, absence| is_wanted(absence));
        let absence =
            epochs.entry(epoch.to_owned()).or_insert(Absence { since: now, last_seen: now });
        absence.last_seen = now;
        absence.since
    }

    /// The VM was seen, or could not be looked for.
    pub fn forget(&self, uuid: Uuid) {
        self.0.lock().remove(&uuid);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{BIOS, INSTANCE, ago, now};

    #[test]
    fn the_time_runs_on_one_inventory_until_the_vm_is_seen() {
        let absences = Absences::default();
        assert_eq!(absences.missed(BIOS, "1", ago(60)), ago(60));
        assert_eq!(absences.missed(BIOS, "1", now()), ago(60));
        assert_eq!(absences.missed(BIOS, "2", now()), now());
        assert_eq!(absences.missed(INSTANCE, "1", now()), now());
        absences.forget(BIOS);
        assert_eq!(absences.missed(BIOS, "1", now()), now());
    }
}
