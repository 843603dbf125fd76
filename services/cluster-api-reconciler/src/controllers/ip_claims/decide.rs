//! From a VSphereVM and its claims to the next write.

use std::sync::Arc;

use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{
    external::{
        capi,
        ipam::{IPAddressClaim, IPAddressClaimSpec},
    },
    finalizers::ADDRESS_CLAIM,
    stored::{
        annotations,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};

use super::Observation;
use crate::{
    rules::{
        addresses::Slot,
        clone_spec::network_digest,
        permit::{Freeing, Permit, User, to_free_address},
    },
    runtime::metadata::{set_owner, with_finalizer},
};

#[derive(Debug, PartialEq)]
pub enum Action {
    Create(Box<IPAddressClaim>),
    Save {
        old: Arc<IPAddressClaim>,
        new: Box<IPAddressClaim>,
    },
    Delete(Arc<IPAddressClaim>),
    /// Remove the finalizer of a claim that is being deleted.
    Free(Arc<IPAddressClaim>, Permit<Freeing>),
    /// Ask vCenter for the claim's VM, and decide again.
    LookForVm(Arc<IPAddressClaim>),
    Hold(Arc<IPAddressClaim>, String),
}

pub fn decide(seen: &Observation) -> Option<Action> {
    let is_paused = |claim: &IPAddressClaim| capi::is_paused(claim, seen.cluster.as_deref());
    let Some(vm) = seen.vm.as_deref() else {
        let mut going = seen.claims.all.iter().filter(|claim| is_held_back(claim));
        return going.find(|claim| !is_paused(claim)).map(|claim| without_vm(seen, claim));
    };
    if capi::is_paused(vm, seen.cluster.as_deref()) || capi::is_moving(vm) || capi::is_deleting(vm)
    {
        return None;
    }
    let record = VmRecord::of(vm).ok()?;
    let is_off = seen.vm_state.guest().is_some_and(|guest| !guest.powered_on);
    let has_never_run = record.stage < Stage::Cloned || record.stage == Stage::Cloned && is_off;
    // A running guest keeps its addresses. A new claim would reserve another, and get in the way
    // of the old one's restore.
    let wants_new = has_never_run
        || record.network_digest.is_some_and(|old| old != network_digest(&vm.spec.vm.network));
    seen.claims.slots.iter().find_map(|slot| match &slot.claim {
        None => wants_new.then(|| Action::Create(Box::new(new_claim(vm, slot)))),
        Some(claim) if slot.is_anothers => is_held_back(claim).then(|| without_vm(seen, claim)),
        Some(claim) if capi::is_deleting(&**claim) => {
            let permit = to_free_address(claim, Some(&User::NeverRan))
                .filter(|_| is_held_back(claim) && has_never_run)?;
            Some(Action::Free(claim.clone(), permit))
        }
        Some(claim) if !slot.is_from_its_pool() && has_never_run => {
            Some(Action::Delete(claim.clone()))
        }
        Some(claim) => {
            let new = Box::new(adopted(claim, vm));
            (*new != **claim).then(|| Action::Save { old: claim.clone(), new })
        }
    })
}

fn is_held_back(claim: &IPAddressClaim) -> bool {
    capi::is_deleting(claim) && claim.has_finalizer(ADDRESS_CLAIM)
}

fn without_vm(seen: &Observation, claim: &Arc<IPAddressClaim>) -> Action {
    match (to_free_address(claim, seen.user.as_ref()), &seen.user) {
        (Some(permit), _) => Action::Free(claim.clone(), permit),
        (None, Some(User::MayRun(why))) => Action::Hold(claim.clone(), why.clone()),
        (None, _) => Action::LookForVm(claim.clone()),
    }
}

fn new_claim(vm: &VSphereVM, slot: &Slot) -> IPAddressClaim {
    let cluster_name = vm.labels().get(capi::CLUSTER_NAME_LABEL).cloned();
    let spec = IPAddressClaimSpec { cluster_name, pool_ref: slot.pool.clone() };
    let mut claim = IPAddressClaim::new(&slot.name, spec);
    claim.metadata.namespace = vm.namespace();
    adopted(&claim, vm)
}

fn adopted(claim: &IPAddressClaim, vm: &VSphereVM) -> IPAddressClaim {
    let mut claim = with_finalizer(claim, ADDRESS_CLAIM);
    set_owner(&mut claim, vm);
    if let Some(all) = &mut claim.metadata.annotations {
        all.remove(annotations::VM_LEFT);
    }
    for key in [capi::CLUSTER_NAME_LABEL, capi::WATCH_FILTER_LABEL] {
        claim.labels_mut().extend(vm.labels().get(key).map(|value| (key.into(), value.clone())));
    }
    // A VSphereVM that has yet to find its VM by the BIOS UUID knows no better than the claim.
    let record = VmRecord::of(vm).unwrap_or_default();
    if let Some(uuid) = record.instance_uuid {
        annotations::set(&mut claim, annotations::CLAIMED_FOR, uuid.to_string());
    }
    if let Some(vcenter) = record.vcenter {
        annotations::set(&mut claim, annotations::VCENTER, vcenter);
    }
    claim
}
