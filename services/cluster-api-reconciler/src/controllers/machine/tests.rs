//! Tests of the machine controller's decisions, with no server.

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{
        conditions::{HasConditions, READY, VM_PROVISIONED},
        reason::Reason,
    },
    stored::{
        annotations,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{AddressType, ConditionStatus, PowerOffMode, VSphereVM},
};

use super::{Action, Observation, decide, vm_spec};
use crate::fixtures::*;

fn new_machine() -> Observation {
    let machine = machine("m");
    let mut own = vsphere_machine(&machine);
    own.spec.provider_id = None;
    Observation {
        vsphere_machine: Arc::new(own),
        machine: Some(Arc::new(machine)),
        cluster: Some(Arc::new(cluster())),
        vsphere_cluster: Some(Arc::new(vsphere_cluster())),
        instance_uuid: INSTANCE,
        ..Observation::default()
    }
}

fn with_vm(stage: Stage) -> Observation {
    let mut seen = new_machine();
    seen.vm = Some(Arc::new(vm_spec::updated(&seen, &vm(&seen.vsphere_machine, &record(stage)))));
    seen
}

fn published(mut seen: Observation) -> Observation {
    seen.vsphere_machine = Arc::new(vsphere_machine(&machine("m")));
    seen
}

fn created(seen: &Observation) -> VSphereVM {
    let Some(Action::CreateVm(vm)) = decide(seen, now()).action else {
        panic!("no VSphereVM is made")
    };
    *vm
}

#[test]
fn the_vm_is_named_after_the_machine_and_starts_unattempted() {
    let vm = created(&new_machine());
    let record = VmRecord::of(&vm).unwrap();
    assert_eq!(
        (vm.name_any().as_str(), vm.spec.vm.server.as_deref()),
        ("m", Some("vcenter.example"))
    );
    assert_eq!((record.stage, record.instance_uuid), (Stage::NotAttempted, Some(INSTANCE)));
    assert_eq!((vm.finalizers().len(), vm.owner_references()[0].name.as_str()), (1, "infra"));
}

#[test]
fn a_windows_name_is_shortened_as_capv_does() {
    let name = |machine_name: &str| {
        let mut seen =
            Observation { machine: Some(Arc::new(machine(machine_name))), ..new_machine() };
        Arc::make_mut(&mut Arc::make_mut(&mut seen.vsphere_machine).spec.vm).os =
            Some("Windows".into());
        vm_spec::name(&seen)
    };
    assert_eq!(name("prod-win-md-0-7c9fd-x2k4p"), "prod-win-x2k4p");
    assert_eq!(name("fifteen-letters"), "fifteen-letters");
}

#[test]
fn waits_are_patient_and_refusals_are_not() {
    type Spoil = fn(&mut Observation);
    let cases: [(Spoil, &str, bool); 5] = [
        (
            |seen| edit(&mut seen.cluster).status = Default::default(),
            "WaitingForClusterInfrastructureReady",
            true,
        ),
        (
            |seen| edit(&mut seen.machine).spec.bootstrap = Default::default(),
            "WaitingForBootstrapData",
            true,
        ),
        (|seen| seen.machine = None, "WaitingForOwner", true),
        (|seen| seen.zone = Some(Err("no such zone".into())), "NotProvisioned", false),
        (|seen| seen.name_taken = true, "NotProvisioned", false),
    ];
    for (spoil, reason, patient) in cases {
        let mut seen = new_machine();
        spoil(&mut seen);
        let decision = decide(&seen, now());
        assert_eq!(decision.reported.condition(VM_PROVISIONED).unwrap().reason, reason);
        assert_eq!((decision.action, decision.wait.is_some()), (None, patient), "{reason}");
    }
}

#[test]
fn the_provider_id_comes_from_the_record_and_not_from_an_unchecked_spec() {
    let Some(Action::Save(saved)) = decide(&with_vm(Stage::Cloned), now()).action else { panic!() };
    assert_eq!(saved.spec.provider_id, Some(format!("vsphere://{BIOS}")));
    let mut seen = with_vm(Stage::Attempted);
    edit(&mut seen.vm).spec.bios_uuid = Some(BIOS.to_string());
    assert_eq!(decide(&seen, now()).action, None);
}

#[test]
fn status_follows_the_vm_but_survives_its_losing_its_own() {
    let mut seen = published(with_vm(Stage::Provisioned));
    let vm = edit(&mut seen.vm);
    vm.edit_conditions(now()).set(VM_PROVISIONED, ConditionStatus::True, Reason::Provisioned, "");
    let status = vm.status.as_mut().unwrap();
    (status.ready, status.addresses) = (Some(true), vec!["192.0.2.1".into()]);
    let reported = decide(&seen, now()).reported;
    let addresses: Vec<_> = reported
        .status
        .as_ref()
        .unwrap()
        .addresses
        .iter()
        .map(|a| (a.type_, a.address.as_str()))
        .collect();
    assert_eq!(
        addresses,
        [(AddressType::ExternalIP, "192.0.2.1"), (AddressType::InternalDNS, "m")]
    );
    assert_eq!(reported.condition(READY).unwrap().status, ConditionStatus::True);

    seen.vsphere_machine = Arc::new(reported.clone());
    edit(&mut seen.vm).status = None;
    assert_eq!(decide(&seen, now()).reported, reported);
}

#[test]
fn a_machine_that_has_had_a_vm_never_gets_a_second() {
    let vm = created(&published(new_machine()));
    assert_eq!(
        (VmRecord::of(&vm).unwrap().stage, vm.spec.bios_uuid),
        (Stage::Provisioned, Some(BIOS.to_string()))
    );
}

#[test]
fn deletion_makes_sure_of_a_vm_whose_object_vanished() {
    let mut seen = published(new_machine());
    delete(Arc::make_mut(&mut seen.vsphere_machine));
    assert_eq!(created(&seen).spec.bios_uuid, Some(BIOS.to_string()));
    seen.vm_finished = true;
    assert!(matches!(decide(&seen, now()).action, Some(Action::Release(_))));
}

#[test]
fn deletion_passes_on_the_power_off_mode_and_obeys_pause_and_move() {
    let mut seen = published(with_vm(Stage::Provisioned));
    delete(Arc::make_mut(&mut seen.vsphere_machine));
    assert!(matches!(decide(&seen, now()).action, Some(Action::DeleteVm(_))));
    Arc::make_mut(&mut Arc::make_mut(&mut seen.vsphere_machine).spec.vm).power_off_mode =
        Some(PowerOffMode::Soft);
    assert!(
        matches!(decide(&seen, now()).action, Some(Action::SaveVm { new, .. }) if new.spec.vm.power_off_mode == Some(PowerOffMode::Soft))
    );
    annotations::set(Arc::make_mut(&mut seen.vsphere_machine), capi::DELETE_FOR_MOVE, "");
    assert!(matches!(decide(&seen, now()).action, Some(Action::Release(_))));
    edit(&mut seen.cluster).spec.paused = true;
    assert_eq!(decide(&seen, now()).action, None);
}

#[test]
fn a_restored_copy_that_the_garbage_collector_takes_leaves_its_vm() {
    for mut seen in [published(new_machine()), published(with_vm(Stage::Provisioned))] {
        let own = Arc::make_mut(&mut seen.vsphere_machine);
        own.metadata.uid = Some("restored".into());
        delete(own);
        assert!(lets_go(&seen));
        delete(edit(&mut seen.machine));
        assert!(!lets_go(&seen), "the Machine's deletion is meant");
    }
}

#[test]
fn an_abandoned_vm_gets_no_new_object() {
    let mut seen = published(new_machine());
    delete(Arc::make_mut(&mut seen.vsphere_machine));
    annotations::set(edit(&mut seen.machine), annotations::ABANDON_VM, "true");
    assert!(lets_go(&seen));
}

fn lets_go(seen: &Observation) -> bool {
    matches!(decide(seen, now()).action, Some(Action::Release(_)))
}

#[test]
fn a_naming_template_names_the_vm_and_a_bad_one_holds_up_only_a_clone() {
    let named = |mut seen: Observation, template: &str| {
        let naming = mooring_api::v1beta2::Naming { template: Some(template.into()) };
        Arc::make_mut(&mut seen.vsphere_machine).spec.naming = Some(naming);
        seen
    };
    assert_eq!(created(&named(new_machine(), "vm-{{ .machine.name }}")).name_any(), "vm-m");

    let decision = decide(&named(new_machine(), "{{ .nothing }}"), now());
    let message = &decision.reported.condition(VM_PROVISIONED).unwrap().message;
    assert!(decision.action.is_none() && message.contains("spec.naming.template"), "{message}");
    assert_eq!(created(&named(published(new_machine()), "{{ .nothing }}")).name_any(), "m");
}

#[test]
fn a_deletion_waits_for_no_edit_of_the_spec() {
    let mut seen = published(with_vm(Stage::Provisioned));
    let own = Arc::make_mut(&mut seen.vsphere_machine);
    Arc::make_mut(&mut own.spec.vm).network.devices[0].mtu = Some(9000);
    Arc::make_mut(&mut own.spec.vm).thumbprint = Some("new".into());
    delete(own);
    assert!(matches!(decide(&seen, now()).action, Some(Action::DeleteVm(_))));
}
