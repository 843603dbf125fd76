//! The claim: Mooring's note that it saw this very object under a Machine whose owners were whole.
//!
//! Owner references can be mended or removed after the garbage collector has acted on them, and a
//! collected Machine then looks like one that a person deleted. So a collection is noted for good.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    stored::vm_record::{Stage, VmRecord},
    v1beta2::VSphereVM,
};

use super::{Chain, lineage::unverified_owner};
use crate::state::Family;

/// Whether the Machine's owners must be read before the claim can be granted or relied on.
pub fn is_in_question(vm: &VSphereVM, record: &VmRecord, family: &Family) -> bool {
    let Some(machine) = &family.machine else { return false };
    if record.stage == Stage::NotAttempted {
        false
    } else if record.was_collected(vm) {
        // A later restore may bring another Machine of that name.
        !is_leaving(family)
    } else {
        !record.has_claim(vm) || has_another_owner(record, machine)
    }
}

/// Brings the claim up to date. `chain` is set if the Machine's owners have just been read.
pub fn review(vm: &VSphereVM, record: &mut VmRecord, family: &Family, chain: Option<&Chain>) {
    let Some(machine) = &family.machine else { return };
    if record.stage == Stage::NotAttempted || is_leaving(family) && record.was_collected(vm) {
        return;
    }
    let (has_claim, is_deleting) = (record.has_claim(vm), capi::is_deleting(&**machine));
    let owner = machine.owner_uid().map(str::to_owned);
    let is_cluster_in_doubt = family.cluster.as_deref().and_then(unverified_owner).is_some();
    match chain {
        Some(Chain::Whole) => {
            if !has_claim {
                record.claimed_by = vm.uid();
            }
            (record.machine_owner, record.collected) = (owner, None);
        }
        Some(chain) if is_deleting && suggests_collection(vm, record, machine, chain) => {
            record.collected = vm.uid();
        }
        // A paused Cluster is deleted long before its Machines are.
        Some(_) if is_cluster_in_doubt && is_unclaimed(vm, record) => record.collected = vm.uid(),
        // Gaining a first owner, or being orphaned, gives the collector no cause.
        _ if has_claim && !is_deleting && (owner.is_none() || record.machine_owner.is_none()) => {
            record.machine_owner = owner;
        }
        _ => {}
    }
}

/// Whether the Machine or its Cluster is being deleted.
pub fn is_leaving(family: &Family) -> bool {
    family.machine.as_deref().is_some_and(capi::is_deleting)
        || family.cluster.as_deref().is_some_and(capi::is_deleting)
}

/// Whether a deletion of the Machine, under these owners, may be the garbage collector's.
pub fn suggests_collection(
    vm: &VSphereVM,
    record: &VmRecord,
    machine: &Machine,
    chain: &Chain,
) -> bool {
    match chain {
        Chain::Whole => false,
        Chain::Unverified(_) => is_unclaimed(vm, record),
        Chain::Gone(_) => is_unclaimed(vm, record) || has_another_owner(record, machine),
        Chain::Stale(_) => true,
    }
}

/// An object of CAPV's may yet get its claim from its VM.
fn is_unclaimed(vm: &VSphereVM, record: &VmRecord) -> bool {
    !record.has_claim(vm) && !record.may_be_capvs()
}

fn has_another_owner(record: &VmRecord, machine: &Machine) -> bool {
    record.machine_owner.is_some() && record.machine_owner.as_deref() != machine.owner_uid()
}
