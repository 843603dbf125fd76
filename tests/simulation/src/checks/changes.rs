//! Every write, change and Node deletion that the reconciler makes is judged as it is made.

use std::any::Any;

use cluster_api_reconciler::state::Object;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    status::conditions::{self, HasConditions},
    stored::{annotations, vm_record::VmRecord},
    v1beta2::{VSphereCluster, VSphereVM},
};

use super::limits::Brake;
use crate::{
    event_queue::MINUTE,
    journal::{note, require},
    model::{Model, id_of, is_drills},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Write {
    Create,
    Update,
    Label,
    Status,
    Delete,
}

impl Model {
    /// Nothing is changed once the cache shows a pause. What must be `confirmed` by an uncached
    /// read is not changed once the pause is there at all.
    pub fn check_pause(&mut self, site: Option<usize>, confirmed: bool, deed: &str) {
        self.check_rest(format_args!("made {deed}"));
        let reconcile = self.process.reconcile;
        let Some(site) = site.filter(|_| !reconcile.is_drills) else { return };
        let paused = self.sites[site].paused_since.is_some_and(|since| since < reconcile.started);
        let known = confirmed || reconcile.saw_paused & (1 << site) != 0;
        let name = &self.sites[site].name;
        require!(self, "pause", !(paused && known), "{deed} was made while {name} was paused");
    }

    pub fn check_write<K: Object>(&mut self, write: Write, old: &K, new: &K) {
        let (name, kind) = (new.name_any(), K::kind(&()));
        note!(self, "reconciler: {write:?} {kind} {}{}", id_of(new), describe(write, old, new));
        if is_drills(new) {
            return;
        }
        require!(
            self,
            "move",
            !(self.witness.is_moving
                && write == Write::Create
                && self
                    .sites
                    .iter()
                    .any(|site| site.paused_since < Some(self.process.reconcile.started))),
            "{kind} {name} was made after its cluster had been moved away"
        );
        self.check_rest(format_args!("wrote {kind} {name}"));
        let (old, new): (&dyn Any, &dyn Any) = (old, new);
        let is_fresh = |vm: &VSphereVM| vm.spec.bios_uuid.is_none();
        if write == Write::Create
            && self.restore.is_under_way()
            && new.downcast_ref().is_some_and(is_fresh)
        {
            // It takes the name of the one in the backup, which alone knows of a clone in flight.
            self.witness.forgotten.insert(name.clone());
        }
        let machines = old.downcast_ref::<Machine>().zip(new.downcast_ref());
        let vms = old.downcast_ref::<VSphereVM>().zip(new.downcast_ref());
        if write != Write::Status && !vms.is_some_and(|(old, new)| gives_up_its_right(old, new)) {
            let is_repair = machines.is_some() && write != Write::Label;
            self.check_pause(self.site_of(&name), is_repair, "a write");
        }
        if let Some((old, new)) = machines {
            self.check_machine_write(write, old, new);
        } else if let Some((old, new)) = old.downcast_ref::<VSphereVM>().zip(new.downcast_ref())
            && capi::is_deleting(old)
            && old.finalizers().len() > VSphereVM::finalizers(new).len()
        {
            self.check_letting_go(old);
        }
    }

    fn check_machine_write(&mut self, write: Write, old: &Machine, new: &Machine) {
        let asks = |machine| annotations::has(machine, capi::REMEDIATE_MACHINE);
        if write == Write::Delete || asks(new) && !asks(old) {
            self.check_replacement(new);
        } else if new.is_released() && !old.is_released() {
            self.check_release(new);
        }
        if write == Write::Delete {
            self.witness.doomed.insert(new.name_any());
        }
    }

    fn check_replacement(&mut self, machine: &Machine) {
        let name = machine.name_any();
        let told_missing = |id| self.witness.told_missing.contains_key(&id);
        // Such a VM has never served its Machine, and never will.
        let is_left_unstarted = |id| {
            self.is_recorded_as_left(id)
                && self.vcenter[id].booted_at.is_none()
                && machine.spec.provider_id.is_none()
        };
        let is_remediated = self.wants_remediation(&name)
            && self.live_vm(&name).is_some_and(|id| !told_missing(id));
        let is_unstarted = self.live_vm(&name).is_some_and(is_left_unstarted);
        if self.is_written_off(&name) {
            self.journal.count("machine replaced for its host");
        } else if is_remediated {
            if self.site_of(&name).is_some_and(|site| self.sites[site].initialized) {
                self.check_brake(Brake::Remediations, &name);
            }
        } else if !is_unstarted {
            if let Some(allowed) = self.check_absent(&name, "replaced") {
                let serving = self.live_vm(&name).is_some_and(|id| {
                    let vm = &self.vcenter[id];
                    vm.is_online()
                        && vm.has_joined
                        && self.sites[vm.site.unwrap_or(0)].cut.is_some()
                });
                let waited = allowed.unlisted_since + 5 * MINUTE <= self.now();
                require!(
                    self,
                    "absence",
                    waited || !serving,
                    "{name} was replaced without the wait"
                );
            }
            let seen_destroyed = self
                .vcenter
                .vm_of(&name)
                .is_some_and(|id| self.witness.told_destroyed.contains(&id));
            if !seen_destroyed
                && !self.wants_remediation(&name)
                && machine.spec.provider_id.is_some()
            {
                self.journal.count("missing VM replaced");
                self.check_brake(Brake::Losses, &name);
            }
        }
        if machine.is_control_plane()
            && self.witness.seen_initialized.contains(&machine.spec.cluster_name)
        {
            self.check_quorum(&name);
        }
    }

    fn check_release(&mut self, machine: &Machine) {
        let name = machine.name_any();
        let cluster = self.api.vsphere_clusters.get(&machine.spec.cluster_name);
        let opted_in = cluster.is_some_and(|c| annotations::has(&*c, annotations::RELEASE_AFTER));
        if self.is_written_off(&name) {
            return;
        }
        match self.live_vm(&name) {
            Some(id) if opted_in && (!self.may_count_as_absent(id) || self.has_returned(id)) => {
                self.check_timed_release(machine, id)
            }
            _ => drop(self.check_absent(&name, "released from its drain")),
        }
    }

    pub fn check_node_deletion(&mut self, cluster: &str, uid: &str) {
        let site = self.site_named(cluster).expect("only sites have Clusters");
        self.check_pause(Some(site), true, "a Node's deletion");
        let vm = self.sites[site].nodes.iter().find(|node| node.uid == uid).map(|node| node.vm);
        if let Some(id) = vm.filter(|&id| {
            self.vcenter[id].exists()
                && !(self.is_owed(id) && self.has_been_silent(id, 0))
                && !(self.process.reconcile.is_drills
                    && self.vcenter[id].unlisted_since.is_some()
                    && self.vcenter[id].site.is_some())
        }) {
            self.check_vm_absent(id, "robbed of its Node");
        }
    }
}

/// The one write that a pause allows: a note that the object may not destroy its VM, or may again.
fn gives_up_its_right(old: &VSphereVM, new: &VSphereVM) -> bool {
    let rest = |vm| {
        VmRecord::of(vm).ok().map(|record| VmRecord { collected: None, refusal: None, ..record })
    };
    let is_only_the_record =
        old.finalizers() == new.finalizers() && old.annotations() != new.annotations();
    is_only_the_record && rest(old) == rest(new)
}

/// What a write changes, for the history.
fn describe<K: Object>(write: Write, old: &K, new: &K) -> String {
    let mut changes = vec![];
    for (key, value) in new.annotations() {
        if write == Write::Create || old.annotations().get(key) != Some(value) {
            changes.push(format!("{}={value}", key.rsplit('/').next().unwrap_or(key)));
        }
    }
    let removed = old.annotations().keys().filter(|key| !new.annotations().contains_key(*key));
    changes.extend(removed.map(|key| format!("no {}", key.rsplit('/').next().unwrap_or(key))));
    if old.finalizers() != new.finalizers() {
        changes.push(format!("finalizers={}", new.finalizers().len()));
    }
    if let Some(vm) =
        (new as &dyn Any).downcast_ref::<VSphereVM>().filter(|_| write == Write::Status)
    {
        let telling = vm.conditions().iter().filter(|c| c.type_ != conditions::READY);
        changes.extend(telling.map(|condition| condition.reason.to_string()));
    }
    if let Some(own) =
        (new as &dyn Any).downcast_ref::<VSphereCluster>().filter(|_| write == Write::Status)
    {
        changes.extend(own.conditions().iter().map(|condition| condition.reason.to_string()));
    }
    changes.iter().map(|change| format!(" {change}")).collect()
}
