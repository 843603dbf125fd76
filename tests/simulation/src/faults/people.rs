//! What people do in the ordinary course of running clusters. None of it asks for a VM to go,
//! unless it says so to the checks.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineHealthCheck},
    stored::{annotations, vm_record::VmRecord},
    v1beta2::{ConditionStatus, VSphereMachine, VSphereVM},
};

use super::{Fault, Mend};
use crate::{
    event_queue::SimEvent,
    model::{Kind, Model, PRE_DRAIN_HOOK, with_kind},
};

impl Model {
    pub(super) fn strike_as_person(&mut self, fault: Fault) -> Option<String> {
        if self.restore.is_under_way() {
            return None;
        }
        let name = self.choose_victim()?;
        let machine = self.api.machines.get(&name)?;
        let site = self.site_of(&name)?;
        let cluster = self.sites[site].name.clone();
        match fault {
            Fault::HookAdded if !capi::is_deleting(&*machine) => {
                self.edit(&name, |it: &mut Machine| annotations::set(it, PRE_DRAIN_HOOK, ""));
                self.mend_later(Mend::HooksRemoved);
            }
            Fault::ForegroundDeletion if self.random.percent(15) => {
                let machines = self.api.machines.of_cluster(&cluster);
                self.witness.doomed.extend(machines.iter().map(|machine| machine.name_any()));
                self.delete_in_foreground::<Cluster>(&cluster);
                return Some(cluster);
            }
            Fault::ForegroundDeletion => {
                self.witness.doomed.insert(name.clone());
                self.delete_in_foreground::<Machine>(&name);
            }
            Fault::StaleOwnerApplied if !capi::is_deleting(&*machine) && !self.has_drill() => {
                let uid = self.random.uuid().to_string();
                self.edit(&name, |it: &mut Machine| {
                    it.owner_references_mut().iter_mut().for_each(|owner| owner.uid = uid.clone())
                });
                self.witness.given_stale_owner.insert(name.clone());
                self.mend_later(Mend::OwnersRemoved);
            }
            Fault::Abandoned => self.abandon(&name),
            Fault::HealthCheckPaused | Fault::HealthCheckEdited => {
                self.disable_health_check(site, fault == Fault::HealthCheckPaused)?
            }
            Fault::Replaced => self.replace_vsphere_cluster(&cluster)?,
            Fault::Move if self.is_fit_to_copy() && !self.has_drill() => self.move_clusters(),
            Fault::DrillInNamespace | Fault::DrillElsewhere
                if self.is_fit_to_copy() && !self.drill.has_begun =>
            {
                let is_troubled = self.is_troubled();
                self.begin_drill(fault == Fault::DrillElsewhere);
                self.drill.is_excused = is_troubled && self.drill.is_elsewhere;
                self.mend_later(Mend::DrillEnds);
            }
            Fault::CrdDeleted if self.api.deleted_crd.is_none() && !self.has_drill() => {
                let kind =
                    self.random.pick(&[Kind::Machine, Kind::VSphereMachine, Kind::VSphereVM]);
                (self.api.deleted_crd, self.witness.has_lost_a_crd) = (Some(kind), true);
                with_kind!(kind, self.empty_crd());
                return Some(format!("{kind:?}"));
            }
            _ => return None,
        }
        Some(name)
    }

    /// As `mooring abandon` does, from the top down.
    pub fn abandon(&mut self, name: &str) {
        self.witness.abandoned.entry(name.to_owned()).or_insert(self.events.now());
        self.edit(name, |it: &mut Machine| annotations::set(it, annotations::ABANDON_VM, "true"));
        self.edit(name, |it: &mut VSphereMachine| {
            annotations::set(it, annotations::ABANDON_VM, "true")
        });
        for object in self.objects_for(name) {
            self.edit(&object.name_any(), |it: &mut VSphereVM| {
                annotations::set(it, annotations::ABANDON_VM, "true")
            });
        }
    }

    /// A person tries to save the Machines that the garbage collector has deleted.
    pub(super) fn remove_stale_owners(&mut self) {
        for machine in self.api.machines.all() {
            if capi::is_deleting(&*machine) && !self.api.has_whole_chain(&machine.metadata) {
                self.edit(&machine.name_any(), |it: &mut Machine| {
                    it.owner_references_mut().clear()
                });
            }
        }
    }

    pub(super) fn remove_hooks(&mut self) {
        for machine in
            self.api.machines.all().iter().filter(|it| annotations::has(&***it, PRE_DRAIN_HOOK))
        {
            self.edit(&machine.name_any(), |it: &mut Machine| {
                drop(it.annotations_mut().remove(PRE_DRAIN_HOOK))
            });
        }
    }

    /// Its requests stay where they are.
    fn disable_health_check(&mut self, site: usize, by_pause: bool) -> Option<()> {
        let name = self.sites[site].name.clone();
        self.api.health_checks.get(&name).filter(|_| self.sites[site].unchecked_since.is_none())?;
        self.edit(&name, |check: &mut MachineHealthCheck| match by_pause {
            true => annotations::set(check, capi::PAUSED, ""),
            false => {
                check.spec.selector.match_labels = Some([("no".into(), "machine".into())].into())
            }
        });
        self.sites[site].unchecked_since = Some(self.now());
        self.mend_later(Mend::HealthCheckRestored(site));
        Some(())
    }

    pub(super) fn restore_health_check(&mut self, site: usize) {
        let Some(wanted) = self.sites[site].health_check else { return };
        self.sites[site].unchecked_since = None;
        self.edit(&self.sites[site].name.clone(), |check: &mut MachineHealthCheck| {
            check.metadata.annotations = None;
            check.spec.selector.match_labels = wanted.selector();
        });
    }

    /// `clusterctl move` refuses a machine that has no Node or is being deleted.
    fn is_fit_to_copy(&self) -> bool {
        let is_fit = |machine: &Machine| {
            let name = machine.name_any();
            let is_whole = self.api.vms.get(&name).is_some_and(|vm| {
                !capi::is_deleting(&*vm)
                    && VmRecord::of(&vm).is_ok_and(|record| record.is_bound(&vm))
            }) && self
                .api
                .vsphere_machines
                .get(&name)
                .is_some_and(|own| !capi::is_deleting(&*own));
            is_whole
                && !self.witness.given_stale_owner.contains(&name)
                && !capi::is_deleting(machine)
                && machine.condition_is(Machine::READY, ConditionStatus::True)
        };
        let machines = self.api.machines.all();
        machines.len() == self.api.vms.all().len()
            && machines.iter().all(|machine| is_fit(machine))
            && self.api.clusters.all().iter().all(|cluster| !capi::is_deleting(&**cluster))
    }

    /// The source's watches may lag, each by itself.
    fn move_clusters(&mut self) {
        if self.process.running && self.random.percent(60) {
            Kind::ALL.into_iter().for_each(|kind| drop(self.stall_watch(kind)));
        }
        self.begin_move();
    }

    /// Whether a fault that is not over could keep an original from answering a bid.
    fn is_troubled(&self) -> bool {
        let is_harmless = |mend: &Mend| {
            matches!(
                mend,
                Mend::Unpause(_) | Mend::Heal(_) | Mend::HooksRemoved | Mend::WebhooksReturn
            )
        };
        let is_recent = self
            .witness
            .last_outage
            .is_some_and(|at| self.now() < at + 5 * crate::event_queue::MINUTE);
        is_recent
            || self.vcenter.next_task_fails
            || !self.witness.abandoned.is_empty()
            || self.events.any(|event| {
                matches!(event, SimEvent::Mend(mend) if !is_harmless(mend))
                    || matches!(event, SimEvent::ReconcilerStarts(_))
            })
    }

    /// A drill is harmless only while production's reconciler has its objects and can reach its VMs.
    pub(super) fn excuse_drill(&mut self, fault: Fault) {
        use Fault::*;
        let loses_objects = matches!(
            fault,
            FinalizerStripped | Abandoned | CrdDeleted | StaleOwnerApplied | Restore | Move
        );
        let is_outage = !matches!(
            fault,
            Pause
                | Partition
                | Scaling
                | MachineDeleted
                | Backup
                | HookAdded
                | Replaced
                | LostRequest
                | LostReply
                | DrillElsewhere
                | DrillInNamespace
        );
        self.drill.is_excused |= loses_objects || is_outage && self.drill.is_elsewhere;
        if is_outage {
            self.witness.last_outage = Some(self.now());
        }
    }
}
