//! Changes to virtual devices. Fields are written in schema order.

use crate::{Device, Element, NicBacking, PciBacking, spec::profile};

/// One entry of a specification's `deviceChange`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DeviceChange {
    /// With no file operation, so a disk's file is kept.
    Remove(Device),
    GrowDisk {
        disk: Device,
        bytes: i64,
    },
    SetStoragePolicy {
        disk: Device,
        policy_id: String,
    },
    AddDisk(NewDisk),
    AddVmxnet3 {
        backing: NicBacking,
        mac_address: Option<String>,
    },
    AddPci(PciBacking),
}

/// An empty disk, to be made in the VM's own directory. What is unset, vCenter decides.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewDisk {
    pub controller_key: i32,
    pub unit_number: i32,
    pub bytes: i64,
    pub thin: Option<bool>,
    pub eagerly_zeroed: Option<bool>,
    pub policy_id: Option<String>,
}

impl DeviceChange {
    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Remove(device)
                | Self::GrowDisk { disk: device, .. }
                | Self::SetStoragePolicy { disk: device, .. } => device.weight(),
                Self::AddDisk(_) | Self::AddVmxnet3 { .. } | Self::AddPci(_) => 0,
            }
    }

    /// `index` is its place in the list, which gives a new device its temporary key.
    pub(crate) fn to_element(&self, index: usize) -> Element {
        let new = |kind| Element::new("device").typed(kind).field("key", -100 - index as i64);
        let (operation, device, policy_id) = match self {
            Self::Remove(device) => ("remove", device.0.clone(), None),
            Self::GrowDisk { disk, bytes } => {
                let mut disk = disk.0.clone();
                disk.replace_text("capacityInKB", bytes / 1024);
                disk.replace_text("capacityInBytes", bytes);
                ("edit", disk, None)
            }
            Self::SetStoragePolicy { disk, policy_id } => ("edit", disk.0.clone(), Some(policy_id)),
            Self::AddDisk(disk) => ("add", disk.fill(new("VirtualDisk")), disk.policy_id.as_ref()),
            Self::AddVmxnet3 { backing, mac_address } => {
                // It starts connected. To say so would take a privilege that CAPV's roles lack.
                let nic = new("VirtualVmxnet3")
                    .with(backing.to_element())
                    .field(
                        "addressType",
                        if mac_address.is_some() { "manual" } else { "generated" },
                    )
                    .optional("macAddress", mac_address.as_ref());
                ("add", nic, None)
            }
            Self::AddPci(backing) => {
                ("add", new("VirtualPCIPassthrough").with(backing.to_element()), None)
            }
        };
        Element::new("deviceChange")
            .typed("VirtualDeviceConfigSpec")
            .field("operation", operation)
            .optional("fileOperation", matches!(self, Self::AddDisk(_)).then_some("create"))
            .with(device.renamed("device"))
            .with_all(profile("profile", policy_id))
    }
}

impl NewDisk {
    fn fill(&self, device: Element) -> Element {
        let backing = Element::new("backing")
            .typed("VirtualDiskFlatVer2BackingInfo")
            .field("fileName", "")
            .field("diskMode", "persistent")
            .optional("thinProvisioned", self.thin)
            .optional("eagerlyScrub", self.eagerly_zeroed);
        device
            .with(backing)
            .field("controllerKey", self.controller_key)
            .field("unitNumber", self.unit_number)
            .field("capacityInKB", self.bytes / 1024)
            .field("capacityInBytes", self.bytes)
    }
}

impl PciBacking {
    fn to_element(&self) -> Element {
        let backing = Element::new("backing");
        match self {
            Self::Vgpu { profile } => {
                backing.typed("VirtualPCIPassthroughVmiopBackingInfo").field("vgpu", profile)
            }
            Self::Dynamic { vendor_id, device_id, label } => backing
                .typed("VirtualPCIPassthroughDynamicBackingInfo")
                .field("deviceName", "")
                .with(
                    Element::new("allowedDevice")
                        .field("vendorId", vendor_id)
                        .field("deviceId", device_id),
                )
                .optional("customLabel", Some(label).filter(|label| !label.is_empty())),
        }
    }
}

impl NicBacking {
    fn to_element(&self) -> Element {
        let backing = Element::new("backing");
        match self {
            Self::Standard { name, network } => backing
                .typed("VirtualEthernetCardNetworkBackingInfo")
                .field("deviceName", name)
                .with_all(network.iter().map(|network| Element::pointing_to("network", network))),
            Self::Distributed { switch_uuid, portgroup_key } => {
                backing.typed("VirtualEthernetCardDistributedVirtualPortBackingInfo").with(
                    Element::new("port")
                        .field("switchUuid", switch_uuid)
                        .field("portgroupKey", portgroup_key),
                )
            }
            Self::Opaque { id, kind } => backing
                .typed("VirtualEthernetCardOpaqueNetworkBackingInfo")
                .field("opaqueNetworkId", id)
                .field("opaqueNetworkType", kind),
        }
    }
}
