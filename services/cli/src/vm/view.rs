//! How a VM is printed. The JSON names are an interface: add to them, and rename none.

use std::{collections::BTreeMap, io};

use mooring_proto::v1::{VirtualMachine, pci_device};
use serde::Serialize;

use crate::{
    output::{Format, gib, print_json, print_row, print_table, word},
    resources::HostStatusView,
};

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct VmView {
    pub name: String,
    pub reference: String,
    bios_uuid: String,
    instance_uuid: String,
    power_state: String,
    connection_state: String,
    template: bool,
    managed_by: String,
    mark: Option<MarkView>,
    labels: BTreeMap<String, String>,
    folder: String,
    host: String,
    host_connected: bool,
    cpus: i32,
    memory_mib: i64,
    tools_running: bool,
    boot_time: Option<String>,
    nics: Vec<NicView>,
    disks: Vec<DiskView>,
    guest_id: String,
    hardware_version: String,
    resource_pool: String,
    create_time: Option<String>,
    used_bytes: Option<i64>,
    snapshots: Vec<SnapshotView>,
    last_revert: Option<RevertView>,
    disk_uuid_enabled: Option<bool>,
    pci_devices: Vec<String>,
    question: Option<QuestionView>,
    primary_ip_address: String,
    metadata_sha256: String,
    host_status: Option<HostStatusView>,
    ha_protected: bool,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct SnapshotView {
    reference: String,
    path: String,
    create_time: Option<String>,
}

#[derive(Serialize, PartialEq)]
struct RevertView {
    user: String,
    time: Option<String>,
}

#[derive(Serialize, PartialEq)]
struct QuestionView {
    text: String,
    choices: BTreeMap<String, String>,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct MarkView {
    owner: String,
    instance_uuid: String,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct NicView {
    mac_address: String,
    network: String,
    network_reference: String,
    connected: bool,
    ip_addresses: Vec<String>,
}

#[derive(Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct DiskView {
    key: i32,
    file: String,
    capacity_bytes: i64,
    foreign: bool,
    has_parent: bool,
    uuid: String,
    elsewhere: bool,
}

impl From<VirtualMachine> for VmView {
    fn from(vm: VirtualMachine) -> Self {
        let power_state = word(vm.power_state().as_str_name(), "POWER_STATE_");
        let connection_state = word(vm.connection_state().as_str_name(), "CONNECTION_STATE_");
        let nics = vm.nics.into_iter().map(|nic| NicView {
            mac_address: nic.mac_address,
            network: nic.network_name,
            network_reference: nic.network_reference,
            connected: nic.connected,
            ip_addresses: nic.ip_addresses,
        });
        let disks = vm.disks.into_iter().map(|disk| DiskView {
            key: disk.key,
            file: disk.file,
            capacity_bytes: disk.capacity_bytes,
            foreign: disk.foreign,
            has_parent: disk.has_parent,
            uuid: disk.uuid,
            elsewhere: disk.elsewhere,
        });
        let snapshots = vm.snapshots.into_iter().map(|it| SnapshotView {
            reference: it.reference,
            path: it.path,
            create_time: it.create_time.map(|time| time.to_string()),
        });
        let pci_devices = vm.pci_devices.into_iter().filter_map(|device| {
            Some(match device.kind? {
                pci_device::Kind::VgpuProfile(profile) => profile,
                pci_device::Kind::Passthrough(it) => {
                    format!("{:04x}:{:04x} {}", it.vendor_id, it.device_id, it.custom_label)
                        .trim_end()
                        .to_owned()
                }
            })
        });
        Self {
            name: vm.display_name,
            reference: vm.reference,
            bios_uuid: vm.bios_uuid,
            instance_uuid: vm.instance_uuid,
            power_state,
            connection_state,
            template: vm.template,
            managed_by: vm.managed_by,
            mark: vm
                .mark
                .map(|mark| MarkView { owner: mark.owner, instance_uuid: mark.instance_uuid }),
            labels: vm.labels,
            folder: vm.folder.unwrap_or_default().name,
            host: vm.host.unwrap_or_default().name,
            host_connected: vm.host_connected,
            cpus: vm.cpus,
            memory_mib: vm.memory_mib,
            tools_running: vm.tools_running,
            boot_time: vm.boot_time.map(|time| time.to_string()),
            nics: nics.collect(),
            disks: disks.collect(),
            guest_id: vm.guest_id,
            hardware_version: vm.hardware_version,
            resource_pool: vm.resource_pool.unwrap_or_default().name,
            create_time: vm.create_time.map(|time| time.to_string()),
            used_bytes: vm.used_bytes,
            snapshots: snapshots.collect(),
            last_revert: vm
                .last_revert
                .map(|it| RevertView { user: it.user, time: it.time.map(|time| time.to_string()) }),
            disk_uuid_enabled: vm.disk_uuid_enabled,
            pci_devices: pci_devices.collect(),
            question: vm.question.map(|it| QuestionView { text: it.text, choices: it.choices }),
            primary_ip_address: vm.primary_ip_address,
            metadata_sha256: vm.metadata_sha256,
            host_status: vm.host_status.map(HostStatusView::from),
            ha_protected: vm.ha_protected,
        }
    }
}

impl VmView {
    /// The one word that says most.
    pub fn state(&self) -> &str {
        match (self.connection_state.as_str(), self.template) {
            ("connected", true) => "template",
            ("connected", false) => &self.power_state,
            (trouble, _) => trouble,
        }
    }

    pub fn print(self, format: Format) -> io::Result<()> {
        match format {
            Format::Json => print_json(&self),
            Format::Table => print_vms(&[self]),
        }
    }

    pub fn print_details(&self) -> io::Result<()> {
        let line = |label: &str, value: &str| print_row([14, 0], [label, value]);
        let unless = |fine: bool, remark| if fine { "" } else { remark };
        line("Name:", &self.name)?;
        line("Reference:", &self.reference)?;
        line("State:", self.state())?;
        line("BIOS UUID:", &self.bios_uuid)?;
        line("Instance UUID:", &self.instance_uuid)?;
        line("Folder:", &self.folder)?;
        line("Pool:", &self.resource_pool)?;
        line(
            "Host:",
            &format!("{}{}", self.host, unless(self.host_connected, " (not connected)")),
        )?;
        line("Size:", &format!("{} CPUs, {} MiB", self.cpus, self.memory_mib))?;
        line("Tools:", if self.tools_running { "running" } else { "not running" })?;
        line("Guest:", &self.guest_id)?;
        line("Hardware:", &self.hardware_version)?;
        line("Created:", self.create_time.as_deref().unwrap_or_default())?;
        line("Booted:", self.boot_time.as_deref().unwrap_or_default())?;
        line("Owner:", self.mark.as_ref().map_or("", |mark| &mark.owner))?;
        line("Managed by:", &self.managed_by)?;
        for SnapshotView { path, create_time, .. } in &self.snapshots {
            line("Snapshot:", &format!("{path} {}", create_time.as_deref().unwrap_or_default()))?;
        }
        for (key, value) in &self.labels {
            line("Label:", &format!("{key}={value}"))?;
        }
        for NicView { mac_address, network, connected, ip_addresses, .. } in &self.nics {
            let (remark, addresses) =
                (unless(*connected, " (not connected)"), ip_addresses.join(" "));
            line("Adapter:", &format!("{mac_address} on {network}{remark} {addresses}"))?;
        }
        self.disks.iter().try_for_each(|disk| {
            let (gib, remark) = (disk.capacity_bytes >> 30, unless(!disk.foreign, ", not its own"));
            line("Disk:", &format!("{} ({gib} GiB{remark})", disk.file))
        })
    }

    pub fn first_routable_address(&self) -> Option<&String> {
        let mut addresses = self.nics.iter().flat_map(|nic| &nic.ip_addresses);
        addresses.find(|ip| !ip.starts_with("fe80:") && !ip.starts_with("169.254."))
    }
}

pub fn print_vms(vms: &[VmView]) -> io::Result<()> {
    let rows = vms.iter().map(|vm| {
        [
            vm.name.clone(),
            vm.reference.clone(),
            vm.state().to_owned(),
            vm.first_routable_address().cloned().unwrap_or_default(),
            vm.bios_uuid.clone(),
            vm.folder.clone(),
            vm.mark.as_ref().map(|mark| mark.owner.clone()).unwrap_or_default(),
            vm.host.clone(),
        ]
    });
    print_table(
        ["NAME", "REFERENCE", "STATE", "ADDRESS", "BIOS UUID", "FOLDER", "OWNER", "HOST"],
        rows,
    )
}

pub fn print_usage(vms: &[VmView]) -> io::Result<()> {
    let rows = vms.iter().map(|vm| {
        let provisioned = vm.disks.iter().map(|disk| disk.capacity_bytes).sum();
        [
            vm.name.clone(),
            vm.reference.clone(),
            vm.used_bytes.map(gib).unwrap_or_default(),
            gib(provisioned),
            vm.snapshots.len().to_string(),
            vm.resource_pool.clone(),
        ]
    });
    print_table(["NAME", "REFERENCE", "USED", "DISKS", "SNAPSHOTS", "POOL"], rows)
}
