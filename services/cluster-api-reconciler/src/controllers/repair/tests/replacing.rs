use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use mooring_api::external::capi::{MachineHealthCheck, TriggerIf};
use proptest::prelude::*;

use super::*;
use crate::rules::health_checks::triggers;

fn losing(mut view: View, number: usize, vm_state: VmState) -> View {
    view.members[number].vm_state = vm_state;
    view
}

fn missing_for(seconds: u64) -> VmState {
    VmState::Missing { since: ago(seconds), braked: false, held: false }
}

/// A health check was asked to replace `m1`.
fn ask(view: &mut View, seconds_ago: u64) {
    add_health_check(view, 1);
    annotations::set(machine_of(view, 1), capi::REMEDIATE_MACHINE, "mooring");
    note(view, Kind::Requested, 1, seconds_ago);
}

fn add_health_check(view: &mut View, most_unhealthy: i32) {
    let mut check: MachineHealthCheck = named("check");
    check.spec.remediation.trigger_if.unhealthy_less_than_or_equal_to =
        Some(IntOrString::Int(most_unhealthy));
    view.health_checks.push(Arc::new(check));
}

#[test]
fn a_destroyed_worker_is_replaced_at_once_unless_someone_objects() {
    let view = || losing(healthy(1, 4), 1, VmState::Destroyed);
    assert_eq!(outcome_without(RepairKind::All, &view()), "m1 RepairDisabled");
    check!(
        view,
        [
            (|_| {}, "delete m1"),
            (|view| view.loss_brake.cluster = MANY, "delete m1"),
            (|view| view.members[1].confirmed = None, "confirm m1"),
            (|view| add_health_check(view, 1), "ask for m1"),
            (|view| ask(view, 599), "m1 WaitingForHealthCheck"),
            (|view| ask(view, 600), "delete m1"),
            (
                |view| {
                    add_health_check(view, 1);
                    Arc::make_mut(&mut view.health_checks[0]).spec.remediation.template_ref =
                        Some(Default::default());
                },
                "delete m1",
            ),
            (
                |view| {
                    add_health_check(view, 1);
                    cut(view, 1, false)
                },
                "delete m1",
            ),
            (
                |view| {
                    add_health_check(view, 0);
                    cut(view, 1, false)
                },
                "m1 OutsideTriggerIf",
            ),
            (|view| view.policy.replace = false, "m1 ReportOnly"),
            (|view| machine_of(view, 1).owner_references_mut().clear(), "m1 NoOwner"),
            (
                |view| annotations::set(machine_of(view, 1), capi::SKIP_REMEDIATION, ""),
                "m1 RemediationSkipped",
            ),
            (|view| annotations::set(machine_of(view, 1), capi::PAUSED, ""), ""),
            (|view| delete(Arc::make_mut(&mut view.cluster)), ""),
        ],
    );
}

#[test]
fn a_missing_worker_waits_for_its_lease_and_the_brake() {
    check!(
        || losing(healthy(1, 4), 1, missing_for(3600)),
        [
            (|view| drop(add_node(view, 1, None)), ""),
            (|view| edit(&mut view.workload).reachability = Reachability::Unprobed, ""),
            (
                |view| view.members[1].vm_state =
                    VmState::Missing { since: ago(3600), braked: false, held: true },
                ""
            ),
            (|view| drop(add_node(view, 1, Some(299))), "m1 WaitingToReplace"),
            (|view| drop(add_node(view, 1, Some(300))), "delete m1"),
            (|view| cut(view, 899, false), "m1 WaitingToReplace"),
            (|view| cut(view, 900, false), "delete m1"),
            (|view| view.loss_brake.vcenter = MANY, "m1 Braked"),
            (
                |view| {
                    view.loss_brake.cluster = MANY;
                    view.policy.released.insert("m1".into());
                },
                "delete m1",
            ),
        ],
    );
}

#[test]
fn a_loss_is_written_down_and_forgotten_after_the_window() {
    let mut view = losing(healthy(1, 4), 1, missing_for(3600));
    note(&mut view, Kind::Loss, 8, 3599);
    note(&mut view, Kind::Loss, 9, 3600);
    let changes: Vec<_> = plan(&view)
        .ledger
        .into_iter()
        .map(|(key, value)| (key.rsplit('.').next().unwrap().parse().unwrap(), value.is_some()))
        .collect();
    assert_eq!(changes, [(uuid(1), true), (uuid(9), false)]);
}

#[test]
fn a_loss_that_waits_costs_no_writes_and_counts_from_its_repair() {
    let mut view = losing(healthy(1, 4), 1, missing_for(7200));
    note(&mut view, Kind::Loss, 1, 7200);
    let renewed: Vec<_> = plan(&view).ledger.into_values().flatten().collect();
    assert!(renewed[0].contains(&now().to_string()), "{renewed:?}");
    view.policy.replace = false;
    assert_eq!((plan(&view).ledger.len(), plan(&view).requeue_at), (0, None));
}

#[test]
fn our_request_to_a_health_check_is_taken_back_but_nobody_elses() {
    check!(
        || healthy(1, 1),
        [
            (
                |view| annotations::set(machine_of(view, 1), capi::REMEDIATE_MACHINE, "mooring"),
                "withdraw m1",
            ),
            (|view| annotations::set(machine_of(view, 1), capi::REMEDIATE_MACHINE, ""), ""),
        ],
    );
}

#[test]
fn a_ghost_is_deleted_only_once_its_vm_is_gone() {
    let ghost = || {
        let mut view = healthy(1, 4);
        (view.members[1].ghost, view.members[1].vsphere_machine) = (true, None);
        view
    };
    check!(
        ghost,
        [
            (|_| {}, "m1 GhostMachine"),
            (
                |view| (view.members[1].vm, view.members[1].vm_state) = (None, VmState::Unknown),
                "create m1-stand-in",
            ),
            (|view| view.members[1].vm_state = VmState::Destroyed, "delete m1"),
            (
                |view| {
                    (view.members[1].vm_state, view.loss_brake.cluster) = (VmState::Destroyed, MANY)
                },
                "m1 Braked",
            ),
        ],
    );
}

#[test]
fn a_ghost_that_never_had_a_vm_is_replaced_once_no_restore_can_explain_it() {
    fn created(view: &mut View, seconds_ago: u64) {
        machine_of(view, 1).metadata.creation_timestamp =
            Some(mooring_api::status::conditions::whole_seconds(ago(seconds_ago)));
    }
    let ghost = || {
        let mut view = healthy(1, 4);
        let Member { machine, confirmed, .. } = view.members[1].clone();
        view.members[1] = Member { machine, confirmed, ghost: true, ..Member::default() };
        machine_of(&mut view, 1).status = Default::default();
        created(&mut view, 300);
        view
    };
    check!(
        ghost,
        [
            (|_| {}, "delete m1"),
            (|view| created(view, 299), "WaitingToReplace"),
            (|view| view.members[1].confirmed = None, "confirm m1"),
            (|view| view.policy.replace = false, "ReportOnly"),
            (|view| view.loss_brake.cluster = MANY, "Braked"),
            (
                |view| machine_of(view, 1).spec.provider_id = Some("other://1".into()),
                "GhostMachine"
            ),
            (|view| machine_of(view, 1).status.node_ref = Some(Default::default()), "GhostMachine"),
            (|view| view.members[1].vm = view.members[2].vm.clone(), "m1 GhostMachine"),
            (
                |view| drop(
                    machine_of(view, 1)
                        .labels_mut()
                        .insert(capi::CONTROL_PLANE_LABEL.into(), String::new())
                ),
                "GhostMachine"
            ),
        ]
    );
}

#[test]
fn a_control_plane_keeps_its_quorum() {
    let after = |size, lost: usize, external_etcd| {
        let view = (0..lost)
            .fold(healthy(size, 0), |view, number| losing(view, number, VmState::Destroyed));
        outcome(&View { external_etcd, ..view })
    };
    assert_eq!(after(1, 1, true), "m0 QuorumAtRisk");
    assert_eq!(after(3, 1, false), "delete m0");
    assert_eq!(after(3, 2, false), "m0 QuorumAtRisk, m1 QuorumAtRisk");
    assert_eq!(after(3, 2, true), "delete m0, m1 WaitingForControlPlane");
    assert_eq!(after(5, 2, false), "delete m0, m1 WaitingForControlPlane");
    check!(
        || losing(healthy(3, 0), 0, VmState::Destroyed),
        [
            (|view| cut(view, 1, false), "m0 WaitingForWorkloadAPI"),
            (
                |view| {
                    view.external_etcd = true;
                    delete(machine_of(view, 1))
                },
                "m0 WaitingForControlPlane"
            ),
            (|view| delete(edit(&mut view.members[1].vm)), "m0 QuorumAtRisk"),
            (|view| machine_of(view, 1).status.conditions.clear(), "m0 QuorumAtRisk"),
            (
                |view| {
                    machine_of(view, 1).status.conditions.push(capi_condition(
                        Machine::ETCD_MEMBER_HEALTHY,
                        ConditionStatus::Unknown,
                    ))
                },
                "m0 QuorumAtRisk",
            ),
        ],
    );
}

#[test]
fn another_providers_control_plane_is_asked_only_through_its_health_check() {
    let rke2 = || {
        let mut view = losing(healthy(3, 0), 1, VmState::Destroyed);
        Arc::make_mut(&mut view.cluster).spec.control_plane_ref.kind = "RKE2ControlPlane".into();
        machine_of(&mut view, 1).owner_references_mut()[0].kind = "RKE2ControlPlane".into();
        view
    };
    check!(
        rke2,
        [
            (|_| {}, "m1 NoHealthCheck"),
            (|view| add_health_check(view, 1), "ask for m1"),
            (|view| ask(view, 599), "m1 WaitingForHealthCheck"),
            (|view| ask(view, 600), "m1 NoHealthCheck"),
            (
                |view| machine_of(view, 1).owner_references_mut()[0].kind = "Other".into(),
                "m1 NoOwner"
            ),
        ],
    );
}

#[test]
fn a_released_name_goes_once_its_machine_is_gone_or_well() {
    let mut view = losing(healthy(1, 2), 1, missing_for(1));
    view.policy.released = ["m1", "m2", "n8", "gone"].map(String::from).into();
    add_node(&mut view, 8, None);
    let pruned = plan(&view).pruned.unwrap();
    assert_eq!(annotations::get(&*pruned, annotations::RELEASE_MACHINES), Some("m1,n8"));
}

#[test]
fn a_ledger_entry_from_the_far_future_is_dated_anew() {
    let mut view = healthy(1, 2);
    let entry = Entry {
        kind: Kind::Loss,
        vm: uuid(8),
        name: "m8".into(),
        time: jiff::Timestamp::MAX,
        vcenter: None,
    };
    annotations::set(Arc::make_mut(&mut view.vsphere_cluster), &entry.key(), entry.value());
    view.ledger = Ledger::of(&view.vsphere_cluster);
    assert_eq!(plan(&view).ledger[&entry.key()], Some(Entry { time: now(), ..entry }.value()));
}

#[test]
fn trigger_if_is_read_as_cluster_api_reads_it() {
    let allowed = |limit: Option<&str>, range: Option<&str>| {
        let trigger = TriggerIf {
            unhealthy_less_than_or_equal_to: limit.map(|text| IntOrString::String(text.into())),
            unhealthy_in_range: range.map(str::to_owned),
        };
        (0..=5).filter(|&unhealthy| triggers(&trigger, unhealthy, 5)).collect::<Vec<_>>()
    };
    assert_eq!(allowed(Some("50%"), None), [0, 1, 2]);
    assert_eq!(allowed(Some("0%"), Some("[3-4]")), [3, 4]);
    assert!(allowed(Some("many"), None).is_empty());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn at_most_one_member_goes_and_a_healthy_majority_remains(states in proptest::collection::vec(0..5u8, 1..8)) {
        let mut view = healthy(states.len(), 0);
        for (number, state) in states.iter().enumerate() {
            match state {
                0 => view.members[number].vm_state = VmState::Destroyed,
                1 => view.members[number].vm_state = VmState::Unknown,
                _ => {}
            }
        }
        let deleted = plan(&view).repairs.len();
        let (lost, well) = (states.contains(&0), states.iter().filter(|&&state| state > 1).count());
        prop_assert_eq!(deleted, usize::from(lost && 2 * well > states.len() - 1));
    }
}
