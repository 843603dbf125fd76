//! vCenter's tasks: those that the gateway starts, and the list of everyone's recent ones.

use std::collections::BTreeMap;

use mooring_proto::v1::{ErrorReason, Problem};

use super::{
    Guest, Host, Model, VCenter, Vm, VmId,
    vcenter::{BOOT_DISK, TEMPLATE},
};
use crate::{
    event_queue::{MINUTE, Millis, SECOND, SimEvent},
    journal::{note, require},
};

/// How long vCenter lists a task that has ended.
const LISTED_FOR: Millis = 10 * MINUTE;

#[derive(Clone)]
pub enum Task {
    Clone(Box<Vm>),
    Reconfigure(VmId, String),
    Wipe(VmId),
    Label(VmId, BTreeMap<String, String>),
    PowerOn(VmId),
    PowerOff(VmId),
    Reset(VmId),
    /// With the keys of the disks that go with it.
    Destroy {
        id: VmId,
        own_disks: Vec<i32>,
        by_force: bool,
    },
}

impl Task {
    pub(super) fn vm(&self) -> Option<VmId> {
        match *self {
            Self::Clone(_) => None,
            Self::Reconfigure(id, _)
            | Self::Destroy { id, .. }
            | Self::Wipe(id)
            | Self::Label(id, _) => Some(id),
            Self::PowerOn(id) | Self::PowerOff(id) | Self::Reset(id) => Some(id),
        }
    }

    fn method(&self) -> &'static str {
        match self {
            Self::Clone(_) => "clone",
            Self::Reconfigure(..) | Self::Wipe(_) | Self::Label(..) => "reconfigure",
            Self::PowerOn(_) => "powerOn",
            Self::PowerOff(_) => "powerOff",
            Self::Reset(_) => "reset",
            Self::Destroy { .. } => "destroy",
        }
    }
}

/// All that vCenter tells of a task.
#[derive(Clone)]
pub struct RecentTask {
    /// As in its description id, after `VirtualMachine.`.
    pub method: &'static str,
    /// The reference of its VM. A clone names only its template.
    pub entity: String,
    pub ended_at: Option<Millis>,
    pub failed: bool,
}

impl VCenter {
    pub fn clones_under_way(&self) -> impl Iterator<Item = (u64, &Vm)> {
        self.tasks.iter().filter_map(|(&id, task)| match task {
            Task::Clone(vm) => Some((id, &**vm)),
            _ => None,
        })
    }

    pub fn has_recent_task(&self, method: &str, entity: &str) -> bool {
        self.recent_tasks.values().any(|task| task.method == method && task.entity == entity)
    }
}

impl Model {
    pub(super) fn start_task(&mut self, task: Task) -> u64 {
        let longest = if matches!(task, Task::Clone(_)) { 120 * SECOND } else { 8 * SECOND };
        let entity = task.vm().map_or(TEMPLATE, |id| &self.vcenter[id].reference).to_owned();
        let is_slow =
            matches!(task, Task::Clone(_)) && std::mem::take(&mut self.vcenter.next_clone_is_slow);
        let id = self.list_task(task.method(), entity);
        self.vcenter.tasks.insert(id, task);
        let time = if is_slow { 20 * MINUTE } else { self.random.span(longest / 64, longest) };
        self.events.after(time, SimEvent::TaskEnds(id));
        id
    }

    /// Tasks outlive the gateway that started them.
    pub fn end_task(&mut self, id: u64) {
        let task = self.vcenter.tasks.remove(&id).expect("a task ends once");
        let outcome = if std::mem::take(&mut self.vcenter.next_task_fails) {
            Err(Problem::new(ErrorReason::VcenterFault, "a general system error occurred"))
        } else {
            self.take_effect(task)
        };
        note!(self, "vcenter: task-{id} ends: {:?}", outcome.as_ref().map_err(Problem::reason));
        self.list_task_end(id, outcome.is_err());
        self.task_ended(id, outcome);
    }

    /// Someone else starts a task on the VM. Our account sees it only if it sees the VM.
    pub fn list_foreign_task(&mut self, method: &'static str, id: VmId) -> Option<u64> {
        let vm = &self.vcenter[id];
        if !vm.is_listed() {
            return None;
        }
        Some(self.list_task(method, vm.reference.clone()))
    }

    fn list_task(&mut self, method: &'static str, entity: String) -> u64 {
        self.vcenter.serial += 1;
        let id = self.vcenter.serial;
        self.vcenter
            .recent_tasks
            .insert(id, RecentTask { method, entity, ended_at: None, failed: false });
        self.report(|vcenter| vcenter.report_task(id));
        id
    }

    pub fn list_task_end(&mut self, id: u64, failed: bool) {
        let now = self.now();
        let task = self.vcenter.recent_tasks.get_mut(&id).expect("a running task is listed");
        (task.ended_at, task.failed) = (Some(now), failed);
        self.report(|vcenter| vcenter.report_task(id));
    }

    pub fn forget_task(&mut self, id: u64) {
        self.vcenter.recent_tasks.remove(&id);
        self.report(|vcenter| vcenter.report_task(id));
    }

    pub(super) fn forget_old_tasks(&mut self) {
        let is_old =
            |task: &RecentTask| task.ended_at.is_some_and(|at| at + LISTED_FOR <= self.now());
        let old = self.vcenter.recent_tasks.iter().filter(|(_, task)| is_old(task));
        for id in Vec::from_iter(old.map(|(&id, _)| id)) {
            self.forget_task(id);
        }
    }

    fn take_effect(&mut self, task: Task) -> Result<(), Problem> {
        if let Task::Clone(vm) = task {
            self.check_only_vm(&vm);
            self.add_vm(*vm);
            return Ok(());
        }
        let id = task.vm().expect("only a clone has no VM yet");
        let vm = &self.vcenter[id];
        if !vm.is_listed() || vm.inaccessible || self.vcenter.hosts[vm.host] != Host::Connected {
            return Err(Problem::new(ErrorReason::VmInaccessible, "the VM went out of reach"));
        }
        match task {
            Task::Reconfigure(_, metadata) => self.change_vm(id, |vm| vm.metadata = metadata),
            Task::Wipe(_) => self.change_vm(id, |vm| vm.holds_bootstrap_data = false),
            Task::Label(_, labels) => self.change_vm(id, |vm| vm.labels = labels),
            Task::PowerOn(_) if !vm.is_on() => self.boot(id),
            Task::Reset(_) if vm.is_on() => {
                self.vcenter[id].restarts += 1;
                self.boot(id)
            }
            Task::PowerOff(_) => self.change_vm(id, |vm| vm.guest = Guest::Off),
            Task::Destroy { by_force: false, .. } if vm.is_on() => {
                return Err(Problem::new(ErrorReason::VmPoweredOn, "the VM is powered on"));
            }
            Task::Destroy { own_disks, .. } => {
                if let Some(volume) = vm.volume {
                    let kept = !volume.moved
                        || !(own_disks.is_empty() || own_disks.contains(&(BOOT_DISK + 1)));
                    require!(self, "foreign", kept, "a volume went with {}", self.vcenter[id].name);
                    self.journal.count("volume kept");
                }
                self.erase_vm(id, true);
            }
            _ => {}
        }
        Ok(())
    }
}
