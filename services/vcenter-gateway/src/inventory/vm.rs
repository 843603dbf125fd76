//! The digest kept of each VM.

use std::{
    collections::BTreeSet,
    net::IpAddr,
    sync::Arc,
    time::{Instant, SystemTime},
};

use compact_str::CompactString;
use mooring_proto::{
    sha256_hex, v1 as api,
    v1::{
        Mark, PciDevice,
        virtual_machine::{ConnectionState, PowerState},
    },
};
use mooring_syntax::text::clipped;
use mooring_vsphere::{
    ChangeOp, Device, Element, ObjectUpdate, Snapshots, VmQuestion, unescape_name,
};
use prost_types::Timestamp;

use super::{
    Id,
    device::{Disk, Nic, directory_of, pci_kind},
    properties as path,
};
use crate::{
    identity::Uuids,
    labels, mark,
    stamp::{self, Stamp},
};

/// A guest can report whatever it likes.
const MAX_GUEST_ADDRESSES: usize = 256;
const MAX_SNAPSHOTS: usize = 32;
const MAX_OPTION_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct Vm {
    pub id: Id,
    /// When this replica first saw it.
    pub appeared: Instant,
    /// Whether this replica ever saw it powered on.
    pub has_run: bool,
    pub name: Arc<str>,
    pub folder: Option<Id>,
    /// The vApp that it is in, in place of a folder.
    pub vapp: Option<Id>,
    /// The last that could be read. They outlast an outage that hides the configuration.
    pub uuids: Uuids,
    /// As vCenter spells it now.
    pub reported_bios_uuid: String,
    pub reported_instance_uuid: String,
    pub power: PowerState,
    pub connection: ConnectionState,
    pub host: Option<Id>,
    pub ha_protected: bool,
    pub pool: Option<Id>,
    pub created: Option<Timestamp>,
    pub snapshots: Vec<api::Snapshot>,
    pub last_revert: Option<Box<api::Revert>>,
    pub disk_uuid_enabled: Option<bool>,
    pub template: bool,
    pub managed_by: String,
    pub mark: Option<Mark>,
    /// As they are stored, which takes less memory.
    pub labels: Box<str>,
    pub stamp: Option<Box<Stamp>>,
    pub metadata_sha256: String,
    pub guest_id: CompactString,
    pub hardware_version: CompactString,
    pub cpus: i32,
    pub memory_mib: i64,
    /// Where its configuration file is, up to and including the last `/`.
    pub directory: String,
    pub nics: Vec<Nic>,
    pub disks: Vec<Disk>,
    pub pci_devices: Vec<PciDevice>,
    /// What the guest reports, each with its interface's MAC address as a number.
    pub guest_addresses: Vec<(u64, IpAddr)>,
    pub primary_address: Option<IpAddr>,
    pub question: Option<Box<VmQuestion>>,
    pub tools_running: bool,
    pub boot_time: Option<Timestamp>,
    /// The properties that vCenter would not give.
    pub withheld: BTreeSet<String>,
}

impl Vm {
    pub fn blank(id: &str, appeared: Instant) -> Self {
        Self {
            id: id.into(),
            appeared,
            has_run: false,
            name: "".into(),
            folder: None,
            vapp: None,
            stamp: None,
            primary_address: None,
            question: None,
            uuids: Uuids::default(),
            reported_bios_uuid: String::new(),
            reported_instance_uuid: String::new(),
            power: PowerState::Unspecified,
            connection: ConnectionState::Unspecified,
            host: None,
            ha_protected: false,
            pool: None,
            created: None,
            snapshots: Vec::new(),
            last_revert: None,
            disk_uuid_enabled: None,
            template: false,
            managed_by: String::new(),
            mark: None,
            labels: "".into(),
            metadata_sha256: String::new(),
            guest_id: CompactString::default(),
            hardware_version: CompactString::default(),
            cpus: 0,
            memory_mib: 0,
            directory: String::new(),
            nics: Vec::new(),
            disks: Vec::new(),
            pci_devices: Vec::new(),
            guest_addresses: Vec::new(),
            tools_running: false,
            boot_time: None,
            withheld: BTreeSet::new(),
        }
    }

    /// The digest of an uncached read.
    pub fn from_read(read: &ObjectUpdate) -> Self {
        Self::blank(&read.object.id, Instant::now()).updated(read)
    }

    #[must_use]
    pub fn updated(mut self, update: &ObjectUpdate) -> Self {
        for change in &update.changes {
            self.withheld.remove(&change.path);
            let value = change.value.as_ref().filter(|_| change.op != ChangeOp::Remove);
            match path::assigned_nic(change) {
                Some(device) => self.set_nic(Nic::of(&device)),
                None => self.set(&change.path, value),
            }
        }
        for (path, fault) in &update.missing {
            self.set(path, None);
            // That is how some servers say that a key is not in an array.
            if fault.kind != "InvalidProperty" {
                self.withheld.insert(path.clone());
            }
        }
        self.has_run |= self.is_on();
        if let Ok(bios) = self.reported_bios_uuid.parse() {
            self.uuids =
                Uuids { bios: Some(bios), instance: self.reported_instance_uuid.parse().ok() };
        }
        self
    }

    /// Whether what is known of it can be relied on.
    pub fn is_accessible(&self) -> bool {
        self.connection == ConnectionState::Connected
            && !self.reported_bios_uuid.is_empty()
            && self.withheld.is_empty()
    }

    /// Whether it has the mark of another VM, from which it was made.
    pub fn is_copy(&self) -> bool {
        self.mark
            .as_ref()
            .is_some_and(|mark| mark.instance_uuid.parse().ok() != self.uuids.instance)
    }

    /// Whether it could be a clone of ours whose own mark has not been reported yet.
    pub fn may_be_half_reported(&self) -> bool {
        !self.has_run && (self.mark.is_none() || self.is_copy())
    }

    /// Its stamp, if it is the import itself. Whatever a client of the gateway made has a mark,
    /// and whoever renames an import has taken it over.
    pub fn as_import(&self) -> Option<&Stamp> {
        self.stamp
            .as_deref()
            .filter(|stamp| Some(stamp.import) == self.uuids.instance && self.mark.is_none())
            .filter(|_| self.name.starts_with(stamp::NAME_PREFIX))
    }

    pub fn is_on(&self) -> bool {
        self.power == PowerState::On
    }

    pub fn has_running_tools(&self) -> bool {
        self.is_on() && self.tools_running
    }

    /// vCenter keeps a guest's last addresses after it stops; they are no longer its own.
    pub fn addresses_of<'a>(&'a self, nic: &'a Nic) -> impl Iterator<Item = IpAddr> + 'a {
        let wanted = mac_number(&nic.mac);
        let own = self.guest_addresses.iter().filter(move |(mac, _)| Some(*mac) == wanted);
        own.filter(|_| self.is_on()).map(|(_, ip)| *ip)
    }

    fn set(&mut self, path: &str, value: Option<&Element>) {
        let text = value.map_or("", Element::text);
        let id = || value.and_then(Element::as_reference).map(|object| object.id.into());
        let member = |name| value.and_then(|value| value.text_at(name)).unwrap_or_default();
        match path {
            "name" => self.name = unescape_name(text).into(),
            "parent" => self.folder = id(),
            "parentVApp" => self.vapp = id(),
            "resourcePool" => self.pool = id(),
            "snapshot" => self.snapshots = value.map(snapshots).unwrap_or_default(),
            "config.createDate" => self.created = text.parse().ok(),
            "config.flags.diskUuidEnabled" => self.disk_uuid_enabled = value.map(Element::is_true),
            path::BIOS_UUID => self.reported_bios_uuid = text.to_owned(),
            path::INSTANCE_UUID => self.reported_instance_uuid = text.to_owned(),
            "runtime.dasVmProtection.dasProtected" => {
                self.ha_protected = value.is_some_and(Element::is_true)
            }
            "config.template" => self.template = value.is_some_and(Element::is_true),
            "config.managedBy" => self.managed_by = member("extensionKey").to_owned(),
            "config.guestId" => self.guest_id = text.into(),
            "config.version" => self.hardware_version = text.into(),
            "config.files.vmPathName" => self.directory = directory_of(text).to_owned(),
            "config.hardware.numCPU" => self.cpus = text.parse().unwrap_or(0),
            "config.hardware.memoryMB" => self.memory_mib = text.parse().unwrap_or(0),
            path::DEVICES => self.set_devices(value),
            path::MARK => self.mark = mark::decode(&clipped(member("value"), MAX_OPTION_BYTES)),
            path::LABELS => self.labels = clipped(member("value"), MAX_OPTION_BYTES).into(),
            path::STAMP => {
                self.stamp =
                    Stamp::decode(&clipped(member("value"), MAX_OPTION_BYTES)).map(Box::new)
            }
            path::METADATA => self.metadata_sha256 = Self::metadata_digest(member("value")),
            path::EXTRA_CONFIG => {
                let options = value.map_or(&[][..], Element::children);
                let entry = |key| options.iter().find(|option| option.text_at("key") == Some(key));
                self.set(path::MARK, entry(mark::KEY));
                self.set(path::LABELS, entry(labels::KEY));
                self.set(path::STAMP, entry(stamp::KEY));
                self.set(path::METADATA, entry(Self::METADATA_KEY));
            }
            "runtime.powerState" => self.power = power_state(text),
            "runtime.connectionState" => self.connection = connection_state(text),
            "runtime.host" => self.host = id(),
            "runtime.bootTime" => self.boot_time = text.parse().ok(),
            "guest.net" => self.guest_addresses = value.map(guest_addresses).unwrap_or_default(),
            path::QUESTION => self.question = value.map(|info| Box::new(info.into())),
            "guest.ipAddress" => self.primary_address = text.parse().ok(),
            "guest.toolsRunningStatus" => self.tools_running = text == "guestToolsRunning",
            _ => {}
        }
    }

    pub const METADATA_KEY: &str = "guestinfo.metadata";

    pub fn metadata_digest(value: &str) -> String {
        if value.is_empty() { String::new() } else { sha256_hex(value) }
    }

    fn set_nic(&mut self, new: Nic) {
        match self.nics.iter_mut().find(|nic| nic.key == new.key) {
            Some(nic) => *nic = new,
            None => self.nics.push(new),
        }
    }

    fn set_devices(&mut self, array: Option<&Element>) {
        (self.nics, self.disks, self.pci_devices) = Default::default();
        for device in array.into_iter().flat_map(Device::list) {
            if device.is_disk() {
                self.disks.push(Disk::of(&device));
            } else if device.is_pci_passthrough() {
                self.pci_devices.push(PciDevice { kind: device.pci_backing().map(pci_kind) });
            } else if device.is_nic() {
                self.nics.push(Nic::of(&device));
            }
        }
        self.nics.shrink_to_fit();
        self.disks.shrink_to_fit();
    }
}

fn snapshots(info: &Element) -> Vec<api::Snapshot> {
    let all = Snapshots::from(info).all.into_iter().take(MAX_SNAPSHOTS);
    all.map(|snapshot| api::Snapshot {
        reference: snapshot.reference.id,
        path: clipped(&snapshot.path, MAX_OPTION_BYTES),
        create_time: snapshot.created.map(|time| SystemTime::from(time).into()),
    })
    .collect()
}

fn power_state(text: &str) -> PowerState {
    match text {
        "poweredOn" => PowerState::On,
        "poweredOff" => PowerState::Off,
        "suspended" => PowerState::Suspended,
        _ => PowerState::Unspecified,
    }
}

fn connection_state(text: &str) -> ConnectionState {
    let name = format!("CONNECTION_STATE_{}", text.to_ascii_uppercase());
    ConnectionState::from_str_name(&name).unwrap_or_default()
}

/// Older Tools fill only the deprecated `ipAddress`, and newer ones `ipConfig` too.
fn guest_addresses(nics: &Element) -> Vec<(u64, IpAddr)> {
    let mut all = Vec::new();
    for nic in nics.children() {
        let Some(mac) = nic.text_at("macAddress").and_then(mac_number) else { continue };
        let configured = nic.at("ipConfig").into_iter().flat_map(|c| c.children_named("ipAddress"));
        let configured = configured.filter_map(|entry| entry.text_at("ipAddress"));
        for text in configured.chain(nic.children_named("ipAddress").map(Element::text)) {
            let without_zone = text.split('%').next().unwrap_or(text);
            let entry = without_zone.parse().ok().map(|ip| (mac, ip));
            all.extend(
                entry.filter(|entry| all.len() < MAX_GUEST_ADDRESSES && !all.contains(entry)),
            );
        }
    }
    all.shrink_to_fit();
    all
}

fn mac_number(mac: &str) -> Option<u64> {
    u64::from_str_radix(&mac.replace(':', ""), 16).ok()
}
