//! What the gateway asks the property collector for.

use mooring_vsphere::{Change, ChangeOp, Device, ObjectUpdate, Properties, UpdateKind};

use super::PlaceKind;

pub const DEVICES: &str = "config.hardware.device";
pub const EXTRA_CONFIG: &str = "config.extraConfig";
pub const BIOS_UUID: &str = "config.uuid";
pub const INSTANCE_UUID: &str = "config.instanceUuid";
pub(super) const MARK: &str = r#"config.extraConfig["mooring.mark"]"#;
pub(super) const LABELS: &str = r#"config.extraConfig["mooring.labels"]"#;
pub(super) const STAMP: &str = r#"config.extraConfig["mooring.import"]"#;
pub const QUESTION: &str = "runtime.question";
pub(super) const METADATA: &str = r#"config.extraConfig["guestinfo.metadata"]"#;

/// The types in the container view. Each includes its subtypes.
pub const VIEW_TYPES: &[&str] = &[
    "VirtualMachine",
    "Folder",
    "Datacenter",
    "ComputeResource",
    "ResourcePool",
    "HostSystem",
    "Datastore",
    "Network",
    "DistributedVirtualSwitch",
];

const VM_PATHS: &[&str] = &[
    "name",
    "parent",
    "parentVApp",
    "resourcePool",
    "snapshot",
    "config.createDate",
    "config.flags.diskUuidEnabled",
    BIOS_UUID,
    INSTANCE_UUID,
    "config.template",
    "config.managedBy",
    "config.guestId",
    "config.version",
    "config.files.vmPathName",
    "config.hardware.numCPU",
    "config.hardware.memoryMB",
    DEVICES,
    "runtime.powerState",
    "runtime.connectionState",
    "runtime.host",
    "runtime.bootTime",
    "runtime.dasVmProtection.dasProtected",
    QUESTION,
    "guest.net",
    "guest.ipAddress",
    "guest.toolsRunningStatus",
];

/// The paths wanted from each type of object.
#[derive(Debug, Clone)]
pub struct Wanted {
    vm: Vec<&'static str>,
    places: Vec<(&'static str, Vec<&'static str>)>,
}

impl Wanted {
    /// Four entries of extraConfig only: the whole of it holds bootstrap secrets, and is large.
    pub fn keyed() -> Self {
        Self::with(&[MARK, LABELS, METADATA, STAMP])
    }

    /// For a server that refuses keyed paths. The rest is dropped on arrival.
    pub fn unkeyed() -> Self {
        Self::with(&[EXTRA_CONFIG])
    }

    fn with(extra_config: &[&'static str]) -> Self {
        let places = PlaceKind::ALL
            .iter()
            .map(|kind| (kind.type_name(), [&["name", "parent"], kind.own_paths()].concat()));
        Self { vm: [VM_PATHS, extra_config].concat(), places: places.collect() }
    }

    pub fn filter(&self) -> Vec<Properties<'_>> {
        let places = self.places.iter().map(|(kind, paths)| (*kind, paths.as_slice()));
        places.chain([("VirtualMachine", self.vm.as_slice())]).collect()
    }

    pub fn paths_of(&self, type_name: &str) -> &[&'static str] {
        match (type_name, PlaceKind::of(type_name)) {
            ("VirtualMachine", _) => &self.vm,
            ("Task", _) => &["info"],
            (_, kind) => {
                let general = kind.map(PlaceKind::type_name);
                let found = self.places.iter().find(|(name, _)| Some(*name) == general);
                found.map_or(&[], |(_, paths)| paths)
            }
        }
    }

    /// Whether an update changes a part of a property, such as one disk of the
    /// devices. The digest cannot take that in, so the object must then be read again.
    pub fn is_partial(&self, update: &ObjectUpdate) -> bool {
        let wanted = self.paths_of(&update.object.kind);
        // A collector need not report single keys of a configuration that appears late.
        let lacks_keys = update.kind == UpdateKind::Modify
            && update.value(BIOS_UUID).is_some()
            && !update.changes.iter().any(|change| change.path.starts_with(EXTRA_CONFIG));
        lacks_keys
            || !wanted.is_empty()
                && update.changes.iter().any(|change| {
                    let edits_array = !change.path.ends_with(']')
                        && change.op != ChangeOp::Assign
                        && change.value.is_some();
                    edits_array
                        || !wanted.contains(&change.path.as_str()) && assigned_nic(change).is_none()
                })
    }
}

/// The adapter, if the change gives one whole. That comes with each change of power.
pub(super) fn assigned_nic(change: &Change) -> Option<Device> {
    let key: i32 =
        change.path.strip_prefix(DEVICES)?.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?;
    let device = Device::one(change.value.as_ref().filter(|_| change.op == ChangeOp::Assign)?);
    (device.is_nic() && device.key() == key).then_some(device)
}
