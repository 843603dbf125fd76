//! Brings the inventory up to date with what the property collector reports.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use mooring_proto::v1::{VirtualMachine, watch_virtual_machines_response::Event};
use mooring_vsphere::{ChangeOp, ObjectUpdate, UpdateKind};

use super::{Id, Inventory, Place, PlaceKind, Vm};

/// What watchers should be told.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// VMs whose `Present` answer may differ. One may since have left.
    pub changed: BTreeSet<Id>,
    /// VMs that left, or whose reason for leaving became known.
    pub removed: BTreeSet<Id>,
    pub surroundings: bool,
}

impl Effects {
    /// The events of a watch. `name` gives the resource name for a VM's reference.
    pub fn events(&self, inventory: &Inventory, name: impl Fn(&str) -> String) -> Vec<Event> {
        let named = |vm: VirtualMachine| VirtualMachine { name: name(&vm.reference), ..vm };
        let mut events = Vec::new();
        for gone in self.removed.iter().filter_map(|id| inventory.departure(id)) {
            events.push(Event::Removed(named(gone.last_seen.clone())));
        }
        for vm in self.changed.iter().filter_map(|id| inventory.vm(id)) {
            events.push(Event::Changed(named(inventory.render(vm))));
        }
        if self.surroundings {
            events.push(Event::SurroundingsChanged(Default::default()));
        }
        events
    }
}

impl Inventory {
    /// Applies one page of updates, in which no change may be partial.
    pub fn apply(&mut self, updates: &[ObjectUpdate], now: Instant) -> Effects {
        let mut effects = Effects::default();
        let mut moved = Vec::new();
        for update in updates {
            let id = update.object.id.as_str();
            match (update.object.kind.as_str(), update.kind) {
                ("VirtualMachine", UpdateKind::Leave) => self.remove_vm(id, now, &mut effects),
                ("VirtualMachine", _) => self.update_vm(update, now, &mut effects),
                ("Task", kind) => {
                    let info = update.value("info");
                    if let Some(info) = info {
                        self.record_task(id, info.into(), now, &mut effects);
                    }
                    self.set_task_watched(id, kind != UpdateKind::Leave && info.is_some());
                }
                ("TaskManager", kind) => {
                    self.hears_of_new_tasks |= kind == UpdateKind::Modify;
                    // Single additions and removals also show as tasks entering and leaving.
                    let whole = (update.changes.iter()).filter(|change| {
                        change.path == "recentTask" && change.op == ChangeOp::Assign
                    });
                    whole
                        .filter_map(|c| c.value.as_ref())
                        .for_each(|l| self.limit_watched_tasks(l));
                }
                _ => moved.extend(self.update_place(update)),
            }
        }
        if !moved.is_empty() {
            effects.surroundings = true;
            let touched = self.vms().filter(|vm| self.shows_any(vm, &moved));
            effects.changed.extend(touched.map(|vm| vm.id.clone()));
        }
        effects
    }

    /// Draws the conclusions that rest on having heard everything up to a moment,
    /// and forgets what is old.
    pub fn caught_up(&mut self, heard_until: Instant, effects: &mut Effects) {
        self.settle_departures(heard_until, effects);
        self.prune_departures(heard_until);
        self.prune_tasks(heard_until);
    }

    fn update_vm(&mut self, update: &ObjectUpdate, now: Instant, effects: &mut Effects) {
        let id = update.object.id.as_str();
        let old = self.vm(id).cloned();
        let base = match (&old, update.kind) {
            (Some(old), UpdateKind::Modify) => Vm::clone(old),
            (Some(old), _) => Vm {
                uuids: old.uuids,
                has_run: old.has_run,
                last_revert: old.last_revert.clone(),
                ..Vm::blank(id, old.appeared)
            },
            // Stale changes can be replayed, and must not bring back what is gone.
            (None, UpdateKind::Modify) => return,
            (None, _) if self.departure(id).is_some_and(|gone| gone.destruction().is_some()) => {
                return;
            }
            (None, _) => Vm { uuids: self.last_uuids_at(id), ..Vm::blank(id, now) },
        };
        let new = base.updated(update);
        if old.as_deref() == Some(&new) {
            return;
        }
        if old.as_ref().is_none_or(|old| old.uuids != new.uuids) {
            self.forget_departures_of(&new);
        }
        self.note_difference(old.as_deref(), Some(&new), effects);
        self.store(new);
    }

    pub(super) fn store(&mut self, mut vm: Vm) {
        // Thousands of VMs then share one copy of each id.
        for id in [&mut vm.folder, &mut vm.host, &mut vm.pool].into_iter().flatten() {
            if let Some(place) = self.place(id) {
                *id = place.id.clone();
            }
        }
        let vm = Arc::new(vm);
        if let Some(old) = self.vms.insert(vm.id.clone(), vm.clone()) {
            self.index.remove(&old);
        }
        self.index.insert(&vm);
    }

    pub(super) fn remove_vm(&mut self, id: &str, now: Instant, effects: &mut Effects) {
        let Some(vm) = self.vms.remove(id) else { return };
        self.index.remove(&vm);
        self.note_difference(Some(&vm), None, effects);
        self.departures.insert(self.departure_of(&vm, true, now));
        effects.removed.insert(vm.id.clone());
    }

    fn note_difference(&self, old: Option<&Vm>, new: Option<&Vm>, effects: &mut Effects) {
        let shown = |vm: &Vm| (self.render(vm), vm.is_accessible());
        if old.zip(new).is_some_and(|(old, new)| shown(old) == shown(new)) {
            return;
        }
        effects.changed.extend(new.map(|vm| vm.id.clone()));

        // Its neighbours' answers name it while it runs with one of their addresses.
        let clashes = |vm: Option<&Vm>| -> BTreeSet<_> {
            let running = vm.filter(|vm| vm.is_on()).into_iter();
            running
                .flat_map(|vm| {
                    self.clashes(vm).map(|(key, other)| (other.id.clone(), key, vm.name.clone()))
                })
                .collect()
        };
        let (before, after) = (clashes(old), clashes(new));
        effects.changed.extend(before.symmetric_difference(&after).map(|(id, ..)| id.clone()));

        // A VM that is not a gateway's may be what a template locator names, or hold a name.
        let placing = |vm: &Vm| vm.mark.is_none().then(|| (vm.name.clone(), vm.folder.clone()));
        effects.surroundings |= old.iter().chain(&new).any(|vm| vm.template)
            || old.and_then(placing) != new.and_then(placing)
            || old.is_some_and(|old| {
                old.uuids.is_empty() && new.is_none_or(|new| !new.uuids.is_empty())
            });
    }

    /// Returns the place if anything about it changed.
    fn update_place(&mut self, update: &ObjectUpdate) -> Option<Place> {
        let kind = PlaceKind::of(&update.object.kind)?;
        let id = update.object.id.as_str();
        let base = match update.kind {
            UpdateKind::Leave => return self.places.remove(id),
            UpdateKind::Modify => self.place(id)?.clone(),
            UpdateKind::Enter => Place::blank(&update.object, kind),
        };
        let mut new = base.updated(update);
        let is_news = new.announce_if_changed(self.place(id));
        self.places.insert(new.id.clone(), new.clone());
        is_news.then_some(new)
    }
}
