use mooring_api::{
    external::capi::{MachineHealthCheck, UnhealthyCondition},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::vm_record::VmRecord,
    v1beta2::{VSphereRemediation, VSphereRemediationStatus},
};

use super::*;
use crate::{rules::permit::VmAct, state::NodeCondition};

fn guest(view: &mut View, number: usize) -> &mut Guest {
    let VmState::Present(guest) = &mut view.members[number].vm_state else { panic!() };
    guest
}

fn trouble(view: &mut View, number: usize, reason: Reason, seconds_ago: u64) {
    let mut conditions = edit(&mut view.members[number].vm).edit_conditions(ago(seconds_ago));
    conditions.remove(conditions::GUEST_NETWORK_HEALTHY);
    conditions.set(conditions::GUEST_NETWORK_HEALTHY, ConditionStatus::False, reason, "");
    guest(view, number).offline_networks = vec!["lan".into()];
}

fn offline() -> View {
    let mut view = healthy(3, 1);
    cut(&mut view, 3600, false);
    trouble(&mut view, 0, Reason::AddressesLost, 300);
    view
}

#[test]
fn an_offline_control_plane_vm_is_restarted_with_every_restraint() {
    assert_eq!(outcome_without(RepairKind::RestartGuest, &offline()), "m0 RepairDisabled");
    check!(
        offline,
        [
            (|_| {}, "restart m0"),
            (|view| trouble(view, 3, Reason::AddressesLost, 300), "restart m0"),
            (
                |view| trouble(view, 1, Reason::AddressesLost, 300),
                "restart m0, m1 WaitingToRestart"
            ),
            (|view| trouble(view, 0, Reason::AddressesLost, 299), "m0 WaitingToRestart"),
            (|view| trouble(view, 0, Reason::NetworkOutage, 300), "m0 NetworkOutage"),
            (|view| trouble(view, 0, Reason::ToolsSilent, 300), "m0 ToolsSilent"),
            (
                |view| {
                    trouble(view, 0, Reason::ToolsSilent, 300);
                    view.members[0].cpu_percent = Some(99)
                },
                "restart m0",
            ),
            (|view| guest(view, 0).host_connected = false, "m0 HostNotConnected"),
            (|view| guest(view, 0).boot_time = Some(ago(899)), "m0 WaitingToRestart"),
            (|view| note(view, Kind::Restarted, 0, 3000), "m0 AlreadyRestarted"),
            (|view| note(view, Kind::Restarted, 1, 299), "m0 WaitingToRestart"),
            (|view| view.policy.replace = false, "m0 ReportOnly"),
            (|view| view.members[0].confirmed = None, "confirm m0"),
            (|view| view.members[0].ours = None, "m0 WaitingForKeeper"),
            (|view| set_stage(view, 0, Stage::Cloned), "m0 WaitingForProvisioning"),
            (|view| guest(view, 0).offline_networks.clear(), ""),
            (|view| guest(view, 0).powered_on = false, ""),
            (|view| view.members[0].ghost = true, "m0 GhostMachine"),
            (|view| annotations::set(machine_of(view, 0), capi::PAUSED, ""), ""),
            (|view| cut(view, 3600, true), ""),
            (|view| view.workload = healthy(0, 0).workload, ""),
        ],
    );
}

fn remediate(view: &mut View, number: usize, restarted_ago: Option<u64>) {
    let mut remediation: VSphereRemediation = named("r");
    remediation.status = restarted_ago.map(|seconds| VSphereRemediationStatus {
        retry_count: Some(1),
        last_remediated: Some(conditions::whole_seconds(ago(seconds))),
        conditions: vec![],
    });
    view.members[number].remediation = Some(Arc::new(remediation));
    add_node(view, number, Some(300));
    let mut check: MachineHealthCheck = named("check");
    check.spec.remediation.template_ref = Some(Default::default());
    check.spec.checks.unhealthy_node_conditions =
        vec![UnhealthyCondition { type_: "Ready".into(), status: "False".into() }];
    view.health_checks = vec![Arc::new(check)];
}

#[test]
fn a_remediation_restarts_first_and_then_replaces() {
    check!(
        || healthy(3, 2),
        [
            (|view| remediate(view, 1, None), "restart m1"),
            (|view| remediate(view, 1, Some(299)), "m1 WaitingForRecovery"),
            (|view| remediate(view, 1, Some(300)), "delete m1"),
            (
                |view| {
                    remediate(view, 1, Some(900));
                    probe(view, ConditionStatus::True, 299)
                },
                "m1 WaitingForRecovery",
            ),
            (
                |view| {
                    remediate(view, 0, Some(300));
                    remediate(view, 1, Some(300))
                },
                "m0 QuorumAtRisk, m1 QuorumAtRisk",
            ),
            (
                |view| {
                    remediate(view, 0, None);
                    remediate(view, 1, None)
                },
                "m0 QuorumAtRisk, m1 QuorumAtRisk",
            ),
            (
                |view| {
                    remediate(view, 3, None);
                    view.remediation_brake.cluster = MANY
                },
                "m3 Braked",
            ),
            (
                |view| {
                    remediate(view, 3, Some(300));
                    cut(view, 1, false)
                },
                "m3 WaitingForWorkloadAPI",
            ),
            (
                |view| {
                    remediate(view, 3, Some(300));
                    view.members[3].vm_state = VmState::Unknown
                },
                "m3 VMNotSeen",
            ),
            (
                |view| {
                    remediate(view, 3, None);
                    view.policy.replace = false
                },
                "m3 ReportOnly",
            ),
        ],
    );
}

fn set_stage(view: &mut View, number: usize, stage: Stage) {
    VmRecord { template: Some("vm-0".into()), seen_by: None, ..record(stage) }
        .store(edit(&mut view.members[number].vm));
}

fn health_check(view: &mut View) -> &mut MachineHealthCheck {
    Arc::make_mut(&mut view.health_checks[0])
}

/// The Node renews its Lease, and has this status in its `Ready`.
fn answers(view: &mut View, ready: &str) {
    let node = &mut edit(&mut view.workload).nodes[0];
    node.silent_since = None;
    node.conditions = vec![NodeCondition {
        type_: "Ready".into(),
        status: ready.into(),
        message: "no CNI".into(),
    }];
}

fn asked(control_plane: usize, restarted_ago: Option<u64>) -> View {
    let mut view = healthy(control_plane, 2);
    remediate(&mut view, 0, restarted_ago);
    view
}

#[test]
fn a_request_that_merely_lies_there_deletes_nothing() {
    assert_eq!(outcome_without(RepairKind::Remediate, &asked(0, Some(300))), "m0 RepairDisabled");
    check!(
        || asked(0, Some(300)),
        [
            (|_| {}, "delete m0"),
            (|view| answers(view, "False"), "delete m0"),
            (|view| answers(view, "True"), "m0 NoSymptom"),
            (
                |view| {
                    answers(view, "True");
                    view.policy.replace = false
                },
                "m0 NoSymptom"
            ),
            (|view| annotations::set(health_check(view), capi::PAUSED, ""), "m0 NoHealthCheck"),
            (|view| delete(health_check(view)), "m0 NoHealthCheck"),
            (|view| health_check(view).spec.remediation.template_ref = None, "m0 NoHealthCheck"),
            (
                |view| health_check(view).spec.selector.match_labels =
                    Some([("a".into(), "b".into())].into()),
                "m0 NoHealthCheck"
            ),
            (|view| view.health_checks.clear(), "m0 NoHealthCheck"),
            (|view| guest(view, 0).host_connected = false, "m0 VMNotSeen"),
            (|view| view.members[0].ours = None, "m0 WaitingForKeeper"),
            (|view| view.members[0].confirmed = None, "confirm m0"),
        ],
    );
}

#[test]
fn no_remedy_comes_before_a_guest_has_had_its_time() {
    check!(
        || asked(0, None),
        [
            (|view| guest(view, 0).boot_time = Some(ago(900)), "restart m0"),
            (|view| guest(view, 0).boot_time = Some(ago(899)), "m0 WaitingForProvisioning"),
            (
                |view| annotations::set(machine_of(view, 0), capi::SKIP_REMEDIATION, ""),
                "m0 RemediationSkipped"
            ),
            (
                |view| {
                    set_stage(view, 0, Stage::Cloned);
                    guest(view, 0).powered_on = false
                },
                "m0 WaitingForProvisioning"
            ),
            (
                |view| {
                    set_stage(view, 0, Stage::Cloned);
                    guest(view, 0).boot_time = Some(ago(899))
                },
                "m0 WaitingForProvisioning"
            ),
            (
                |view| {
                    set_stage(view, 0, Stage::Cloned);
                    guest(view, 0).boot_time = Some(ago(900))
                },
                "delete m0"
            ),
        ],
    );
}

#[test]
fn a_control_plane_machine_that_may_be_serving_is_restarted_only_with_quorum() {
    assert_eq!(outcome(&asked(3, None)), "restart m0");
    assert_eq!(outcome(&asked(2, None)), "m0 QuorumAtRisk");
    let mut sole = asked(1, None);
    answers(&mut sole, "False");
    let notice = plan(&sole).notices.into_values().next().unwrap();
    assert_eq!((notice.reason, notice.wait.command), (Reason::QuorumAtRisk, None));
    assert!(notice.wait.what.contains("no CNI"), "{}", notice.wait.what);
    sole.policy.replace = false;
    assert_eq!(plan(&sole).notices.into_values().next().unwrap().wait.command, None);

    let mut offline = asked(1, None);
    guest(&mut offline, 0).offline_networks = vec!["lan".into()];
    assert_eq!(outcome(&offline), "restart m0");

    let mut two_of_five = asked(5, None);
    remediate(&mut two_of_five, 1, None);
    assert_eq!(outcome(&two_of_five), "restart m0, m1 WaitingForControlPlane");
}

#[test]
fn a_first_control_plane_machine_that_never_comes_up_is_replaced_three_times() {
    let first = || {
        let mut view = healthy(1, 0);
        remediate(&mut view, 0, None);
        set_stage(&mut view, 0, Stage::Provisioned);
        (view.workload, machine_of(&mut view, 0).status) = (None, Default::default());
        Arc::make_mut(&mut view.cluster).status = Default::default();
        view
    };
    check!(
        first,
        [
            (|_| {}, "delete m0"),
            (|view| (7..9).for_each(|vm| note(view, Kind::FalseStart, vm, 60)), "delete m0"),
            (|view| (7..10).for_each(|vm| note(view, Kind::FalseStart, vm, 60)), "m0 FalseStarts"),
            (|view| view.cluster = Arc::new(cluster()), "m0 WaitingForWorkloadAPI"),
            (
                |view| drop(machine_of(view, 0).labels_mut().remove(capi::CONTROL_PLANE_LABEL)),
                "m0 WaitingForWorkloadAPI"
            ),
            (
                |view| machine_of(view, 0).status.node_ref = Some(Default::default()),
                "m0 WaitingForWorkloadAPI"
            ),
            (
                |view| VmRecord {
                    copied: true,
                    template: Some("vm-0".into()),
                    ..record(Stage::Provisioned)
                }
                .store(edit(&mut view.members[0].vm)),
                "m0 WaitingForWorkloadAPI",
            ),
        ],
    );
}

#[test]
fn a_restart_expires_in_the_gateway() {
    let Act::Restart { permit, .. } = plan(&offline()).repairs.remove(0).act else { panic!() };
    let VmAct::Reset(request) = permit.into_act() else { panic!() };
    assert_eq!(request.lease.unwrap().seconds, 20);
}

#[test]
fn a_node_that_lacks_only_a_cni_is_neither_restarted_nor_replaced() {
    const NO_CNI: &str = "container runtime network not ready: NetworkReady=false";
    let outcome_with = |restarted_ago, message: String| {
        let mut view = asked(0, restarted_ago);
        answers(&mut view, "False");
        edit(&mut view.workload).nodes[0].conditions[0].message = message;
        outcome(&view)
    };
    for (restarted_ago, remedy) in [(None, "restart m0"), (Some(300), "delete m0")] {
        assert_eq!(outcome_with(restarted_ago, format!("[PLEG is not healthy, {NO_CNI}]")), remedy);
        assert_ne!(outcome_with(restarted_ago, NO_CNI.into()), remedy);
    }
}
