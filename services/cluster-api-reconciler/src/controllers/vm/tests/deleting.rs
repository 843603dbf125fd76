use std::time::Duration;

use mooring_api::{
    external::capi,
    status::{
        conditions::{GUEST_SOFT_POWER_OFF, VM_KEPT, VM_PROVISIONED},
        reason::Reason,
    },
    stored::{annotations, ledger},
    v1beta2::{CloneSpec, PowerOffMode},
};

use super::*;
use crate::{
    controllers::vm::{decide::Release, state::ChangeKind},
    rules::disks::accounted_for,
};

fn running() -> Observation {
    deleting(Stage::Provisioned, present(found(PowerState::On)))
}

fn released_with(seen: &Observation) -> Vec<ledger::Kind> {
    let Some(Action::Release(Release { entries, .. })) = decide(seen).action else {
        panic!("not released")
    };
    entries.iter().map(|entry| entry.kind).collect()
}

#[test]
fn it_powers_off_destroys_and_lets_go_owing_the_node() {
    assert_eq!(summary(&decide(&running())), "power off");
    let Some(VmAct::Destroy(request)) =
        change(decide(&deleting(Stage::Provisioned, present(found(PowerState::Off)))))
    else {
        panic!()
    };
    assert_eq!(
        (request.own_disk_keys, request.identity.unwrap().instance_uuid),
        (vec![2000], INSTANCE.to_string())
    );
    assert_eq!(
        released_with(&deleting(Stage::Provisioned, Answer::Destroyed(Default::default()))),
        [ledger::Kind::OwedNode]
    );
}

#[test]
fn only_our_own_marker_skips_the_lookup() {
    let blind = || unknown(ErrorReason::VcenterUnreachable);
    assert_eq!(released_with(&deleting(Stage::NotAttempted, blind())), []);
    let waiting = decide(&deleting(Stage::Attempted, blind()));
    assert_eq!(summary(&waiting), "nothing");
    assert!(message(&waiting, VM_PROVISIONED).ends_with("Command: mooring abandon -n ns m"));
}

#[test]
fn nothing_of_our_own_blocks_it() {
    let mut seen = running();
    // Only the credentials are needed.
    seen.family = Family { vsphere_cluster: seen.family.vsphere_cluster, ..Family::default() };
    seen.brake = Some("many are missing".into());
    Arc::make_mut(&mut object(&mut seen).spec.vm).tag_ids = vec!["unsupported".into()];
    assert_eq!(summary(&decide(&seen)), "power off");
    seen.finding.answer = missing(&[]);
    seen.finding.missing_since = Some(ago(30));
    assert_eq!(summary(&decide(&seen)), "release");
}

#[test]
fn abandoning_leaves_the_vm_and_records_the_leak() {
    for answer in [
        unknown(ErrorReason::VmInaccessible),
        Answer::Ambiguous(vec![]),
        present(found(PowerState::On)),
    ] {
        let mut seen = deleting(Stage::Provisioned, answer);
        annotations::set(edit(&mut seen.family.machine), annotations::ABANDON_VM, "False\n");
        assert_ne!(summary(&decide(&seen)), "release");
        annotations::set(edit(&mut seen.family.machine), annotations::ABANDON_VM, "");
        assert_eq!(released_with(&seen), [ledger::Kind::Abandoned]);
    }
}

#[test]
fn a_move_lets_the_object_go_and_the_vm_stay() {
    let mut seen = running();
    annotations::set(object(&mut seen), capi::DELETE_FOR_MOVE, "");
    assert_eq!(released_with(&seen), []);
}

#[test]
fn the_garbage_collector_cannot_take_a_live_machines_vm() {
    type Spoil = fn(&mut Observation);
    let orphanings: [Spoil; 4] = [
        |seen| {
            let owner = edit(&mut seen.family.vsphere_machine);
            annotations::set(owner, annotations::OWNED_AS, "its uid before the restore");
            delete(owner);
        },
        |seen| seen.family.vsphere_machine = None,
        |seen| edit(&mut seen.family.vsphere_machine).metadata.uid = Some("restored".into()),
        |seen| {
            edit(&mut seen.family.machine).metadata.uid = Some("restored".into());
            delete(edit(&mut seen.family.vsphere_machine));
        },
    ];
    for orphan in orphanings {
        let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
        delete(object(&mut seen));
        assert_eq!(summary(&decide(&seen)), "power off", "a deletion by hand is meant");
        orphan(&mut seen);
        assert_eq!(
            (summary(&decide(&seen)), reason(&decide(&seen), VM_KEPT)),
            ("nothing", "MachineExists")
        );
        seen.family.machine = None;
        assert_eq!(summary(&decide(&seen)), "power off");
    }
}

#[test]
fn a_restored_object_with_no_machine_leaves_its_vm() {
    let mut seen = running();
    object(&mut seen).metadata.uid = Some("restored".into());
    assert_eq!(summary(&settle(&mut seen.clone())), "power off");
    seen.family.machine = None;
    edit(&mut seen.family.vsphere_machine).metadata.uid = Some("restored too".into());
    assert_eq!(released_with(&seen), []);
    assert_eq!(decide(&seen).events[0].reason, "VMAbandoned");
}

#[test]
fn a_restored_object_that_was_collected_with_its_machine_leaves_its_vm() {
    let mut seen = running();
    object(&mut seen).metadata.uid = Some("restored".into());
    let mut seen = confirmed(seen);
    seen.lineage
        .iter_mut()
        .flatten()
        .for_each(|it| it.chain = Some(Chain::Gone("MachineSet s".into())));
    assert_eq!(released_with(&seen), [ledger::Kind::Abandoned]);
    assert_eq!(decide(&seen).events[0].reason, "VMAbandoned");
}

#[test]
fn an_object_with_no_record_and_no_machine_destroys_only_the_vm_that_has_its_uid() {
    let next = |uid: &str| {
        let mut seen = running();
        object(&mut seen).metadata.uid = Some(uid.into());
        seen.record = Ok(VmRecord { stage: Stage::Provisioned, ..VmRecord::default() });
        (seen.family.machine, seen.family.vsphere_machine) = (None, None);
        let unlabelled = VirtualMachine {
            labels: Default::default(),
            metadata_sha256: "some".into(),
            ..found(PowerState::On)
        };
        seen.finding.answer = present(unlabelled);
        summary(&settle(&mut seen))
    };
    assert_eq!((next(&INSTANCE.to_string()), next("restored")), ("power off", "release"));
}

#[test]
fn each_power_off_mode_asks_or_cuts_as_documented() {
    let next = |mode, tools_running, failure: Option<ErrorReason>| {
        let mut seen = deleting(
            Stage::Provisioned,
            present(VirtualMachine { tools_running, ..found(PowerState::On) }),
        );
        Arc::make_mut(&mut object(&mut seen).spec.vm).power_off_mode = Some(mode);
        seen.finding.operation =
            failure.and_then(|_| operation(Kind::PowerOff, State::Failed, failure));
        summary(&decide(&seen))
    };
    let timed_out = Some(ErrorReason::GuestShutdownTimeout);
    assert_eq!(next(PowerOffMode::TrySoft, true, None), "shut down");
    assert_eq!(next(PowerOffMode::TrySoft, false, None), "power off");
    assert_eq!(next(PowerOffMode::TrySoft, true, timed_out), "power off");
    assert_eq!(
        next(PowerOffMode::TrySoft, true, Some(ErrorReason::VcenterUnreachable)),
        "shut down"
    );
    assert_eq!(next(PowerOffMode::Soft, true, timed_out), "shut down");
    assert_eq!(next(PowerOffMode::Soft, false, None), "nothing");
}

#[test]
fn the_guests_time_is_not_renewed_by_a_restart() {
    let asked = |seconds_ago| {
        let mut seen = running();
        Arc::make_mut(&mut object(&mut seen).spec.vm).power_off_mode = Some(PowerOffMode::TrySoft);
        object(&mut seen).edit_conditions(ago(seconds_ago)).set(
            GUEST_SOFT_POWER_OFF,
            ConditionStatus::False,
            Reason::InProgress,
            "",
        );
        let Some(VmAct::PowerOff(request)) = change(decide(&seen)) else { panic!() };
        request.guest_timeout.map(|timeout| Duration::try_from(timeout).unwrap().as_secs())
    };
    assert_eq!((asked(100), asked(300)), (Some(200), None));
}

#[test]
fn switching_to_hard_ends_the_wait_for_the_guest() {
    let mut seen = running();
    seen.finding.operation = operation(Kind::PowerOff, State::Running, None);
    seen.history.sent(ChangeKind::ShutDown, None, ago(60));
    assert_eq!(summary(&decide(&seen)), "cancel");
    seen.history.sent(ChangeKind::PowerOff, None, ago(1));
    assert_eq!(summary(&decide(&seen)), "nothing");
}

#[test]
fn without_a_record_no_more_disks_are_ours_than_the_spec_accounts_for() {
    let own = |keys: &[i32], additional: usize| {
        let disks = keys
            .iter()
            .map(|&key| Disk {
                key: key.abs(),
                foreign: key < 0,
                capacity_bytes: if key == 2009 { 5 << 30 } else { 1 << 30 },
                ..Disk::default()
            })
            .collect();
        let spec = CloneSpec { additional_disks_gib: vec![1; additional], ..CloneSpec::default() };
        accounted_for(&spec, &VirtualMachine { disks, ..VirtualMachine::default() })
    };
    assert_eq!(own(&[2001, 2000], 0), [2000]);
    assert_eq!(own(&[2000, 2001, -2002], 2), [2000, 2001]);
    assert_eq!(own(&[32000, 2001], 0), [-1], "which of the two it boots from would be a guess");
    assert_eq!(own(&[-2000], 0), [-1]);
    assert_eq!(own(&[2000, 2009], 1), [2000], "no entry has that disk's size");
}

#[test]
fn a_stand_in_remembers_that_its_machine_abandoned_the_vm() {
    let mut seen = observed(Stage::Provisioned, present(found(PowerState::On)));
    seen.family.vsphere_machine = None;
    annotations::set(object(&mut seen), annotations::STAND_IN, "true");
    annotations::set(edit(&mut seen.family.machine), annotations::ABANDON_VM, "true");
    settle(&mut seen);
    seen.family.machine = None;
    delete(object(&mut seen));
    assert_eq!(released_with(&seen), [ledger::Kind::Abandoned]);
}

#[test]
fn a_failed_lookup_is_repeated_unless_an_event_will_tell() {
    let requeue_at = |cause| decide(&deleting(Stage::Provisioned, unknown(cause))).requeue_at;
    assert_eq!(requeue_at(ErrorReason::VcenterUnreachable), Some(now() + Duration::from_secs(1)));
    assert_eq!(requeue_at(ErrorReason::VmInaccessible), None);
}

#[test]
fn a_teardown_is_renewed_on_a_fresh_read_and_only_while_it_is_asked_for() {
    let mut seen = deleting(Stage::Provisioned, present(found(PowerState::Off)));
    seen.finding.operation = operation(Kind::Destroy, State::Running, None);
    seen.history.sent(ChangeKind::Destroy, None, ago(4));
    assert_eq!(super::super::decide(&seen, &Settings::default(), now()).action, None);
    seen.history.renewed(ago(5));
    assert_eq!(summary(&decide(&seen)), "renew");

    let mut paused = seen.clone();
    edit(&mut paused.family.cluster).spec.paused = true;
    assert_eq!(summary(&decide(&paused)), "cancel");

    annotations::set(object(&mut seen), annotations::ABANDON_VM, "true");
    assert_eq!(summary(&decide(&seen)), "cancel");
    // With no answer from the gateway, the abandonment is in force once the lease has run out.
    (seen.finding.answer, seen.finding.operation) =
        (unknown(ErrorReason::GatewayUnavailable), None);
    assert_eq!((summary(&decide(&seen)), decide(&seen).requeue_at.is_some()), ("nothing", true));
    seen.history.renewed(ago(20));
    assert_eq!(summary(&decide(&seen)), "release");
}

#[test]
fn a_suspended_vm_is_powered_off_first() {
    let seen = deleting(Stage::Provisioned, present(found(PowerState::Suspended)));
    assert_eq!(summary(&decide(&seen)), "power off");
}

#[test]
fn what_is_left_or_only_missing_is_recorded() {
    let recorded = |seen: &Observation| match decide(seen).action {
        Some(Action::Release(Release { left, .. })) => {
            left.map(|left| (left.kind.to_string(), left.id))
        }
        other => panic!("{other:?}"),
    };
    let mut seen = deleting(Stage::Provisioned, Answer::Destroyed(Default::default()));
    assert_eq!(recorded(&seen), None);
    seen.finding.operation =
        Some(Operation { detached_disk_files: vec!["volume".into()], ..Default::default() });
    assert_eq!(recorded(&seen), Some(("disks".into(), INSTANCE)));
    assert_eq!(
        recorded(&deleting(Stage::Provisioned, missing(&[]))),
        Some(("missing-vm".into(), INSTANCE))
    );
    let mut seen = running();
    annotations::set(object(&mut seen), annotations::ABANDON_VM, "true");
    assert_eq!(recorded(&seen), Some(("vm".into(), INSTANCE)));
}

#[test]
fn a_snapshot_that_holds_a_volume_is_removed_and_not_abandoned() {
    let mut seen = deleting(Stage::Provisioned, present(found(PowerState::Off)));
    let problem = Problem::new(ErrorReason::VcenterFault, "a snapshot holds it")
        .with("snapshot", "it's $HOME");
    seen.history.sent(ChangeKind::Destroy, Some(problem), now());
    let decision = decide(&seen);
    let command =
        mooring_api::status::wait::Wait::parse(message(&decision, VM_PROVISIONED)).command.unwrap();
    assert_eq!(
        shlex::split(&command).unwrap(),
        ["govc", "snapshot.remove", "-vm", "VirtualMachine:vm-1", "--", "it's $HOME"]
    );
}

#[test]
fn a_volume_is_noted_before_the_destroy_and_recorded_whichever_operation_detached_it() {
    let mut vm = found(PowerState::Off);
    vm.disks.push(Disk { key: 2001, file: "[store] volume.vmdk".into(), ..Disk::default() });
    let mut seen = deleting(Stage::Provisioned, present(vm));
    assert_eq!(summary(&settle(&mut seen)), "destroy");
    seen.finding.answer = Answer::Destroyed(Default::default());
    let Some(Action::Release(release)) = settle(&mut seen).action else { panic!() };
    assert_eq!(release.left.unwrap().files, ["[store] volume.vmdk"]);
}

#[test]
fn a_disk_that_the_spec_does_not_account_for_may_be_a_volume() {
    let mut vm = found(PowerState::On);
    vm.disks.push(Disk { key: 2001, ..Disk::default() });
    let mut seen = observed(Stage::Provisioned, present(vm));
    seen.record.as_mut().unwrap().own_disks.clear();
    assert!(decide(&seen).vm_state.guest().unwrap().has_foreign_disks);
}

#[test]
fn a_collection_outlasts_the_object_that_saw_it() {
    let mut seen = running();
    seen.record.as_mut().unwrap().collected = seen.vm.metadata.uid.clone();
    assert_eq!(released_with(&seen), [ledger::Kind::Abandoned]);
}
