use std::sync::Arc;

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    stored::{
        annotations,
        ledger::{Entry, Kind},
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::DestroyVirtualMachineRequest;

use crate::{
    fixtures::*,
    rules::{
        permit::{Chain, Intent, LEASE, Lineage, Now, Settled, VmAct},
        quorum::Quorum,
    },
    state::Family,
};

struct Case {
    vm: VSphereVM,
    record: VmRecord,
    lineage: Lineage,
}

type Spoil = fn(&mut Case);

/// Only the VSphereVM is being deleted.
fn by_hand() -> Case {
    let (machine, record) = (machine("m"), record(Stage::Provisioned));
    let owner = vsphere_machine(&machine);
    let mut vm = vm(&owner, &record);
    delete(&mut vm);
    let family = Family {
        vsphere_machine: Some(Arc::new(owner)),
        machine: Some(Arc::new(machine)),
        cluster: Some(Arc::new(cluster())),
        ..Family::default()
    };
    let lineage = Lineage {
        now: Now::assumed(now()),
        family,
        chain: Some(Chain::Whole),
        deleted_crd: None,
        quorum: None,
    };
    Case { vm, record, lineage }
}

fn with_its_machine() -> Case {
    let mut case = by_hand();
    delete_past_hooks(edit(&mut case.lineage.family.machine));
    case
}

fn restored(case: &mut Case) {
    case.vm.metadata.uid = Some("restored".into());
}

fn lose_owner(case: &mut Case) {
    case.lineage.chain = Some(Chain::Gone("MachineSet s".into()));
}

fn under_a_platform(case: &mut Case) {
    case.lineage.chain = Some(Chain::Unverified("Platform p".into()));
}

fn lose_machine(case: &mut Case) {
    (case.lineage.family.machine, case.lineage.chain) = (None, None);
}

fn left_at(case: &mut Case, time: Timestamp) {
    let vm = vm_record::bios_uuid(&case.vm).unwrap();
    let (entry, mut cluster) = (
        Entry { kind: Kind::Abandoned, vm, name: "m".into(), time, vcenter: None },
        vsphere_cluster(),
    );
    annotations::set(&mut cluster, &entry.key(), entry.value());
    case.lineage.family.vsphere_cluster = Some(Arc::new(cluster));
}

fn control_plane(case: &mut Case, healthy: usize) {
    edit(&mut case.lineage.family.machine).metadata.labels =
        Some([(capi::CONTROL_PLANE_LABEL.into(), String::new())].into());
    case.lineage.quorum = Some(Quorum { others: 2, healthy, external_etcd: false });
}

fn check(base: fn() -> Case, cases: &[(Spoil, &str)]) {
    for (number, (spoil, expected)) in cases.iter().enumerate() {
        let mut case = base();
        spoil(&mut case);
        let outcome = match Intent::of(&case.vm, &case.record, &case.lineage) {
            Intent::Asked(_) => "asked",
            Intent::Kept(reason, _) => reason.as_str(),
            Intent::Leaves(_) => "left",
            Intent::Undecided => "undecided",
        };
        assert_eq!(outcome, *expected, "case {number}");
    }
}

#[test]
fn a_machines_deletion_is_meant_if_its_owners_are_whole_or_once_were() {
    check(
        with_its_machine,
        &[
            (|_| {}, "asked"),
            (restored, "asked"),
            (|case| left_at(case, now()), "left"),
            (|case| left_at(case, ago(86400)), "asked"),
            (|case| case.record.collected = case.vm.metadata.uid.clone(), "left"),
            (
                |case| {
                    case.record.collected = case.vm.metadata.uid.clone();
                    lose_machine(case)
                },
                "left",
            ),
            (lose_owner, "asked"),
            (under_a_platform, "asked"),
            (
                |case| {
                    restored(case);
                    under_a_platform(case)
                },
                "left",
            ),
            (
                |case| {
                    under_a_platform(case);
                    case.record = VmRecord::default()
                },
                "undecided",
            ),
            (lose_machine, "asked"),
            (
                |case| {
                    lose_machine(case);
                    case.lineage.family.cluster = None
                },
                "left",
            ),
            (
                |case| {
                    restored(case);
                    lose_owner(case)
                },
                "left",
            ),
            (
                |case| {
                    restored(case);
                    lose_machine(case)
                },
                "left",
            ),
            (
                |case| {
                    restored(case);
                    lose_machine(case);
                    case.record.claimed_by = Some("restored".into())
                },
                "asked",
            ),
            (
                |case| {
                    lose_machine(case);
                    case.record = VmRecord::default()
                },
                "undecided",
            ),
            (
                |case| {
                    lose_machine(case);
                    case.record = VmRecord { copied: true, ..VmRecord::default() }
                },
                "left",
            ),
            (|case| case.lineage.chain = Some(Chain::Stale("MachineSet s".into())), "left"),
            (|case| case.lineage.deleted_crd = Some("machines".into()), "left"),
            (
                |case| edit(&mut case.lineage.family.machine).status.conditions.clear(),
                "WaitingForMachine",
            ),
            (
                |case| {
                    edit(&mut case.lineage.family.machine).status.conditions[0].reason =
                        "DrainingNode".into()
                },
                "WaitingForMachine",
            ),
        ],
    );
}

#[test]
fn a_deletion_below_the_machine_is_meant_only_if_nothing_was_collected() {
    check(
        by_hand,
        &[
            (|_| {}, "asked"),
            (lose_owner, "MachineExists"),
            (|case| case.lineage.family.vsphere_machine = None, "MachineExists"),
            (
                |case| {
                    let owner = &mut case.vm.metadata.owner_references.as_mut().unwrap()[0];
                    (owner.kind, owner.api_version, owner.uid) =
                        ("Machine".into(), "cluster.x-k8s.io/v1beta2".into(), "old".into());
                },
                "MachineExists",
            ),
            (
                |case| edit(&mut case.lineage.family.machine).metadata.uid = Some("new".into()),
                "MachineExists",
            ),
            (
                |case| case.vm.metadata.owner_references.as_mut().unwrap()[0].uid = "old".into(),
                "MachineExists",
            ),
            (
                |case| {
                    annotations::set(
                        edit(&mut case.lineage.family.vsphere_machine),
                        annotations::OWNED_AS,
                        "old",
                    )
                },
                "MachineExists",
            ),
            (
                |case| edit(&mut case.lineage.family.vsphere_machine).metadata.annotations = None,
                "MachineExists",
            ),
            (
                |case| {
                    edit(&mut case.lineage.family.vsphere_machine).metadata.annotations = None;
                    case.vm.metadata.uid = Some(INSTANCE.to_string())
                },
                "asked",
            ),
            (|case| case.lineage.deleted_crd = Some("vspherevms".into()), "left"),
            (|case| control_plane(case, 2), "asked"),
            (
                |case| {
                    control_plane(case, 1);
                    case.record.stage = Stage::Cloned;
                    edit(&mut case.lineage.family.machine).status.node_ref =
                        Some(Default::default())
                },
                "QuorumAtRisk",
            ),
            (|case| control_plane(case, 1), "QuorumAtRisk"),
            (
                |case| {
                    control_plane(case, 1);
                    case.record.stage = Stage::Cloned
                },
                "asked",
            ),
            (
                |case| {
                    control_plane(case, 1);
                    (case.record.stage, case.record.copied) = (Stage::Cloned, true)
                },
                "QuorumAtRisk",
            ),
        ],
    );
}

#[test]
fn the_permit_and_its_request_expire_with_the_read() {
    let case = with_its_machine();
    let Intent::Asked(asked) = Intent::of(&case.vm, &case.record, &case.lineage) else { panic!() };
    let permit = asked.to_destroy(
        &Settled::assumed(),
        DestroyVirtualMachineRequest::default(),
        now() + LEASE / 4,
    );
    assert!(!permit.has_expired(now() + LEASE / 2) && permit.has_expired(now() + LEASE));
    let VmAct::Destroy(request) = permit.into_act() else { panic!() };
    assert_eq!(request.lease.unwrap().seconds, 15);
    let permit = asked.to_power_off(&Settled::assumed(), Default::default(), now());
    let VmAct::PowerOff(request) = permit.into_act() else { panic!() };
    assert_eq!(request.lease.unwrap().seconds, 20);
}

#[test]
fn a_kept_vm_is_promised_its_destruction_only_if_the_machines_deletion_would_bring_it() {
    let stale: Spoil = |case| case.lineage.chain = Some(Chain::Stale("MachineSet s".into()));
    let restored_without_owner: Spoil = |case| {
        restored(case);
        lose_owner(case)
    };
    let from_capv_without_owner: Spoil = |case| {
        case.record = VmRecord::default();
        lose_owner(case)
    };
    let spoils: [Spoil; _] =
        [|_| {}, restored, lose_owner, stale, restored_without_owner, from_capv_without_owner];
    for (number, spoil) in spoils.iter().enumerate() {
        let mut case = by_hand();
        case.lineage.family.vsphere_machine = None;
        spoil(&mut case);
        let Intent::Kept(_, wait) = Intent::of(&case.vm, &case.record, &case.lineage) else {
            panic!("case {number}")
        };

        delete_past_hooks(edit(&mut case.lineage.family.machine));
        let is_destroyed =
            matches!(Intent::of(&case.vm, &case.record, &case.lineage), Intent::Asked(_));
        let said = wait.to_string();
        assert_eq!(said.contains("is destroyed when"), is_destroyed, "case {number}: {said}");
        assert_eq!(said.contains("may leave the VM"), !is_destroyed, "case {number}: {said}");
    }
}
