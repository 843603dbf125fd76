use std::time::Duration;

use super::*;
use crate::fixtures::delete_past_hooks;

/// `m1` has been deleting, and the cluster cut off, for an hour.
fn blocked(workers: usize) -> View {
    let mut view = healthy(1, workers);
    delete(machine_of(&mut view, 1));
    cut(&mut view, 3600, false);
    view
}

fn opted_in(workers: usize) -> View {
    let mut view = blocked(workers);
    probe(&mut view, ConditionStatus::False, 3600);
    view.policy.release_after = Some(Duration::from_secs(1800));
    view
}

#[test]
fn a_deletion_is_released_when_its_vm_is_gone_and_by_default_only_then() {
    check!(
        || blocked(2),
        [
            (|_| {}, "m1 DrainBlocked"),
            (|view| view.members[1].vm_state = VmState::Suspect, "m1 DrainBlocked"),
            (
                |view| {
                    (view.members[1].vm_state, view.policy.replace) = (VmState::Destroyed, false)
                },
                "release m1",
            ),
            (|view| delete_past_hooks(machine_of(view, 1)), ""),
            (|view| view.members[1].confirmed = None, "m1 DrainBlocked"),
            (|view| view.workload = healthy(0, 0).workload, ""),
        ],
    );
    let mut view = blocked(2);
    view.members[1].vm_state = VmState::Destroyed;
    assert_eq!(outcome_without(RepairKind::ReleaseDeletion, &view), "m1 RepairDisabled");
}

#[test]
fn the_opt_in_release_has_limits() {
    assert_eq!(outcome(&opted_in(1)), "m1 DrainBlocked", "the last worker");
    check!(
        || opted_in(9),
        [
            (|_| {}, "release m1"),
            (|view| view.members[1].confirmed = None, "confirm m1"),
            (
                |view| (2..10).for_each(|n| view.members[n].vm_state = VmState::Unknown),
                "m1 DrainBlocked"
            ),
            (|view| view.policy.release_after = None, "m1 DrainBlocked"),
            (|view| probe(view, ConditionStatus::False, 1799), "m1 WaitingToRelease"),
            (|view| probe(view, ConditionStatus::True, 3600), "m1 DrainBlocked"),
            (|view| cut(view, 3600, true), "m1 DrainBlocked"),
            (
                |view| {
                    view.members[1].vm_state =
                        VmState::Present(Guest { has_foreign_disks: true, ..Guest::default() })
                },
                "m1 DrainBlocked",
            ),
            (|view| view.members[1].vm_state = VmState::Unknown, "m1 DrainBlocked"),
            (|view| delete(machine_of(view, 2)), "release m1, m2 DrainBlocked"),
            (|view| delete(machine_of(view, 0)), "release m1, m0 DrainBlocked"),
            (
                |view| {
                    let released = machine_of(view, 2);
                    delete_past_hooks(released);
                    capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT
                        .iter()
                        .for_each(|key| annotations::set(released, key, ""))
                },
                "m1 DrainBlocked"
            ),
            (|view| note(view, Kind::Released, 20, 60), "release m1"),
            (
                |view| (20..22).for_each(|number| note(view, Kind::Released, number, 60)),
                "m1 DrainBlocked",
            ),
        ],
    );
}

#[test]
fn releases_are_forgotten_once_every_successor_is_ready() {
    let mut view = healthy(1, 2);
    note(&mut view, Kind::Released, 20, 60);
    assert_eq!(plan(&view).ledger.len(), 1);
    machine_of(&mut view, 2).status = Default::default();
    assert_eq!(plan(&view).ledger.len(), 0);
}

#[test]
fn the_control_planes_hook_is_explained_and_left() {
    let mut view = healthy(3, 0);
    cut(&mut view, 60, false);
    let machine = machine_of(&mut view, 0);
    delete(machine);
    capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT
        .iter()
        .chain([&capi::CONTROL_PLANE_HOOK])
        .for_each(|key| annotations::set(machine, key, ""));
    assert_eq!(outcome(&view), "m0 ControlPlaneHook");
}
