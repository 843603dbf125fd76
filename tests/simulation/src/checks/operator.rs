//! A person who does what conditions and Events say, once nothing more happens by itself.
//!
//! Advice that the truth does not call for is a failure: it would hide a stuck object.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster},
    status::{conditions, wait::Wait},
    stored::annotations,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};

use crate::{
    event_queue::timestamp,
    journal::{note, require},
    model::Model,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    Adopt,
    Release,
    DeleteMachine,
    DeleteObject,
    Abandon,
}

/// What is said of a machine that only its deletion mends, where Mooring leaves that to the person.
const WITH_NO_COMMAND: [&str; 6] = [
    "VSphereMachine is gone",
    "could lose etcd",
    "setting is report",
    "triggerIf",
    "register it again",
    "going by their UUIDs",
];

/// A wait that promises to end by itself needs no remedy.
fn remedy(type_: &str, wait: &Wait) -> Option<Remedy> {
    match wait.command.as_deref() {
        _ if wait.to_string().contains("mooring adopt") => Some(Remedy::Adopt),

        None if wait.next.is_none()
            && WITH_NO_COMMAND.iter().any(|words| wait.what.contains(words)) =>
        {
            Some(Remedy::DeleteMachine)
        }
        Some(command) if command.contains("delete vsphere") => Some(Remedy::DeleteObject),
        _ if type_ == conditions::VM_KEPT => Some(Remedy::DeleteMachine),
        _ if wait.next.is_some() => None,
        Some(command) if command.starts_with("mooring release") => Some(Remedy::Release),
        Some(command) if command.starts_with("mooring abandon") => Some(Remedy::Abandon),
        Some(command) if command.contains("delete machine") => Some(Remedy::DeleteMachine),
        // "Register it again" cannot be done for a VM whose files are gone.
        _ => (type_ == conditions::VM_LOCATED).then_some(Remedy::DeleteMachine),
    }
}

impl Model {
    pub(super) fn power_on_as_told(&mut self, machine: &str) -> bool {
        let told = self.complaints(machine).iter().any(|c| c.reason == "PoweredOff");
        let stopped = self.live_vm(machine).filter(|&id| told && !self.vcenter[id].is_on());
        if let Some(id) = stopped {
            note!(self, "person: powers {machine} on");
            self.boot(id);
        }
        stopped.is_some()
    }

    /// A control plane that has lost its quorum for good is beyond any provider.
    pub(super) fn give_up_on_dead_cluster(&mut self, site: usize) -> bool {
        let cluster = self.api.clusters.get(&self.sites[site].name);
        let dead = self.sites[site].initialized
            && !self.api_serves(site)
            && cluster.is_some_and(|cluster| !capi::is_deleting(&*cluster));
        if dead {
            self.journal.count("quorum lost for good");
            self.delete_cluster(site);
        }
        dead
    }

    pub fn delete_cluster(&mut self, site: usize) {
        let name = self.sites[site].name.clone();
        note!(self, "person: deletes Cluster {name}");
        self.journal.count("cluster deleted");
        self.witness
            .doomed
            .extend(self.api.machines.of_cluster(&name).iter().map(|machine| machine.name_any()));
        self.delete::<Cluster>(&name);
    }

    /// Returns whether there was any advice to follow.
    pub(super) fn follow_advice(&mut self, site: usize, name: &str) -> bool {
        let objects = self.objects_for(name);
        let shown = self.complaints(name).into_iter().map(|c| (String::from(c.type_), c.message));
        let latest_warning = self.witness.warnings.iter().rfind(|event| {
            objects.is_empty()
                && event.about.kind.as_deref() == Some("Machine")
                && event.about.name.as_deref() == Some(name)
        });
        let advice = shown.chain(latest_warning.map(|event| (String::new(), event.note.clone())));
        let deletable = self.api.machines.get(name).is_some_and(|m| !capi::is_deleting(&*m));
        let remedies = advice.filter_map(|(type_, message)| remedy(&type_, &Wait::parse(&message)));
        let is_possible = |remedy: &Remedy| match remedy {
            Remedy::DeleteMachine => deletable,
            Remedy::Release => self.api.machines.has(name),
            _ => true,
        };
        let Some(remedy) = remedies.filter(is_possible).min() else {
            return false;
        };

        let gone = self.live_vm(name).is_none();
        let orphaned = objects.iter().any(|object| capi::is_deleting(&**object))
            || !self.api.vsphere_machines.has(name);
        let uncertain = self.vcenter.vm_of(name).is_some_and(|id| {
            let is_twin = |other| {
                other != id
                    && self.vcenter[other].exists()
                    && self.vcenter[other].instance == self.vcenter[id].instance
            };
            self.vcenter.ids().any(is_twin) || self.has_replica(id) || gone && self.is_in_doubt(id)
        });
        let called_for = match remedy {
            Remedy::Adopt => self.drill.has_begun,
            Remedy::Release => gone || self.witness.remediation_asked.contains(name),
            Remedy::DeleteMachine => gone || orphaned || uncertain || self.wants_remediation(name),
            Remedy::DeleteObject => !self.api.machines.has(name),
            Remedy::Abandon => uncertain || self.witness.was_alive.contains(name),
        };
        // No VSphereVM can be made until the last of the old ones has gone.
        if !called_for && self.api.deleted_crd.is_some() {
            return false;
        }
        require!(self, "stuck", called_for, "{name} asks a person for {remedy:?}, and need not");
        note!(self, "person: follows the advice on {name}: {remedy:?}");
        self.journal.count(&format!("person: {remedy:?}"));
        let version = self.api.version;
        match remedy {
            Remedy::DeleteMachine => self.delete_machine(name),
            Remedy::DeleteObject => {
                self.witness.doomed.insert(name.to_owned());
                self.delete::<VSphereMachine>(name);
                objects.iter().for_each(|object| self.delete::<VSphereVM>(&object.name_any()));
            }
            Remedy::Abandon => self.abandon(name),
            Remedy::Adopt => return self.adopt_vm(name),
            Remedy::Release => self.release_from_brake(site, name),
        }
        version != self.api.version
    }

    /// As `mooring adopt` does.
    fn adopt_vm(&mut self, machine: &str) -> bool {
        let Some(id) = self.live_vm(machine) else { return false };
        let keeper = format!(
            "Production-{}/default/{:.0} adopts",
            self.api.installation,
            timestamp(self.now())
        );
        self.change_vm(id, |vm| drop(vm.labels.insert("keeper".into(), keeper)));
        true
    }

    fn release_from_brake(&mut self, site: usize, machine: &str) {
        self.edit(&self.sites[site].name.clone(), |cluster: &mut VSphereCluster| {
            let names =
                annotations::get(cluster, annotations::RELEASE_MACHINES).unwrap_or_default();
            if names.split(',').all(|name| name != machine) {
                let names = format!("{names},{machine}");
                annotations::set(cluster, annotations::RELEASE_MACHINES, names);
            }
        });
    }
}
