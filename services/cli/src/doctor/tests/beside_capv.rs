use mooring_api::finalizers;
use mooring_proto::v1::{Ambiguous, Disk, ErrorReason, Problem, Unknown};

use super::*;

/// The healthy cluster as CAPV leaves it, after these changes.
fn examined(change: impl FnOnce(&mut Case)) -> Vec<Finding> {
    let mut case = Case::healthy();
    case.vsphere_cluster["metadata"]["annotations"] = json!({});
    case.vsphere_cluster["metadata"]["finalizers"] = json!([finalizers::CLUSTER]);
    case.vsphere_cluster["spec"]["thumbprint"] = "AA:BB".into();
    case.vm["metadata"]["uid"] = UUID.into();
    case.vm_is(present(|_| ()));
    change(&mut case);
    case.examine()
}

fn found(change: impl FnOnce(&mut Case)) -> String {
    summary(examined(change))
}

/// What Mooring would do about the only finding, and then what under `replace`.
fn forecast(change: impl FnOnce(&mut Case)) -> String {
    let [finding] = &examined(change)[..] else { panic!("there should be one finding") };
    let parts = [&finding.after_switch, &finding.under_replace];
    parts.into_iter().flatten().cloned().collect::<Vec<_>>().join(" / ")
}

fn missing(doubts: Vec<i32>) -> Answer {
    absent(Evidence::Missing(Missing { doubts }))
}

#[test]
fn the_provider_is_told_by_what_it_left() {
    let is_managed_by_capv = |change: &dyn Fn(&mut Case)| {
        let findings = examined(|case| {
            case.vsphere_cluster["spec"]["thumbprint"] = Value::Null;
            change(case);
        });
        summary(findings) == "CertificateNotVerified"
    };
    let taken_over = |case: &mut Case| {
        case.vsphere_cluster["metadata"]["annotations"] = json!({annotations::VCENTER: "v"});
    };
    let returned = |case: &mut Case| {
        taken_over(case);
        case.vm_says(&[condition("VCenterAvailable", "True", "Available", "", 1)]);
    };
    assert!(is_managed_by_capv(&|_| ()));
    assert!(!is_managed_by_capv(&taken_over));
    assert!(!is_managed_by_capv(&|case| {
        case.vsphere_cluster["metadata"]["managedFields"] = json!([{"manager": "mooring"}]);
    }));
    assert!(is_managed_by_capv(&returned));
    assert!(!is_managed_by_capv(&|case| {
        returned(case);
        case.vm["metadata"]["annotations"] = json!({PAUSED: ""});
    }));
}

#[test]
fn capv_s_waits_need_a_person_only_once_overdue_and_its_faults_are_quoted() {
    assert_eq!(found(|_| ()), "");
    for (age, expected) in [(1, "WaitingForClone"), (30, "WaitingForClone!")] {
        assert_eq!(
            found(|case| case.vm_says(&[unprovisioned("WaitingForClone", "", age)])),
            expected
        );
    }
    let failed = examined(|case| {
        case.vm_says(&[unprovisioned("TaskFailed", "", 1)]);
        let older = condition("VMProvisioned", "False", "TaskFailure", "No space", 1);
        case.vm["status"]["deprecated"] = json!({"v1beta1": {"conditions": [older]}});
    });
    assert_eq!((failed[0].wait.what.as_str(), failed[0].needs_person), ("No space", true));
}

#[test]
fn what_becomes_of_a_lost_machine_depends_on_the_evidence_and_its_owner() {
    let owned = |case: &mut Case, vm| {
        let owner = json!({"apiVersion": "v", "kind": "MachineSet", "name": "s", "uid": "u"});
        case.machine["metadata"]["ownerReferences"] = json!([owner]);
        case.vm_is(vm);
    };
    assert!(forecast(|case| owned(case, missing(vec![]))).contains("/ The Machine is replaced"));
    assert!(forecast(|case| case.vm_is(missing(vec![]))).contains("/ The Machine is kept"));
    assert!(forecast(|case| owned(case, missing(vec![1]))).ends_with("running elsewhere"));
    let alive = forecast(|case| {
        owned(case, missing(vec![]));
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        let spec = json!({"providerID": format!("vsphere://{UUID}")});
        case.seen.nodes = Some(parse(&json!({"metadata": {}, "spec": spec, "status": status})));
    });
    assert!(alive.ends_with("renews its Lease"), "{alive}");
    let deleting = forecast(|case| {
        owned(case, missing(vec![]));
        case.deleting("WaitingForInfrastructureDeletion", 99);
    });
    assert!(deleting.starts_with("The deletion ends"), "{deleting}");
}

#[test]
fn a_vm_is_told_for_sure_by_its_instance_uuid_or_its_name() {
    let rename = |vm: &mut VirtualMachine| vm.display_name = "renamed".into();
    let after_a_move = |vm: Answer| {
        found(|case| {
            case.vm["metadata"]["uid"] = "42000000-0000-0000-0000-000000000002".into();
            case.vm_is(vm);
        })
    };
    assert_eq!(found(|case| case.vm_is(present(rename))), "");
    assert_eq!(after_a_move(present(|_| ())), "");
    assert_eq!(after_a_move(present(rename)), "VMUncertain!");

    let with_replica = |managed_by: &str| {
        let Answer::Present(Present { vm: Some(vm), .. }) = present(|_| ()) else { panic!() };
        let replica = VirtualMachine { managed_by: managed_by.into(), ..vm.clone() };
        after_a_move(Answer::Ambiguous(Ambiguous { candidates: vec![vm, replica] }))
    };
    assert_eq!(with_replica("backup"), "");
    assert_eq!(with_replica(""), "VMUncertain!");
}

#[test]
fn each_thing_that_would_change_is_listed() {
    let pending = Some(Problem::new(ErrorReason::ClonePending, ""));
    for (vm, expected) in [
        (present(|vm| vm.set_power_state(PowerState::Off)), "PoweredOff"),
        (present(|vm| vm.tools_running = false), "ToolsSilent"),
        (present(|vm| vm.nics[0].ip_addresses = vec!["fe80::1".into()]), "AddressesLost!"),
        (
            present(|vm| vm.disks = [2000, 2001].map(|key| Disk { key, ..Disk::default() }).into()),
            "UnlistedDisks",
        ),
        (Answer::Unknown(Unknown { cause: pending, last_known: None }), "Cloning"),
    ] {
        assert_eq!(found(|case| case.vm_is(vm)), expected);
    }
    assert_eq!(found(|case| case.vm["spec"]["server"] = "https://VC.example/sdk".into()), "");
    assert_eq!(found(|case| case.vm["spec"]["server"] = "other.example".into()), "OtherServer!");
    assert_eq!(
        found(|case| case.vsphere_machine["spec"]["thumbprint"] = "CC:DD".into()),
        "ThumbprintsDiffer"
    );
    assert_eq!(found(|case| case.vsphere_machine = Value::Null), "GhostMachine!");
    let settings = json!({annotations::REPAIR: "replace", annotations::POWER_ON: "yes"});
    assert_eq!(
        found(|case| case.vsphere_cluster["metadata"]["annotations"] = settings),
        "InvalidAnnotation!, RepairsAtOnce"
    );
}

#[test]
fn a_note_does_not_hide_what_cluster_api_waits_for() {
    let stuck = found(|case| case.deleting("WaitingForInfrastructureDeletion", 30));
    assert_eq!(stuck, "WaitingForInfrastructureDeletion!, VMRemains");
}
