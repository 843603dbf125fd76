//! How a VM is printed. The JSON names are an interface: add to them, and rename none.

use std::io;

use mooring_proto::v1::VirtualMachine;
use serde::Serialize;

use crate::output::{print_table, word};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VmView {
    pub name: String,
    reference: String,
    bios_uuid: String,
    instance_uuid: String,
    power_state: String,
    connection_state: String,
    template: bool,
    managed_by: String,
    mark: Option<MarkView>,
    folder: String,
    host: String,
    host_connected: bool,
    cpus: i32,
    memory_mib: i64,
    tools_running: bool,
    boot_time: Option<String>,
    nics: Vec<NicView>,
    disks: Vec<DiskView>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MarkView {
    owner: String,
    instance_uuid: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NicView {
    mac_address: String,
    network: String,
    connected: bool,
    ip_addresses: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DiskView {
    key: i32,
    file: String,
    capacity_bytes: i64,
    foreign: bool,
    has_parent: bool,
}

impl From<VirtualMachine> for VmView {
    fn from(vm: VirtualMachine) -> Self {
        let power_state = word(vm.power_state().as_str_name(), "POWER_STATE_");
        let connection_state = word(vm.connection_state().as_str_name(), "CONNECTION_STATE_");
        let nics = vm.nics.into_iter().map(|nic| NicView {
            mac_address: nic.mac_address,
            network: nic.network_name,
            connected: nic.connected,
            ip_addresses: nic.ip_addresses,
        });
        let disks = vm.disks.into_iter().map(|disk| DiskView {
            key: disk.key,
            file: disk.file,
            capacity_bytes: disk.capacity_bytes,
            foreign: disk.foreign,
            has_parent: disk.has_parent,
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
            folder: vm.folder.unwrap_or_default().name,
            host: vm.host.unwrap_or_default().name,
            host_connected: vm.host_connected,
            cpus: vm.cpus,
            memory_mib: vm.memory_mib,
            tools_running: vm.tools_running,
            boot_time: vm.boot_time.map(|time| time.to_string()),
            nics: nics.collect(),
            disks: disks.collect(),
        }
    }
}

impl VmView {
    /// The one word that says most.
    fn state(&self) -> &str {
        match (self.connection_state.as_str(), self.template) {
            ("connected", true) => "template",
            ("connected", false) => &self.power_state,
            (trouble, _) => trouble,
        }
    }

    fn first_routable_address(&self) -> Option<&String> {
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
        ]
    });
    print_table(["NAME", "REFERENCE", "STATE", "ADDRESS", "BIOS UUID", "FOLDER", "OWNER"], rows)
}
