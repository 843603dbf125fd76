//! The management cluster is lost and made again from a backup, or its clusters are moved to
//! another: new uids, no status, kind by kind.

use std::any::Any;

use cluster_api_reconciler::state::Object;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine},
    stored::{
        left::Left,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};

use super::{ApiServer, FOREGROUND, Kind, Model, id, with_kind};
use crate::{
    event_queue::{SECOND, SimEvent},
    faults::Mend,
    journal::note,
};

#[derive(Clone, Default)]
pub struct Restore {
    pub backup: Option<Box<ApiServer>>,
    kinds_left: usize,
    /// Unset if each kind gets its own by chance.
    owners: Option<Owners>,
}

/// What the owner references of a restored object hold.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Owners {
    Stripped,
    Stale,
    /// The new uids, so owners are restored first.
    Mended,
}

impl Restore {
    pub fn is_under_way(&self) -> bool {
        self.kinds_left > 0
    }
}

pub(super) fn clear_status(object: &mut dyn Any) {
    if let Some(cluster) = object.downcast_mut::<Cluster>() {
        cluster.status = Default::default();
    } else if let Some(machine) = object.downcast_mut::<Machine>() {
        machine.status = Default::default();
    } else if let Some(cluster) = object.downcast_mut::<VSphereCluster>() {
        cluster.status = None;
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
        let owners = self.random.pick(&[
            Some(Owners::Stripped),
            Some(Owners::Stale),
            Some(Owners::Mended),
            None,
        ]);
        for lost in self.api.vms.all() {
            let record = backup.vms.get(&lost.name_any()).and_then(|vm| VmRecord::of(&vm).ok());
            let instance = VmRecord::of(&lost).ok().and_then(|record| record.instance_uuid);
            let is_of_another_vm = |record: &VmRecord| {
                record.instance_uuid.zip(instance).is_some_and(|(then, now)| then != now)
            };
            if record.is_none_or(|record| {
                record.stage == Stage::NotAttempted || is_of_another_vm(&record)
            }) {
                self.witness.forgotten.insert(lost.name_any());
            }
        }
        self.witness.repairs.clear();
        // Otherwise only the namespace was lost.
        let is_new_cluster = self.random.percent(75);
        self.bring_back(backup, owners, is_new_cluster);
    }

    /// As `clusterctl move` does: it pauses, and then marks and removes each object, owners last.
    pub fn begin_move(&mut self) {
        (0..self.sites.len()).for_each(|site| self.pause(site));
        self.events.cancel(|event| matches!(event, SimEvent::Mend(Mend::Unpause(_))));
        self.restore =
            Restore { backup: Some(Box::new(self.api.clone())), kinds_left: 1, owners: None };
        self.witness.is_moving = true;
        Kind::ALL.into_iter().rev().for_each(|kind| with_kind!(kind, self.remove_for_move()));
        self.events.after(self.random.span(SECOND, 240 * SECOND), SimEvent::Mend(Mend::MoveEnds));
    }

    fn remove_for_move<K: Object>(&mut self) {
        for object in self.api.store::<K>().all() {
            let mark = [(capi::DELETE_FOR_MOVE.to_owned(), String::new())];
            self.edit(&object.name_any(), |object: &mut K| *object.annotations_mut() = mark.into());
            self.erase::<K>(&object.name_any());
        }
    }

    /// From here on, the model follows the target.
    pub fn end_move(&mut self) {
        let moved = self.restore.backup.take().expect("a move holds its objects");
        self.witness.is_moving = false;
        self.bring_back(moved, Some(Owners::Mended), true);
    }

    fn bring_back(&mut self, backup: Box<ApiServer>, owners: Option<Owners>, is_new_cluster: bool) {
        note!(
            self,
            "restore: begins, with owner references {owners:?}, in a new cluster: {is_new_cluster}"
        );
        self.discard_drill();
        // The records of what was left stay behind.
        self.witness
            .forgotten
            .extend(self.api.left.values().filter_map(|stored| Some(Left::of(stored).ok()?.name)));
        self.crash_reconciler();
        let (version, installation) =
            (self.api.version, self.api.installation + u64::from(is_new_cluster));
        self.api = ApiServer { version, installation, ..ApiServer::default() };
        self.sites.iter_mut().for_each(|site| site.paused_since = None);
        self.witness.restore_begins();
        // A health check asks again for whatever remediation is still needed.
        let kinds = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Remediation);
        self.restore = Restore { backup: Some(backup), kinds_left: kinds.clone().count(), owners };
        let in_order = owners == Some(Owners::Mended) || self.random.percent(20);
        for kind in kinds {
            let delay = if in_order { 0 } else { self.random.span(SECOND, 120 * SECOND) };
            self.events.after(delay, SimEvent::KindRestored(kind));
        }
    }

    /// Points each reference at the object that has the owner's name now, and drops the others.
    pub(super) fn mend_owners(&self, object: &mut impl Object) {
        let namespace = object.namespace().unwrap_or_default();
        object.owner_references_mut().retain_mut(|owner| {
            let found = self.api.metadata(&owner.kind, &id(&namespace, &owner.name));
            found.and_then(|found| found.uid.clone()).map(|uid| owner.uid = uid).is_some()
        });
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
        let owners = self
            .restore
            .owners
            .unwrap_or_else(|| self.random.pick(&[Owners::Stripped, Owners::Stale]));
        for saved in saved.unwrap_or_default() {
            let mut object = K::clone(&saved);
            clear_status(&mut object);
            object.finalizers_mut().retain(|finalizer| finalizer != FOREGROUND);
            match owners {
                Owners::Mended => self.mend_owners(&mut object),
                // With a stale owner it would be collected, and no provider can undo that.
                Owners::Stale if K::kind(&()) != "VSphereCluster" => {}
                _ => object.owner_references_mut().clear(),
            }
            // A restore leaves alone what is there already.
            if !self.api.store::<K>().has(&object.name_any()) {
                let copy = self.create(object);
                self.witness.restored.extend(copy.uid());
            }
        }
    }
}
