//! Once faults stop, everything is well, or says what a person must do about it.

use std::collections::BTreeSet;

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    provider_id,
    status::{
        conditions::{self, HasConditions},
        wait::Wait,
    },
    stored::{annotations, vm_record::VmRecord},
    v1beta2::{Condition, ConditionStatus},
};

use super::machine_name;
use crate::{
    journal::{note, require},
    model::{Model, host_reference},
};

impl Model {
    /// Reviews a system at rest. Returns whether a person had to act, so that it is at rest no more.
    pub fn review(&mut self) -> bool {
        if self.review_drill() {
            return true;
        }
        self.review_hosts();
        let mut acted = self.review_orphan_vms();
        let mut troubles = vec![];
        for site in 0..self.sites.len() {
            let unwell: Vec<_> = (self.machine_names(site).into_iter())
                .filter_map(|name| Some((self.trouble_with(&name)?, name)))
                .collect();
            // Starting a stopped VM harms nothing, and may mend the rest.
            let powered_on = unwell.iter().filter(|(_, name)| self.power_on_as_told(name)).count();
            if powered_on > 0 || self.give_up_on_dead_cluster(site) {
                acted = true;
                continue;
            }
            for (trouble, name) in unwell {
                acted |= self.follow_advice(site, &name);
                troubles.push(format!("{name} {trouble} {:?}", self.reasons(&name)));
            }
            acted |= self.review_nodes(site);
            troubles.extend(self.trouble_with_cluster(site));
        }
        require!(self, "stuck", acted || troubles.is_empty(), "{}", troubles.join("; "));
        acted
    }

    /// A drill's deletion ends by itself, or says what a person must do.
    fn review_drill(&mut self) -> bool {
        let has_drill = self.has_drill();
        let (vms, machines) = (self.api.vms.of_drill(), self.api.vsphere_machines.of_drill());
        let mut shown = vms
            .iter()
            .flat_map(|vm| vm.conditions())
            .chain(machines.iter().flat_map(|own| own.conditions()));
        let is_explained = shown.any(|it| Wait::parse(&it.message).command.is_some());
        require!(self, "stuck", !has_drill || is_explained, "the drill's deletion does not end");
        if has_drill || self.drill.process.running {
            self.discard_drill();
        }
        has_drill
    }

    fn machine_names(&self, site: usize) -> BTreeSet<String> {
        let api = &self.api;
        let names = (api.machines.objects.keys())
            .chain(api.vsphere_machines.objects.keys())
            .chain(api.vms.objects.keys());
        let names = names.filter(|name| self.site_of(name) == Some(site));
        names.map(|name| machine_name(name).to_owned()).collect()
    }

    /// The conditions on a Machine's objects that tell of a wait or of trouble.
    pub(super) fn complaints(&self, machine: &str) -> Vec<Condition> {
        let (own, vms) = (self.api.vsphere_machines.get(machine), self.objects_for(machine));
        let all = (vms.iter().flat_map(|vm| vm.conditions()))
            .chain(own.iter().flat_map(|own| own.conditions()));
        all.filter(|c| c.type_ != conditions::READY && !conditions::is_good(c)).cloned().collect()
    }

    fn reasons(&self, machine: &str) -> BTreeSet<String> {
        self.complaints(machine).into_iter().map(|condition| condition.reason.into()).collect()
    }

    fn trouble_with(&self, name: &str) -> Option<&'static str> {
        let Some(machine) = self.api.machines.get(name) else {
            return Some("has objects but no Machine");
        };
        let vm = self.vcenter.vm_of(name).map(|id| &self.vcenter[id]).filter(|vm| vm.is_online());
        let (Some(vm), [object]) = (vm, &self.objects_for(name)[..]) else {
            return Some("lacks a running VM, or its one VSphereVM");
        };
        let record = VmRecord::of(object).unwrap_or_default();
        let recorded = (record.instance_uuid, record.reference, record.host, record.departure);
        let real =
            (Some(vm.instance), Some(vm.reference.clone()), Some(host_reference(vm.host)), None);
        if capi::is_deleting(&*machine) || capi::is_deleting(&**object) {
            Some("is being deleted")
        } else if !machine.condition_is(Machine::READY, ConditionStatus::True) {
            Some("is not ready")
        } else if !self.complaints(name).is_empty() {
            Some("complains")
        } else if recorded != real || object.finalizers().is_empty() {
            Some("has an outdated record, or no finalizer")
        } else if vm.holds_bootstrap_data && record.template.is_some() {
            Some("still holds its bootstrap data")
        } else {
            None
        }
    }

    fn trouble_with_cluster(&self, site: usize) -> Option<String> {
        let site = &self.sites[site];
        let trouble = match self.api.clusters.get(&site.name) {
            None => self.api.vsphere_clusters.has(&site.name).then_some("has outlived its Cluster"),
            Some(cluster) if capi::is_deleting(&*cluster) => Some("is being deleted"),
            Some(_) => {
                let size = self.api.machines.of_cluster(&site.name).len();
                let own = self.api.vsphere_clusters.get(&site.name).unwrap_or_default();
                let is_well = own.conditions().iter().all(|it| {
                    conditions::is_good(it) || it.type_ == conditions::CONTROL_PLANE_SPREAD
                }) && !annotations::has(&*own, annotations::RELEASE_MACHINES);
                (size < site.control_plane_size + site.workers || !is_well).then_some("is not well")
            }
        };
        trouble.map(|trouble| format!("cluster {} {trouble}", site.name))
    }

    /// A VM may outlive its objects only by the rules, and must then be reported.
    fn review_orphan_vms(&mut self) -> bool {
        let is_orphan = |&id: &usize| {
            let vm = &self.vcenter[id];
            let published = self
                .api
                .vsphere_machines
                .get(&vm.name)
                .and_then(|own| provider_id::parse(own.spec.provider_id.as_ref()?));
            vm.site.is_some() && vm.exists() && !self.is_claimed(id) && published != Some(vm.bios)
        };
        let orphans: Vec<_> = self.vcenter.ids().filter(is_orphan).collect();
        for &id in &orphans {
            let (name, bios) = (self.vcenter[id].name.clone(), self.vcenter[id].bios.to_string());
            require!(
                self,
                "leak",
                self.witness.forgotten.contains(&name) || self.is_recorded_as_left(id),
                "{name} has no object"
            );
            let reported = self.was_warned(&["OrphanVM"], &bios)
                || self.api.vsphere_clusters.objects.is_empty();
            require!(self, "leak", reported, "the orphan VM {name} was never reported");
            note!(self, "person: destroys the orphan VM {name}");
            self.destroy_vm(id);
        }
        !orphans.is_empty()
    }

    /// A Node outlives its Machine and its VM only if an Event says why, or its VM may exist.
    fn review_nodes(&mut self, site: usize) -> bool {
        let cluster = self.api.clusters.get(&self.sites[site].name);
        if cluster.is_none_or(|cluster| capi::is_deleting(&*cluster)) {
            return false;
        }
        let mut strays = self.sites[site].nodes.clone();
        strays.retain(|node| {
            let gone_long = self.vcenter[node.vm].destroyed_at.is_some_and(|at| at < self.now());
            gone_long && !self.is_claimed(node.vm)
        });
        for node in &strays {
            let explained = self
                .was_warned(&["ReportOnly", "Braked"], &format!("Node {} ", node.name))
                || self.is_in_doubt(node.vm)
                || self.has_replica(node.vm)
                || self.witness.left.contains(&node.name)
                || self.witness.abandoned.contains_key(&node.name)
                || !node.has_provider_id;
            require!(self, "leak", explained, "the Node {} has no Machine and no VM", node.name);
            note!(self, "person: deletes the Node {}", node.name);
            self.remove_nodes(site, |other| other.uid == node.uid);
        }
        !strays.is_empty()
    }

    pub(super) fn has_replica(&self, id: usize) -> bool {
        let bios = self.vcenter[id].bios;
        self.vcenter.vms.iter().any(|vm| vm.site.is_none() && vm.exists() && vm.bios == bios)
    }

    fn was_warned(&self, reasons: &[&str], about: &str) -> bool {
        let mut warnings = self.witness.warnings.iter();
        warnings.any(|event| reasons.contains(&event.reason.as_str()) && event.note.contains(about))
    }
}
