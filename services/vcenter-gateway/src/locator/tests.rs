use proptest::prelude::*;

use super::*;
use crate::fixtures::*;

fn world() -> World {
    let folders = |vms, nets| {
        vec![("vmFolder", pointer("Folder", vms)), ("networkFolder", pointer("Folder", nets))]
    };
    World::with(&[
        place("Datacenter:dc-1", "dc", "root", folders("vms", "nets")),
        place("Folder:nets", "network", "dc-1", vec![]),
        place("Folder:not-for-vms", "k8s", "nets", vec![]),
        place("Network:net-1", "vlan 192.0.2.0%2f24", "nets", vec![]),
        place(
            "DistributedVirtualPortgroup:pg-1",
            "nsx",
            "nets",
            vec![("config.segmentId", text("/infra/segments/a"))],
        ),
        vm_folder("old-1", "old", "vms"),
        vm_folder("old-2", "old", "k8s"),
        place("Folder:region", "europe", "root", vec![]),
        place("Datacenter:dc-2", "far", "region", folders("far-vms", "far-nets")),
        vm_folder("far-vms", "vm", "dc-2"),
        vm_folder("far-k8s", "k8s", "far-vms"),
        vm("vm-1", 1, 2),
    ])
}

fn outcome<T: Located>(result: Result<&T, Problem>) -> String {
    match result {
        Ok(found) => found.id().to_string(),
        Err(problem) => format!("{} {}", problem.reason().wire_name(), problem.metadata["field"]),
    }
}

#[test]
fn folders_resolve_within_their_datacenter() {
    let world = world();
    for (datacenter, locator, expected) in [
        ("dc", "", "vms"),
        ("dc", "k8?", "k8s"),
        ("far", "k8?", "far-k8s"),
        ("/europe/far", "vm/k8s", "far-k8s"),
        ("Datacenter:dc-2", "./k8s/", "far-k8s"),
        ("dc", "k8s/old", "old-2"),
        ("dc", "/dc/vm/old", "old-1"),
        ("dc", "/dc/*/*/old", "old-2"),
        ("dc", "old", "LOCATOR_AMBIGUOUS folder"),
        ("dc", "/vm/old", "LOCATOR_NOT_FOUND folder"),
        ("dc", "/", "LOCATOR_NOT_FOUND folder"),
        ("dc", "Folder:not-for-vms", "LOCATOR_NOT_FOUND folder"),
        ("dc", "Datastore:old-1", "LOCATOR_NOT_FOUND folder"),
        ("", "old", "LOCATOR_AMBIGUOUS datacenter"),
        ("", "/europe/far/vm/k8s", "far-k8s"),
        ("typo", "Folder:old-1", "old-1"),
    ] {
        let found =
            Locators::new(&world.inventory, "datacenter", datacenter).folder("folder", locator);
        assert_eq!(outcome(found), expected, "{locator:?} in {datacenter:?}");
    }
}

#[test]
fn networks_and_vms_have_further_spellings() {
    let world = world();
    let locators = Locators::new(&world.inventory, "datacenter", "dc");
    for (locator, id) in [
        ("vlan 192.0.2.0/24", "net-1"),
        ("/dc/network/vlan 192.0.2.0%2F24", "net-1"),
        ("/infra/segments/a", "pg-1"),
    ] {
        assert_eq!(outcome(locators.network("network", locator)), id, "{locator}");
    }
    assert_eq!(outcome(locators.vm("template", &uuid(2).to_string())), "vm-1");
    assert_eq!(
        outcome(locators.vm("template", &uuid(1).to_string())),
        "LOCATOR_NOT_FOUND template"
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_folder_s_path_leads_back_to_it(names in prop::collection::vec(r"[a/%\\ é2f:]{1,5}", 1..4)) {
        let id = |depth: usize| if depth == 0 { "k8s".to_owned() } else { format!("f-{depth}") };
        let chain = names.iter().enumerate().map(|(i, name)| vm_folder(&id(i + 1), &escape_name(name), &id(i)));
        let world = World::with(&chain.collect::<Vec<_>>());
        let path = world.inventory.path_of(&id(names.len()));
        let found = Locators::new(&world.inventory, "datacenter", "").folder("folder", &path);
        prop_assert_eq!(outcome(found), id(names.len()));
    }
}
