//! What the VM controller last concluded about each VM, for the other controllers.
//!
//! It is kept in memory on purpose: after a restart, nothing is repaired until
//! this process has looked for itself.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mooring_proto::v1::{HostStatus, VirtualMachine};
use parking_lot::RwLock;
use uuid::Uuid;

use super::Key;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum VmState {
    /// Not looked for, not made yet, or vCenter cannot tell.
    #[default]
    Unknown,
    /// Being cloned.
    Cloning,
    Present(Guest),
    /// It is on a host that vCenter cannot reach, and may be running.
    Stranded(Stranding),
    /// It cannot be found, but that does not count yet.
    Suspect,
    Missing {
        /// Since when that has counted.
        since: Timestamp,
        /// Whether a brake held when it was last looked for.
        braked: bool,
        /// Whether that, or another doubt about ourselves, keeps it from being reported as lost.
        held: bool,
    },
    Destroyed,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Host {
    /// Made from its vCenter and its reference, so that a ledger can name it.
    pub id: Uuid,
    pub vcenter: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stranding {
    pub host: Host,
    pub status: HostStatus,
    /// Since when this process has seen that without a break.
    pub since: Timestamp,
    pub ha_protected: bool,
    /// Whether all that is known of the VM shows it to be its object's.
    pub is_ours: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Guest {
    pub powered_on: bool,
    pub host: Option<Host>,
    pub host_connected: bool,
    pub host_is_entering_maintenance: bool,
    pub boot_time: Option<Timestamp>,
    pub has_foreign_disks: bool,
    /// Why the latest restart failed, while the gateway remembers that.
    pub restart_failure: Option<String>,
    /// Its networks, each with its vCenter, if it once had an address and VMware Tools now report none.
    pub offline_networks: Vec<String>,
    /// Whether only its Node's Lease shows that it is on the network.
    pub rests_on_lease: bool,
}

impl Host {
    pub fn of(vm: &VirtualMachine, vcenter: &str) -> Option<Self> {
        let host = vm.host.as_ref().filter(|_| vm.host_status.is_some())?;
        let digest = mooring_proto::sha256_hex(&format!("{vcenter}/{}", host.reference));
        Some(Self {
            id: digest[..32].parse().ok()?,
            vcenter: vcenter.to_owned(),
            name: host.name.clone(),
        })
    }
}

impl VmState {
    pub fn guest(&self) -> Option<&Guest> {
        match self {
            Self::Present(guest) => Some(guest),
            _ => None,
        }
    }

    pub fn stranding(&self) -> Option<&Stranding> {
        match self {
            Self::Stranded(stranding) => Some(stranding),
            _ => None,
        }
    }

    pub fn host(&self) -> Option<&Host> {
        self.stranding().map(|stranding| &stranding.host).or_else(|| self.guest()?.host.as_ref())
    }

    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::Destroyed)
    }

    /// Whether it may be the observer, and not the VM, that has failed.
    pub fn is_suspicious(&self) -> bool {
        matches!(self, Self::Suspect | Self::Missing { .. })
    }

    pub fn offline_networks(&self) -> &[String] {
        self.guest().map_or(&[], |guest| &guest.offline_networks)
    }
}

/// The hosts of these VMs, each with whether it cannot be reached.
pub fn hosts<'a>(vms: impl Iterator<Item = &'a VmState>) -> BTreeMap<Uuid, bool> {
    let mut hosts = BTreeMap::new();
    for (vm, host) in vms.filter_map(|vm| Some((vm, vm.host()?))) {
        *hosts.entry(host.id).or_default() |= vm.stranding().is_some();
    }
    hosts
}

/// By the VSphereVM's key.
#[derive(Default)]
pub struct VmStates(RwLock<BTreeMap<Key, VmState>>);

impl VmStates {
    pub fn get(&self, vm: &Key) -> VmState {
        self.0.read().get(vm).cloned().unwrap_or_default()
    }

    /// Returns the state before.
    pub fn replace(&self, vm: &Key, vm_state: VmState) -> VmState {
        let mut all = self.0.write();
        match vm_state {
            VmState::Unknown => all.remove(vm),
            known => all.insert(vm.clone(), known),
        }
        .unwrap_or_default()
    }

    /// The hosts of one vCenter that have VMs of ours, each with whether it cannot be reached.
    pub fn hosts_of(&self, vcenter: &str) -> BTreeMap<Uuid, bool> {
        hosts(
            self.0
                .read()
                .values()
                .filter(|vm| vm.host().is_some_and(|host| host.vcenter == vcenter)),
        )
    }

    /// The VMs that have lost their addresses on any of these networks.
    pub fn offline_on(&self, networks: &[String]) -> Vec<Key> {
        if networks.is_empty() {
            return vec![];
        }
        let all = self.0.read();
        let shares =
            |vm_state: &VmState| vm_state.offline_networks().iter().any(|n| networks.contains(n));
        all.iter().filter(|(_, vm_state)| shares(vm_state)).map(|(key, _)| key.clone()).collect()
    }
}
