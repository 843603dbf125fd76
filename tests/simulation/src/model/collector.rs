//! vCenter as our account sees it, in the form that the property collector reports.

use mooring_vsphere::{Change, ChangeOp, Element, ObjectRef, ObjectUpdate, UpdateKind};
use serde_json::json;
use vcenter_gateway::{inventory::properties, mark};

use super::{
    Host, VCenter, Vm, VmId,
    tasks::RecentTask,
    vcenter::{BOOT_DISK, FOLDER, HOSTS, ROOT_FOLDER, TEMPLATE, host_reference},
};
use crate::event_queue::timestamp;

const DATACENTER: &str = "datacenter-1";
const TEMPLATE_FOLDER: &str = "group-templates";

type Properties = Vec<(&'static str, Element)>;

impl VCenter {
    /// What a new watch begins with.
    pub(super) fn report_all(&self) -> Vec<ObjectUpdate> {
        let mut updates = Vec::from_iter(self.recent_tasks.keys().map(|&id| self.report_task(id)));
        updates.extend(fixtures());
        updates.push(self.report_folder());
        updates.extend((0..HOSTS).map(|host| self.report_host(host)));
        updates.extend(self.ids().map(|id| self.report_vm(id)));
        updates
    }

    pub(super) fn report_folder(&self) -> ObjectUpdate {
        if self.folder_hidden {
            return leaves(ObjectRef::new("Folder", FOLDER));
        }
        vm_folder(FOLDER, "vm", pointer("Datacenter", DATACENTER))
    }

    pub(super) fn report_host(&self, host: usize) -> ObjectUpdate {
        let object = ObjectRef::new("HostSystem", &host_reference(host));
        if self.hosts[host] == Host::Removed {
            return leaves(object);
        }
        let properties = vec![
            ("name", text(&object.id)),
            ("parent", pointer("Datacenter", DATACENTER)),
            ("runtime.connectionState", text(self.connection_of(host))),
        ];
        enters(object, properties)
    }

    pub(super) fn report_vm(&self, id: VmId) -> ObjectUpdate {
        let vm = &self[id];
        let object = ObjectRef::vm(&vm.reference);
        if !vm.is_listed() {
            return leaves(object);
        }
        let connection = if vm.inaccessible { "inaccessible" } else { self.connection_of(vm.host) };
        let mut properties = vec![
            ("name", text(&vm.name)),
            ("parent", pointer("Folder", FOLDER)),
            ("runtime.connectionState", text(connection)),
            ("runtime.host", pointer("HostSystem", &host_reference(vm.host))),
            ("runtime.powerState", text(if vm.is_on() { "poweredOn" } else { "poweredOff" })),
        ];
        if let Some(at) = vm.booted_at.filter(|_| vm.is_on()) {
            properties.push(("runtime.bootTime", text(timestamp(at))));
        }
        if !vm.inaccessible {
            properties.extend(configuration(id, vm));
            properties.extend(guest(id, vm));
        }
        enters(object, properties)
    }

    pub(super) fn report_task(&self, id: u64) -> ObjectUpdate {
        let object = ObjectRef::new("Task", &format!("task-{id}"));
        match self.recent_tasks.get(&id) {
            Some(task) => enters(object, vec![("info", task_info(task))]),
            None => leaves(object),
        }
    }

    fn connection_of(&self, host: usize) -> &'static str {
        if self.hosts[host] == Host::Connected { "connected" } else { "disconnected" }
    }
}

/// The objects that never change.
fn fixtures() -> [ObjectUpdate; 3] {
    let datacenter = vec![
        ("name", text("dc")),
        ("parent", pointer("Folder", ROOT_FOLDER)),
        ("vmFolder", pointer("Folder", FOLDER)),
    ];
    let template = vec![
        ("name", text("ubuntu")),
        ("parent", pointer("Folder", TEMPLATE_FOLDER)),
        ("config.template", text(true)),
        (properties::BIOS_UUID, text("42000000-0000-0000-0000-000000000000")),
        (properties::INSTANCE_UUID, text("50000000-0000-0000-0000-000000000000")),
        ("runtime.connectionState", text("connected")),
    ];
    [
        enters(ObjectRef::new("Datacenter", DATACENTER), datacenter),
        vm_folder(TEMPLATE_FOLDER, "templates", pointer("Folder", FOLDER)),
        enters(ObjectRef::vm(TEMPLATE), template),
    ]
}

fn vm_folder(id: &str, name: &str, parent: Element) -> ObjectUpdate {
    let child_types = Element::new("val").field("string", "VirtualMachine");
    let properties = vec![("name", text(name)), ("parent", parent), ("childType", child_types)];
    enters(ObjectRef::new("Folder", id), properties)
}

fn configuration(id: VmId, vm: &Vm) -> Properties {
    let option = |key, value| Element::new("OptionValue").field("key", key).field("value", value);
    let labels = json!(vm.labels).to_string();
    let extra_config = [
        option(mark::KEY, &vm.mark),
        option("mooring.labels", &labels),
        option("guestinfo.metadata", &vm.metadata),
    ];
    vec![
        (properties::BIOS_UUID, text(vm.bios)),
        (properties::INSTANCE_UUID, text(vm.instance)),
        ("config.managedBy", Element::new("val").field("extensionKey", &vm.managed_by)),
        ("config.files.vmPathName", text(format!("[ds] {}/vm.vmx", vm.name))),
        (properties::DEVICES, devices(id, vm)),
        (properties::EXTRA_CONFIG, Element::new("val").with_all(extra_config)),
    ]
}

fn devices(id: VmId, vm: &Vm) -> Element {
    let disk = |key: i32, directory: &str| {
        let backing = Element::new("backing")
            .typed("VirtualDiskFlatVer2BackingInfo")
            .field("fileName", format!("[ds] {directory}/{key}.vmdk"));
        Element::new("VirtualDevice").typed("VirtualDisk").field("key", key).with(backing)
    };
    let network = Element::new("backing")
        .typed("VirtualEthernetCardNetworkBackingInfo")
        .field("deviceName", "lan");
    let nic = Element::new("VirtualDevice")
        .field("macAddress", mac_address(id))
        .with(network)
        .with(Element::new("connectable").field("connected", true));
    let volume =
        vm.volume.map(|volume| disk(BOOT_DISK + 1, if volume.moved { &vm.name } else { "fcd" }));
    Element::new("val").with(nic).with(disk(BOOT_DISK, &vm.name)).with_all(volume)
}

fn guest(id: VmId, vm: &Vm) -> Properties {
    let address = vm.is_online().then(|| format!("198.18.{}.{}", id / 250, id % 250 + 1));
    let nic = Element::new("GuestNicInfo")
        .field("macAddress", mac_address(id))
        .optional("ipAddress", address);
    let tools = if vm.has_tools() { "guestToolsRunning" } else { "guestToolsNotRunning" };
    vec![("guest.net", Element::new("val").with(nic)), ("guest.toolsRunningStatus", text(tools))]
}

fn mac_address(id: VmId) -> String {
    format!("00:50:56:00:{:02x}:{:02x}", id / 256, id % 256)
}

fn task_info(task: &RecentTask) -> Element {
    let state = match (task.ended_at, task.failed) {
        (None, _) => "running",
        (Some(_), false) => "success",
        (Some(_), true) => "error",
    };
    Element::new("val")
        .field("descriptionId", format!("VirtualMachine.{}", task.method))
        .reference("entity", &ObjectRef::vm(&task.entity))
        .field("state", state)
        .optional("completeTime", task.ended_at.map(timestamp))
}

fn text(value: impl ToString) -> Element {
    Element::leaf("val", value)
}

fn pointer(kind: &str, id: &str) -> Element {
    Element::pointing_to("val", &ObjectRef::new(kind, id))
}

/// An object is always reported whole, as it is when the gateway reads it again.
fn enters(object: ObjectRef, properties: Properties) -> ObjectUpdate {
    let assign = |(path, value)| Change {
        path: String::from(path),
        op: ChangeOp::Assign,
        value: Some(value),
    };
    let changes = properties.into_iter().map(assign).collect();
    ObjectUpdate { kind: UpdateKind::Enter, object, changes, missing: vec![], memory: None }
}

fn leaves(object: ObjectRef) -> ObjectUpdate {
    ObjectUpdate { kind: UpdateKind::Leave, object, changes: vec![], missing: vec![], memory: None }
}
