//! Cluster API's controllers for the Cluster, its control plane and its MachineSet.

use std::sync::Arc;

use cluster_api_reconciler::state::Object;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{
        self, Cluster, Condition, KubeadmControlPlane, Machine, MachineHealthCheck, MachineSet,
    },
    status::conditions::whole_seconds,
    stored::vm_record::VmRecord,
    v1beta2::{ConditionStatus, VSphereCluster, VSphereMachine},
};

use super::Model;
use crate::{
    event_queue::{Millis, timestamp},
    journal::note,
};

/// Sets a condition of one of Cluster API's own kinds.
pub fn set_condition(conditions: &mut Vec<Condition>, type_: &str, holds: bool, now: Millis) {
    conditions.retain(|condition| condition.type_ != type_);
    conditions.push(Condition {
        type_: type_.into(),
        status: truth(holds),
        reason: String::new(),
        message: String::new(),
        last_transition_time: whole_seconds(timestamp(now)),
    });
}

pub fn truth(holds: bool) -> ConditionStatus {
    if holds { ConditionStatus::True } else { ConditionStatus::False }
}

impl Model {
    /// Cluster API removes a VSphereMachine whose Machine went before anyone had claimed it.
    fn remove_unclaimed(&mut self, cluster: &str) {
        for own in self.api.vsphere_machines.of_cluster(cluster) {
            let is_unclaimed = own.finalizers().is_empty() && own.owner_references().is_empty();
            if is_unclaimed
                && !self.api.machines.has(&own.name_any())
                && !self.restore.is_under_way()
            {
                self.delete::<VSphereMachine>(&own.name_any());
            }
        }
    }

    pub(super) fn run_cluster_api(&mut self, site: usize) {
        let name = self.sites[site].name.clone();
        self.remove_unclaimed(&name);
        let Some(cluster) = self.api.clusters.get(&name).filter(|c| !c.spec.paused) else { return };
        self.update_cluster(site, &cluster);
        for machine in self.api.machines.of_cluster(&name) {
            self.run_machine(site, &cluster, &machine);
        }
        // MachineSets and control planes are restored last, or they would make new Machines.
        if self.restore.is_under_way() {
            return;
        }
        let (control_plane, workers): (Vec<_>, Vec<_>) =
            self.api.machines.of_cluster(&name).into_iter().partition(|m| m.is_control_plane());
        if capi::is_deleting(&*cluster) {
            return self.dismantle(&name, if workers.is_empty() { control_plane } else { workers });
        }
        if let Some(owner) = self.run_owner::<KubeadmControlPlane>(&cluster, &control_plane) {
            self.run_control_plane(site, &cluster, &owner, &control_plane);
        }
        if let Some(owner) = self.run_owner::<MachineSet>(&cluster, &workers) {
            self.run_machine_set(site, &owner, &workers);
        }
        self.run_health_check(site);
    }

    /// Makes `owner` the object's only owner, even if the object is being deleted.
    pub(super) fn adopt<K: Object>(&mut self, object: &K, owner: &impl Object) {
        if object.owner_references().first().map(|by| &by.uid) != owner.meta().uid.as_ref() {
            let owners = Vec::from_iter(owner.owner_ref(&()));
            self.edit(&object.name_any(), |object: &mut K| *object.owner_references_mut() = owners);
        }
    }

    fn update_cluster(&mut self, site: usize, cluster: &Cluster) {
        let name = cluster.name_any();
        let mut status = cluster.status.clone();
        if let Some(own) = self.api.vsphere_clusters.get(&name) {
            self.adopt(&*own, cluster);
            status.initialization.infrastructure_provisioned |=
                own.status.as_ref().is_some_and(|status| status.initialization.is_some());
        }
        let connected = self.cluster_api_reaches(site);
        status.initialization.control_plane_initialized |= connected;
        if connected {
            self.witness.seen_initialized.insert(name.clone());
        }
        let probe = cluster.condition(Cluster::REMOTE_CONNECTION_PROBE).map(|probe| probe.status);
        if status.initialization.control_plane_initialized && probe != Some(truth(connected)) {
            let type_ = Cluster::REMOTE_CONNECTION_PROBE;
            set_condition(&mut status.conditions, type_, connected, self.now());
        }
        if status != cluster.status {
            self.edit(&name, |cluster: &mut Cluster| cluster.status = status);
        }
    }

    /// What a control plane and a MachineSet do alike. Returns the object, if it is at work.
    fn run_owner<K: Object + Default>(
        &mut self,
        cluster: &Cluster,
        machines: &[Arc<Machine>],
    ) -> Option<Arc<K>> {
        let name = cluster.name_any();
        let Some(own) = self.api.store::<K>().get(&name) else {
            // The manifest is applied again.
            self.create_owner::<K>(cluster);
            return None;
        };
        let is_owned = |machine: &&Arc<Machine>| {
            machine.owner_references().iter().any(|by| Some(&by.uid) == own.meta().uid.as_ref())
        };
        let owned: Vec<_> = machines.iter().filter(is_owned).collect();
        // The real one adopts any that is being deleted, which no provider can tell unless it was watching.
        let vms = self.api.vms.of_cluster(&name);
        let was_seen_collected = |machine: &Machine| {
            vms.iter().any(|vm| {
                vm.name_any() == machine.name_any()
                    && VmRecord::of(vm).is_ok_and(|record| record.was_collected(vm))
            })
        };
        if capi::is_deleting(&*own) {
            owned.iter().for_each(|machine| self.delete::<Machine>(&machine.name_any()));
            if owned.is_empty() {
                self.erase::<K>(&name);
            }
            return None;
        }
        for orphan in machines.iter().filter(|it| {
            it.owner_references().is_empty()
                && (!capi::is_deleting(&***it) || was_seen_collected(it))
        }) {
            self.adopt(&**orphan, &*own);
        }
        // It races the garbage collector for itself, if its Cluster has a new uid.
        if self.api.has_whole_chain(own.meta()) || self.random.percent(50) {
            self.adopt(&*own, cluster);
        }
        Some(own)
    }

    fn run_control_plane(
        &mut self,
        site: usize,
        cluster: &Cluster,
        own: &KubeadmControlPlane,
        machines: &[Arc<Machine>],
    ) {
        let connected = self.cluster_api_reaches(site);
        if connected {
            self.drop_etcd_members(site, |name| machines.iter().all(|m| m.name_any() != name));
        }
        let settled = machines.iter().all(|machine| {
            !capi::is_deleting(&**machine)
                && machine.condition_is(Machine::READY, ConditionStatus::True)
        });
        if cluster.status.initialization.infrastructure_provisioned
            && machines.len() < self.sites[site].control_plane_size
            && settled
            && (connected || !self.sites[site].initialized)
        {
            self.create_machine(site, own);
        }
    }

    fn run_machine_set(&mut self, site: usize, own: &MachineSet, machines: &[Arc<Machine>]) {
        let wanted = self.sites[site].workers;
        let is_its_own = |machine: &Machine| {
            !capi::is_deleting(machine) && self.api.has_whole_chain(&machine.metadata)
        };
        let staying: Vec<_> = machines.iter().filter(|machine| is_its_own(machine)).collect();
        // A deleting Machine still counts as a replica.
        if machines.len() < wanted {
            self.create_machine(site, own);
        } else if staying.len() > wanted {
            let victim = self.random.pick(&staying).name_any();
            note!(self, "cluster api: scales down by deleting Machine {victim}");
            self.delete_machine(&victim);
        }
    }

    fn dismantle(&mut self, cluster: &str, next: Vec<Arc<Machine>>) {
        if !next.is_empty() {
            next.iter().for_each(|machine| self.delete_machine(&machine.name_any()));
        } else if self.api.vsphere_clusters.has(cluster) {
            self.delete::<VSphereCluster>(cluster);
        } else {
            self.erase::<MachineHealthCheck>(cluster);
            self.erase::<MachineSet>(cluster);
            self.erase::<KubeadmControlPlane>(cluster);
            self.erase::<Cluster>(cluster);
        }
    }
}
