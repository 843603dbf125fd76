use mooring_api::status::conditions::{CONTROL_PLANE_SPREAD, HOSTS_REACHABLE};
use mooring_proto::v1::HostTie;

use super::*;
use crate::{
    rules::permit::WRITTEN_OFF,
    state::{Host, Stranding},
};

fn host(number: usize) -> Host {
    Host { id: uuid(100 + number), vcenter: VCENTER.into(), name: format!("esx{number}") }
}

fn strand(view: &mut View, number: usize, seconds_ago: u64) {
    let stranding =
        Stranding { host: host(0), since: ago(seconds_ago), is_ours: true, ..Default::default() };
    view.members[number].vm_state = VmState::Stranded(stranding);
}

fn silence(view: &mut View, number: usize, silent_for: Option<u64>) {
    edit(&mut view.workload).nodes.retain(|node| node.bios_uuid != Some(uuid(number)));
    add_node(view, number, silent_for);
}

/// The host of this member has been away, and its Node silent, for five minutes.
fn dead(number: usize) -> View {
    let mut view = healthy(3, 3);
    strand(&mut view, number, 300);
    silence(&mut view, number, Some(300));
    view
}

fn disown(view: &mut View, number: usize) {
    if let VmState::Stranded(stranding) = &mut view.members[number].vm_state {
        stranding.is_ours = false;
    }
}

#[test]
fn a_worker_on_a_dead_host_goes_only_on_two_witnesses_and_after_the_wait() {
    check!(
        || dead(3),
        [
            (|_| {}, "delete m3"),
            (|view| strand(view, 3, 299), "m3 WaitingToReplace"),
            (|view| silence(view, 3, Some(299)), "m3 WaitingToReplace"),
            (|view| silence(view, 3, None), "m3 NodeStillAlive"),
            (|view| cut(view, 3600, false), "m3 WaitingForWorkloadAPI"),
            (|view| edit(&mut view.workload).nodes.clear(), "m3 WaitingToReplace"),
            (
                |view| {
                    edit(&mut view.workload).nodes.clear();
                    machine_of(view, 3).status.conditions[0].status = ConditionStatus::False;
                },
                "delete m3"
            ),
            (|view| disown(view, 3), "m3 WaitingForKeeper"),
            (|view| view.policy.replace = false, "m3 ReportOnly"),
            (|view| view.members[3].host_brake.vcenter = MANY, "m3 Braked"),
            (|view| view.loss_brake.cluster = MANY, "m3 Braked"),
            (|view| view.members[3].confirmed = None, "confirm m3"),
            (|view| machine_of(view, 3).metadata.owner_references = None, "m3 NoOwner"),
        ],
    );
    assert_eq!(outcome_without(RepairKind::WriteOff, &dead(3)), "m3 RepairDisabled");
}

#[test]
fn a_host_is_one_failure_and_one_condition() {
    let mut view = dead(3);
    for number in [4, 5] {
        strand(&mut view, number, 300);
        silence(&mut view, number, Some(300));
    }
    let plan = plan(&view);
    assert_eq!((&*describe(&plan), plan.ledger.len()), ("delete m3, delete m4, delete m5", 1));
    let told = &plan.cluster_notices[HOSTS_REACHABLE].wait.what;
    assert!(told.contains("esx0") && told.contains("m3, m4, m5"), "{told}");
}

#[test]
fn a_deletion_is_written_off_on_the_same_evidence_and_a_control_planes_only_with_quorum() {
    let deleting = |number| {
        let mut view = dead(number);
        delete(machine_of(&mut view, number));
        view
    };
    let written_off = |view: &View| (outcome(view), plan(view).write_offs.len());
    assert_eq!(written_off(&deleting(3)), ("release m3".into(), 1));
    assert_eq!(written_off(&deleting(0)), ("release m0".into(), 1));

    let mut alive = deleting(3);
    silence(&mut alive, 3, None);
    assert_eq!(written_off(&alive), ("m3 NodeStillAlive".into(), 0));
    for mut view in [deleting(0), dead(0)] {
        view.members[1].vm_state = VmState::Unknown;
        machine_of(&mut view, 1).status.conditions.clear();
        assert_eq!(written_off(&view), ("m0 QuorumAtRisk".into(), 0));
    }
}

#[test]
fn a_machine_that_runs_again_is_drained_unless_a_person_released_it() {
    for (value, expected) in [(WRITTEN_OFF, "withdraw m1"), ("true", "")] {
        let mut view = healthy(1, 1);
        delete(machine_of(&mut view, 1));
        annotations::set(machine_of(&mut view, 1), capi::EXCLUDE_DRAIN_AND_VOLUME_WAIT[0], value);
        assert_eq!(outcome(&view), expected);
    }
}

fn place(view: &mut View, number: usize, on: usize, is_leaving: bool) {
    let guest = Guest {
        powered_on: true,
        host_connected: true,
        host: Some(host(on)),
        host_is_entering_maintenance: is_leaving,
        ..Guest::default()
    };
    view.members[number].vm_state = VmState::Present(guest);
}

fn blocking(numbers: &[usize]) -> View {
    let mut view = healthy(1, 3);
    view.policy.evacuate = true;
    for &number in numbers {
        place(&mut view, number, 0, true);
        view.members[number].host_ties = vec![HostTie::Vgpu];
    }
    view
}

#[test]
fn a_machine_that_blocks_its_host_is_replaced_only_if_asked_and_alone() {
    const WAITS: &str = "m1 HostEnteringMaintenance";
    check!(
        || blocking(&[1]),
        [
            (|_| {}, "delete m1"),
            (|view| view.members[1].host_ties.clear(), ""),
            (|view| view.policy.evacuate = false, WAITS),
            (|view| place(view, 1, 0, false), WAITS),
            (|view| cut(view, 10, false), WAITS),
            (|view| view.loss_brake.cluster = MANY, WAITS),
            (|view| machine_of(view, 2).status.conditions.clear(), WAITS),
            (|view| delete(machine_of(view, 2)), WAITS),
            (|view| note(view, Kind::Evacuated, 9, 10), WAITS),
            (|view| machine_of(view, 1).metadata.owner_references = None, WAITS),
            (|view| view.members[1].ours = None, WAITS),
            (|view| view.members[1].confirmed = None, "confirm m1"),
        ],
    );
    assert_eq!(outcome(&blocking(&[1, 2])), "delete m1, m2 HostEnteringMaintenance");
    assert_eq!(
        outcome(&blocking(&[0])),
        "m0 HostEnteringMaintenance",
        "the only control plane machine"
    );
    assert_eq!(outcome_without(RepairKind::Evacuate, &blocking(&[1])), WAITS);
}

#[test]
fn a_control_plane_is_crowded_if_one_hosts_loss_would_stop_it() {
    for (hosts, external_etcd, is_crowded) in [
        (&[0][..], false, false),
        (&[0, 1, 2], false, false),
        (&[0, 1, 1], false, true),
        (&[0, 1, 1], true, false),
        (&[1, 1, 1], true, true),
        (&[0, 0, 1, 1, 2], false, false),
        (&[0, 0, 0, 1, 2], false, true),
    ] {
        let mut view = View { external_etcd, ..healthy(hosts.len(), 0) };
        hosts.iter().enumerate().for_each(|(number, &on)| place(&mut view, number, on, false));
        assert_eq!(
            plan(&view).cluster_notices.contains_key(CONTROL_PLANE_SPREAD),
            is_crowded,
            "{hosts:?}"
        );
    }
}
