//! VMs that have left the inventory, and why.

use std::time::{Duration, Instant};

use mooring_proto::v1::{Destroyed, VirtualMachine};

use super::{Effects, Id, Inventory, Progress, Task, TaskKind, Vm};
use crate::identity::{Identity, Uuids};

/// A VM and its destroy task are reported separately, in either order.
const TASK_LATENESS: Duration = Duration::from_secs(3);
/// A migration or a failed clone can take its VM away somewhat after the task ends.
const CLEANUP_LATENESS: Duration = Duration::from_secs(60);
const KEEP_DESTROYED: Duration = Duration::from_secs(3600);
/// Forgetting a doubt makes "missing" easier to believe, so doubts are kept longer.
const KEEP_DOUBTS: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone, PartialEq)]
pub enum Fate {
    /// A destroy task is still running, or may be about to show.
    Unsettled,
    Destroyed(Destroyed),
    Unregistered,
    Migrated,
    /// It left unobserved, with a failed clone, or with a destroy whose success was not seen.
    Unexplained,
}

#[derive(Debug, Clone)]
pub struct Departure {
    pub id: Id,
    pub uuids: Uuids,
    pub last_seen: VirtualMachine,
    pub folder: Option<Id>,
    pub host: Option<Id>,
    pub fate: Fate,
    pub was_copy: bool,
    left_at: Instant,
    /// When it appeared, if it never ran: it may be what a failed clone took away again.
    unborn_since: Option<Instant>,
    /// Whether the watch saw it leave, or only found it gone after a break.
    witnessed: bool,
}

impl Departure {
    pub fn destruction(&self) -> Option<&Destroyed> {
        if let Fate::Destroyed(evidence) = &self.fate { Some(evidence) } else { None }
    }
}

impl Inventory {
    pub fn departure(&self, id: &str) -> Option<&Departure> {
        self.departures.get(id)
    }

    /// The departed VMs that have every UUID of this identity or, with none, its reference.
    pub fn departures_of<'a>(
        &'a self,
        identity: &Identity,
    ) -> impl Iterator<Item = &'a Departure> + use<'a> {
        let uuids = identity.uuids;
        let reference = identity.reference.as_deref().filter(|_| uuids.is_empty());
        let by_uuids = self.departures.sharing(uuids).filter(move |gone| uuids.all_in(&gone.uuids));
        by_uuids.chain(reference.and_then(|id| self.departure(id)))
    }

    /// A VM that comes back into sight unreadable is still the one that had this reference.
    pub(super) fn last_uuids_at(&self, id: &str) -> Uuids {
        self.departure(id).map(|gone| gone.uuids).unwrap_or_default()
    }

    /// Whether some departure can be settled only by hearing that no task has come.
    pub fn awaits_silence(&self) -> bool {
        let mut unsettled = self.departures.unsettled();
        unsettled.any(|gone| self.fate_of(gone, gone.left_at + TASK_LATENESS).is_some())
    }

    /// When the latest VM left whose reason may be in a task that is not known yet.
    pub fn latest_unexplained_departure(&self) -> Option<Instant> {
        let unsettled = self.departures.unsettled();
        unsettled.filter(|gone| !self.is_being_destroyed(&gone.id)).map(|gone| gone.left_at).max()
    }

    pub fn is_being_destroyed(&self, id: &str) -> bool {
        self.unfinished_tasks_on(id).any(|task| task.kind == TaskKind::Destroy)
    }

    pub(super) fn departure_of(&self, vm: &Vm, witnessed: bool, now: Instant) -> Departure {
        Departure {
            id: vm.id.clone(),
            uuids: vm.uuids,
            last_seen: self.render(vm),
            folder: vm.folder.clone(),
            host: vm.host.clone(),
            fate: Fate::Unsettled,
            was_copy: vm.is_copy(),
            left_at: now,
            unborn_since: (!vm.has_run).then_some(vm.appeared),
            witnessed,
        }
    }

    /// A destroy succeeded. That is proof enough, even before the watch drops the VM.
    pub(super) fn bury(&mut self, id: &Id, proof: Destroyed, now: Instant, effects: &mut Effects) {
        self.remove_vm(id, now, effects);
        if self.departure(id).is_some_and(|gone| gone.destruction().is_none()) {
            self.departures.settle(id, Fate::Destroyed(proof));
            effects.removed.insert(id.clone());
        }
    }

    /// A VM has appeared: whatever was concluded from its absence is void.
    pub(super) fn forget_departures_of(&mut self, vm: &Vm) {
        let same = self.departures.sharing(vm.uuids).filter(|gone| gone.uuids.all_in(&vm.uuids));
        let ids: Vec<_> = same.map(|gone| gone.id.clone()).collect();
        ids.iter().chain([&vm.id]).for_each(|id| self.departures.remove(id));
    }

    /// Decides the fates that can be decided. The watch has reported everything that
    /// vCenter knew at `heard_until`.
    pub fn settle_departures(&mut self, heard_until: Instant, effects: &mut Effects) {
        let unsettled = self.departures.unsettled();
        let settled: Vec<_> = unsettled
            .filter_map(|gone| Some((gone.id.clone(), self.fate_of(gone, heard_until)?)))
            .collect();
        for (id, fate) in settled {
            self.departures.settle(&id, fate);
            effects.removed.insert(id);
        }
    }

    /// Why a VM left, or `None` while that cannot be told. The first case that holds decides.
    /// It is never `Destroyed`: only [`Self::bury`] says that, on a destroy's success.
    ///
    /// | Case | Fate |
    /// |---|---|
    /// | A destroy of it is running | `None` |
    /// | A destroy of it ended as it left, or a clone that may have made it failed | Unexplained |
    /// | It left during a break in the watch | Migrated if such a task shows, else unexplained |
    /// | Its task may be yet to show, or a clone that may have made it runs | `None` |
    /// | Its folder was being destroyed | Unexplained |
    /// | It was being migrated | Migrated |
    /// | Otherwise | Unregistered |
    fn fate_of(&self, gone: &Departure, heard_until: Instant) -> Option<Fate> {
        if self.is_being_destroyed(&gone.id) {
            return None;
        }
        let saw = |entity: &str, kind, lateness| {
            let near = |task: &Task| task.ended.is_none_or(|end| end + lateness >= gone.left_at);
            self.tasks_on(entity).any(|task| task.kind == kind && near(task))
        };
        let destroy_of = |entity: &Id| saw(entity, TaskKind::Destroy, TASK_LATENESS);
        let migrated = saw(&gone.id, TaskKind::Migrate, CLEANUP_LATENESS);
        let unsuccessful_clones: Vec<_> = self.unsuccessful_clones_of(gone).collect();
        if destroy_of(&gone.id) || unsuccessful_clones.iter().any(|task| !task.is_unfinished()) {
            Some(Fate::Unexplained)
        } else if !gone.witnessed {
            Some(if migrated { Fate::Migrated } else { Fate::Unexplained })
        } else if heard_until < gone.left_at + TASK_LATENESS || !unsuccessful_clones.is_empty() {
            None
        } else if gone.folder.as_ref().is_some_and(destroy_of) {
            // Destroying a folder takes its VMs along, with no task for each.
            Some(Fate::Unexplained)
        } else if migrated {
            Some(Fate::Migrated)
        } else {
            Some(Fate::Unregistered)
        }
    }

    /// The clone tasks, running or failed, that spanned the whole life of this VM.
    fn unsuccessful_clones_of(&self, gone: &Departure) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(move |task| {
            let target = task.target.as_ref();
            task.kind == TaskKind::Clone
                && !matches!(task.progress, Progress::Succeeded { .. })
                && target.is_none_or(|target| target.name == gone.last_seen.display_name)
                && gone.unborn_since.is_some_and(|since| task.first_seen <= since + TASK_LATENESS)
                && task.ended.is_none_or(|end| end + CLEANUP_LATENESS >= gone.left_at)
        })
    }

    pub(super) fn prune_departures(&mut self, now: Instant) {
        let old = self.departures.values().filter(|gone| {
            let keep = if gone.destruction().is_some() { KEEP_DESTROYED } else { KEEP_DOUBTS };
            now - gone.left_at >= keep
        });
        let ids: Vec<_> = old.map(|gone| gone.id.clone()).collect();
        ids.iter().for_each(|id| self.departures.remove(id));
    }

    /// Makes a newly loaded inventory remember what the one before the break knew.
    pub fn succeed(&mut self, earlier: &Inventory, now: Instant) {
        if earlier.vcenter != self.vcenter {
            return;
        }
        let destructions: Vec<_> = (self.tasks.values())
            .filter_map(|task| Some((task.entity.clone()?, task.destruction()?)))
            .collect();
        self.adopt_tasks(earlier.tasks.values().cloned());

        let vanished = earlier.vms().filter(|vm| !self.vms.contains_key(&vm.id));
        let vanished: Vec<_> = vanished.map(|vm| earlier.departure_of(vm, false, now)).collect();
        for gone in earlier.departures.values().cloned().chain(vanished) {
            self.departures.insert(gone);
        }
        for vm in self.vms.values().cloned().collect::<Vec<_>>() {
            match earlier.vm(&vm.id) {
                Some(old) => {
                    let uuids = if vm.uuids.is_empty() { old.uuids } else { vm.uuids };
                    let (appeared, has_run) = (old.appeared, old.has_run || vm.has_run);
                    self.store(Vm { appeared, has_run, uuids, ..Vm::clone(&vm) });
                }
                None => {
                    if vm.uuids.is_empty() {
                        self.store(Vm { uuids: self.last_uuids_at(&vm.id), ..Vm::clone(&vm) });
                    }
                    self.forget_departures_of(&vm);
                }
            }
        }

        // Watchers get a snapshot, so nobody needs these effects.
        let effects = &mut Effects::default();
        for (id, proof) in destructions {
            self.bury(&id, proof, now, effects);
        }
        self.settle_departures(now, effects);
    }
}
