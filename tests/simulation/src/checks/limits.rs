//! Brakes, quorum, and the limits of a timed release.

use std::collections::BTreeSet;

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    stored::policy::Policy,
};

use super::{STALENESS, absence::RECONCILE_TIME};
use crate::{
    event_queue::{HOUR, Millis, millis},
    journal::require,
    model::{Model, VmId},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Brake {
    Losses,
    Remediations,
}

#[derive(Clone)]
pub struct Repair {
    brake: Brake,
    machine: String,
    at: Millis,
}

impl Model {
    /// No more than one, or else a fifth, of a cluster's or the vCenter's machines within an hour.
    pub(super) fn check_brake(&mut self, brake: Brake, machine: &str) {
        self.check_brake_for(brake, machine, machine);
    }

    /// The failure is named as a Machine is. A host's is `CLUSTER-hostN`, and counts once in its vCenter.
    pub(super) fn check_brake_for(&mut self, brake: Brake, machine: &str, failure: &str) {
        let (now, site) = (self.now(), self.site_of(machine).expect("Machines belong to sites"));
        // A drill's machines count towards the vCenter's total.
        if self.drill.has_begun {
            return;
        }
        let cluster = self.api.vsphere_clusters.get(&self.sites[site].name);
        if cluster.is_some_and(|cluster| Policy::of(&cluster).released.contains(machine)) {
            return self.journal.count("brake released");
        }
        self.witness.repairs.push(Repair { brake, machine: failure.into(), at: now });
        let recent =
            |repair: &&Repair| repair.brake == brake && now + RECONCILE_TIME < repair.at + HOUR;
        let mut failing: BTreeSet<_> = self
            .witness
            .repairs
            .iter()
            .filter(recent)
            .map(|repair| repair.machine.clone())
            .collect();
        if brake == Brake::Losses {
            failing.extend(self.suspects().map(|id| self.vcenter[id].name.clone()));
        }
        // A cluster that is gone has taken its ledger along.
        failing.retain(|name| {
            self.site_of(name).is_some_and(|site| self.api.clusters.has(&self.sites[site].name))
        });
        let in_cluster = failing.iter().filter(|name| self.site_of(name) == Some(site)).count();
        let distinct: BTreeSet<_> =
            failing.iter().map(|name| &name[name.find("host").unwrap_or(0)..]).collect();
        let in_vcenter = (distinct.len(), self.sites.iter().map(|site| site.largest).sum());
        for (count, total) in [(in_cluster, self.sites[site].largest), in_vcenter] {
            let within = count <= 1 || count * 5 <= total;
            require!(
                self,
                "brake",
                within,
                "{machine} was repaired, with {failing:?} of {total} failing"
            );
        }
    }

    /// The VMs of Machines in service that the reconciler has long been told are missing.
    fn suspects(&self) -> impl Iterator<Item = VmId> {
        let told = self.witness.told_missing.iter();
        told.filter(|&(_, since)| since + STALENESS < self.now()).map(|(&id, _)| id).filter(|id| {
            let vm = &self.vcenter[*id];
            !self.witness.told_destroyed.contains(id)
                && !self.objects_for(&vm.name).is_empty()
                && vm.site.is_some_and(|site| self.sites[site].paused_since.is_none())
                && self.api.machines.get(&vm.name).is_some_and(|m| m.bios_uuid() == Some(vm.bios))
        })
    }

    /// One at a time, and only if enough of the others run.
    pub(super) fn check_quorum(&mut self, machine: &str) {
        let (now, site) = (self.now(), self.site_of(machine).expect("Machines belong to sites"));
        let mut others = self.api.machines.of_cluster(&self.sites[site].name);
        others.retain(|other| other.is_control_plane() && other.name_any() != machine);
        let is_old = |time: &Option<_>| {
            let time: Option<&k8s_openapi::apimachinery::pkg::apis::meta::v1::Time> = time.as_ref();
            time.is_some_and(|time| millis(time.0) + STALENESS < now)
        };
        let leaving = others.iter().find(|other| {
            is_old(&other.metadata.deletion_timestamp)
                || capi::is_deleting(&***other)
                    && self.witness.deleted_control_plane.contains(&other.name_any())
        });
        let leaving = leaving.map(|other| other.name_any());
        require!(self, "quorum", leaving.is_none(), "{machine} was deleted beside {leaving:?}");

        let vms = others.iter().filter_map(|other| self.vcenter.vm_of(&other.name_any()));
        let running = vms
            .map(|id| &self.vcenter[id])
            .filter(|vm| vm.has_joined && (vm.is_online() || now < vm.guest_changed_at + STALENESS))
            .count();
        let members = others.iter().filter(|o| is_old(&o.metadata.creation_timestamp)).count();
        let quorate = self.sites[site].is_quorate(running, members);
        require!(
            self,
            "quorum",
            quorate,
            "{machine} was deleted with {running} of {members} others up"
        );
        self.witness.deleted_control_plane.insert(machine.into());
        self.journal.count(if self.sites[site].external_etcd {
            "control plane replaced, external etcd"
        } else {
            "control plane replaced, managed etcd"
        });
    }

    /// A running machine is let go undrained: only a worker, with no volume, and not the last.
    pub(super) fn check_timed_release(&mut self, machine: &Machine, id: VmId) {
        let (now, vm) = (self.now(), &self.vcenter[id]);
        let has_volume = vm.volume.is_some_and(|volume| volume.attached_at + STALENESS < now);
        let has_sibling = self.vcenter.vms.iter().any(|other| {
            other.site == vm.site
                && other.name != vm.name
                && other.has_joined
                && !other.is_control_plane()
                && (other.is_on() || now < other.guest_changed_at + STALENESS)
        });
        let allowed = !machine.is_control_plane() && !has_volume && has_sibling;
        require!(self, "release", allowed, "{} was let go undrained", machine.name_any());
        self.journal.count("timed release");
    }
}
