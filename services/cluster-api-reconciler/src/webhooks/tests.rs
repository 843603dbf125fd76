//! Admission's rules, through the protocol and with no server.

use mooring_api::{kind::Kind, manifests::webhooks::Hook, stored::annotations, v1beta2::GROUP};
use serde_json::{Value, json};

use super::{TOPOLOGY_DRY_RUN, review};

const UUID: &str = "42000000-0000-4000-8000-000000000000";

/// An object whose spec is a sound one, with these fields put in.
fn object(kind: Kind, fields: Value) -> Value {
    let tag = json!({"name": "n", "tagCategory": "c", "type": "Datacenter"});
    let mut spec = match kind {
        Kind::FailureDomain => json!({"region": tag, "zone": tag, "topology": {"datacenter": "d"}}),
        Kind::DeploymentZone => json!({"failureDomain": "d"}),
        Kind::Cluster | Kind::ClusterTemplate => json!({"server": "s"}),
        _ => json!({"template": "t", "network": {"devices": []}}),
    };
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let spec = if kind.is_template() { json!({"template": {"spec": spec}}) } else { spec };
    json!({"metadata": {"name": "sixteen-letters0"}, "spec": spec})
}

fn annotated(mut object: Value, key: &str, value: impl ToString) -> Value {
    object["metadata"]["annotations"][key] = value.to_string().into();
    object
}

fn ask(hook: Hook, kind: Kind, old: Option<&Value>, new: &Value, dry_run: bool) -> Value {
    let request = json!({
        "uid": "u",
        "kind": {"group": GROUP, "version": "v1beta2", "kind": kind.name()},
        "resource": {"group": GROUP, "version": "v1beta2", "resource": kind.plural()},
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "userInfo": {},
        "object": new,
        "oldObject": old,
        "dryRun": dry_run,
    });
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let reply = review::admit(hook, kind, review.to_string().as_bytes()).unwrap();
    let response = serde_json::from_str::<Value>(&reply).unwrap()["response"].take();
    assert_eq!(response["uid"], "u");
    response
}

/// The fields that a write is refused for, without the path of the spec.
fn refused(kind: Kind, old: Option<&Value>, new: &Value) -> Vec<String> {
    let response = ask(Hook::Validate, kind, old, new, false);
    let causes = response["status"]["details"]["causes"].as_array().cloned().unwrap_or_default();
    assert_eq!(response["allowed"], causes.is_empty());
    let field =
        |cause: &Value| cause["field"].as_str().unwrap().rsplit("spec.").next().unwrap().to_owned();
    causes.iter().map(field).collect()
}

/// The spec that the mutating hook puts in, if any.
fn mutated(kind: Kind, old: Option<&Value>, new: &Value, dry_run: bool) -> Option<Value> {
    let response = ask(Hook::Mutate, kind, old, new, dry_run);
    let patch: Vec<u8> = serde_json::from_value(response.get("patch")?.clone()).unwrap();
    Some(serde_json::from_slice::<Value>(&patch).unwrap()[0]["value"].take())
}

fn address(text: &str) -> Value {
    json!({"network": {"devices": [{"networkName": "n", "ipAddrs": [text]}]}})
}

fn mistakes() -> Vec<(Kind, Value, &'static str)> {
    let tag = |type_| json!({"name": "n", "tagCategory": "c", "type": type_});
    let hosts = json!({"datacenter": "d", "hosts": {"vmGroupName": "v", "hostGroupName": "h"}});
    let both = json!({"datacenter": "d", "networks": ["a"], "networkConfigurations": [{"networkName": "b"}]});
    let unnamed = json!({"datacenter": "d", "networkConfigurations": [{"networkName": ""}]});
    let timeout = "guestSoftPowerOffTimeoutSeconds";
    vec![
        (Kind::Machine, address("192.0.2.1"), "network.devices[0].ipAddrs"),
        (
            Kind::Machine,
            json!({"network": {"devices": [{"networkName": "n", "dhcp4Overrides": {"useRoutes": "route", "useDomains": "Route"}}]}}),
            "network.devices[0].dhcp4Overrides.useRoutes",
        ),
        (Kind::Machine, json!({timeout: 5}), timeout),
        (Kind::Machine, json!({timeout: -5, "powerOffMode": "trySoft"}), timeout),
        (Kind::Machine, json!({timeout: "soon"}), "spec"),
        (Kind::Machine, json!({"pciDevices": [{"deviceId": 1}]}), "pciDevices[0]"),
        (
            Kind::Machine,
            json!({"pciDevices": [{"vGPUProfile": "p"}, {"vGPUProfile": "p", "vendorId": 1}]}),
            "pciDevices[1]",
        ),
        (Kind::Machine, json!({"cloneMode": "full"}), "cloneMode"),
        (Kind::Vm, address("192.0.2.1/33"), "network.devices[0].ipAddrs"),
        (Kind::Vm, json!({"os": "Windows"}), "metadata.name"),
        (Kind::MachineTemplate, json!({"providerID": "p"}), "providerID"),
        (Kind::MachineTemplate, address("192.0.2.1/24"), "network.devices[0].ipAddrs"),
        (Kind::MachineTemplate, json!({"hardwareVersion": "vmx-07"}), "hardwareVersion"),
        (
            Kind::MachineTemplate,
            json!({"naming": {"template": "{{ .cluster }}"}}),
            "naming.template",
        ),
        (
            Kind::MachineTemplate,
            json!({"naming": {"template": "A_{{ .machine.name }}"}}),
            "naming.template",
        ),
        (Kind::FailureDomain, json!({"topology": hosts}), "topology.computeCluster"),
        (Kind::FailureDomain, json!({"region": tag("HostGroup")}), "region.type"),
        (Kind::FailureDomain, json!({"zone": tag("HostGroup")}), "topology.hosts"),
        (Kind::FailureDomain, json!({"zone": tag("ComputeCluster")}), "topology.computeCluster"),
        (Kind::FailureDomain, json!({"topology": both}), "topology.networks"),
        (Kind::FailureDomain, json!({"topology": unnamed}), "topology.networkConfigurations"),
    ]
}

#[test]
fn each_mistake_is_refused_by_its_field() {
    for kind in Hook::Validate.kinds() {
        assert_eq!(refused(kind, None, &object(kind, json!({}))), [""; 0]);
    }
    for (kind, fields, field) in mistakes() {
        assert_eq!(refused(kind, None, &object(kind, fields)), [field]);
    }
}

#[test]
fn an_old_mistake_blocks_neither_metadata_nor_a_free_field() {
    for (kind, fields, field) in mistakes() {
        let old = object(kind, fields);
        let mut new = annotated(old.clone(), annotations::ABANDON_VM, "true");
        assert_eq!(mutated(kind, Some(&old), &new, false), None, "{field}");
        assert_eq!(refused(kind, Some(&old), &new), [""; 0]);
        // A v1beta1 client's write gains this.
        if matches!(kind, Kind::Machine | Kind::MachineTemplate | Kind::Vm) {
            let spec = new.pointer_mut(kind.spec_pointer()).unwrap().as_object_mut().unwrap();
            spec.entry("powerOffMode").or_insert(json!("hard"));
            assert_eq!(refused(kind, Some(&old), &new), [""; 0]);
        }
    }
}

#[test]
fn a_copy_of_what_exists_is_only_warned_about() {
    let mut owned = object(Kind::Vm, address("bad"));
    owned["metadata"]["ownerReferences"] = json!([{
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "VSphereMachine", "name": "m", "uid": "u",
    }]);
    let moved = object(Kind::Machine, json!({"providerID": "p", "pciDevices": [{}]}));
    let restored = object(Kind::Vm, json!({"biosUUID": UUID, "os": "Windows"}));
    for (kind, copy) in [(Kind::Vm, owned), (Kind::Machine, moved), (Kind::Vm, restored)] {
        let response = ask(Hook::Validate, kind, None, &copy, false);
        assert_eq!(
            (&response["allowed"], response["warnings"].as_array().unwrap().len()),
            (&json!(true), 1)
        );
    }
}

#[test]
fn a_machine_can_be_mended_until_it_is_cloned() {
    let edit = |before: Value, after: Value| {
        refused(Kind::Machine, Some(&object(Kind::Machine, before)), &object(Kind::Machine, after))
    };
    let routes = json!({"devices": [{"networkName": "n"}], "routes": [{"to": "a", "via": "b", "metric": 1}]});
    let mut edits =
        json!({"template": "new", "thumbprint": "ab", "network": routes, "powerOffMode": "soft"});
    assert_eq!(edit(json!({}), edits.clone()), [""; 0]);
    assert_eq!(edit(json!({}), address("bad")), ["network.devices[0].ipAddrs"]);
    edits["providerID"] = "other".into();
    assert_eq!(
        edit(json!({"providerID": "p"}), edits),
        ["network.routes", "template", "thumbprint"]
    );
}

#[test]
fn a_vm_is_frozen_unless_its_record_says_that_it_was_not_cloned() {
    let vm = |record: &Value, fields| {
        annotated(object(Kind::Vm, fields), annotations::VM_RECORD, record)
    };
    let edit = |record: Value, before, after| {
        refused(Kind::Vm, Some(&vm(&record, before)), &vm(&record, after))
    };
    let edits = json!({"template": "new", "os": "Linux", "biosUUID": "b", "thumbprint": "ab", "bootstrapRef": {"name": "s"}});
    let set = json!({"os": "Other", "biosUUID": "a"});
    assert_eq!(
        edit(json!({"stage": "attempted", "instanceUuid": UUID}), json!({}), edits.clone()),
        [""; 0]
    );
    assert_eq!(edit(json!({}), json!({}), edits.clone()), ["template"]);
    assert_eq!(
        edit(json!({"stage": "cloned"}), set.clone(), edits.clone()),
        ["biosUUID", "os", "template"]
    );
    assert_eq!(edit(json!({"stage": "cloned", "biosUuid": "b"}), set, edits), ["os", "template"]);
}

#[test]
fn templates_and_failure_domains_are_frozen() {
    let cases = [
        (Kind::MachineTemplate, json!({"nestedHV": false}), "nestedHV"),
        (Kind::MachineTemplate, json!({"powerOffMode": "soft"}), "powerOffMode"),
        (Kind::ClusterTemplate, json!({"server": "other"}), "server"),
        (Kind::FailureDomain, json!({"topology": {"datacenter": "other"}}), "topology"),
    ];
    for (kind, fields, field) in cases {
        let old = object(kind, json!({}));
        let new = annotated(object(kind, fields), TOPOLOGY_DRY_RUN, "");
        assert_eq!(refused(kind, Some(&old), &new), [field]);
        let allowed = |new| ask(Hook::Validate, kind, Some(&old), new, true)["allowed"] == true;
        assert_eq!(allowed(&new), kind == Kind::MachineTemplate);
        let mut unmarked = new.clone();
        unmarked["metadata"]["annotations"].take();
        assert!(!allowed(&unmarked));
    }
    let old = object(Kind::MachineTemplate, json!({"tagIDs": []}));
    let mut new = object(Kind::MachineTemplate, json!({}));
    new["spec"]["template"]["metadata"] = json!({"labels": {"a": "b"}});
    assert_eq!(refused(Kind::MachineTemplate, Some(&old), &new), [""; 0]);
}

#[test]
fn defaults_are_filled_and_blanks_removed() {
    let cases = [
        (
            Kind::Machine,
            json!({"datacenter": "", "storagePolicyName": ""}),
            json!({"datacenter": "*"}),
        ),
        (Kind::Vm, json!({}), json!({"os": "Linux"})),
        (
            Kind::DeploymentZone,
            json!({"placementConstraint": {"folder": ""}}),
            json!({"controlPlane": true}),
        ),
        (Kind::Cluster, json!({"thumbprint": ""}), json!({})),
        (Kind::MachineTemplate, json!({"storagePolicyName": ""}), json!({})),
    ];
    for (kind, written, stored) in cases {
        let (written, stored) = (object(kind, written), object(kind, stored));
        for old in [None, Some(&stored)] {
            assert_eq!(mutated(kind, old, &written, false).as_ref(), Some(&stored["spec"]));
        }
        assert_eq!(mutated(kind, None, &stored, false), None);
    }
}

#[test]
fn only_a_topologys_dry_run_gives_a_template_its_power_off_mode() {
    let kind = Kind::MachineTemplate;
    let plain = object(kind, json!({}));
    let marked = annotated(plain.clone(), TOPOLOGY_DRY_RUN, "");
    let filled = object(kind, json!({"powerOffMode": "hard"}));
    assert_eq!(mutated(kind, Some(&plain), &marked, true).as_ref(), Some(&filled["spec"]));
    assert_eq!(mutated(kind, Some(&plain), &marked, false), None);
    assert_eq!(mutated(kind, Some(&plain), &plain, true), None);
}

#[test]
fn a_count_of_cores_is_no_cpu_limit_unless_an_old_template_gave_it() {
    let with = |kind, cpu: Value| object(kind, json!({"resources": {"limits": {"cpu": cpu}}}));
    for cpu in [json!(2), json!("2"), json!("500m"), json!("1M")] {
        for kind in [Kind::Machine, Kind::MachineTemplate] {
            assert_eq!(
                refused(kind, None, &with(kind, cpu.clone())),
                ["resources.limits.cpu"],
                "{cpu}"
            );
        }
    }
    let old = with(Kind::Machine, json!(2));
    let cloned = annotated(old.clone(), "cluster.x-k8s.io/cloned-from-name", "template");
    for (before, new) in
        [(None, &with(Kind::Machine, json!("2G"))), (None, &cloned), (Some(&old), &cloned)]
    {
        assert_eq!(refused(Kind::Machine, before, new), [""; 0]);
    }
}
