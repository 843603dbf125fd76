//! Rollouts, machines that never join, drift, and findings with one cause.

use mooring_api::status::conditions;

use super::*;

fn owner(
    title: &str,
    deployment: Option<&str>,
    type_: &str,
    message: &str,
    age: i64,
) -> MachineOwner {
    MachineOwner {
        title: title.into(),
        namespace: "ns".into(),
        cluster: "c".into(),
        waits_for_deletions: false,
        deployment: deployment.map(Into::into),
        conditions: parse(&condition(type_, "True", type_, message, age)),
    }
}

#[test]
fn a_rollout_needs_a_person_only_once_it_has_stopped_making_machines() {
    let with_a_machine_made = |ago| {
        Case::findings(|case| {
            case.owners =
                vec![owner("KubeadmControlPlane/c", None, "RollingOut", "Rolling out 3", 90)];
            case.machine["metadata"]["creationTimestamp"] = json!(minutes_ago(ago));
            case.machine["metadata"]["labels"] = json!({"cluster.x-k8s.io/control-plane": ""});
            case.machine["status"]["nodeRef"] = json!({"name": "m"});
        })
    };
    assert_eq!(with_a_machine_made(5), "RollingOut");
    assert_eq!(with_a_machine_made(25), "RollingOut!");
}

#[test]
fn a_machine_set_speaks_for_its_deployment() {
    let mut case = Case::healthy();
    case.owners = vec![
        owner("MachineDeployment/w", None, "ScalingUp", "Scaling up", 1),
        owner(
            "MachineSet/w-1",
            Some("MachineDeployment/w"),
            "ScalingUp",
            "Blocked because:\n* the control plane is upgrading",
            1,
        ),
    ];
    let [finding] = &case.examine()[..] else { panic!("{:?}", case.examine()) };
    assert_eq!(
        (&*finding.subject, &finding.affects[..]),
        ("MachineSet/w-1", &["MachineDeployment/w".to_owned()][..])
    );
    assert_eq!(finding.wait.what, "Blocked because: * the control plane is upgrading");
}

#[test]
fn a_kubelet_of_another_minor_release_needs_a_person() {
    let running = |kubelet: &str| {
        Case::findings(|case| {
            case.machine["spec"]["version"] = "v1.35.0".into();
            let info = k8s_openapi::api::core::v1::NodeSystemInfo {
                kubelet_version: kubelet.into(),
                ..Default::default()
            };
            case.seen.nodes = Some(parse(
                &json!({"spec": {"providerID": format!("vsphere://{UUID}")}, "status": {"nodeInfo": info}}),
            ));
        })
    };
    assert_eq!(
        [running("v1.34.3"), running("v1.35.1"), running("v1.35.0+k3s1"), running("")],
        ["VersionMismatch!", "VersionMismatch", "", ""]
    );
}

#[test]
fn a_vm_that_never_joins_leads_to_its_console() {
    let found =
        Case::findings(|case| case.cluster["spec"]["controlPlaneRef"] = json!({"name": "c"}));
    assert_eq!(found, "NotJoined!mooring vm screenshot other-name");
}

#[test]
fn a_power_off_raises_no_alarm_in_its_first_minute() {
    let off_for = |age| {
        Case::findings(|case| {
            case.vm_says(&[condition(
                conditions::VM_PROVISIONED,
                "False",
                "PoweredOff",
                "It is off",
                age,
            )])
        })
    };
    assert_eq!([off_for(0), off_for(2)], ["PoweredOff", "PoweredOff!"]);
}

#[test]
fn drift_hides_no_other_wait() {
    let found = Case::findings(|case| {
        case.vm_says(&[condition(
            conditions::VM_DRIFTED,
            "True",
            "Reverted",
            "It was reverted",
            1,
        )]);
        case.machine["status"]["conditions"] =
            json!([condition("Ready", "False", "NotReady", "", 1)]);
    });
    assert_eq!(found, "NotReady, Reverted!");
}

#[test]
fn a_partition_takes_in_what_follows_from_it() {
    let mut case = Case::healthy();
    case.vsphere_cluster["status"]["conditions"] = json!([condition(
        conditions::WORKLOAD_API_REACHABLE,
        "False",
        "Unreachable",
        "Cut off\nNext: wait",
        1
    )]);
    case.machine["status"]["conditions"] =
        json!([condition("Ready", "Unknown", "ReadyUnknown", "", 1)]);
    case.owners = vec![owner("MachineSet/w-1", None, "ScalingUp", "", 1)];
    let [finding] = &case.examine()[..] else { panic!("{:?}", case.examine()) };
    assert_eq!(finding.affects, ["Machine/m", "MachineSet/w-1"]);
}

#[test]
fn a_deployment_that_stays_short_needs_a_person_and_one_that_waits_on_purpose_does_not() {
    let short_for = |age| {
        Case::findings(|case| {
            let conditions = parse(&condition("Available", "False", "NotAvailable", "0 of 2", age));
            case.owners =
                vec![MachineOwner { conditions, ..owner("MachineDeployment/w", None, "", "", 0) }];
        })
    };
    assert_eq!([short_for(5), short_for(30)], ["", "NotAvailable!"]);
    let on_delete = MachineOwner {
        waits_for_deletions: true,
        ..owner("MachineDeployment/w", None, "RollingOut", "", 90)
    };
    assert_eq!(Case::findings(|case| case.owners = vec![on_delete]), "");
}
