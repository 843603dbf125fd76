//! What a clone or a reconfiguration asks for. Fields are written in schema order.

use std::collections::BTreeMap;

use crate::{DeviceChange, Element, KeyId, ObjectRef};

/// A `VirtualMachineConfigSpec`. What is unset stays as it is. It has no `Debug`,
/// because extraConfig carries bootstrap secrets.
#[derive(Clone, Default)]
pub struct ConfigSpec {
    /// If set, the change is refused unless this is still the VM's `config.changeVersion`.
    pub change_version: Option<String>,
    pub instance_uuid: Option<String>,
    pub annotation: Option<String>,
    pub disk_uuid_enabled: Option<bool>,
    pub cpus: Option<i32>,
    pub cores_per_socket: Option<i32>,
    pub memory_mib: Option<i64>,
    pub device_changes: Vec<DeviceChange>,
    /// In MHz.
    pub cpu_allocation: Allocation,
    /// In MiB.
    pub memory_allocation: Allocation,
    /// An empty value removes its key.
    pub extra_config: BTreeMap<String, String>,
    pub vapp_config_removed: Option<bool>,
    pub reserve_all_memory: Option<bool>,
    pub nested_virtualization: Option<bool>,
    /// The storage policy of the VM's own files.
    pub policy_id: Option<String>,
    pub encrypt_with: Option<KeyId>,
    /// Such as `required`.
    pub migrate_encryption: Option<&'static str>,
    /// Such as `ftEncryptionRequired`. Needs API 7.0.2.
    pub ft_encryption: Option<&'static str>,
}

/// A VM's claim on a resource.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Allocation {
    pub reservation: Option<i64>,
    pub limit: Option<i64>,
    pub shares: Option<i32>,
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
    /// The storage policy of the source's disks, and of the VM's files unless `config` has one.
    pub policy_id: Option<String>,
    pub config: ConfigSpec,
}

pub(crate) fn profile(name: &str, policy_id: Option<&String>) -> Option<Element> {
    let profile = Element::new(name).typed("VirtualMachineDefinedProfileSpec");
    policy_id.map(|id| profile.field("profileId", id))
}

impl Allocation {
    fn to_element(self, name: &str) -> Option<Element> {
        let shares = (self.shares)
            .map(|count| Element::new("shares").field("shares", count).field("level", "custom"));
        (self != Self::default()).then(|| {
            Element::new(name)
                .optional("reservation", self.reservation)
                .optional("limit", self.limit)
                .with_all(shares)
        })
    }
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
            .optional("changeVersion", self.change_version.as_ref())
            .optional("instanceUuid", self.instance_uuid.as_ref())
            .optional("annotation", self.annotation.as_ref())
            .with_all(flags)
            .optional("numCPUs", self.cpus)
            .optional("numCoresPerSocket", self.cores_per_socket)
            .optional("memoryMB", self.memory_mib)
            .with_all(devices)
            .with_all(self.cpu_allocation.to_element("cpuAllocation"))
            .with_all(self.memory_allocation.to_element("memoryAllocation"))
            .with_all(options)
            .optional("vAppConfigRemoved", self.vapp_config_removed)
            .optional("memoryReservationLockedToMax", self.reserve_all_memory)
            .optional("nestedHVEnabled", self.nested_virtualization)
            .with_all(profile("vmProfile", self.policy_id.as_ref()))
            .with_all(self.encrypt_with.as_ref().map(KeyId::to_crypto_spec))
            .optional("migrateEncryption", self.migrate_encryption)
            .optional("ftEncryptionMode", self.ft_encryption)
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
                .with_all(profile("profile", self.policy_id.as_ref()))
        });
        let home_policy = self.policy_id.as_ref().filter(|_| self.config.policy_id.is_none());
        let location = Element::new("location")
            .reference("datastore", &self.datastore)
            .field("diskMoveType", move_type)
            .reference("pool", &self.pool)
            .with_all(disks)
            .with_all(profile("profile", home_policy));
        Element::new("spec")
            .with(location)
            .field("template", false)
            .with(self.config.to_element("config"))
            .field("powerOn", false)
            .with_all(self.linked_to.iter().map(|to| Element::pointing_to("snapshot", to)))
    }
}
