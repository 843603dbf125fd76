//! A small vCenter for unit tests, fed to an inventory as the property collector would.

use std::time::{Duration, Instant};

use mooring_vsphere::{Change, ChangeOp, Element, Fault, ObjectRef, ObjectUpdate, UpdateKind};
use proptest::test_runner::{Config, RngSeed};
use uuid::Uuid;

use crate::inventory::{Effects, Inventory};

/// Property tests run the same cases every time.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(443), failure_persistence: None, ..Config::default() }
}

/// Those of a gateway with no flags.
pub fn limits() -> crate::access::Limits {
    <crate::Flags as clap::Parser>::parse_from(["vcenter-gateway"]).options.limits
}

/// A UUID that differs from its own other byte order.
pub fn uuid(number: u8) -> Uuid {
    Uuid::from_u128((0x4201_0203 << 96) | u128::from(number))
}

pub fn text(value: impl ToString) -> Element {
    Element::leaf("val", value)
}

pub fn pointer(kind: &str, id: &str) -> Element {
    Element::pointing_to("val", &ObjectRef::new(kind, id))
}

pub fn xml(document: &str) -> Element {
    Element::parse(document).unwrap()
}

/// `object` is `Type:id`.
pub fn update(kind: UpdateKind, object: &str, values: Vec<(&str, Element)>) -> ObjectUpdate {
    let (type_name, id) = object.split_once(':').unwrap();
    let change = |(path, value): (&str, _)| Change {
        path: path.into(),
        op: ChangeOp::Assign,
        value: Some(value),
    };
    let changes = values.into_iter().map(change).collect();
    ObjectUpdate {
        kind,
        object: ObjectRef::new(type_name, id),
        changes,
        missing: Vec::new(),
        memory: None,
    }
}

pub fn place(
    object: &str,
    name: &str,
    parent: &str,
    mut more: Vec<(&str, Element)>,
) -> ObjectUpdate {
    more.extend([("name", text(name)), ("parent", pointer("Folder", parent))]);
    update(UpdateKind::Enter, object, more)
}

pub fn vm_folder(id: &str, name: &str, parent: &str) -> ObjectUpdate {
    let types = xml("<val><string>Folder</string><string>VirtualMachine</string></val>");
    place(&format!("Folder:{id}"), name, parent, vec![("childType", types)])
}

/// A VM whose configuration cannot be read, in the folder `k8s`.
pub fn veiled_vm(id: &str) -> ObjectUpdate {
    place(
        &format!("VirtualMachine:{id}"),
        &format!("name-of-{id}"),
        "k8s",
        vec![
            ("runtime.connectionState", text("connected")),
            ("runtime.powerState", text("poweredOff")),
            ("runtime.host", pointer("HostSystem", "host-1")),
        ],
    )
}

pub fn vm(id: &str, bios: u8, instance: u8) -> ObjectUpdate {
    let mut vm = veiled_vm(id);
    let uuids =
        vec![("config.uuid", text(uuid(bios))), ("config.instanceUuid", text(uuid(instance)))];
    vm.changes.extend(modify(id, uuids).changes);
    vm
}

pub fn modify(id: &str, values: Vec<(&str, Element)>) -> ObjectUpdate {
    update(UpdateKind::Modify, &format!("VirtualMachine:{id}"), values)
}

pub fn withhold(id: &str, path: &str) -> ObjectUpdate {
    let fault =
        Fault { kind: "NoPermission".into(), message: String::new(), detail: Box::default() };
    ObjectUpdate { missing: vec![(path.into(), fault)], ..modify(id, Vec::new()) }
}

pub fn leave(id: &str) -> ObjectUpdate {
    update(UpdateKind::Leave, &format!("VirtualMachine:{id}"), Vec::new())
}

/// `method` is such as `destroy`, and `state` is `running`, `success` or `error`.
pub fn task(id: &str, method: &str, vm: &str, state: &str) -> ObjectUpdate {
    let info = Element::new("val")
        .field("descriptionId", format!("VirtualMachine.{method}"))
        .reference("entity", &ObjectRef::vm(vm))
        .field("state", state);
    update(UpdateKind::Enter, &format!("Task:{id}"), vec![("info", info)])
}

/// An inventory with a clock. It starts with `/dc/vm/k8s` and a connected host.
pub struct World {
    pub inventory: Inventory,
    pub now: Instant,
}

impl World {
    pub fn with(updates: &[ObjectUpdate]) -> Self {
        let now = Instant::now();
        Self { inventory: load("vcenter", updates, now), now }
    }

    /// One complete round of the watch.
    pub fn hears(&mut self, updates: &[ObjectUpdate]) -> Effects {
        let mut effects = self.inventory.apply(updates, self.now);
        self.inventory.caught_up(self.now, &mut effects);
        effects
    }

    pub fn is_quiet_for(&mut self, seconds: u64) -> Effects {
        self.now += Duration::from_secs(seconds);
        self.hears(&[])
    }

    /// The watch breaks, and a new one finds this.
    pub fn rebuilds(&mut self, vcenter: &str, updates: &[ObjectUpdate]) {
        let mut next = load(vcenter, updates, self.now);
        next.succeed(&self.inventory, self.now);
        self.inventory = next;
    }
}

fn load(vcenter: &str, updates: &[ObjectUpdate], now: Instant) -> Inventory {
    let mut inventory = Inventory::new(vcenter, "root", now);
    let places = [
        place("Datacenter:dc-1", "dc", "root", vec![("vmFolder", pointer("Folder", "vms"))]),
        vm_folder("vms", "vm", "dc-1"),
        vm_folder("k8s", "k8s", "vms"),
        place(
            "HostSystem:host-1",
            "esx",
            "dc-1",
            vec![("runtime.connectionState", text("connected"))],
        ),
    ];
    inventory.apply(&[&places, updates].concat(), now);
    inventory
}
