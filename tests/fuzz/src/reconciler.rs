//! What the reconciler reads from stored objects and from the API server.

use mooring_api::{
    stored::{
        annotations,
        keeper::Keeper,
        ledger::Ledger,
        policy::Policy,
        trust::{FirstCertificates, Trust},
        vm_record::VmRecord,
    },
    v1beta2::{VSphereCluster, VSphereVM},
};
use mooring_limits::Budget;
use serde_json::Value;

/// Each line is `NAME=VALUE`. What can be read is stored again with the same meaning.
pub fn annotations(input: &[u8]) {
    let (mut cluster, mut vm) = (VSphereCluster::default(), VSphereVM::default());
    for (name, value) in
        String::from_utf8_lossy(input).lines().filter_map(|line| line.split_once('='))
    {
        let key = format!("{}{name}", annotations::PREFIX);
        annotations::set(&mut cluster, &key, value);
        annotations::set(&mut vm, &key, value);
        if let Ok(keeper) = value.parse::<Keeper>() {
            assert_eq!(keeper.to_string().parse::<Keeper>().ok(), Some(keeper));
        }
    }
    if let Ok(record) = VmRecord::of(&vm) {
        record.store(&mut vm);
        assert_eq!(VmRecord::of(&vm).ok(), Some(record));
    }

    let mut copy = VSphereCluster::default();
    let ledger = Ledger::of(&cluster);
    for entry in ledger.all() {
        annotations::set(&mut copy, &entry.key(), entry.value());
    }
    assert!(Ledger::of(&copy).all().iter().all(|entry| ledger.all().contains(entry)));
    assert_eq!(Ledger::of(&copy).all().is_empty(), ledger.all().is_empty());
    if let Some(first) = FirstCertificates::of(&cluster) {
        first.store(&mut copy);
        assert_eq!(FirstCertificates::of(&copy), Some(first));
    }

    // Only these very words unlock what is unsafe.
    let says = |key, word: &str| {
        annotations::get(&cluster, key).is_some_and(|it| it.trim().eq_ignore_ascii_case(word))
    };
    assert_eq!(
        Policy::of(&cluster).skip_certificate_check,
        says(annotations::CERTIFICATE_CHECK, "skip")
    );
    assert!(Trust::of(&cluster).thumbprints.iter().all(|pin| !pin.is_empty()));
}

/// An answer is JSON, and has either every object, in the version asked for, or none.
pub fn conversion(review: &[u8]) {
    let mut memory = Budget::new("webhook requests", 64 << 20).open("fuzzer");
    let Ok(answer) = cluster_api_reconciler::webhooks::convert(review, &mut memory) else { return };
    // A review may nest deeper, or hold larger numbers, than a tree can.
    let Ok(review) = serde_json::from_slice::<Value>(review) else { return };
    let (request, answer) =
        (&review["request"], serde_json::from_slice::<Value>(&answer).expect("JSON"));
    let (Some(objects), response) = (request["objects"].as_array(), &answer["response"]) else {
        return;
    };
    let converted = response["convertedObjects"].as_array().expect("a list");
    assert_eq!(response["uid"], request["uid"]);
    assert_eq!(
        converted.len(),
        if response["result"]["status"] == "Success" { objects.len() } else { 0 }
    );
    for (old, new) in objects.iter().zip(converted) {
        assert_eq!(
            (&new["apiVersion"], &new["kind"]),
            (&request["desiredAPIVersion"], &old["kind"])
        );
        assert_eq!(new["metadata"]["finalizers"], old["metadata"]["finalizers"]);
    }
}
