//! The management cluster is lost, and made again from a backup: new uids, no status, kind by kind.

use std::any::Any;

use cluster_api_reconciler::state::Object;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{Cluster, Machine},
    stored::vm_record::{Stage, VmRecord},
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};

use super::{ApiServer, Kind, Model, with_kind};
use crate::{
    event_queue::{SECOND, SimEvent},
    journal::note,
};

#[derive(Clone, Default)]
pub struct Restore {
    pub backup: Option<Box<ApiServer>>,
    kinds_left: usize,
    /// Whether objects come back naming their owners' old uids, or with no owners.
    keeps_owners: bool,
}

impl Restore {
    pub fn is_under_way(&self) -> bool {
        self.kinds_left > 0
    }
}

fn clear_status(object: &mut dyn Any) {
    if let Some(cluster) = object.downcast_mut::<Cluster>() {
        cluster.status = Default::default();
    } else if let Some(machine) = object.downcast_mut::<Machine>() {
        machine.status = Default::default();
    } else if let Some(cluster) = object.downcast_mut::<VSphereCluster>() {
        cluster.status = None;
        // With a stale owner it would be collected, and no provider can undo that.
        cluster.metadata.owner_references = None;
    } else if let Some(machine) = object.downcast_mut::<VSphereMachine>() {
        machine.status = None;
    } else if let Some(vm) = object.downcast_mut::<VSphereVM>() {
        vm.status = None;
    }
}

impl Model {
    pub fn take_backup(&mut self) {
        self.restore.backup = Some(Box::new(self.api.clone()));
    }

    pub fn begin_restore(&mut self) {
        let backup = self.restore.backup.take().unwrap_or_else(|| Box::new(self.api.clone()));
        for lost in self.api.vms.all() {
            let record = backup.vms.get(&lost.name_any()).and_then(|vm| VmRecord::of(&vm).ok());
            if record.is_none_or(|record| record.stage == Stage::NotAttempted) {
                self.witness.forgotten.insert(lost.name_any());
            }
        }
        self.witness.repairs.clear();
        self.crash_reconciler();
        self.api = ApiServer { version: self.api.version, ..ApiServer::default() };
        self.sites.iter_mut().for_each(|site| site.paused_since = None);

        let (keeps_owners, together) = (self.random.percent(40), self.random.percent(30));
        note!(
            self,
            "restore: begins, {} owner references",
            if keeps_owners { "with stale" } else { "without" }
        );
        // A health check asks again for whatever remediation is still needed.
        let kinds = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Remediation);
        self.restore =
            Restore { backup: Some(backup), kinds_left: kinds.clone().count(), keeps_owners };
        for kind in kinds {
            let delay = if together { 0 } else { self.random.span(SECOND, 120 * SECOND) };
            self.events.after(delay, SimEvent::KindRestored(kind));
        }
    }

    pub fn restore_kind(&mut self, kind: Kind) {
        note!(self, "restore: brings back every {kind:?}");
        with_kind!(kind, self.restore_objects());
        for cluster in self.api.clusters.all().iter().filter(|_| kind == Kind::Cluster) {
            if let (true, Some(site)) = (cluster.spec.paused, self.site_named(&cluster.name_any()))
            {
                self.pause(site);
            }
        }
        self.restore.kinds_left -= 1;
        self.restore.backup.take_if(|_| self.restore.kinds_left == 0);
        self.stir();
    }

    fn restore_objects<K: Object>(&mut self) {
        let saved = self.restore.backup.as_mut().map(|backup| backup.store::<K>().all());
        for saved in saved.unwrap_or_default() {
            let mut object = K::clone(&saved);
            clear_status(&mut object);
            if !self.restore.keeps_owners {
                object.owner_references_mut().retain(|owner| owner.uid.is_empty());
            }
            // A restore leaves alone what is there already.
            if !self.api.store::<K>().has(&object.name_any()) {
                let copy = self.create(object);
                self.witness.restored.extend(copy.uid());
            }
        }
    }
}
