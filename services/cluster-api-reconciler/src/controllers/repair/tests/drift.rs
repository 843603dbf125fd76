use mooring_api::{
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::policy::OnDrift,
};

use super::*;

fn drift(view: &mut View, number: usize, reason: Reason) {
    edit(&mut view.members[number].vm).edit_conditions(now()).set(
        conditions::VM_DRIFTED,
        ConditionStatus::True,
        reason,
        "",
    );
}

fn one_drifted() -> View {
    let mut view = healthy(1, 4);
    view.policy.drift = OnDrift::Replace;
    drift(&mut view, 1, Reason::SpecDiffers);
    view
}

#[test]
fn a_drifted_worker_is_replaced_only_if_asked_and_from_a_whole_cluster() {
    check!(
        one_drifted,
        [
            (|_| {}, "delete m1"),
            (|view| drift(view, 1, Reason::Reverted), "delete m1"),
            (|view| drift(view, 1, Reason::OldSnapshot), ""),
            (|view| view.policy.drift = OnDrift::Report, ""),
            (|view| view.members[1].vm_state = VmState::default(), ""),
            (|view| machine_of(view, 2).status.conditions.clear(), "m1 WaitingToReplace"),
            (|view| delete(machine_of(view, 2)), "m1 WaitingToReplace"),
            (|view| note(view, Kind::Evacuated, 9, 10), "m1 WaitingToReplace"),
            (|view| machine_of(view, 1).metadata.owner_references = None, "m1 NoOwner"),
            (|view| view.members[1].drift_brake.vcenter = MANY, "m1 Braked"),
            (|view| view.members[1].confirmed = None, "confirm m1"),
        ],
    );
    assert_eq!(outcome_without(RepairKind::ReplaceDrifted, &one_drifted()), "m1 RepairDisabled");
}

#[test]
fn a_control_plane_machine_is_kept() {
    let mut view = healthy(3, 1);
    view.policy.drift = OnDrift::Replace;
    drift(&mut view, 0, Reason::Reverted);
    assert_eq!(outcome(&view), "");
}

#[test]
fn a_successor_that_drifts_waits_for_a_release_which_lasts_until_its_turn() {
    let mut view = one_drifted();
    note(&mut view, Kind::Drifted, 9, 7200);
    machine_of(&mut view, 1).metadata.creation_timestamp =
        Some(conditions::whole_seconds(ago(9000)));
    assert_eq!(outcome(&view), "delete m1");
    machine_of(&mut view, 1).metadata.creation_timestamp =
        Some(conditions::whole_seconds(ago(7000)));
    assert_eq!(outcome(&view), "m1 Braked");
    view.policy.released.insert("m1".into());
    assert_eq!(outcome(&view), "delete m1");
    machine_of(&mut view, 2).status.conditions.clear();
    assert_eq!(plan(&view).pruned, None);
}
