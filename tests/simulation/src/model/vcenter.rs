//! What is really in vSphere, whether or not vCenter shows it.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut, Range},
};

use uuid::Uuid;
use vcenter_gateway::identity::Uuids;

use super::{
    Model,
    tasks::{RecentTask, Task},
};
use crate::event_queue::{Millis, SECOND, SimEvent};

pub const HOSTS: usize = 4;
pub const BOOT_DISK: i32 = 2000;
pub const ROOT_FOLDER: &str = "group-root";
/// The datacenter's own, which has every VM but the template.
pub const FOLDER: &str = "group-1";
pub const TEMPLATE: &str = "vm-0";

pub fn host_reference(host: usize) -> String {
    format!("host-{host}")
}

/// A position in [`VCenter::vms`], from which nothing is ever removed.
pub type VmId = usize;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Host {
    #[default]
    Connected,
    Disconnected,
    /// It has left the inventory, and its VMs run on.
    Removed,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Guest {
    #[default]
    Off,
    Booting,
    Online,
    WithoutAddress,
    /// Silent Tools, and a pegged CPU.
    Frozen,
}

#[derive(Debug, Clone, Copy)]
pub struct Volume {
    /// A storage move has put it in the VM's directory, where it looks like the VM's own.
    pub moved: bool,
    pub attached_at: Millis,
}

#[derive(Clone, Default)]
pub struct Vm {
    /// For a VM that we cloned, this is its Machine's name too.
    pub name: String,
    /// Unset for anyone else's VM.
    pub site: Option<usize>,
    pub reference: String,
    pub bios: Uuid,
    pub instance: Uuid,
    /// As extraConfig has it, or empty.
    pub mark: String,
    pub labels: BTreeMap<String, String>,
    pub managed_by: String,
    /// Someone else has a long task on it, which the gateway waits for.
    pub is_busy: bool,
    pub restarts: usize,
    pub host: usize,
    pub guest: Guest,
    pub booted_at: Option<Millis>,
    /// When its guest last began or ceased to be online.
    pub guest_changed_at: Millis,
    pub has_joined: bool,
    pub metadata: String,
    pub holds_bootstrap_data: bool,
    pub volume: Option<Volume>,
    pub unregistered: bool,
    /// It runs on in another vCenter.
    pub migrated_away: bool,
    /// vCenter lists it, but cannot read its configuration, and so its UUIDs.
    pub inaccessible: bool,
    /// Our account has lost the right to see it.
    pub hidden: bool,
    pub destroyed_at: Option<Millis>,
    /// Whether vCenter showed a task that was destroying it.
    pub destroyed_by_task: bool,
    /// Since when the inventory has not listed it.
    pub unlisted_since: Option<Millis>,
}

impl Vm {
    pub fn exists(&self) -> bool {
        self.destroyed_at.is_none()
    }

    pub fn is_on(&self) -> bool {
        self.guest != Guest::Off
    }

    pub fn is_online(&self) -> bool {
        self.guest == Guest::Online
    }

    pub fn has_tools(&self) -> bool {
        matches!(self.guest, Guest::Online | Guest::WithoutAddress)
    }

    pub fn is_listed(&self) -> bool {
        self.unlisted_since.is_none()
    }

    pub fn uuids(&self) -> Uuids {
        Uuids { bios: Some(self.bios), instance: Some(self.instance) }
    }

    /// Its BIOS UUID with the first three groups reversed.
    pub fn swapped_bios(&self) -> Uuid {
        Uuid::from_bytes(self.bios.to_bytes_le())
    }

    pub fn is_control_plane(&self) -> bool {
        self.name.contains("-cp")
    }
}

#[derive(Clone, Default)]
pub struct VCenter {
    pub vms: Vec<Vm>,
    pub hosts: [Host; HOSTS],
    /// Our account has lost the right to see the folder, and all that is in it.
    pub folder_hidden: bool,
    /// The gateway's, while they run.
    pub tasks: BTreeMap<u64, Task>,
    pub recent_tasks: BTreeMap<u64, RecentTask>,
    pub unreachable: bool,
    pub next_task_fails: bool,
    pub next_clone_is_slow: bool,
    pub(super) serial: u64,
}

impl Index<VmId> for VCenter {
    type Output = Vm;

    fn index(&self, id: VmId) -> &Vm {
        &self.vms[id]
    }
}

impl IndexMut<VmId> for VCenter {
    fn index_mut(&mut self, id: VmId) -> &mut Vm {
        &mut self.vms[id]
    }
}

impl VCenter {
    pub fn ids(&self) -> Range<VmId> {
        0..self.vms.len()
    }

    /// The newest VM that was cloned for the Machine.
    pub fn vm_of(&self, machine: &str) -> Option<VmId> {
        self.vms.iter().rposition(|vm| vm.site.is_some() && vm.name == machine)
    }

    pub fn new_reference(&mut self) -> String {
        self.serial += 1;
        format!("vm-{}", self.serial)
    }

    /// Whether the VM is in vCenter's inventory, though our account may not see it.
    fn has_registered(&self, vm: &Vm) -> bool {
        vm.exists() && !vm.unregistered && !vm.migrated_away && self.hosts[vm.host] != Host::Removed
    }

    /// Whether the VM's reference answers "no permission", and not "object not found".
    pub fn refuses_reads(&self, vm: &Vm) -> bool {
        self.has_registered(vm) && (vm.hidden || self.folder_hidden)
    }
}

impl Model {
    pub fn add_vm(&mut self, mut vm: Vm) -> VmId {
        vm.reference = self.vcenter.new_reference();
        let is_usable = |host: &usize| self.vcenter.hosts[*host] == Host::Connected;
        let hosts: Vec<_> = (0..HOSTS).filter(is_usable).collect();
        vm.host = self.random.pick(&hosts);
        self.vcenter.vms.push(vm);
        let id = self.vcenter.vms.len() - 1;
        self.change_vm(id, |_| {});
        id
    }

    /// Every change to a VM comes through here, so that the gateway hears of it.
    pub fn change_vm(&mut self, id: VmId, change: impl FnOnce(&mut Vm)) {
        let now = self.now();
        let vm = &mut self.vcenter[id];
        let was_online = vm.is_online();
        change(vm);
        if was_online != vm.is_online() {
            vm.guest_changed_at = now;
        }
        let vm = &self.vcenter[id];
        let listed = self.vcenter.has_registered(vm) && !self.vcenter.refuses_reads(vm);
        self.vcenter[id].unlisted_since =
            if listed { None } else { vm.unlisted_since.or(Some(now)) };
        self.witness_host(id);
        if self.gateway.current {
            self.witness_report(id, true);
        }
        self.report(|vcenter| vcenter.report_vm(id));
        self.stir();
    }

    /// VMs come back into the inventory under new references.
    pub fn set_host(&mut self, host: usize, state: Host) {
        let before = std::mem::replace(&mut self.vcenter.hosts[host], state);
        self.report(|vcenter| vcenter.report_host(host));
        for id in self.vcenter.ids() {
            if self.vcenter[id].host == host && self.vcenter[id].exists() {
                if before == Host::Removed {
                    self.vcenter[id].reference = self.vcenter.new_reference();
                }
                self.change_vm(id, |_| {});
            }
        }
    }

    pub fn set_folder_hidden(&mut self, hidden: bool) {
        self.vcenter.folder_hidden = hidden;
        self.report(VCenter::report_folder);
        self.vcenter.ids().for_each(|id| self.change_vm(id, |_| {}));
    }

    /// Someone else destroys the VM through vCenter.
    pub fn destroy_vm(&mut self, id: VmId) {
        let task = self.list_foreign_task("destroy", id);
        self.erase_vm(id, task.is_some());
        if let Some(task) = task {
            self.list_task_end(task, false);
        }
    }

    pub fn erase_vm(&mut self, id: VmId, by_task: bool) {
        let now = self.now();
        self.change_vm(id, |vm| {
            (vm.destroyed_at, vm.destroyed_by_task, vm.guest) = (Some(now), by_task, Guest::Off);
        });
    }

    pub fn boot(&mut self, id: VmId) {
        let now = self.now();
        self.change_vm(id, |vm| (vm.guest, vm.booted_at) = (Guest::Booting, Some(now)));
        self.events.after(self.random.span(2 * SECOND, 40 * SECOND), SimEvent::GuestBoots(id));
    }

    /// A guest that was given no metadata has no network.
    pub fn finish_boot(&mut self, id: VmId) {
        if self.vcenter[id].guest == Guest::Booting {
            let configured = !self.vcenter[id].metadata.is_empty();
            let guest = if configured { Guest::Online } else { Guest::WithoutAddress };
            self.change_vm(id, |vm| vm.guest = guest);
        }
    }
}
