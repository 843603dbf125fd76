use k8s_openapi::{ByteString, api::core::v1::Secret};
use mooring_api::status::{
    conditions::{READY, VM_PROVISIONED},
    reason::Reason,
};
use mooring_proto::v1::{ClonePlan, InventoryObject};

use super::*;
use crate::{
    controllers::vm::{observe::Preparation, spec::bootstrap::Bootstrap, state::ChangeKind},
    runtime::status_debounce::Debounced,
};

pub fn prepared(mut seen: Observation, folder: &str) -> Observation {
    let data = [("value".to_owned(), ByteString(b"#cloud-config".into()))].into();
    let bootstrap =
        Bootstrap::from_secret(Some(&Secret { data: Some(data), ..Secret::default() })).unwrap();
    let folder = Some(InventoryObject { reference: folder.into(), name: String::new() });
    seen.preparation =
        Some(Ok(Preparation { plan: ClonePlan { folder, ..ClonePlan::default() }, bootstrap }));
    seen
}

fn unattempted() -> Observation {
    observed(Stage::NotAttempted, Answer::NotLookedUp)
}

fn just_missing(stage: Stage) -> Observation {
    let mut seen = observed(stage, missing(&[]));
    seen.finding.missing_since = Some(now());
    seen.history.note(&seen.finding, ago(1));
    seen
}

#[test]
fn the_attempt_is_saved_with_the_clone_and_names_the_same_instance() {
    assert_eq!(summary(&decide(&unattempted())), "prepare");
    let Some(Action::SaveAndClone(saved, request)) =
        decide(&prepared(unattempted(), "group-1")).action
    else {
        panic!()
    };
    let record = VmRecord::of(&saved).unwrap();
    assert_eq!((record.stage, record.vcenter.as_deref()), (Stage::Attempted, Some(VCENTER)));
    assert_eq!(request.instance_uuid, record.instance_uuid.unwrap().to_string());
    assert_eq!((request.cpus, request.memory_mib), (2, 2048));
    assert_eq!(request.extra_config["guestinfo.userdata"], "I2Nsb3VkLWNvbmZpZw==");
}

#[test]
fn a_malformed_field_is_refused_by_name() {
    let mut seen = prepared(unattempted(), "group-1");
    Arc::make_mut(&mut object(&mut seen).spec.vm).network.devices[0].ip_addrs =
        vec!["192.0.2.9".into()];
    let decision = decide(&seen);
    assert_eq!((summary(&decision), decision.wait), ("nothing", None));
    assert!(message(&decision, READY).contains("ipAddrs"));
}

#[test]
fn malformed_hardware_or_tags_are_refused_before_the_clone() {
    use serde_json::{from_value, json, to_value};
    for (field, value) in [
        ("tagIDs", json!(["backup"])),
        ("hardwareVersion", json!("latest")),
        ("pciDevices", json!([{"vendorId": 1}])),
        ("pciDevices", json!([{"vendorId": 1, "deviceId": 2, "vGPUProfile": "t4"}])),
        ("resources", json!({"limits": {"memory": "-1Gi"}})),
    ] {
        let mut seen = prepared(unattempted(), "group-1");
        let mut spec = to_value(&seen.vm.spec.vm).unwrap();
        spec[field] = value;
        object(&mut seen).spec.vm = from_value(spec).unwrap();
        let decision = decide(&seen);
        assert_eq!((summary(&decision), decision.wait), ("nothing", None));
        assert!(message(&decision, READY).contains(&format!("spec.{field}")), "{field}");
    }
}

#[test]
fn an_outage_is_explained_at_every_stage_before_the_first_address() {
    for stage in [Stage::NotAttempted, Stage::Attempted, Stage::Cloned] {
        let decision = decide(&observed(stage, unknown(ErrorReason::VcenterUnreachable)));
        assert_eq!(
            (summary(&decision), decision.wait),
            ("nothing", Some(Debounced::Wait(Reason::WaitingForVCenter)))
        );
    }
}

#[test]
fn an_attempt_of_unknown_outcome_is_repeated_only_once_the_vm_counts_as_missing() {
    let next = |seen| summary(&decide(&prepared(seen, "group-1")));
    assert_eq!(next(observed(Stage::Attempted, unknown(ErrorReason::ClonePending))), "nothing");
    assert_eq!(next(just_missing(Stage::Attempted)), "nothing");
    assert_eq!(next(observed(Stage::Attempted, missing(&[]))), "clone");
}

#[test]
fn a_failed_clone_backs_off_and_does_not_change_folder_in_a_hurry() {
    let failed = |seconds_ago, folder| {
        let mut seen = prepared(just_missing(Stage::Attempted), folder);
        seen.finding.operation =
            operation(Kind::Clone, State::Failed, Some(ErrorReason::DatastoreFull));
        (0..3).for_each(|_| seen.history.sent(ChangeKind::Clone, None, ago(60)));
        seen.history.note(&seen.finding, ago(seconds_ago));
        decide(&seen)
    };
    let backing_off = failed(3, "group-1");
    assert_eq!(
        (summary(&backing_off), reason(&backing_off, VM_PROVISIONED)),
        ("nothing", "DatastoreFull")
    );
    assert_eq!(backing_off.requeue_at, Some(ago(3) + std::time::Duration::from_secs(4)));
    assert_eq!(summary(&failed(4, "group-1")), "clone");
    assert_eq!(summary(&failed(4, "group-2")), "nothing");
}

#[test]
fn a_queued_clone_is_renewed_while_wanted_and_cancelled_when_not() {
    let mut seen = observed(Stage::Attempted, unknown(ErrorReason::ClonePending));
    seen.finding.operation = operation(Kind::Clone, State::Queued, None);
    assert_eq!(summary(&decide(&seen)), "renew");
    edit(&mut seen.family.cluster).spec.paused = true;
    assert_eq!(summary(&decide(&seen)), "cancel");
}

#[test]
fn metadata_and_the_provider_id_come_before_power() {
    let mut vm = found(PowerState::Off);
    let mut seen = observed(Stage::Attempted, present(vm.clone()));
    let provider_id = edit(&mut seen.family.vsphere_machine).spec.provider_id.take();
    let Some(VmAct::Reconfigure(request)) = change(settle(&mut seen)) else { panic!() };
    assert_eq!(seen.vm.spec.bios_uuid, Some(BIOS.to_string()));
    assert_eq!(seen.record.as_ref().unwrap().own_disks, [2000]);

    vm.metadata_sha256 = mooring_proto::sha256_hex(&request.extra_config["guestinfo.metadata"]);
    seen.finding.answer = present(vm);
    assert_eq!(summary(&decide(&seen)), "nothing");
    edit(&mut seen.family.vsphere_machine).spec.provider_id = provider_id;
    assert_eq!(summary(&decide(&seen)), "power on");
}

#[test]
fn a_link_local_address_is_not_enough_and_no_timer_is_set() {
    let mut vm = found(PowerState::On);
    let mut seen = observed(Stage::Cloned, present(vm.clone()));
    let ready = settle(&mut seen);
    assert_eq!((reason(&ready, READY), ready.requeue_at), ("Ready", None));
    assert_eq!(ready.reported.status.unwrap().addresses, ["192.0.2.1"]);

    vm.nics[0].ip_addresses.pop();
    let waiting = decide(&observed(Stage::Cloned, present(vm)));
    assert_eq!(
        (waiting.wait, waiting.requeue_at),
        (Some(Debounced::Wait(Reason::WaitingForIPAllocation)), None)
    );
}

#[test]
fn a_vm_that_capv_made_is_taken_over_unchanged() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
    object(&mut seen).metadata.annotations = None;
    seen.record = Ok(VmRecord::of(&seen.vm).unwrap());
    let decision = settle(&mut seen);
    assert_eq!((summary(&decision), reason(&decision, READY)), ("nothing", "Ready"));
    assert_eq!(seen.record.unwrap().instance_uuid, Some(INSTANCE));
}

#[test]
fn an_edit_of_the_devices_rewrites_the_metadata() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
    assert_eq!(summary(&decide(&seen)), "nothing");
    Arc::make_mut(&mut object(&mut seen).spec.vm).network.devices[0].mtu = Some(9000);
    let decision = decide(&seen);
    assert_eq!((summary(&decision), reason(&decision, READY)), ("reconfigure", "Ready"));
}
