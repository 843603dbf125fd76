use mooring_api::status::{
    conditions::{READY, VCENTER_AVAILABLE, VM_PROVISIONED},
    reason::Reason,
};

use super::{provisioning::prepared, *};
use crate::runtime::status_debounce::Debounced;

/// CAPV has reconciled the object, and left this reason for its not being provisioned.
fn after_capv(mut seen: Observation, reason: Reason) -> Observation {
    let mut conditions = object(&mut seen).edit_conditions(ago(60));
    conditions.set(VCENTER_AVAILABLE, ConditionStatus::True, Reason::Available, "");
    conditions.set(VM_PROVISIONED, ConditionStatus::False, reason, "");
    seen.record = Ok(VmRecord::of(&seen.vm).unwrap());
    seen
}

#[test]
fn a_vm_that_capv_has_just_powered_on_is_not_ready_before_its_address() {
    let mut vm = found(PowerState::On);
    vm.nics[0].ip_addresses.clear();
    let mut seen = observed(Stage::Cloned, unknown(ErrorReason::VcenterUnreachable));
    object(&mut seen).metadata.annotations = None;
    let mut seen = after_capv(seen, Reason::WaitingForIPAllocation);
    // An outage at the switch replaces the reason that told of this.
    seen.vm = Arc::new(settle(&mut seen).reported);
    seen.record = Ok(VmRecord::of(&seen.vm).unwrap());
    seen.finding.answer = present(vm);
    let waiting = settle(&mut seen);
    assert_eq!(
        (summary(&waiting), waiting.wait),
        ("nothing", Some(Debounced::Wait(Reason::WaitingForIPAllocation)))
    );
    assert_eq!(waiting.reported.status.unwrap().ready, None);

    seen.finding.answer = present(found(PowerState::On));
    assert_eq!(reason(&settle(&mut seen), READY), "Ready");
}

#[test]
fn conditions_of_capv_s_that_no_longer_hold_are_removed() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
    let mut conditions = object(&mut seen).edit_conditions(ago(60));
    conditions.set("PCIDevicesDetached", ConditionStatus::False, Reason::NotFound, "");
    let decision = settle(&mut after_capv(seen, Reason::NotProvisioned));
    let types = ["PCIDevicesDetached", VCENTER_AVAILABLE, READY];
    assert_eq!(types.map(|type_| reason(&decision, type_)), ["", "", "Ready"]);
}

#[test]
fn a_clone_that_capv_may_have_made_since_a_return_is_neither_repeated_nor_leaked() {
    let pending = || unknown(ErrorReason::ClonePending);
    let seen = prepared(observed(Stage::NotAttempted, pending()), "group-1");
    let mut seen = after_capv(seen, Reason::WaitingForClone);
    // What is saved must hold once CAPV's conditions are gone.
    let decision = settle(&mut seen);
    assert_eq!(summary(&decision), "nothing");
    assert_eq!(
        VmRecord::of(&decision.reported).unwrap(),
        VmRecord { claimed_by: Some("uid-of-m".into()), ..VmRecord::default() }
    );

    let mut seen = after_capv(deleting(Stage::NotAttempted, pending()), Reason::WaitingForClone);
    assert_eq!(summary(&settle(&mut seen)), "nothing");
}

#[test]
fn our_attempt_stands_after_a_return_until_capv_names_a_vm() {
    let mut seen = observed(Stage::Attempted, missing(&[]));
    let instance = |seen| after_capv(seen, Reason::WaitingForClone).record.unwrap().instance_uuid;
    assert_eq!(instance(seen.clone()), Some(INSTANCE));
    object(&mut seen).spec.bios_uuid = Some(BIOS.to_string());
    assert_eq!(instance(seen), None);
}
