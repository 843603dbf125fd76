//! Which of a VM's disks are its own.

use std::collections::BTreeMap;

use mooring_api::{stored::vm_record::VmRecord, v1beta2::CloneSpec};
use mooring_proto::{NO_DISK, OwnDisks, v1::VirtualMachine};

/// The disks that may be deleted with the VM.
pub fn own_disks(record: &VmRecord, spec: &CloneSpec, found: &VirtualMachine) -> OwnDisks {
    let uuids = record
        .own_disk_uuids
        .iter()
        .filter_map(|(key, uuid)| Some((key.parse().ok()?, uuid.clone())));
    let uuids: BTreeMap<i32, _> = uuids.collect();
    let recorded = [record.own_disks.clone(), uuids.keys().copied().collect()];
    let keys = recorded
        .into_iter()
        .find(|keys| !keys.is_empty())
        .unwrap_or_else(|| accounted_for(spec, found));
    OwnDisks { keys, uuids }
}

/// The UUIDs by which the disks that are the VM's own now will be known.
pub fn own_disk_uuids(
    record: &VmRecord,
    spec: &CloneSpec,
    found: &VirtualMachine,
) -> BTreeMap<String, String> {
    let own = own_disks(record, spec, found);
    let disks = found.disks.iter().filter(|disk| own.contains(disk) && !disk.uuid.is_empty());
    disks.map(|disk| (disk.key.to_string(), disk.uuid.clone())).collect()
}

/// A storage move puts attached volumes in the VM's directory, so for a VM with no record, only as
/// many count as its spec accounts for.
pub fn accounted_for(spec: &CloneSpec, found: &VirtualMachine) -> Vec<i32> {
    let mut keys: Vec<_> =
        found.disks.iter().filter(|disk| !disk.foreign).map(|disk| disk.key).collect();
    keys.sort_unstable();
    let accounted_for = spec.disk_count();
    // Keys go by controller type in thousands, and order across types says nothing of age.
    let one_controller_type = keys.iter().all(|key| key / 1000 == keys[0] / 1000);
    keys.truncate(if keys.len() <= accounted_for || one_controller_type {
        accounted_for
    } else {
        0
    });
    // A surplus entry of additionalDisksGiB makes no disk, so each further one must have its size.
    let data = spec.data_disks.iter().map(|disk| disk.size_gib);
    let sizes: Vec<_> = spec.additional_disks_gib.iter().copied().chain(data).collect();
    let has_listed_size = |key: i32| {
        let listed = |bytes| sizes.iter().any(|&gib| i64::from(gib) << 30 == bytes);
        found.disks.iter().any(|disk| disk.key == key && listed(disk.capacity_bytes))
    };
    let first = keys.first().copied();
    keys.retain(|&key| Some(key) == first || has_listed_size(key));
    if keys.is_empty() { vec![NO_DISK] } else { keys }
}
