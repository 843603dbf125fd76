//! Virtual devices.

use crate::{Element, ObjectRef};

/// A device as vCenter described it. The tree is kept whole, so that an edit
/// preserves fields that this client does not know.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Device(pub(crate) Element);

/// What a network adapter is plugged into.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NicBacking {
    Standard { name: String, network: Option<ObjectRef> },
    Distributed { switch_uuid: String, portgroup_key: String },
    Opaque { id: String, kind: String },
}

impl NicBacking {
    /// The length of its texts.
    pub fn weight(&self) -> usize {
        match self {
            Self::Standard { name, network } => {
                name.len() + network.as_ref().map_or(0, |it| it.kind.len() + it.id.len())
            }
            Self::Distributed { switch_uuid, portgroup_key } => {
                switch_uuid.len() + portgroup_key.len()
            }
            Self::Opaque { id, kind } => id.len() + kind.len(),
        }
    }
}

/// What stands behind a PCI device.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PciBacking {
    Vgpu {
        profile: String,
    },
    /// Any device of this model, and with this label unless that is empty.
    Dynamic {
        vendor_id: i32,
        device_id: i32,
        label: String,
    },
}

impl Device {
    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        self.0.weight()
    }

    /// The devices in a value of `config.hardware.device`.
    pub fn list(array: &Element) -> impl Iterator<Item = Device> {
        array.children().iter().cloned().map(Device)
    }

    /// The device in a value of `config.hardware.device[KEY]`.
    pub fn one(value: &Element) -> Self {
        Self(value.clone())
    }

    pub fn key(&self) -> i32 {
        self.0.value_at("key").unwrap_or_default()
    }

    pub fn controller_key(&self) -> Option<i32> {
        self.0.value_at("controllerKey")
    }

    /// The unit number that this device takes on a controller. A SCSI controller takes one of its own.
    pub fn unit_on(&self, controller_key: i32) -> Option<i32> {
        const USUAL_SCSI_UNIT: i32 = 7;
        if self.key() == controller_key {
            let is_scsi = self.0.at("sharedBus").is_some() && !self.0.type_name().contains("NVME");
            return self.0.value_at("scsiCtlrUnitNumber").or(is_scsi.then_some(USUAL_SCSI_UNIT));
        }
        self.0.value_at("unitNumber").filter(|_| self.controller_key() == Some(controller_key))
    }

    pub fn is_pci_passthrough(&self) -> bool {
        self.0.type_name() == "VirtualPCIPassthrough"
    }

    pub fn pci_backing(&self) -> Option<PciBacking> {
        let backing = self.0.at("backing")?;
        Some(match backing.text_at("vgpu") {
            Some(profile) => PciBacking::Vgpu { profile: profile.to_owned() },
            None => PciBacking::Dynamic {
                vendor_id: backing.value_at("allowedDevice.vendorId")?,
                device_id: backing.value_at("allowedDevice.deviceId")?,
                label: backing.text_at("customLabel").unwrap_or_default().to_owned(),
            },
        })
    }

    pub fn is_disk(&self) -> bool {
        self.0.type_name() == "VirtualDisk"
    }

    /// Judged by fields that only adapters have, so that future models count too.
    pub fn is_nic(&self) -> bool {
        self.0.at("addressType").or(self.0.at("macAddress")).is_some()
            || self.nic_backing().is_some()
    }

    pub fn is_connected(&self) -> bool {
        self.0.at("connectable.connected").is_some_and(Element::is_true)
    }

    pub fn mac_address(&self) -> &str {
        self.0.text_at("macAddress").unwrap_or_default()
    }

    pub fn nic_backing(&self) -> Option<NicBacking> {
        let backing = self.0.at("backing")?;
        let text = |path| backing.text_at(path).unwrap_or_default().to_owned();
        Some(match backing.type_name().strip_prefix("VirtualEthernetCard")? {
            "DistributedVirtualPortBackingInfo" => NicBacking::Distributed {
                switch_uuid: text("port.switchUuid"),
                portgroup_key: text("port.portgroupKey"),
            },
            "OpaqueNetworkBackingInfo" => {
                NicBacking::Opaque { id: text("opaqueNetworkId"), kind: text("opaqueNetworkType") }
            }
            _ => NicBacking::Standard {
                name: text("deviceName"),
                network: backing.reference_at("network"),
            },
        })
    }

    pub fn file(&self) -> &str {
        self.0.text_at("backing.fileName").unwrap_or_default()
    }

    pub fn disk_uuid(&self) -> &str {
        self.0.text_at("backing.uuid").unwrap_or_default()
    }

    pub fn capacity_bytes(&self) -> i64 {
        let from_kib = self.0.value_at::<i64>("capacityInKB").map(|kib| kib.saturating_mul(1024));
        self.0.value_at("capacityInBytes").max(from_kib).unwrap_or_default()
    }

    pub fn has_parent(&self) -> bool {
        self.0.at("backing.parent").is_some()
    }

    /// Whether the disk is managed apart from any VM, as CSI volumes are.
    pub fn is_first_class_disk(&self) -> bool {
        self.0.at("vDiskId").is_some()
    }

    /// Whether the disk is an ordinary file for one VM: no raw LUN, and not shared.
    pub fn is_plain_disk(&self) -> bool {
        matches!(
            self.0.at("backing").map(Element::type_name),
            Some(
                "VirtualDiskFlatVer2BackingInfo"
                    | "VirtualDiskSeSparseBackingInfo"
                    | "VirtualDiskSparseVer2BackingInfo"
            )
        ) && self.0.text_at("backing.sharing") != Some("sharingMultiWriter")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceChange;

    fn disk(backing: &str, fields: &str) -> Device {
        let xml = format!(
            r#"<VirtualDevice xsi:type="VirtualDisk"><key>2000</key>
            <backing xsi:type="VirtualDisk{backing}BackingInfo">{fields}</backing>
            <capacityInKB>1</capacityInKB><capacityInBytes>1024</capacityInBytes>
            <fromTheFuture>kept</fromTheFuture></VirtualDevice>"#
        );
        Device(Element::parse(&xml).unwrap())
    }

    #[test]
    fn growing_sets_both_capacities_and_keeps_unknown_fields() {
        let change = DeviceChange::GrowDisk { disk: disk("FlatVer2", ""), bytes: 4096 };
        let change = change.to_element(0);
        assert_eq!(change.text_at("device.capacityInKB"), Some("4"));
        assert_eq!(change.text_at("device.capacityInBytes"), Some("4096"));
        assert_eq!(change.text_at("device.fromTheFuture"), Some("kept"));
    }

    #[test]
    fn raw_and_shared_disks_are_not_plain() {
        assert!(disk("SeSparse", "").is_plain_disk());
        assert!(!disk("RawDiskMappingVer1", "").is_plain_disk());
        assert!(!disk("FlatVer2", "<sharing>sharingMultiWriter</sharing>").is_plain_disk());
    }
}
