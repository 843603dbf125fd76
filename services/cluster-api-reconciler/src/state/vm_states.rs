//! What the VM controller last concluded about each VM, for the other controllers.
//!
//! It is kept in memory on purpose: after a restart, nothing is repaired until
//! this process has looked for itself.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::RwLock;

use super::Key;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum VmState {
    /// Not looked for, not made yet, or vCenter cannot tell.
    #[default]
    Unknown,
    /// Being cloned.
    Cloning,
    Present(Guest),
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
pub struct Guest {
    pub powered_on: bool,
    pub host_connected: bool,
    pub boot_time: Option<Timestamp>,
    pub has_foreign_disks: bool,
    /// Why the latest restart failed, while the gateway remembers that.
    pub restart_failure: Option<String>,
    /// Its networks, each with its vCenter, if it once had an address and VMware Tools now report none.
    pub offline_networks: Vec<String>,
    /// Whether only its Node's Lease shows that it is on the network.
    pub rests_on_lease: bool,
}

impl VmState {
    pub fn guest(&self) -> Option<&Guest> {
        match self {
            Self::Present(guest) => Some(guest),
            _ => None,
        }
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
