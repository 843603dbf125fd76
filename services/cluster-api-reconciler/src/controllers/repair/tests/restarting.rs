use mooring_api::{
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    v1beta2::{VSphereRemediation, VSphereRemediationStatus},
};

use super::*;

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
}

#[test]
fn a_remediation_restarts_first_and_then_replaces() {
    check!(
        || healthy(2, 3),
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
                "restart m0, m1 WaitingForControlPlane",
            ),
            (
                |view| {
                    remediate(view, 2, None);
                    view.remediation_brake.cluster = MANY
                },
                "m2 Braked",
            ),
            (
                |view| {
                    remediate(view, 2, Some(300));
                    cut(view, 1, false)
                },
                "m2 WaitingForWorkloadAPI",
            ),
            (
                |view| {
                    remediate(view, 2, Some(300));
                    view.members[2].vm_state = VmState::Unknown
                },
                "m2 VMNotSeen",
            ),
            (
                |view| {
                    remediate(view, 2, None);
                    view.policy.replace = false
                },
                "m2 ReportOnly",
            ),
        ],
    );
}
