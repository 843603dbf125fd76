//! What the gateway reads from vCenter and from its clients.

use std::{sync::LazyLock, time::Instant};

use mooring_proto::v1::{ErrorReason, VmIdentity, lookup_virtual_machine_response::Answer};
use mooring_syntax::bios_uuid::byte_swapped;
use mooring_vsphere::{UpdateSet, escape_name};
use vcenter_gateway::{
    identity::Identity,
    inventory::Inventory,
    locator::Locators,
    lookup::{Findings, Verdict, judge},
};

/// The first reply of the lab's vCenter, with one running VM.
const INVENTORY: &[u8] = include_bytes!("../cases/soap/inventory.xml");

fn load(reply: &[u8]) -> Option<Inventory> {
    let (updates, now) = (UpdateSet::decode(reply).ok()??.updates, Instant::now());
    let mut inventory = Inventory::new("vcenter", "group-d1", now);
    let mut effects = inventory.apply(&updates, now);
    inventory.caught_up(now, &mut effects);
    Some(inventory)
}

/// Whatever vCenter says, each VM that it lists can be shown, and none is taken for absent.
pub fn soap(reply: &[u8]) {
    let Some(inventory) = load(reply) else { return };
    for vm in inventory.vms() {
        assert_eq!(inventory.render(vm).reference, &*vm.id);
        inventory.conflicts(vm);
        let identity =
            Identity { uuids: vm.uuids, reference: Some(vm.id.to_string()), vcenter: None };
        let verdict = judge(&inventory, &identity.into(), &Findings::new());
        assert!(!matches!(verdict, Verdict::Answer(Answer::Absent(_))), "{} is absent", vm.id);
    }
    inventory.described_tasks().for_each(|task| assert_eq!(task.render().reference, &*task.id));
    // Places can form a cycle.
    let _ = Locators::new(&inventory, "datacenter", "").pool("pool", "*/Resources");
}

/// A locator finds something that its own path finds too, or the error names the field.
pub fn locator(input: &[u8]) {
    static KNOWN: LazyLock<Inventory> = LazyLock::new(|| load(INVENTORY).expect("a usable seed"));
    let text = String::from_utf8_lossy(input);
    let (datacenter, text) = text.split_once('\n').unwrap_or(("", &text));
    let locators = Locators::new(&KNOWN, "datacenter", datacenter);
    let kinds = [
        Locators::folder,
        Locators::pool,
        Locators::datastore,
        Locators::compute_cluster,
        Locators::network,
    ];
    let places = kinds.map(|find| {
        let place = find(&locators, "field", text)?;
        assert_eq!(find(&locators, "field", &KNOWN.path_of(&place.id))?.id, place.id);
        Ok(())
    });
    let vm = locators.vm("field", text).map(|vm| {
        let path = format!(
            "{}/{}",
            KNOWN.path_of(vm.folder.as_deref().unwrap_or_default()),
            escape_name(&vm.name)
        );
        assert_eq!(locators.vm("field", &path).map(|again| &again.id), Ok(&vm.id));
    });
    for problem in places.into_iter().chain([vm]).filter_map(Result::err) {
        use ErrorReason::*;
        assert!(matches!(problem.reason(), LocatorNotFound | LocatorAmbiguous | InvalidArgument));
        assert!(matches!(&*problem.metadata["field"], "field" | "datacenter"), "{problem:?}");
    }
}

/// What is taken for a UUID holds exactly its digits, and matches in either byte order.
pub fn uuid(input: &[u8]) {
    let text = String::from_utf8_lossy(input).into_owned();
    let by_reference =
        Identity::parse(Some(&VmIdentity { reference: text.clone(), ..Default::default() }));
    assert!(
        by_reference.is_err()
            || by_reference.is_ok_and(|id| id.reference.is_some_and(|id| id.is_ascii()))
    );

    let Ok(identity) =
        Identity::parse(Some(&VmIdentity { bios_uuid: text.clone(), ..Default::default() }))
    else {
        return;
    };
    let bios = identity.uuids.bios.expect("an identity with nothing in it was accepted");
    let digits = text.trim().to_lowercase().replace("urn:uuid:", "").replace(['-', '{', '}'], "");
    assert_eq!(digits, bios.simple().to_string());
    let mut swapped = identity.uuids;
    swapped.bios = Some(byte_swapped(bios));
    assert!(identity.uuids.all_in(&swapped));
}
