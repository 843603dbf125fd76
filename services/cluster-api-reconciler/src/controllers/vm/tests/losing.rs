use mooring_api::{
    status::conditions::{GUEST_NETWORK_HEALTHY, READY, VM_LOCATED},
    stored::vm_record::Departure,
};
use mooring_proto::v1::{AddressConflict, Destroyed, InventoryObject, address_conflict::Address};

use super::*;
use crate::state::VmState;

fn ready_and_located(seen: &mut Observation) -> (String, String) {
    let decision = settle(seen);
    (reason(&decision, READY).into(), reason(&decision, VM_LOCATED).into())
}

#[test]
fn a_destroy_counts_at_once_names_who_did_it_and_outlasts_the_gateways_memory() {
    let destroyed = Destroyed { user: "alice".into(), ..Destroyed::default() };
    let mut seen = observed(Stage::Provisioned, Answer::Destroyed(destroyed));
    seen.brake = Some("many are missing".into());
    for answer in [seen.finding.answer.clone(), missing(&[Doubt::HostGone])] {
        (seen.finding.answer, seen.history, seen.heartbeat) =
            (answer, Default::default(), Heartbeat::Alive);
        let decision = settle(&mut seen);
        assert_eq!((decision.wait, &decision.vm_state), (None, &VmState::Destroyed));
        assert!(message(&decision, READY).contains("destroyed in vCenter by alice"));
    }
}

#[test]
fn missing_counts_only_when_nothing_speaks_against_it() {
    type Spoil = fn(&mut Observation);
    let cases: [(&str, Spoil, &str, &str); 9] = [
        ("nothing speaks against it", |_| {}, "NotReady", ""),
        (
            "its Lease cannot be read",
            |seen| seen.heartbeat = Heartbeat::Unreadable { since: None, renewed_after: None },
            "NotReady",
            "",
        ),
        ("its Node is alive", |seen| seen.heartbeat = Heartbeat::Alive, "Ready", "NodeStillAlive"),
        (
            "its host is gone",
            |seen| seen.finding.answer = missing(&[Doubt::HostGone]),
            "Ready",
            "HostRemoved",
        ),
        (
            "it was migrated",
            |seen| seen.finding.answer = missing(&[Doubt::Migrated]),
            "Ready",
            "Migrated",
        ),
        (
            "an unknown doubt",
            |seen| seen.finding.answer = Answer::Missing(Missing { doubts: vec![99] }),
            "Ready",
            "Doubtful",
        ),
        ("a brake holds", |seen| seen.brake = Some("many are missing".into()), "Ready", "Braked"),
        (
            "the object was restored",
            |seen| object(seen).metadata.uid = Some("restored".into()),
            "Ready",
            "Braked",
        ),
        (
            "it has only just gone missing",
            |seen| seen.finding.missing_since = Some(ago(29)),
            "Ready",
            "WaitingForConfirmation",
        ),
    ];
    for (case, spoil, ready, located) in cases {
        let mut seen = observed(Stage::Provisioned, missing(&[]));
        spoil(&mut seen);
        assert_eq!(ready_and_located(&mut seen), (ready.into(), located.into()), "{case}");
    }
}

#[test]
fn a_sign_of_life_is_remembered_until_the_lease_is_seen_to_fall_silent() {
    let unreadable = |renewed_after| Heartbeat::Unreadable { since: None, renewed_after };
    for sign in [Heartbeat::Alive, unreadable(Some(ago(3599)))] {
        let mut seen = observed(Stage::Provisioned, missing(&[]));
        for heartbeat in [sign, unreadable(None), Heartbeat::Unprobed, unreadable(None)] {
            seen.heartbeat = heartbeat;
            assert_eq!(ready_and_located(&mut seen), ("Ready".into(), "NodeStillAlive".into()));
        }
        for heartbeat in [Heartbeat::Silent { since: ago(60) }, unreadable(Some(ago(3601)))] {
            seen.heartbeat = heartbeat;
            assert_eq!(ready_and_located(&mut seen), ("NotReady".into(), "".into()));
        }
    }
}

#[test]
fn an_unregistration_is_remembered_until_the_vm_is_back() {
    let mut seen = observed(Stage::Provisioned, missing(&[Doubt::Unregistered]));
    settle(&mut seen);
    seen.finding.answer = missing(&[]);
    assert_eq!(ready_and_located(&mut seen), ("Ready".into(), "Unregistered".into()));
    assert_eq!(seen.record.as_ref().unwrap().departure, Some(Departure::Unregistered));

    seen.finding.answer =
        present(VirtualMachine { reference: "vm-2".into(), ..found(PowerState::On) });
    settle(&mut seen);
    let record = seen.record.unwrap();
    assert_eq!((record.departure, record.reference.as_deref()), (None, Some("vm-2")));
}

#[test]
fn trouble_with_vcenter_causes_no_write_per_machine() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
    seen.vm = Arc::new(settle(&mut seen).reported);
    for cause in
        [ErrorReason::LoginFailed, ErrorReason::GatewayUnavailable, ErrorReason::VcenterMismatch]
    {
        seen.finding.answer = unknown(cause);
        let decision = decide(&seen);
        assert_eq!((decision.action, &decision.reported), (None, &*seen.vm), "{cause:?}");
    }
}

#[test]
fn a_vm_that_was_stopped_is_left_off_unless_the_cluster_says_otherwise() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::Off)));
    assert_eq!((summary(&decide(&seen)), reason(&decide(&seen), READY)), ("nothing", "NotReady"));
    seen.policy.keep_powered_on = true;
    assert_eq!(summary(&decide(&seen)), "power on");
}

#[test]
fn each_guest_trouble_has_its_reason() {
    let guest = |addresses: &[&str], tools_running, conflict: Option<Address>, neighbours| {
        let mut vm = VirtualMachine { tools_running, ..found(PowerState::On) };
        vm.nics[0].ip_addresses = addresses.iter().map(|ip| ip.to_string()).collect();
        let other_vm = Some(InventoryObject { reference: "vm-9".into(), name: "twin".into() });
        let conflicts =
            conflict.map(|address| AddressConflict { address: Some(address), other_vm });
        let mut seen = observed(
            Stage::Provisioned,
            Answer::Present(Box::new(vm), conflicts.into_iter().collect()),
        );
        edit(&mut seen.family.cluster).spec.control_plane_endpoint.host =
            Some("192.0.2.200".into());
        seen.offline_neighbours = neighbours;
        let decision = decide(&seen);
        format!("{} {}", reason(&decision, READY), reason(&decision, GUEST_NETWORK_HEALTHY))
    };
    let ip = |address: &str| Some(Address::IpAddress(address.into()));
    assert_eq!(guest(&["192.0.2.1", "2001:db8::1"], true, None, 0), "Ready ");
    assert_eq!(guest(&["fe80::1"], true, None, 0), "NotReady AddressesLost");
    assert_eq!(guest(&[], true, None, 1), "Ready NetworkOutage");
    assert_eq!(guest(&[], false, None, 0), "Ready ToolsSilent");
    assert_eq!(guest(&["192.0.2.2"], true, None, 0), "Ready AddressChanged");
    assert_eq!(guest(&["192.0.2.1"], true, ip("192.0.2.1"), 0), "Ready AddressDuplicated");
    assert_eq!(
        guest(&["192.0.2.1"], true, Some(Address::MacAddress("aa".into())), 0),
        "Ready MACDuplicated"
    );
    assert_eq!(guest(&["192.0.2.1", "192.0.2.200"], true, ip("192.0.2.200"), 0), "Ready ");
}

#[test]
fn a_trouble_that_leaves_a_machine_ready_does_not_delay_its_becoming_so() {
    let silent = VirtualMachine { tools_running: false, ..found(PowerState::On) };
    let mut seen = observed(Stage::Provisioned, present(silent));
    object(&mut seen).status = None;
    let first = decide(&seen);
    assert_eq!((first.wait, reason(&first, READY)), (None, "Ready"));
    assert_eq!(reason(&first, GUEST_NETWORK_HEALTHY), "");

    seen.vm = Arc::new(first.reported);
    let next = decide(&seen);
    assert!(next.wait.is_some(), "the trouble is told only once it has lasted");
    assert_eq!(reason(&next, GUEST_NETWORK_HEALTHY), "ToolsSilent");
}

#[test]
fn load_and_alarms_are_read_once_for_each_trouble() {
    let mut seen = observed(
        Stage::Provisioned,
        present(VirtualMachine { tools_running: false, ..found(PowerState::On) }),
    );
    let diagnosed = decide(&seen).reported;
    seen.diagnosis = None;
    assert_eq!(summary(&decide(&seen)), "diagnose");
    seen.vm = Arc::new(diagnosed);
    assert_eq!((decide(&seen).action, decide(&seen).reported), (None, (*seen.vm).clone()));
}

#[test]
fn a_loss_is_taken_back_when_the_node_turns_out_alive_or_a_brake_engages() {
    let doubts: [fn(&mut Observation); 2] =
        [|seen| seen.heartbeat = Heartbeat::Alive, |seen| seen.brake = Some("many".into())];
    for doubt in doubts {
        let mut seen = observed(Stage::Provisioned, missing(&[]));
        seen.vm = Arc::new(decide(&seen).reported);
        assert_eq!(reason(&decide(&seen), READY), "NotReady");
        doubt(&mut seen);
        assert_eq!(reason(&settle(&mut seen), READY), "Ready");
    }
}
