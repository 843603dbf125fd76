//! A VM as the API shows it.

use std::sync::Arc;

use mooring_proto::{
    v1 as api,
    v1::{AddressConflict, InventoryObject, VirtualMachine, address_conflict::Address},
};
use mooring_vsphere::{NicBacking, VmQuestion, escape_name};

use super::{
    Inventory, Place, Vm,
    device::Nic,
    index::{Key, address_keys},
};
use crate::labels;

impl Inventory {
    /// Everything but the resource name, which belongs to the connection.
    pub fn render(&self, vm: &Vm) -> VirtualMachine {
        let host = vm.host.as_ref().and_then(|id| self.place(id));

        VirtualMachine {
            name: String::new(),
            display_name: vm.name.to_string(),
            reference: vm.id.to_string(),
            bios_uuid: vm.reported_bios_uuid.clone(),
            instance_uuid: vm.reported_instance_uuid.clone(),
            power_state: vm.power.into(),
            connection_state: vm.connection.into(),
            template: vm.template,
            managed_by: vm.managed_by.clone(),
            mark: vm.mark.clone(),
            labels: labels::decode(&vm.labels),
            folder: vm
                .folder
                .as_ref()
                .map(|id| InventoryObject { reference: id.to_string(), name: self.path_of(id) }),
            host: vm.host.as_ref().map(|id| InventoryObject {
                reference: id.to_string(),
                name: host.map(|host| host.name.clone()).unwrap_or_default(),
            }),
            host_connected: host.is_some_and(Place::is_connected_host),
            host_status: host.map(|host| self.host_status(host)),
            ha_protected: vm.ha_protected,
            resource_pool: vm
                .pool
                .as_ref()
                .map(|id| InventoryObject { reference: id.to_string(), name: self.path_of(id) }),
            create_time: vm.created,
            snapshots: vm.snapshots.clone(),
            last_revert: vm.last_revert.as_deref().cloned(),
            disk_uuid_enabled: vm.disk_uuid_enabled,
            used_bytes: None,
            cpus: vm.cpus,
            memory_mib: vm.memory_mib,
            nics: vm.nics.iter().map(|nic| self.render_nic(vm, nic)).collect(),
            disks: vm.disks.iter().map(|disk| disk.render(vm)).collect(),
            question: vm.question.as_deref().map(render_question),
            primary_ip_address: vm
                .primary_address
                .filter(|_| vm.is_on())
                .map(|ip| ip.to_string())
                .unwrap_or_default(),
            tools_running: vm.has_running_tools(),
            metadata_sha256: vm.metadata_sha256.clone(),
            boot_time: vm.boot_time,
            guest_id: vm.guest_id.to_string(),
            hardware_version: vm.hardware_version.to_string(),
            pci_devices: vm.pci_devices.clone(),
        }
    }

    /// The inventory path of a place, with its names escaped as a locator needs them.
    pub fn path_of(&self, id: &str) -> String {
        let names: Vec<_> = self.lineage(Some(id)).map(|place| escape_name(&place.name)).collect();
        names.iter().rev().flat_map(|name| ["/", name]).collect()
    }

    pub fn conflicts(&self, vm: &Vm) -> Vec<AddressConflict> {
        let running = self.clashes(vm).filter(|(_, other)| other.is_on());
        let conflicts = running.map(|(key, other)| AddressConflict {
            address: match key {
                Key::Ip(ip) => Some(Address::IpAddress(ip.to_string())),
                Key::Mac(mac) => Some(Address::MacAddress(mac.to_string())),
                _ => None,
            },
            other_vm: Some(InventoryObject {
                reference: other.id.to_string(),
                name: other.name.to_string(),
            }),
        });
        conflicts.collect()
    }

    /// The other VMs that have one of this one's addresses on the same network.
    pub(super) fn clashes<'a>(&'a self, vm: &'a Vm) -> impl Iterator<Item = (Key, &'a Arc<Vm>)> {
        let addresses = vm.nics.iter().flat_map(|nic| address_keys(vm, nic).map(move |k| (nic, k)));
        addresses.flat_map(move |(nic, key)| {
            self.indexed(key.clone()).filter(|other| other.id != vm.id).filter_map(move |other| {
                let mut beside = other.nics.iter().filter(|theirs| same_network(nic, theirs));
                let clash = beside.any(|theirs| address_keys(other, theirs).any(|k| k == key));
                clash.then(|| (key.clone(), other))
            })
        })
    }

    /// Whether any of these places appears in the VM's rendering.
    pub(super) fn shows_any(&self, vm: &Vm, places: &[Place]) -> bool {
        places.iter().any(|place| {
            vm.host.as_ref() == Some(&place.id)
                || vm.nics.iter().any(|nic| is_plugged_into(nic, place))
                || [&vm.folder, &vm.pool]
                    .into_iter()
                    .any(|id| self.lineage(id.as_deref()).any(|above| above.id == place.id))
        })
    }

    fn render_nic(&self, vm: &Vm, nic: &Nic) -> api::Nic {
        let (id, own_name) = match &nic.backing {
            Some(NicBacking::Standard { name, network }) => {
                (network.as_ref().map(|network| network.id.as_str()), name.as_str())
            }
            // vCenter uses a port group's id as its key.
            Some(NicBacking::Distributed { portgroup_key, .. }) => {
                (Some(portgroup_key.as_str()), "")
            }
            Some(NicBacking::Opaque { .. }) => (
                self.places().find(|place| is_plugged_into(nic, place)).map(|place| &*place.id),
                "",
            ),
            None => (None, ""),
        };
        let network = id.and_then(|id| self.place(id));
        api::Nic {
            mac_address: nic.mac.clone(),
            network_name: network.map_or(own_name, |network| &network.name).to_owned(),
            network_reference: id.unwrap_or_default().to_owned(),
            connected: nic.connected,
            ip_addresses: vm.addresses_of(nic).map(|ip| ip.to_string()).collect(),
        }
    }
}

pub fn render_question(question: &VmQuestion) -> api::Question {
    api::Question { text: question.text.clone(), choices: question.choices.clone() }
}

pub(super) fn is_plugged_into(nic: &Nic, place: &Place) -> bool {
    match &nic.backing {
        Some(NicBacking::Standard { network, .. }) => {
            network.as_ref().is_some_and(|n| n.id == *place.id)
        }
        Some(NicBacking::Distributed { portgroup_key, .. }) => *portgroup_key == *place.id,
        Some(NicBacking::Opaque { id, .. }) => place.detail("opaqueNetworkId") == Some(id),
        None => false,
    }
}

fn same_network(one: &Nic, other: &Nic) -> bool {
    one.backing.is_some() && one.backing == other.backing
}
