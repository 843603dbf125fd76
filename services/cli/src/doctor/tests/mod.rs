//! Objects as the API server would give them, and what the doctor makes of them.

mod beside_capv;
mod rollouts;
mod way_back;

use std::time::Duration;

use jiff::Timestamp;
use mooring_api::{
    external::capi::{MachineSet, PAUSED},
    stored::annotations,
};
use mooring_proto::v1::{
    Absent, Destroyed, Missing, Nic, Present, VirtualMachine, absent::Evidence,
    lookup_virtual_machine_response::Answer, virtual_machine::PowerState,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    examine,
    finding::{Clock, Finding},
    observe::{Observation, Whose, leaderless},
};
use crate::kubernetes::{Fleet, Group, MachineOwner};

const UUID: &str = "421e0102-0304-0506-0708-090a0b0c0d0e";
const GROUP: &str = "infrastructure.cluster.x-k8s.io";

fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_000_000 - minutes * 60).unwrap()
}

fn condition(type_: &str, status: &str, reason: &str, message: &str, age: i64) -> Value {
    json!({"type": type_, "status": status, "reason": reason, "message": message, "lastTransitionTime": minutes_ago(age)})
}

/// The cluster `c`, with one healthy machine `m`. An object that is null is gone.
struct Case {
    cluster: Value,
    vsphere_cluster: Value,
    machine: Value,
    vsphere_machine: Value,
    vm: Value,
    machine_sets: Option<Vec<MachineSet>>,
    owners: Vec<MachineOwner>,
    seen: Observation,
}

impl Case {
    fn healthy() -> Self {
        let object = |name, spec| {
            let ready = condition("Ready", "True", "Ready", "", 90);
            json!({"metadata": {"name": name, "namespace": "ns"}, "spec": spec, "status": {"conditions": [ready]}})
        };
        let to = |kind, name| json!({"apiGroup": GROUP, "kind": kind, "name": name});
        let machine = json!({"clusterName": "c", "infrastructureRef": to("VSphereMachine", "i"), "providerID": format!("vsphere://{UUID}")});
        let mut case = Self {
            cluster: object("c", json!({"infrastructureRef": to("VSphereCluster", "v")})),
            vsphere_cluster: object("v", json!({"server": "vc.example"})),
            machine: object("m", machine),
            vsphere_machine: object("i", json!({"template": "t", "network": {"devices": []}})),
            vm: object(
                "other-name",
                json!({"template": "t", "network": {"devices": []}, "biosUUID": UUID}),
            ),
            machine_sets: None,
            owners: vec![],
            seen: Observation::default(),
        };
        case.vsphere_cluster["metadata"]["annotations"] = json!({annotations::REPAIR: "replace"});
        case
    }

    fn vm_says(&mut self, conditions: &[Value]) {
        self.vm["status"]["conditions"] = conditions.into();
    }

    fn deleting(&mut self, reason: &str, age: i64) {
        self.machine["metadata"]["deletionTimestamp"] = json!(minutes_ago(age));
        self.machine["status"]["conditions"] =
            json!([condition("Deleting", "True", reason, "", age)]);
    }

    fn orphan_node(&mut self, provider_id: &str, vm: Answer) {
        let node = json!({"metadata": {"name": "n"}, "spec": {"providerID": provider_id}});
        self.seen.nodes = Some(parse(&node));
        self.seen.vms.insert(Whose::Node("n".into()), vm);
    }

    /// The findings' reasons. A `!` marks one that needs a person, and its command follows.
    fn findings(change: impl FnOnce(&mut Self)) -> String {
        let mut case = Self::healthy();
        change(&mut case);
        summary(case.examine())
    }

    fn examine(&self) -> Vec<Finding> {
        let clock = Clock { now: minutes_ago(0), overdue_after: Duration::from_secs(1200) };
        self.judge(|group| examine::cluster(group, &self.seen, clock).findings)
    }

    fn vm_is(&mut self, answer: Answer) {
        self.seen.vms.insert(Whose::Machine("m".into()), answer);
    }

    fn judge(&self, judge: impl FnOnce(&Group) -> Vec<Finding>) -> Vec<Finding> {
        let case = self;
        let fleet = Fleet {
            unreadable: vec![],
            machine_sets: case.machine_sets.clone(),
            clusters: parse(&case.cluster),
            vsphere_clusters: parse(&case.vsphere_cluster),
            machines: parse(&case.machine),
            vsphere_machines: parse(&case.vsphere_machine),
            vms: parse(&case.vm),
            owners: case.owners.clone(),
            ..Default::default()
        };
        let [group] = &fleet.groups()[..] else { panic!("the objects should be one cluster") };
        assert_eq!(group.families.len(), 1);
        judge(group)
    }
}

fn summary(findings: Vec<Finding>) -> String {
    let told = findings.into_iter().map(|finding| {
        if finding.needs_person {
            format!("{}!{}", finding.reason, finding.wait.command.unwrap_or_default())
        } else {
            finding.reason
        }
    });
    told.collect::<Vec<_>>().join(", ")
}

/// The machine's VM, running with an address, after these changes.
fn present(change: impl FnOnce(&mut VirtualMachine)) -> Answer {
    let mut vm = VirtualMachine {
        display_name: "other-name".into(),
        instance_uuid: UUID.into(),
        power_state: PowerState::On.into(),
        tools_running: true,
        nics: vec![Nic { ip_addresses: vec!["192.0.2.1".into()], ..Nic::default() }],
        ..VirtualMachine::default()
    };
    change(&mut vm);
    Answer::Present(Present { vm: Some(vm), conflicts: vec![] })
}

fn parse<T: DeserializeOwned>(object: &Value) -> Vec<T> {
    (!object.is_null())
        .then(|| serde_json::from_value(object.clone()).unwrap())
        .into_iter()
        .collect()
}

fn absent(evidence: Evidence) -> Answer {
    Answer::Absent(Absent { evidence: Some(evidence) })
}

fn unprovisioned(reason: &str, message: &str, age: i64) -> Value {
    condition("VirtualMachineProvisioned", "False", reason, message, age)
}

#[test]
fn a_wait_needs_a_person_if_nothing_comes_next_or_it_is_overdue() {
    assert_eq!(Case::findings(|_| ()), "");
    for (message, age, expected) in [
        ("a\nNext: b", 19, "Waiting"),
        ("a\nNext: b\nCommand: c", 21, "Waiting!c"),
        ("a", 0, "Waiting!"),
    ] {
        assert_eq!(
            Case::findings(|case| case.vm_says(&[unprovisioned("Waiting", message, age)])),
            expected
        );
    }
}

#[test]
fn a_lost_vm_needs_nobody_while_it_is_being_replaced() {
    let lost = || unprovisioned("NotFoundByBIOSUUID", "gone", 60);
    let repair = |message| condition("RepairPending", "True", "Repair", message, 60);
    assert_eq!(Case::findings(|case| case.vm_says(&[lost()])), "NotFoundByBIOSUUID!");
    assert_eq!(
        Case::findings(|case| case.vm_says(&[lost(), repair("a\nNext: b")])),
        "NotFoundByBIOSUUID, Repair"
    );
    assert_eq!(
        Case::findings(|case| case.vm_says(&[lost(), repair("a\nCommand: c")])),
        "NotFoundByBIOSUUID!, Repair!c"
    );
    let deleted = Case::findings(|case| {
        case.vm_says(&[lost()]);
        case.deleting("WaitingForInfrastructureDeletion", 1);
    });
    assert_eq!(deleted, "NotFoundByBIOSUUID");
}

#[test]
fn cluster_api_s_waits_are_told_too() {
    assert_eq!(Case::findings(|case| case.deleting("DrainingNode", 5)), "DrainingNode");
    assert_eq!(
        Case::findings(|case| case.deleting("DrainingNode", 25)),
        "DrainingNode!mooring release -n ns m"
    );
    assert_eq!(
        Case::findings(|case| case.deleting("WaitingForPreTerminateHook", 25)),
        "WaitingForPreTerminateHook!"
    );
    let ownerless = Case::findings(|case| {
        case.deleting("WaitingForBootstrapDeletion", 1);
        case.machine_sets = Some(vec![]);
        case.machine["metadata"]["ownerReferences"] = json!([{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineSet", "name": "s", "uid": "1"}]);
    });
    assert!(ownerless.starts_with("NoOwner!kubectl -n ns patch machine m "), "{ownerless}");
    let scheduled = Case::findings(|case| {
        case.deleting("DrainingNode", 25);
        case.vm_says(&[condition("DeletionBlocked", "True", "WaitingToRelease", "a\nNext: b", 25)]);
    });
    assert_eq!(scheduled, "WaitingToRelease, DrainingNode");
    let not_ready = json!([condition("Ready", "Unknown", "ReadyUnknown", "* NodeHealthy", 30)]);
    assert_eq!(
        Case::findings(|case| case.machine["status"]["conditions"] = not_ready),
        "NotReady!"
    );
}

#[test]
fn a_pause_needs_a_person_only_once_it_holds_a_deletion() {
    assert_eq!(Case::findings(|case| case.cluster["spec"]["paused"] = true.into()), "Paused");
    let held = Case::findings(|case| {
        case.vm["metadata"]["annotations"] = json!({PAUSED: ""});
        case.deleting("WaitingForInfrastructureDeletion", 1);
    });
    assert_eq!(held, format!("Paused!kubectl -n ns annotate VSphereVM/other-name {PAUSED}-"));
}

#[test]
fn what_no_condition_says_is_still_found() {
    assert_eq!(Case::findings(|case| case.vsphere_machine = Value::Null), "GhostMachine");
    let destroyed = absent(Evidence::Destroyed(Destroyed::default()));
    let unnoticed = Case::findings(|case| {
        case.seen.leaderless = Some(None);
        case.seen.vms.insert(Whose::Machine("m".into()), destroyed);
    });
    assert_eq!(unnoticed, "NotRunning!, VMNotFound");
}

#[test]
fn a_node_without_a_machine_is_judged_by_its_vm() {
    let stranger = "vsphere://42000000-0000-0000-0000-000000000001";
    let missing = |doubts| absent(Evidence::Missing(Missing { doubts }));
    let braked = json!([condition("RepairBraked", "True", "Braked", "a\nNext: b", 1)]);
    assert_eq!(Case::findings(|case| case.orphan_node("aws:///i-1", missing(vec![]))), "");
    assert_eq!(
        Case::findings(|case| case.orphan_node(&format!("vsphere://{UUID}"), missing(vec![]))),
        ""
    );
    assert_eq!(
        Case::findings(|case| case.orphan_node(stranger, Answer::Present(Present::default()))),
        "NodeWithoutMachine"
    );
    assert_eq!(
        Case::findings(|case| case.orphan_node(stranger, missing(vec![]))),
        "NodeWithoutMachine"
    );
    assert!(
        Case::findings(|case| case.orphan_node(stranger, missing(vec![1])))
            .contains("!kubectl delete node n")
    );
    let held = Case::findings(|case| {
        case.orphan_node(stranger, missing(vec![]));
        case.vsphere_cluster["status"]["conditions"] = braked;
    });
    assert_eq!(held, "Braked, NodeWithoutMachine!mooring release -n ns n");
}

#[test]
fn a_reconciler_runs_while_the_lease_that_counts_is_held_and_fresh() {
    let lease = |namespace: &str, holder: &str, age| {
        let renewed = format!("{:.6}", minutes_ago(age));
        let spec =
            json!({"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 15});
        parse(&json!({"metadata": {"namespace": namespace}, "spec": spec})).remove(0)
    };
    for (leases, expected) in [
        (vec![lease("system", "a", 1), lease("old", "b", 99)], None),
        (vec![lease("system", "a", 2)], Some(Some(minutes_ago(2)))),
        (vec![lease("system", "a", 0), lease("ns", "", 0)], Some(Some(minutes_ago(0)))),
    ] {
        assert_eq!(leaderless(&leases, "ns", minutes_ago(0)), expected);
    }
}
