//! Stories told to an inventory, each with the answer that it must lead to.

mod properties;

use mooring_proto::v1::{
    ErrorReason, Problem, absent::Evidence, lookup_virtual_machine_response::Answer,
};
use mooring_vsphere::{ObjectUpdate, UpdateKind};

use super::*;
use crate::{
    fixtures::*,
    identity::Uuids,
    inventory::{CloneTarget, TaskKind},
};

/// The VM in question has BIOS UUID 1 and instance UUID 2, and was last `vm-1`.
fn ours() -> ObjectUpdate {
    vm("vm-1", 1, 2)
}

fn question() -> Question {
    let uuids = Uuids { bios: Some(uuid(1)), instance: Some(uuid(2)) };
    let identity = Identity { uuids, reference: Some("vm-1".into()), vcenter: None };
    Question { folder: "/dc/vm/k8s".into(), ..identity.into() }
}

/// What a healthy vCenter without the VM says.
fn nothing_there(probe: &Probe) -> Finding {
    match probe {
        Probe::ByBiosUuid(_) | Probe::ByInstanceUuid(_) => Finding::Matches(Vec::new()),
        Probe::Vm(_) => Finding::NotFound,
        Probe::Folder(_) => Finding::Exists(Uuids::default()),
    }
}

fn answer_with(world: &World, question: &Question, vcenter: impl Fn(&Probe) -> Finding) -> String {
    let mut verdict = judge(&world.inventory, question, &Findings::new());
    if let Verdict::Needs(probes) = verdict {
        let findings = probes.iter().map(|probe| (probe.clone(), vcenter(probe))).collect();
        verdict = judge(&world.inventory, question, &findings);
    }
    let Verdict::Answer(answer) = verdict else { panic!("one round of probes should do") };
    match answer {
        Answer::Present(present) => format!("present {}", present.vm.unwrap().reference),
        Answer::Ambiguous(ambiguous) => format!("ambiguous {}", ambiguous.candidates.len()),
        Answer::Unknown(unknown) => unknown.cause.unwrap().reason().wire_name().to_owned(),
        Answer::Absent(absent) => match absent.evidence.unwrap() {
            Evidence::Destroyed(_) => "destroyed".to_owned(),
            Evidence::Missing(missing) => {
                format!("missing {:?}", missing.doubts().collect::<Vec<_>>())
            }
        },
    }
}

fn answer(world: &World) -> String {
    answer_with(world, &question(), nothing_there)
}

#[test]
fn what_is_in_the_inventory_decides() {
    let orphaned = modify("vm-1", vec![("runtime.connectionState", text("orphaned"))]);
    let unseen_destroy = task("t", "destroy", "vm-1", "success");
    for (inventory, expected) in [
        (vec![ours()], "present vm-1"),
        (vec![vm("vm-7", 1, 2), vm("vm-1", 8, 9)], "present vm-7"),
        (vec![ours(), vm("vm-0", 1, 2)], "present vm-1"),
        (vec![ours(), vm("vm-7", 1, 9)], "present vm-1"),
        (vec![vm("vm-7", 1, 2), vm("vm-8", 1, 2)], "ambiguous 2"),
        (vec![vm("vm-7", 1, 9)], "ambiguous 1"),
        (vec![vm("vm-7", 9, 2)], "ambiguous 1"),
        (vec![ours(), orphaned], "VM_INACCESSIBLE"),
        (vec![veiled_vm("vm-1"), vm("vm-7", 1, 2)], "VM_INACCESSIBLE"),
        (vec![veiled_vm("vm-7")], "UNIDENTIFIABLE_VM"),
        (vec![vm("vm-7", 8, 9), veiled_vm("vm-7")], "missing []"),
        (vec![vm("vm-1", 8, 9)], "missing []"),
        (vec![unseen_destroy.clone()], "destroyed"),
        (vec![vm("vm-1", 8, 9), unseen_destroy], "missing []"),
    ] {
        assert_eq!(answer(&World::with(&inventory)), expected, "{inventory:?}");
    }
}

#[test]
fn any_probe_can_stand_in_the_way_of_missing() {
    let failed = |reason| Finding::Failed(Problem::new(reason, ""));
    let exists = |bios| Finding::Exists(Uuids { bios, instance: None });
    let (reference, folder) = (|| Probe::Vm("vm-1".into()), || Probe::Folder("k8s".into()));
    let swapped = mooring_syntax::bios_uuid::byte_swapped(uuid(1));
    for (probe, finding, expected) in [
        (
            Probe::ByInstanceUuid(uuid(2)),
            Finding::Matches(vec!["vm-7".into()]),
            "INVENTORY_NOT_CURRENT",
        ),
        (
            Probe::ByBiosUuid(swapped),
            Finding::Matches(vec!["vm-7".into()]),
            "INVENTORY_NOT_CURRENT",
        ),
        (
            Probe::ByBiosUuid(uuid(1)),
            failed(ErrorReason::VcenterUnreachable),
            "VCENTER_UNREACHABLE",
        ),
        (reference(), exists(Some(uuid(1))), "INVENTORY_NOT_CURRENT"),
        (reference(), exists(None), "VM_INACCESSIBLE"),
        (reference(), exists(Some(uuid(9))), "missing []"),
        (reference(), failed(ErrorReason::PermissionDenied), "PERMISSION_DENIED"),
        (folder(), failed(ErrorReason::PermissionDenied), "FOLDER_UNREADABLE"),
        (folder(), Finding::NotFound, "missing []"),
    ] {
        let vcenter =
            |asked: &Probe| if *asked == probe { finding.clone() } else { nothing_there(asked) };
        assert_eq!(answer_with(&World::with(&[]), &question(), vcenter), expected, "{probe:?}");
    }
}

#[test]
fn a_late_destroy_task_is_never_taken_for_an_unregistration() {
    let mut world = World::with(&[ours()]);
    world.hears(&[leave("vm-1")]);
    world.is_quiet_for(2);
    assert_eq!(answer(&world), "INVENTORY_NOT_CURRENT");
    world.hears(&[task("t", "destroy", "vm-1", "running")]);
    world.is_quiet_for(600);
    assert_eq!(answer(&world), "INVENTORY_NOT_CURRENT");
    assert!(!world.inventory.awaits_silence());
    assert!(world.hears(&[task("t", "destroy", "vm-1", "success")]).removed.contains("vm-1"));
    assert_eq!(answer(&world), "destroyed");
}

#[test]
fn how_a_vm_left_is_remembered_until_it_returns() {
    let host_leaves = update(UpdateKind::Leave, "HostSystem:host-1", Vec::new());
    for (story, expected) in [
        (vec![leave("vm-1")], "missing [Unregistered]"),
        (vec![task("t", "relocate", "vm-1", "running"), leave("vm-1")], "missing [Migrated]"),
        (vec![task("t", "destroy", "vm-1", "error"), leave("vm-1")], "missing []"),
        (vec![task("t", "destroy", "vm-1", "success")], "destroyed"),
    ] {
        let mut world = World::with(&[ours()]);
        world.hears(&story);
        world.is_quiet_for(5);
        assert_eq!(answer(&world), expected);
        world.rebuilds("vcenter", &[]);
        assert_eq!(answer(&world), expected);

        world.hears(&[vm("vm-7", 1, 2)]);
        assert_eq!(answer(&world), "present vm-7");
        world.rebuilds("vcenter", &[]);
        assert_eq!(answer(&world), "missing []", "it vanished during a break");
        world.hears(std::slice::from_ref(&host_leaves));
        assert_eq!(answer(&world), "missing [HostGone]");
    }
}

#[test]
fn a_destroy_is_forgotten_after_an_hour_or_with_its_vcenter() {
    for forget in [
        |world: &mut World| drop(world.is_quiet_for(3601)),
        |world: &mut World| world.rebuilds("other", &[]),
    ] {
        let mut world = World::with(&[ours()]);
        world.rebuilds("vcenter", &[task("t", "destroy", "vm-1", "success")]);
        world.hears(&[update(UpdateKind::Leave, "Task:t", Vec::new())]);
        assert_eq!(answer(&world), "destroyed");
        forget(&mut world);
        assert_eq!(answer(&world), "missing []");
    }
}

#[test]
fn once_the_original_is_destroyed_no_copy_takes_its_place() {
    for (copy, expected) in [
        (vm("vm-7", 1, 9), "destroyed"),
        (vm("vm-7", 1, 2), "ambiguous 1"),
        (vm("vm-7", 9, 2), "ambiguous 1"),
    ] {
        let mut world = World::with(&[ours(), copy]);
        world.hears(&[task("t", "destroy", "vm-1", "success")]);
        assert_eq!(answer(&world), expected);
    }
}

#[test]
fn a_vm_that_a_failed_clone_took_away_is_not_doubted() {
    for (end, expected) in [("error", "missing []"), ("success", "missing [Unregistered]")] {
        let mut world = World::with(&[]);
        world.hears(&[task("t", "clone", "vm-0", "running"), ours()]);
        world.hears(&[leave("vm-1")]);
        world.is_quiet_for(30);
        assert_eq!(answer(&world), "INVENTORY_NOT_CURRENT");
        world.hears(&[task("t", "clone", "vm-0", end)]);
        assert_eq!(answer(&world), expected);
    }
}

#[test]
fn only_clones_that_could_be_ours_hold_the_answer_up() {
    // When the task shows, its source, the instance UUID that it is known to make.
    for (after, source, known, expected) in [
        (0, "vm-0", None, "CLONE_PENDING"),
        (59, "vm-0", None, "CLONE_PENDING"),
        (61, "vm-0", None, "missing []"),
        (0, "vm-9", None, "missing []"),
        (0, "vm-0", Some(7), "missing []"),
        (61, "vm-9", Some(2), "CLONE_PENDING"),
    ] {
        let mut world = World::with(&[vm("vm-0", 10, 11)]);
        let clone = UnresolvedClone { template: "name-of-vm-0".into(), known_since: world.now };
        let question = Question { unresolved_clone: Some(clone), ..question() };
        world.is_quiet_for(after);
        world.hears(&[task("t", "clone", source, "running")]);
        if let Some(instance) = known {
            let target = CloneTarget {
                instance_uuid: uuid(instance),
                folder: "k8s".into(),
                name: "name-of-vm-5".into(),
            };
            world.inventory.expect_task("t", TaskKind::Clone, source, Some(target), world.now);
            // What our own clone of another VM is making is no unidentifiable VM.
            world.hears(&[veiled_vm("vm-5")]);
        }
        assert_eq!(
            answer_with(&world, &question, nothing_there),
            expected,
            "{after} {source} {known:?}"
        );
    }
}

#[test]
fn a_vm_is_not_present_before_its_clone_has_ended() {
    let mut world = World::with(&[task("t", "clone", "vm-0", "running")]);
    let clone = UnresolvedClone { template: "typo".into(), known_since: world.now };
    let question = Question { unresolved_clone: Some(clone), ..question() };
    world.hears(&[ours()]);
    world.is_quiet_for(10);
    assert_eq!(answer_with(&world, &question, nothing_there), "CLONE_PENDING");
    let effects = world
        .hears(&[task("t", "clone", "vm-0", "success"), task("later", "clone", "vm-0", "running")]);
    assert!(effects.surroundings);
    assert_eq!(answer_with(&world, &question, nothing_there), "present vm-1");
}

fn by_bios_alone() -> Question {
    Identity { uuids: Uuids { bios: Some(uuid(1)), instance: None }, ..Identity::default() }.into()
}

#[test]
fn with_no_folder_known_any_unidentifiable_vm_may_be_the_one() {
    let world = World::with(&[veiled_vm("vm-7"), vm_folder("other", "other", "vms")]);
    let by_instance =
        Identity { uuids: Uuids { bios: None, instance: Some(uuid(2)) }, ..Identity::default() };
    for (question, expected) in [
        (by_bios_alone(), "UNIDENTIFIABLE_VM"),
        (Question { datacenter: "dc".into(), ..by_bios_alone() }, "UNIDENTIFIABLE_VM"),
        (Question { folder: "other".into(), ..by_bios_alone() }, "missing []"),
        (by_instance.into(), "missing []"),
    ] {
        assert_eq!(answer_with(&world, &question, nothing_there), expected, "{question:?}");
    }
}

#[test]
fn a_bios_uuid_alone_does_not_select_a_marked_copy() {
    let mark = xml(&format!("<val><value>{}</value></val>", crate::mark::encode(uuid(2), "me")));
    let marked = modify("vm-7", vec![(r#"config.extraConfig["mooring.mark"]"#, mark)]);
    for (instance, hint, expected) in
        [(9, None, "ambiguous 1"), (9, Some("vm-7"), "present vm-7"), (2, None, "present vm-7")]
    {
        let mut question = by_bios_alone();
        question.identity.reference = hint.map(str::to_owned);
        let world = World::with(&[vm("vm-7", 1, instance), marked.clone()]);
        assert_eq!(answer_with(&world, &question, nothing_there), expected);
    }
}

#[test]
fn the_end_of_a_marked_copy_says_nothing_of_the_original() {
    let mark = xml(&format!("<val><value>{}</value></val>", crate::mark::encode(uuid(2), "me")));
    let marked = modify("vm-7", vec![(r#"config.extraConfig["mooring.mark"]"#, mark)]);
    for (instance, expected) in [(9, "missing []"), (2, "destroyed")] {
        let mut world = World::with(&[vm("vm-7", 1, instance), marked.clone()]);
        world.hears(&[task("t", "destroy", "vm-7", "success")]);
        assert_eq!(answer_with(&world, &by_bios_alone(), nothing_there), expected);
    }
}

#[test]
fn a_break_in_the_watch_erases_no_doubt() {
    let mut world = World::with(&[ours()]);
    world.rebuilds("vcenter", &[task("t", "relocate", "vm-1", "success")]);
    assert_eq!(answer(&world), "missing [Migrated]");

    let mut world = World::with(&[ours()]);
    world.hears(&[leave("vm-1")]);
    world.rebuilds("vcenter", &[]);
    world.is_quiet_for(5);
    assert_eq!(answer(&world), "missing [Unregistered]");
}
