//! Cluster API's Machine controller, and KubeadmControlPlane's hook.

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine, Reference},
    provider_id,
    status::conditions::{self, HasConditions},
    stored::annotations,
    v1beta2::{ConditionStatus, VSphereMachine},
};

use super::{
    Model,
    cluster_api::{set_condition, truth},
    workload::Node,
};
use crate::journal::note;

/// Another controller's, which removes it in its own time.
pub const PRE_DRAIN_HOOK: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io/other";

impl Model {
    /// A deletion that someone means: the Machine's VM may go.
    pub fn delete_machine(&mut self, name: &str) {
        self.witness.doomed.insert(name.to_owned());
        self.delete::<Machine>(name);
    }

    pub(super) fn run_machine(&mut self, site: usize, cluster: &Cluster, machine: &Machine) {
        let name = machine.name_any();
        let own = self.api.vsphere_machines.get(&name);
        // It races the garbage collector for an object whose owner has a new uid.
        if let Some(own) = &own {
            let stale = capi::owner(&**own, "Machine")
                .is_some_and(|by| self.api.owner(&own.metadata, by).is_none());
            if stale && self.random.percent(50) {
                self.stir();
            } else {
                self.adopt(&**own, machine);
            }
        }
        if capi::is_deleting(machine) {
            self.take_down(site, cluster, machine, own.as_deref());
        } else {
            self.bring_up(site, machine, own.as_deref());
        }
    }

    fn node_of(&self, site: usize, provider_id: Option<&String>) -> Option<&Node> {
        let uuid = provider_id::parse(provider_id?)?;
        let mut nodes = self.sites[site].nodes.iter();
        let node = nodes.find(|node| node.has_provider_id && self.vcenter[node.vm].bios == uuid);
        node.filter(|_| self.cluster_api_reaches(site))
    }

    fn bring_up(&mut self, site: usize, machine: &Machine, own: Option<&VSphereMachine>) {
        let (name, connected) = (machine.name_any(), self.cluster_api_reaches(site));
        let founder = machine.is_control_plane() && !self.sites[site].initialized;
        let provisioned =
            own.filter(|own| own.status.as_ref().is_some_and(|s| s.initialization.is_some()));
        let published = provisioned.and_then(|own| own.spec.provider_id.as_ref());
        let node = self.node_of(site, machine.spec.provider_id.as_ref());
        let own_ready = own.and_then(|own| own.condition(conditions::READY));
        let ready = node.is_some_and(|node| node.silent_since.is_none() && !node.lacks_cni)
            && own_ready.is_some_and(|ready| ready.status == ConditionStatus::True);

        if machine.spec.bootstrap.data_secret_name.is_none() && (connected || founder) {
            self.edit(&name, |machine: &mut Machine| {
                machine.spec.bootstrap.data_secret_name = Some("bootstrap".into());
            });
        } else if published.is_some() && published != machine.spec.provider_id.as_ref() {
            self.edit(&name, |machine: &mut Machine| machine.spec.provider_id = published.cloned());
        } else if node.is_some() && machine.status.node_ref.is_none() {
            self.set_node_ref(&name);
        } else if connected
            && machine.status.node_ref.is_some()
            && !machine.condition_is(Machine::READY, truth(ready))
        {
            let now = self.now();
            self.edit(&name, |machine: &mut Machine| {
                set_condition(&mut machine.status.conditions, Machine::READY, ready, now);
            });
        }
    }

    fn set_node_ref(&mut self, name: &str) {
        let node = Reference { name: name.into(), ..Reference::default() };
        self.witness.linked_to_node.insert(name.into(), self.now());
        self.edit(name, |machine: &mut Machine| machine.status.node_ref = Some(node));
    }

    pub(super) fn set_deletion_phase(&mut self, id: &str, reason: &str) {
        let now = self.now();
        self.edit(id, |machine: &mut Machine| {
            if machine.condition(Machine::DELETING).is_none_or(|deleting| deleting.reason != reason)
            {
                let conditions = &mut machine.status.conditions;
                set_condition(conditions, Machine::DELETING, true, now);
                conditions.last_mut().expect("it has just been set").reason = reason.into();
            }
        });
    }

    fn take_down(
        &mut self,
        site: usize,
        cluster: &Cluster,
        machine: &Machine,
        own: Option<&VSphereMachine>,
    ) {
        let (name, connected) = (machine.name_any(), self.cluster_api_reaches(site));
        let id =
            machine.spec.provider_id.as_ref().or(own.and_then(|o| o.spec.provider_id.as_ref()));
        if machine.status.node_ref.is_none() && self.node_of(site, id).is_some() {
            return self.set_node_ref(&name);
        }
        if annotations::has(machine, PRE_DRAIN_HOOK) {
            return self.set_deletion_phase(&name, "WaitingForPreDrainHook");
        }
        let has_node = machine.status.node_ref.is_some() && !capi::is_deleting(cluster);
        let reached = own.is_some_and(capi::is_deleting);
        if has_node && !connected && !reached && !machine.is_released() {
            self.set_deletion_phase(&name, "DrainingNode");
            return self.journal.count("drain blocked");
        }
        if annotations::has(machine, capi::CONTROL_PLANE_HOOK) {
            self.set_deletion_phase(&name, "WaitingForPreTerminateHook");
            if capi::is_deleting(cluster) || self.may_leave_control_plane(site, &name) {
                self.drop_etcd_members(site, |member| member == name);
                self.edit(&name, |machine: &mut Machine| {
                    machine.annotations_mut().remove(capi::CONTROL_PLANE_HOOK);
                });
            }
        } else if own.is_some() {
            self.witness.past_hooks.insert(name.clone());
            // The reason is written a moment after the deletion.
            if reached {
                self.set_deletion_phase(&name, "WaitingForInfrastructureDeletion");
            }
            self.delete::<VSphereMachine>(&name);
        } else {
            if has_node && connected {
                note!(self, "cluster api: deletes Node {name}");
                self.remove_nodes(site, |node| node.name == name);
            }
            // With no VSphereMachine to wait for, it may go before any provider has seen its owner.
            if self.witness.given_stale_owner.contains(&name) {
                self.witness.doomed.insert(name.clone());
            }
            self.erase::<Machine>(&name);
        }
    }

    fn may_leave_control_plane(&self, site: usize, name: &str) -> bool {
        let site_ = &self.sites[site];
        let others = || site_.etcd_members.iter().filter(|&&vm| self.vcenter[vm].name != name);
        let running = others().filter(|&&vm| self.vcenter[vm].is_online()).count();
        !site_.initialized
            || self.cluster_api_reaches(site)
                && (others().count() == 0 || site_.is_quorate(running, others().count()))
    }
}
