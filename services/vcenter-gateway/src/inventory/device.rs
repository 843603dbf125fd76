//! The digest kept of a VM's adapters, disks and PCI devices.

use mooring_proto::{
    v1 as api,
    v1::pci_device::{Kind, Passthrough},
};
use mooring_vsphere::{Device, NicBacking, PciBacking};

use super::Vm;

#[derive(Debug, Clone, PartialEq)]
pub struct Nic {
    pub(super) key: i32,
    pub mac: String,
    pub backing: Option<NicBacking>,
    pub connected: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Disk {
    pub key: i32,
    pub file: String,
    pub uuid: String,
    pub capacity_bytes: i64,
    pub has_parent: bool,
    /// Neither a first-class disk, nor raw, nor shared.
    ordinary: bool,
}

impl Nic {
    pub(super) fn of(device: &Device) -> Self {
        Self {
            key: device.key(),
            mac: device.mac_address().to_owned(),
            backing: device.nic_backing(),
            connected: device.is_connected(),
        }
    }
}

impl Disk {
    pub fn of(device: &Device) -> Self {
        Self {
            key: device.key(),
            file: device.file().to_owned(),
            uuid: device.disk_uuid().to_owned(),
            capacity_bytes: device.capacity_bytes(),
            has_parent: device.has_parent(),
            ordinary: device.is_plain_disk() && !device.is_first_class_disk(),
        }
    }

    /// Whether nothing about the disk shows it to be the VM's own. That is so if:
    ///
    /// - it is a first class disk, or is not a plain virtual disk;
    /// - its file is outside the VM's directory;
    /// - the VM has no directory of its own.
    pub fn is_foreign_to(&self, vm: &Vm) -> bool {
        // A VM at a datastore's root shares that with everything else there.
        !self.ordinary || vm.directory.is_empty() || directory_of(&self.file) != vm.directory
    }

    pub fn render(&self, vm: &Vm) -> api::Disk {
        let foreign = self.is_foreign_to(vm);
        api::Disk {
            key: self.key,
            file: self.file.clone(),
            uuid: self.uuid.clone(),
            capacity_bytes: self.capacity_bytes,
            foreign,
            elsewhere: foreign && self.ordinary,
            has_parent: self.has_parent,
        }
    }
}

pub(super) fn directory_of(file: &str) -> &str {
    file.rfind('/').map_or("", |slash| &file[..=slash])
}

pub(super) fn pci_kind(backing: PciBacking) -> Kind {
    match backing {
        PciBacking::Vgpu { profile } => Kind::VgpuProfile(profile),
        PciBacking::Dynamic { vendor_id, device_id, label } => {
            Kind::Passthrough(Passthrough { vendor_id, device_id, custom_label: label })
        }
    }
}
