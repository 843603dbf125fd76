use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use mooring_api::{external::capi::Reference, status::conditions::READY, v1beta2::PciDevice};
use mooring_proto::v1::{Mark, Prerequisites};

use super::*;
use crate::controllers::vm::spec::bootstrap::Bootstrap;

fn ours(power: PowerState) -> VirtualMachine {
    let mark = Mark { owner: "mooring".into(), instance_uuid: INSTANCE.to_string() };
    VirtualMachine { mark: Some(mark), ..found(power) }
}

fn joined(vm: VirtualMachine) -> Observation {
    let mut seen = observed(Stage::Provisioned, present(vm));
    seen.record.as_mut().unwrap().to_wipe = Some("guestinfo.userdata".into());
    edit(&mut seen.family.machine).status.node_ref = Some(Reference::default());
    seen
}

fn ended(kind: Kind, request_id: &str, failure: Option<ErrorReason>) -> Option<Operation> {
    let state = if failure.is_some() { State::Failed } else { State::Succeeded };
    operation(kind, state, failure).map(|op| Operation { request_id: request_id.into(), ..op })
}

#[test]
fn a_wipe_counts_only_once_its_own_operation_has_succeeded() {
    let mut seen = joined(ours(PowerState::On));
    seen.finding.operation = ended(Kind::Reconfigure, "metadata", None);
    let Some(VmAct::Reconfigure(request)) = change(settle(&mut seen)) else { panic!() };
    let removed: Vec<_> = request.extra_config.iter().map(|(k, v)| format!("{k}={v}")).collect();
    assert_eq!(removed, ["guestinfo.userdata=", "guestinfo.userdata.encoding="]);

    let denied = Some(ErrorReason::PermissionDenied);
    seen.finding.operation = ended(Kind::Reconfigure, &request.request_id, denied);
    let retry = settle(&mut seen);
    assert_eq!((summary(&retry), reason(&retry, READY)), ("reconfigure", "Ready"));
    assert_eq!(retry.events[0].reason, "BootstrapDataNotWiped");

    seen.finding.operation = ended(Kind::Reconfigure, &request.request_id, None);
    settle(&mut seen);
    seen.finding.operation = None;
    assert_eq!(summary(&settle(&mut seen)), "nothing");
}

#[test]
fn nothing_is_wiped_early_or_unasked_or_from_a_vm_that_another_made() {
    assert_eq!(summary(&settle(&mut joined(found(PowerState::On)))), "nothing");
    let mut early = joined(ours(PowerState::On));
    edit(&mut early.family.machine).status.node_ref = None;
    assert_eq!(summary(&settle(&mut early)), "nothing");

    let mut due = joined(ours(PowerState::On));
    assert_eq!(summary(&settle(&mut due)), "reconfigure");
    let off = Settings { wipe_bootstrap_data: false, ..Settings::default() };
    assert_eq!(summary(&super::super::decide(&due, &off, now())), "nothing");
}

/// What a machine with a tag and a policy is powered on with.
fn sent(seen: &mut Observation) -> (String, Prerequisites) {
    let spec = Arc::make_mut(&mut object(seen).spec.vm);
    (spec.tag_ids, spec.storage_policy_name) = (vec!["urn:a".into()], Some("gold".into()));
    match settle(seen).action {
        Some(Action::Change(_, permit)) if let VmAct::PowerOn(request) = permit.act().clone() => {
            (request.request_id, request.prerequisites.unwrap_or_default())
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_vm_that_capv_left_half_made_gets_what_capv_would_have_given_it() {
    let configured = |vm: VirtualMachine| {
        let mut seen = observed(Stage::Cloned, present(vm.clone()));
        let Some(VmAct::Reconfigure(request)) = change(settle(&mut seen)) else { panic!() };
        let metadata_sha256 =
            mooring_proto::sha256_hex(&request.extra_config["guestinfo.metadata"]);
        seen.finding.answer = present(VirtualMachine { metadata_sha256, ..vm });
        sent(&mut seen).1
    };
    assert_eq!(configured(found(PowerState::Off)).storage_policy, "gold");
    assert_eq!(configured(ours(PowerState::Off)).storage_policy, "", "its clone had it");

    let mut running = observed(Stage::Cloned, present(found(PowerState::On)));
    let (request_id, wanted) = sent(&mut running);
    assert_eq!(wanted, Prerequisites { tag_ids: vec!["urn:a".into()], ..Default::default() });
    running.finding.operation = ended(Kind::PowerOn, &request_id, None);
    assert_eq!(reason(&settle(&mut running), READY), "Ready");
}

#[test]
fn a_vm_that_has_run_is_never_given_hardware() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
    let spec = Arc::make_mut(&mut object(&mut seen).spec.vm);
    spec.hardware_version = Some("vmx-21".into());
    spec.pci_devices = vec![PciDevice { vgpu_profile: Some("t4".into()), ..Default::default() }];
    let decision = settle(&mut seen);
    assert_eq!((summary(&decision), reason(&decision, READY)), ("nothing", "Ready"));
    assert!(message(&decision, conditions::PCI_DEVICES_DETACHED).contains("vGPU t4"));

    (seen.finding.answer, seen.policy.keep_powered_on) = (present(found(PowerState::Off)), true);
    assert_eq!(sent(&mut seen).1, Prerequisites::default());
}

#[test]
fn data_that_later_boots_need_is_cut_down_and_never_lost_with_its_secret() {
    let mut seen = joined(ours(PowerState::On));
    let record = seen.record.as_mut().unwrap();
    (record.to_wipe, record.to_trim) = (None, true);
    assert_eq!(summary(&settle(&mut seen)), "read the bootstrap data");

    seen.bootstrap = Some(Err("does not exist".into()));
    let step = settle(&mut seen);
    assert_eq!((summary(&step), &*step.events[0].reason), ("nothing", "BootstrapDataNotWiped"));

    seen.bootstrap = Some(bootstrap_of("#cloud-config\nbootcmd: [a]\nwrite_files: [KEY]\n"));
    let Some(VmAct::Reconfigure(request)) = change(settle(&mut seen)) else { panic!() };
    let kept = BASE64_STANDARD.decode(&request.extra_config["guestinfo.userdata"]).unwrap();
    assert_eq!(kept, b"#cloud-config\nbootcmd: [a]\n");

    seen.bootstrap = Some(bootstrap_of("#cloud-config\nruncmd: [changed since]\n"));
    let Some(VmAct::Reconfigure(request)) = change(settle(&mut seen)) else { panic!() };
    assert_eq!(request.extra_config["guestinfo.userdata"], "");
}

#[test]
fn a_vm_of_the_first_release_is_trimmed_only_if_its_data_was_kept() {
    for (data, expected) in [("bootcmd: [a]", "reconfigure"), ("runcmd: [a]", "save")] {
        let mut seen = joined(ours(PowerState::On));
        let first = VmRecord {
            template: Some("vm-0".into()),
            stage: Stage::Provisioned,
            ..VmRecord::default()
        };
        let mut stored = VSphereVM::default();
        first.store(&mut stored);
        let record = seen.record.as_mut().unwrap();
        (record.to_wipe, record.may_hold_data) =
            (None, VmRecord::of(&stored).unwrap().may_hold_data);
        seen.bootstrap = Some(bootstrap_of(data));
        assert_eq!(summary(&super::super::decide(&seen, &Settings::default(), now())), expected);
    }
}

fn bootstrap_of(data: &str) -> Result<Bootstrap, String> {
    let data = Some([("value".into(), ByteString(data.into()))].into());
    Bootstrap::from_secret(Some(&Secret { data, ..Secret::default() }))
}
