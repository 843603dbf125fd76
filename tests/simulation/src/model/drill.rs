//! A restore drill: copies of every object, in another namespace or another management cluster,
//! beside originals that live on. Its Cluster API only deletes.

use cluster_api_reconciler::state::Object;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, KubeadmControlPlane, Machine, MachineSet},
    v1beta2::{VSphereCluster, VSphereMachine},
};

use super::{DRILL, Kind, Model, id, id_of, restore::clear_status, with_kind};
use crate::{
    event_queue::{Side, SimEvent},
    journal::note,
    reconciler::Process,
};

#[derive(Clone, Default)]
pub struct Drill {
    pub has_begun: bool,
    /// Whether it has a management cluster and a reconciler of its own.
    pub is_elsewhere: bool,
    /// The process of the side that is not running now.
    pub process: Process,
    /// Whether the originals may have been unable to defend their VMs in time.
    pub is_excused: bool,
}

impl Model {
    pub fn watcher_of(&self, object: &impl Object) -> Side {
        if super::is_drills(object) && self.drill.is_elsewhere {
            Side::Elsewhere
        } else {
            Side::Production
        }
    }

    pub fn begin_drill(&mut self, is_elsewhere: bool) {
        self.drill = Drill { has_begun: true, is_elsewhere, ..Drill::default() };
        for kind in Kind::ALL
            .into_iter()
            .filter(|kind| !matches!(kind, Kind::HealthCheck | Kind::Remediation))
        {
            with_kind!(kind, self.copy_for_drill());
        }
        if is_elsewhere {
            self.events.after(0, SimEvent::ReconcilerStarts(Side::Elsewhere));
        }
    }

    fn copy_for_drill<K: Object>(&mut self) {
        for original in self.api.store::<K>().all() {
            let mut copy = K::clone(&original);
            copy.meta_mut().namespace = Some(DRILL.into());
            if K::kind(&()).starts_with("VSphere") {
                clear_status(&mut copy);
            }
            self.mend_owners(&mut copy);
            self.create(copy);
        }
    }

    pub fn end_drill(&mut self) {
        for cluster in self.api.clusters.of_drill() {
            note!(self, "person: deletes the drill's Cluster {}", cluster.name_any());
            self.edit(&id_of(&*cluster), |cluster: &mut Cluster| cluster.spec.paused = false);
            self.delete::<Cluster>(&id_of(&*cluster));
        }
    }

    pub fn has_drill(&self) -> bool {
        !self.api.clusters.of_drill().is_empty() || !self.api.vms.of_drill().is_empty()
    }

    /// The drill's management cluster, or its namespace, is thrown away as it is.
    pub fn discard_drill(&mut self) {
        Kind::ALL.into_iter().rev().for_each(|kind| with_kind!(kind, self.erase_drills()));
        self.drill.process = Process::default();
        self.events.cancel(|event| {
            matches!(
                event,
                SimEvent::ReconcilerStarts(Side::Elsewhere)
                    | SimEvent::Reconciler(Side::Elsewhere, _)
            )
        });
    }

    fn erase_drills<K: Object>(&mut self) {
        self.api
            .store::<K>()
            .of_drill()
            .iter()
            .for_each(|object| self.erase::<K>(&id_of(&**object)));
    }

    pub(super) fn run_drill(&mut self) {
        if !self.drill.has_begun {
            return;
        }
        for machine in self.api.machines.of_drill() {
            let (own, cluster) =
                (id_of(&*machine), self.api.clusters.get(&id(DRILL, &machine.spec.cluster_name)));
            if !capi::is_deleting(&*machine) {
                if cluster.is_some_and(|cluster| capi::is_deleting(&*cluster)) {
                    self.delete::<Machine>(&own);
                }
            } else if self.api.vsphere_machines.has(&own) {
                self.delete::<VSphereMachine>(&own);
                self.set_deletion_phase(&own, "WaitingForInfrastructureDeletion");
            } else {
                self.erase::<Machine>(&own);
            }
        }
        for cluster in
            self.api.clusters.of_drill().iter().filter(|cluster| capi::is_deleting(&***cluster))
        {
            let (name, own) = (cluster.name_any(), id_of(&**cluster));
            if self.api.machines.of_drill().iter().all(|machine| machine.spec.cluster_name != name)
            {
                self.erase::<MachineSet>(&own);
                self.erase::<KubeadmControlPlane>(&own);
                self.delete::<VSphereCluster>(&own);
                if !self.api.vsphere_clusters.has(&own) {
                    self.erase::<Cluster>(&own);
                }
            }
        }
    }
}
