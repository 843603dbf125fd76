//! What is really in vSphere, whether or not vCenter shows it, and the tasks that change it.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut, Range},
};

use mooring_proto::v1::{ErrorReason, Mark, Problem};
use uuid::Uuid;

use super::Model;
use crate::{
    event_queue::{SimEvent, Millis, SECOND},
    journal::{note, require},
};

pub const HOSTS: usize = 4;
pub const BOOT_DISK: i32 = 2000;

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
    pub mark: Option<Mark>,
    pub managed_by: String,
    pub host: usize,
    pub guest: Guest,
    pub booted_at: Option<Millis>,
    /// When its guest last began or ceased to be online.
    pub guest_changed_at: Millis,
    pub has_joined: bool,
    pub metadata_sha256: String,
    pub holds_bootstrap_data: bool,
    pub volume: Option<Volume>,
    pub unregistered: bool,
    /// Our account has lost the right to see it.
    pub hidden: bool,
    pub destroyed_at: Option<Millis>,
    /// Whether a task of its own destroyed it, and not, say, the deletion of its folder.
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

    pub fn is_control_plane(&self) -> bool {
        self.name.contains("-cp")
    }
}

#[derive(Clone)]
pub enum Task {
    Clone(Box<Vm>),
    Reconfigure(VmId, String),
    Wipe(VmId),
    PowerOn(VmId),
    PowerOff(VmId),
    Reset(VmId),
    /// With the keys of the disks that go with it.
    Destroy(VmId, Vec<i32>),
}

#[derive(Clone, Default)]
pub struct VCenter {
    pub vms: Vec<Vm>,
    pub hosts: [Host; HOSTS],
    pub tasks: BTreeMap<u64, Task>,
    pub unreachable: bool,
    pub next_task_fails: bool,
    serial: u64,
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

    pub fn clones_under_way(&self) -> impl Iterator<Item = (u64, &Vm)> {
        self.tasks.iter().filter_map(|(&id, task)| match task {
            Task::Clone(vm) => Some((id, &**vm)),
            _ => None,
        })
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
        let (now, hosts) = (self.now(), self.vcenter.hosts);
        let vm = &mut self.vcenter[id];
        let was_online = vm.is_online();
        change(vm);
        if was_online != vm.is_online() {
            vm.guest_changed_at = now;
        }
        let listed =
            vm.exists() && !vm.unregistered && !vm.hidden && hosts[vm.host] != Host::Removed;
        vm.unlisted_since = vm.unlisted_since.or(Some(now)).filter(|_| !listed);
        self.gateway_notices(id);
        self.stir();
    }

    pub fn destroy_vm(&mut self, id: VmId, by_task: bool) {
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
            let configured = !self.vcenter[id].metadata_sha256.is_empty();
            let guest = if configured { Guest::Online } else { Guest::WithoutAddress };
            self.change_vm(id, |vm| vm.guest = guest);
        }
    }

    pub(super) fn start_task(&mut self, task: Task) -> u64 {
        let longest = if matches!(task, Task::Clone(_)) { 120 * SECOND } else { 8 * SECOND };
        self.vcenter.serial += 1;
        let id = self.vcenter.serial;
        self.vcenter.tasks.insert(id, task);
        self.events.after(self.random.span(longest / 64, longest), SimEvent::TaskEnds(id));
        id
    }

    /// Tasks outlive the gateway that started them.
    pub fn end_task(&mut self, id: u64) {
        let task = self.vcenter.tasks.remove(&id).expect("a task ends once");
        let cloned = matches!(task, Task::Clone(_));
        let outcome = if std::mem::take(&mut self.vcenter.next_task_fails) { Err(Problem::new(ErrorReason::VcenterFault, "a general system error occurred")) } else { self.take_effect(task) };
        note!(self, "vcenter: task-{id} ends: {:?}", outcome.as_ref().map_err(Problem::reason));
        self.task_ended(id, outcome);
        if cloned {
            self.surroundings_changed();
        }
    }

    fn take_effect(&mut self, task: Task) -> Result<(), Problem> {
        let id = match &task {
            Task::Clone(vm) => {
                self.check_only_vm(vm);
                self.add_vm(Vm::clone(vm));
                return Ok(());
            }
            Task::Reconfigure(id, _) | Task::Destroy(id, _) => *id,
            Task::PowerOn(id) | Task::PowerOff(id) | Task::Reset(id) | Task::Wipe(id) => *id,
        };
        let vm = &self.vcenter[id];
        if !vm.is_listed() || self.vcenter.hosts[vm.host] != Host::Connected {
            return Err(Problem::new(ErrorReason::VmInaccessible, "the VM went out of reach"));
        }
        match task {
            Task::Reconfigure(_, digest) => self.change_vm(id, |vm| vm.metadata_sha256 = digest),
            Task::Wipe(_) => self.change_vm(id, |vm| vm.holds_bootstrap_data = false),
            Task::PowerOn(_) if !vm.is_on() => self.boot(id),
            Task::Reset(_) if vm.is_on() => self.boot(id),
            Task::PowerOff(_) => self.change_vm(id, |vm| vm.guest = Guest::Off),
            Task::Destroy(..) if vm.is_on() => {
                return Err(Problem::new(ErrorReason::VmPoweredOn, "the VM is powered on"));
            }
            Task::Destroy(_, own_disks) => {
                if let Some(volume) = vm.volume {
                    let kept = !volume.moved
                        || !(own_disks.is_empty() || own_disks.contains(&(BOOT_DISK + 1)));
                    require!(self, "foreign", kept, "a volume went with {}", self.vcenter[id].name);
                    self.journal.count("volume kept");
                }
                self.destroy_vm(id, true);
            }
            _ => {}
        }
        Ok(())
    }
}
