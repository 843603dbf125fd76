use std::sync::Arc;

use mooring_api::stored::vm_record::{Stage, VmRecord};

use crate::{
    fixtures::*,
    rules::permit::{Chain, claim},
    state::Family,
};

/// A Machine whose owner has this uid is seen, by a VSphereVM with that record.
fn reviewed(
    record: VmRecord,
    owner: Option<&str>,
    is_deleting: bool,
    chain: Option<Chain>,
) -> (VmRecord, bool) {
    let mut machine = machine("m");
    if let Some(uid) = owner {
        owned_by(&mut machine, "MachineSet");
        machine.metadata.owner_references.as_mut().unwrap()[0].uid = uid.into();
    }
    if is_deleting {
        delete(&mut machine);
    }
    reviewed_in(&Family { machine: Some(Arc::new(machine)), ..Family::default() }, record, chain)
}

fn reviewed_in(family: &Family, mut record: VmRecord, chain: Option<Chain>) -> (VmRecord, bool) {
    let vm = vm(&vsphere_machine(family.machine.as_ref().unwrap()), &record);
    claim::review(&vm, &mut record, family, chain.as_ref());
    let is_in_question = claim::is_in_question(&vm, &record, family);
    (record, is_in_question)
}

fn claimed() -> VmRecord {
    VmRecord { machine_owner: Some("set".into()), ..record(Stage::Provisioned) }
}

fn restored() -> VmRecord {
    VmRecord { seen_by: Some("original".into()), ..claimed() }
}

fn collected(record: VmRecord) -> VmRecord {
    VmRecord { collected: Some("uid-of-m".into()), ..record }
}

fn gone() -> Option<Chain> {
    Some(Chain::Gone("MachineSet c".into()))
}

#[test]
fn a_copy_gets_its_claim_only_under_whole_owners() {
    assert_eq!(reviewed(restored(), Some("new"), false, None), (restored(), true));
    assert_eq!(reviewed(restored(), None, false, gone()), (restored(), true));
    let granted = VmRecord {
        claimed_by: Some("uid-of-m".into()),
        machine_owner: Some("new".into()),
        ..restored()
    };
    for is_deleting in [false, true] {
        assert_eq!(
            reviewed(restored(), Some("new"), is_deleting, Some(Chain::Whole)),
            (granted.clone(), false)
        );
    }
}

#[test]
fn a_deletion_under_an_owner_that_was_never_seen_whole_is_a_collection() {
    assert_eq!(reviewed(claimed(), Some("set"), true, gone()), (claimed(), false));
    let stale = Some(Chain::Stale("MachineDeployment d".into()));
    for (record, owner, chain) in [
        (restored(), Some("set"), gone()),
        (claimed(), Some("old"), gone()),
        (claimed(), None, gone()),
        (claimed(), Some("set"), stale),
    ] {
        assert_eq!(reviewed(record.clone(), owner, true, chain), (collected(record), false));
    }
    // The VM may yet show that CAPV cloned it for this object.
    assert_eq!(reviewed(VmRecord::default(), Some("set"), true, gone()).0, VmRecord::default());
}

#[test]
fn mending_the_owners_does_not_undo_a_collection_and_a_new_machine_does() {
    let before = collected(claimed());
    assert_eq!(
        reviewed(before.clone(), Some("set"), true, Some(Chain::Whole)),
        (before.clone(), false)
    );
    assert_eq!(reviewed(before.clone(), Some("set"), false, None), (before.clone(), true));
    assert_eq!(reviewed(before, Some("set"), false, Some(Chain::Whole)), (claimed(), false));
}

#[test]
fn a_copy_that_first_meets_an_owned_cluster_in_its_deletion_is_collected_for_good() {
    let mut cluster = cluster();
    owned_by(&mut cluster, "Platform");
    delete(&mut cluster);
    let family = Family {
        machine: Some(Arc::new(machine("m"))),
        cluster: Some(Arc::new(cluster)),
        ..Family::default()
    };
    let unverified = || Some(Chain::Unverified("Platform p".into()));
    let noted = (collected(restored()), false);
    assert_eq!(reviewed_in(&family, restored(), unverified()), noted);
    assert_eq!(reviewed_in(&family, restored(), gone()), noted);
    assert_eq!(reviewed_in(&family, collected(restored()), Some(Chain::Whole)), noted);
    assert_eq!(reviewed_in(&family, claimed(), unverified()).0.collected, None);
}

#[test]
fn another_owner_is_read_before_it_is_noted() {
    let unowned = record(Stage::Provisioned);
    assert_eq!(reviewed(claimed(), Some("other"), false, None), (claimed(), true));
    assert_eq!(reviewed(claimed(), None, true, None), (claimed(), true));
    assert_eq!(reviewed(claimed(), None, false, None), (unowned.clone(), false));
    assert_eq!(reviewed(unowned, Some("set"), false, None), (claimed(), false));
}
