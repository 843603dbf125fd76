//! What a clone or a reconfiguration asks for. Fields are written in schema order.

use std::collections::BTreeMap;

use crate::{DeviceChange, Element, ObjectRef};

/// A `VirtualMachineConfigSpec`. What is unset stays as it is. It has no `Debug`,
/// because extraConfig carries bootstrap secrets.
#[derive(Clone, Default)]
pub struct ConfigSpec {
    pub instance_uuid: Option<String>,
    pub disk_uuid_enabled: Option<bool>,
    pub cpus: Option<i32>,
    pub cores_per_socket: Option<i32>,
    pub memory_mib: Option<i64>,
    pub device_changes: Vec<DeviceChange>,
    /// An empty value removes its key.
    pub extra_config: BTreeMap<String, String>,
    pub vapp_config_removed: Option<bool>,
}

/// The arguments of a clone into a powered-off VM.
#[derive(Clone)]
pub struct CloneSpec {
    /// Unescaped.
    pub name: String,
    pub folder: ObjectRef,
    pub pool: ObjectRef,
    pub datastore: ObjectRef,
    /// The keys of the source's disks, which all go to `datastore`.
    pub disk_keys: Vec<i32>,
    /// The snapshot to link to. With none, the disks are copied.
    pub linked_to: Option<ObjectRef>,
    pub config: ConfigSpec,
}

impl ConfigSpec {
    pub(crate) fn to_element(&self, name: &str) -> Element {
        let flags =
            self.disk_uuid_enabled.map(|on| Element::new("flags").field("diskUuidEnabled", on));
        let devices = self.device_changes.iter().enumerate().map(|(i, c)| c.to_element(i));
        let options = self.extra_config.iter().map(|(key, value)| {
            let value = Element::leaf("value", value).typed("xsd:string");
            Element::new("extraConfig").typed("OptionValue").field("key", key).with(value)
        });
        Element::new(name)
            .optional("instanceUuid", self.instance_uuid.as_ref())
            .with_all(flags)
            .optional("numCPUs", self.cpus)
            .optional("numCoresPerSocket", self.cores_per_socket)
            .optional("memoryMB", self.memory_mib)
            .with_all(devices)
            .with_all(options)
            .optional("vAppConfigRemoved", self.vapp_config_removed)
    }
}

impl CloneSpec {
    pub(crate) fn to_element(&self) -> Element {
        let move_type = match self.linked_to {
            Some(_) => "createNewChildDiskBacking",
            None => "moveAllDiskBackingsAndDisallowSharing",
        };
        let disks = self.disk_keys.iter().map(|key| {
            Element::new("disk")
                .field("diskId", key)
                .reference("datastore", &self.datastore)
                .field("diskMoveType", move_type)
        });
        let location = Element::new("location")
            .reference("datastore", &self.datastore)
            .field("diskMoveType", move_type)
            .reference("pool", &self.pool)
            .with_all(disks);
        Element::new("spec")
            .with(location)
            .field("template", false)
            .with(self.config.to_element("config"))
            .field("powerOn", false)
            .with_all(self.linked_to.iter().map(|to| Element::pointing_to("snapshot", to)))
    }
}
