//! Tests of the claims controller's decisions, with no server.

use std::sync::Arc;

use mooring_api::{
    external::{
        capi,
        ipam::{IPAddress, IPAddressClaim, IPAddressSpec},
    },
    stored::{annotations, vm_record::Stage},
    v1beta2::{NetworkDevice, NetworkSpec, PoolRef},
};

use super::{Action, Observation, decide};
use crate::{
    fixtures::*,
    rules::{
        addresses::{Claims, Slot, disowned},
        permit::{Freeing, User},
    },
    state::VmState,
};

fn slot(claim: Option<IPAddressClaim>) -> Slot {
    let pool = PoolRef { name: "pool".into(), ..PoolRef::default() };
    Slot {
        device: 0,
        name: "m-0-0".into(),
        pool,
        claim: claim.map(Arc::new),
        address: None,
        is_anothers: false,
    }
}

fn observed(stage: Stage, claim: Option<IPAddressClaim>) -> Observation {
    let slot = slot(claim);
    Observation {
        vm: Some(Arc::new(vm(&vsphere_machine(&machine("m")), &record(stage)))),
        claims: Claims { all: slot.claim.iter().cloned().collect(), slots: vec![slot] },
        ..Observation::default()
    }
}

fn claim() -> IPAddressClaim {
    match decide(&observed(Stage::NotAttempted, None)) {
        Some(Action::Create(claim)) => *claim,
        other => panic!("{other:?}"),
    }
}

fn deleted_claim() -> IPAddressClaim {
    let mut claim = claim();
    delete(&mut claim);
    claim
}

fn is_release(action: Option<Action>) -> bool {
    matches!(action, Some(Action::Free(_, permit)) if *permit.act() == Freeing::Unused)
}

#[test]
fn a_claim_is_made_once_and_never_for_a_guest_that_has_its_address() {
    assert_eq!(decide(&observed(Stage::NotAttempted, Some(claim()))), None);
    assert_eq!(decide(&observed(Stage::Provisioned, None)), None);
}

#[test]
fn a_claim_on_a_mistyped_pool_is_replaced_only_before_the_first_boot() {
    let mut mistyped = claim();
    mistyped.spec.pool_ref.name = "pol".into();
    let next = |stage| decide(&observed(stage, Some(mistyped.clone())));
    assert!(matches!(next(Stage::Attempted), Some(Action::Delete(_))));
    assert!(!matches!(next(Stage::Provisioned), Some(Action::Delete(_))));

    // A VM that exists must be seen to be off.
    let mut seen = observed(Stage::Cloned, Some(deleted_claim()));
    assert_eq!(decide(&seen), None);
    seen.vm_state = VmState::Present(Default::default());
    assert!(is_release(decide(&seen)));
}

#[test]
fn an_earlier_vms_claim_is_neither_used_nor_let_go_unasked() {
    let mut seen = observed(Stage::NotAttempted, Some(claim()));
    seen.claims.slots[0].is_anothers = true;
    let network = &seen.vm.as_ref().unwrap().spec.vm.network;
    assert!(seen.claims.apply(network).unwrap_err().wait.what.contains("earlier VM"));
    seen.claims.slots[0].claim = Some(Arc::new(deleted_claim()));
    assert!(matches!(decide(&seen), Some(Action::LookForVm(_))));
}

#[test]
fn a_claim_is_let_go_only_once_its_vm_is_gone() {
    let mut seen = observed(Stage::Provisioned, Some(deleted_claim()));
    assert_eq!(decide(&seen), None);
    seen.vm = None;
    assert!(matches!(decide(&seen), Some(Action::LookForVm(_))));
    seen.user = Some(User::MayRun("it runs".into()));
    assert!(matches!(decide(&seen), Some(Action::Hold(..))));
    seen.user = Some(User::Gone);
    assert!(is_release(decide(&seen)));
    annotations::set(Arc::make_mut(&mut seen.claims.all[0]), capi::PAUSED, "");
    assert_eq!(decide(&seen), None);
}

#[test]
fn a_disowned_claim_is_out_of_the_garbage_collectors_reach() {
    let free = disowned(&claim(), false).unwrap();
    assert_eq!(free.metadata.owner_references, Some(vec![]));
    assert_eq!(disowned(&free, false), None);
    assert_eq!(disowned(&free, true).unwrap().metadata.finalizers, None);

    let (mut deleted, mut seen) = (free, observed(Stage::Provisioned, None));
    delete(&mut deleted);
    (seen.vm, seen.claims.all) = (None, vec![Arc::new(deleted)]);
    assert!(
        matches!(decide(&seen), Some(Action::Free(_, permit)) if *permit.act() == Freeing::MaybeInUse)
    );
}

#[test]
fn pool_addresses_follow_the_devices_own_and_must_agree_with_them() {
    let device = NetworkDevice {
        ip_addrs: vec!["192.0.2.5/24".into()],
        gateway4: Some("192.0.2.1".into()),
        ..NetworkDevice::default()
    };
    let apply = |address: &str, prefix, gateway: &str| {
        let (address, gateway) = (address.into(), gateway.into());
        let given =
            IPAddress::new("a", IPAddressSpec { address, prefix, gateway, ..Default::default() });
        let slots = vec![Slot { address: Some(Arc::new(given)), ..slot(Some(claim())) }];
        let network = NetworkSpec { devices: vec![device.clone()], routes: vec![] };
        Claims { slots, all: vec![] }.apply(&network).map(|mut network| network.devices.remove(0))
    };
    let dual = apply("2001:DB8::9\n", 64, "2001:db8::1").unwrap();
    assert_eq!(dual.ip_addrs, ["192.0.2.5/24", "2001:db8::9/64"]);
    assert_eq!(
        (dual.gateway4, dual.gateway6),
        (device.gateway4.clone(), Some("2001:db8::1".into()))
    );
    assert_eq!(apply("192.0.2.9", 24, "").unwrap().gateway4, device.gateway4);

    for (address, prefix, gateway, complaint) in [
        ("192.0.2", 24, "", "not an address"),
        ("192.0.2.9", 33, "", "not an address"),
        ("192.0.2.5", 25, "", "has already"),
        ("192.0.2.9", 24, "2001:db8::1", "does not fit"),
        ("192.0.2.9", 24, "192.0.2.2", "the device's is 192.0.2.1"),
    ] {
        let shortfall = apply(address, prefix, gateway).unwrap_err();
        assert!(shortfall.wait.what.contains(complaint), "{shortfall:?}");
        assert!(!shortfall.passes_by_itself());
    }
}
