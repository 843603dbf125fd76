//! No live VM is taken for absent, unless the evidence rules cannot tell it from a dead one.

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{stored::vm_record, v1beta2::VSphereVM};
use mooring_proto::v1::{
    Absent, Problem, absent::Evidence, lookup_virtual_machine_response::Answer,
};
use vcenter_gateway::identity::Uuids;

use super::machine_name;
use crate::{
    event_queue::{MINUTE, Millis, SECOND},
    journal::{note, require},
    model::{Model, VmId},
};

const MISSING_GRACE: Millis = 30 * SECOND;
/// How long a reconcile that is under way may still act on what a later look has disproved.
pub const RECONCILE_TIME: Millis = 30 * SECOND;

/// A lookup has missed a live VM, and nothing that anyone knew cast doubt on that.
#[derive(Clone, Copy)]
pub struct AllowedAbsence {
    pub unlisted_since: Millis,
    until: Millis,
}

impl Model {
    pub fn witness_lookup(&mut self, asked: Uuids, answer: &Answer) {
        let is_meant = |&id: &VmId| {
            let vm = &self.vcenter[id];
            vm.site.is_some()
                && asked.bios.is_none_or(|uuid| uuid == vm.bios || uuid == vm.swapped_bios())
                && asked.instance.is_none_or(|uuid| uuid == vm.instance)
        };
        let (meant, now): (Vec<_>, _) = (self.vcenter.ids().filter(is_meant).collect(), self.now());
        let evidence =
            if let Answer::Absent(absent) = answer { absent.evidence.as_ref() } else { None };
        let missing = matches!(evidence, Some(Evidence::Missing(_)));
        for id in meant {
            self.record_answer(id, asked, answer);
            if missing {
                self.witness.told_missing.entry(id).or_insert(now);
            } else {
                self.witness.told_missing.remove(&id);
            }
            if matches!(evidence, Some(Evidence::Destroyed(_))) {
                self.witness.told_destroyed.insert(id);
            }
            let unlisted = self.vcenter[id].unlisted_since.filter(|_| self.vcenter[id].exists());
            if let Some(unlisted_since) = unlisted
                && missing
                && !self.is_in_doubt(id)
            {
                let allowed = AllowedAbsence { unlisted_since, until: Millis::MAX };
                self.witness.allowed_absences.insert(id, allowed);
            } else if let Some(allowed) = self.witness.allowed_absences.get_mut(&id) {
                allowed.until = allowed.until.min(now + RECONCILE_TIME);
            }
        }
    }

    fn record_answer(&mut self, id: VmId, asked: Uuids, answer: &Answer) {
        if asked.bios.is_some_and(|uuid| uuid != self.vcenter[id].bios) {
            self.journal.count("lookup by a swapped UUID");
        }
        let summary = match answer {
            Answer::Present(_) => return,
            Answer::Absent(Absent { evidence: Some(Evidence::Missing(missing)) }) => {
                format!("missing {:?}", Vec::from_iter(missing.doubts()))
            }
            Answer::Absent(_) => "destroyed".into(),
            Answer::Ambiguous(_) => "ambiguous".into(),
            Answer::Unknown(unknown) => {
                format!("unknown {:?}", Vec::from_iter(unknown.cause.iter().map(Problem::reason)))
            }
        };
        note!(self, "gateway: {} is {summary}", self.vcenter[id].name);
        self.journal.count(&format!("lookup: {summary}"));
    }

    /// A Machine's VSphereVM, and its stand-in.
    pub fn objects_for(&self, machine: &str) -> Vec<Arc<VSphereVM>> {
        let names = [machine, &format!("{machine}-stand-in")];
        names.into_iter().filter_map(|name| self.api.vms.get(name)).collect()
    }

    /// Whether any object has one of the VM's UUIDs.
    pub(super) fn is_claimed(&self, id: VmId) -> bool {
        let vm = &self.vcenter[id];
        self.api.machines.get(&vm.name).is_some_and(|machine| machine.bios_uuid() == Some(vm.bios))
            || self.objects_for(&vm.name).iter().any(|object| {
                vm_record::instance_uuid(object) == Some(vm.instance)
                    || vm_record::bios_uuid(object) == Some(vm.bios)
            })
    }

    /// The Machine's VM, if it exists and the Machine's objects have not lost all trace of it.
    pub(super) fn live_vm(&self, machine: &str) -> Option<VmId> {
        let id = self.vcenter.vm_of(machine).filter(|&id| self.vcenter[id].exists())?;
        (!self.witness.forgotten.contains(machine) || self.is_claimed(id)).then_some(id)
    }

    pub(super) fn may_count_as_absent(&self, id: VmId) -> bool {
        self.witness.allowed_absences.get(&id).is_some_and(|allowed| self.now() <= allowed.until)
    }

    /// Whether a VM that was missing has been found since.
    pub(super) fn has_returned(&self, id: VmId) -> bool {
        self.vcenter[id].is_listed() && !self.witness.told_missing.contains_key(&id)
    }

    pub fn check_absent(&mut self, object: &str, deed: &str) -> Option<AllowedAbsence> {
        let id = self.live_vm(machine_name(object))?;
        self.check_vm_absent(id, deed)
    }

    /// The VM exists, and the reconciler acts as if it did not. Returns the reason why it may.
    pub(super) fn check_vm_absent(&mut self, id: VmId, deed: &str) -> Option<AllowedAbsence> {
        let (now, name) = (self.now(), self.vcenter[id].name.clone());
        let allowed =
            self.witness.allowed_absences.get(&id).copied().filter(|allowed| now <= allowed.until);
        let mut followers = self.process.followers.values();
        let heard = followers.find_map(|follower| follower.heard_since.get(&id).copied());
        let objection = match allowed {
            None => Some("there was evidence that it may exist"),
            Some(allowed) if now < allowed.unlisted_since + MISSING_GRACE => {
                Some("it had not been missing for the grace period")
            }
            Some(_) => heard
                .filter(|since| since + RECONCILE_TIME < now)
                .map(|_| "its Node was seen renewing its Lease")
                .or_else(|| {
                    let is_alive = self.witness.said_alive.get(&name).is_some_and(|&at| {
                        self.vcenter[id].is_online()
                            && self.vcenter[id].guest_changed_at + 2 * MINUTE < at
                            && self.vcenter[id].unlisted_since < Some(at)
                    });
                    let is_blind =
                        self.vcenter[id].site.is_some_and(|site| !self.mooring_reaches(site));
                    (is_alive && is_blind).then_some(
                        "its Node was said to be alive, and has not been seen to fall silent",
                    )
                }),
        };
        let why = objection.unwrap_or_default();
        require!(
            self,
            "absence",
            objection.is_none(),
            "the live VM {name} was {deed}, though {why}"
        );
        self.journal.count("undecidable absence");
        allowed
    }

    pub fn check_only_vm(&mut self, new: &crate::model::Vm) {
        let twins = self.vcenter.ids().filter(|&id| {
            let vm = &self.vcenter[id];
            vm.site.is_some() && vm.name == new.name && vm.exists()
        });
        for id in twins.collect::<Vec<_>>() {
            let is_untraceable = !self.is_claimed(id)
                || !self.vcenter[id].is_listed() && !self.has_been_recorded(&new.name);
            let lost = (self.witness.forgotten.contains(&new.name) || self.is_recorded_as_left(id))
                && is_untraceable;
            let unseen = self.witness.allowed_absences.contains_key(&id)
                && !self.has_been_recorded(&new.name);
            require!(self, "one VM", lost || unseen, "a second VM was cloned for {}", new.name);
            self.witness.forgotten.insert(new.name.clone());
        }
    }

    fn has_been_recorded(&self, machine: &str) -> bool {
        self.objects_for(machine)
            .iter()
            .any(|object| object.name_any() == machine && vm_record::bios_uuid(object).is_some())
    }
}
