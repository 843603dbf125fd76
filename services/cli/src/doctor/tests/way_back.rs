use k8s_openapi::{ByteString, api::core::v1::Secret};

use super::*;
use crate::doctor::capv::way_back::{self, Holdings};

fn obstacles(stage: &str, change: impl FnOnce(&mut Case)) -> String {
    obstacles_with(stage, &Holdings::default(), change)
}

fn obstacles_with(stage: &str, holdings: &Holdings, change: impl FnOnce(&mut Case)) -> String {
    let mut case = Case::healthy();
    case.vm["metadata"]["name"] = "m".into();
    let record = json!({"stage": stage, "instanceUuid": UUID}).to_string();
    case.vm["metadata"]["annotations"] = json!({annotations::VM_RECORD: record});
    change(&mut case);
    summary(case.judge(|group| way_back::findings(group, &case.seen, holdings)))
}

#[test]
fn only_a_clone_that_may_be_under_way_holds_up_a_return() {
    let stages = ["notAttempted", "attempted", "cloned", "provisioned"];
    assert_eq!(stages.map(|stage| obstacles(stage, |_| ())), ["", "CloneUnfinished!", "", ""]);
}

#[test]
fn a_vm_that_mooring_spares_and_capv_would_not_is_an_obstacle() {
    let found = |change: &dyn Fn(&mut Case)| obstacles("provisioned", change);
    let mark = |case: &mut Case, key: &str| case.vm["metadata"]["annotations"][key] = "true".into();
    let delete_vm =
        |case: &mut Case| case.vm["metadata"]["deletionTimestamp"] = json!(minutes_ago(1));
    let stop = |case: &mut Case| case.vm_is(present(|vm| vm.set_power_state(PowerState::Off)));
    assert_eq!(found(&|case| mark(case, annotations::STAND_IN)), "GhostMachine!");
    assert_eq!(found(&|case| mark(case, annotations::ABANDON_VM)), "VMAbandoned!");
    assert_eq!(found(&delete_vm), "GhostMachine!");
    assert_eq!(found(&stop), "PoweredOff!");
    let paused = found(&|case| {
        stop(case);
        mark(case, PAUSED);
    });
    assert_eq!(paused, "");

    let deleting = |vm: Answer| {
        obstacles("provisioned", |case| {
            delete_vm(case);
            case.deleting("WaitingForInfrastructureDeletion", 1);
            case.vm_is(vm);
        })
    };
    assert_eq!(deleting(present(|_| ())), "");
    assert_eq!(deleting(absent(Evidence::Destroyed(Destroyed::default()))), "");
    assert_eq!(deleting(absent(Evidence::Missing(Missing::default()))), "VMUncertain!");
}

#[test]
fn trust_must_be_in_the_one_form_that_capv_reads() {
    let with = |thumbprint: Option<&str>, bundle: &str| {
        obstacles("provisioned", |case| {
            case.vsphere_cluster["spec"]["thumbprint"] = json!(thumbprint);
            case.vsphere_cluster["metadata"]["annotations"][annotations::CA_BUNDLE] = bundle.into();
        })
    };
    assert_eq!(with(Some("0A:FF"), "pem"), "");
    assert_eq!(with(None, "pem"), "CertificateNotVerified!");
    for pin in ["0a:ff", "0AFF", "0A:FF\n", "0A:"] {
        assert_eq!(with(Some(pin), ""), "ThumbprintSpelling!", "{pin}");
    }
}

#[test]
fn a_secret_must_be_one_cluster_s_and_hold_nothing_extra() {
    let with = |owners: usize, password: &str| {
        let owner = json!({"apiVersion": "v", "kind": "VSphereCluster", "name": "v", "uid": "u"});
        let mut secret: Secret =
            parse(&json!({"metadata": {"ownerReferences": vec![owner; owners]}})).remove(0);
        let data = [("username", "me"), ("password", password)];
        secret.data = Some(data.map(|(key, value)| (key.into(), ByteString(value.into()))).into());
        obstacles_with("provisioned", &Holdings { secret: Some(secret), claims: vec![] }, |_| ())
    };
    assert_eq!(with(1, "secret "), "");
    assert_eq!(with(2, "secret\n"), "SecretShared!, SecretUntrimmed!");
}

#[test]
fn capv_must_arrive_at_the_names_of_the_vm_and_of_its_claims() {
    let renamed = |case: &mut Case| {
        case.vsphere_machine["spec"]["naming"] = json!({"template": "new-{{ .machine.name }}"})
    };
    assert_eq!(obstacles("provisioned", renamed), "NameDiffers!");

    let with_claim = |name: &str| {
        let metadata =
            json!({"name": name, "finalizers": [mooring_api::finalizers::ADDRESS_CLAIM]});
        let holdings =
            Holdings { secret: None, claims: parse(&json!({"metadata": metadata, "spec": {}})) };
        obstacles_with("provisioned", &holdings, |case| {
            let pool = json!({"apiGroup": "g", "kind": "K", "name": "p"});
            case.vm["spec"]["network"]["devices"] =
                json!([{"networkName": "n", "addressesFromPools": [pool]}]);
        })
    };
    assert_eq!(["m-0-0", "m-0-1", "gone-0-0"].map(with_claim), ["", "ClaimHeld!", "ClaimHeld!"]);
}
