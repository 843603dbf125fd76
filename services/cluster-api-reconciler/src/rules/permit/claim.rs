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

use super::Chain;

/// Whether the Machine's owners must be read before the claim can be granted or relied on.
pub fn is_in_question(vm: &VSphereVM, record: &VmRecord, machine: &Machine) -> bool {
    if record.stage == Stage::NotAttempted {
        false
    } else if record.was_collected(vm) {
        // A later restore may bring another Machine of that name.
        !capi::is_deleting(machine)
    } else {
        !record.has_claim(vm) || has_another_owner(record, machine)
    }
}

/// Brings the claim up to date. `chain` is set if the Machine's owners have just been read.
pub fn review(vm: &VSphereVM, record: &mut VmRecord, machine: &Machine, chain: Option<&Chain>) {
    let (has_claim, is_deleting) = (record.has_claim(vm), capi::is_deleting(machine));
    let owner = machine.owner_uid().map(str::to_owned);
    match chain {
        _ if record.stage == Stage::NotAttempted || is_deleting && record.was_collected(vm) => {}
        Some(Chain::Whole) => {
            if !has_claim {
                record.claimed_by = vm.uid();
            }
            (record.machine_owner, record.collected) = (owner, None);
        }
        Some(chain) if is_deleting && suggests_collection(vm, record, machine, chain) => {
            record.collected = vm.uid();
        }
        // Gaining a first owner, or being orphaned, gives the collector no cause.
        _ if has_claim && !is_deleting && (owner.is_none() || record.machine_owner.is_none()) => {
            record.machine_owner = owner;
        }
        _ => {}
    }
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
        Chain::Gone(_) => {
            let is_unclaimed = !record.has_claim(vm) && !record.may_be_capvs();
            is_unclaimed || has_another_owner(record, machine)
        }
        Chain::Stale(_) => true,
    }
}

fn has_another_owner(record: &VmRecord, machine: &Machine) -> bool {
    record.machine_owner.is_some() && record.machine_owner.as_deref() != machine.owner_uid()
}
