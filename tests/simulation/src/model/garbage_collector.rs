//! Kubernetes' garbage collector, and the controller that empties a deleted CRD. Neither means
//! anything by what it deletes.

use cluster_api_reconciler::state::Object;
use kube::ResourceExt;
use mooring_api::external::capi;

use super::{Kind, Model, id_of, with_kind};
use crate::journal::note;

/// The finalizer of an object whose dependants are deleted before it is.
pub const FOREGROUND: &str = "foregroundDeletion";

impl Model {
    pub(super) fn collect_garbage(&mut self) {
        Kind::ALL.into_iter().for_each(|kind| with_kind!(kind, self.collect()));
        if let Some(kind) = self.api.deleted_crd
            && with_kind!(kind, self.empty_crd())
        {
            note!(self, "person: installs the CRD of {kind:?} again");
            (self.api.deleted_crd, self.api.reinstalled_crd) = (None, Some((kind, self.now())));
            self.stir();
        }
    }

    fn collect<K: Object>(&mut self) {
        for object in Vec::from_iter(self.api.store::<K>().objects.values().cloned()) {
            let references = object.owner_references();
            let mut owners = references
                .iter()
                .filter_map(|owner| self.api.owner(object.meta(), owner))
                .peekable();
            let in_foreground = owners.peek().is_some();
            let is_held =
                owners.any(|owner| !owner.finalizers.iter().flatten().any(|it| it == FOREGROUND));
            if references.is_empty() || is_held || capi::is_deleting(&*object) {
                continue;
            }
            if in_foreground && self.refuses_foreground_deletion(&*object) {
                self.journal.count("foreground deletion refused");
                continue;
            }
            note!(self, "garbage collector: deletes {} {}", K::kind(&()), id_of(&*object));
            self.journal.count("garbage collected");
            if in_foreground {
                self.delete_in_foreground::<K>(&id_of(&*object));
            } else {
                self.delete::<K>(&id_of(&*object));
            }
        }
    }

    /// Only Cluster API's kinds have dependants that block, and it removes them only after those.
    pub fn delete_in_foreground<K: Object>(&mut self, id: &str) {
        let object = self.api.store::<K>().get(id).filter(|object| !capi::is_deleting(&**object));
        if object.is_some() && !K::kind(&()).starts_with("VSphere") {
            self.edit(id, |object: &mut K| object.finalizers_mut().push(FOREGROUND.into()));
        }
        self.delete::<K>(id);
        if object.is_some() && K::kind(&()) == "VSphereMachine" {
            self.delete::<mooring_api::v1beta2::VSphereVM>(id);
        }
    }

    /// Returns whether none is left.
    pub fn empty_crd<K: Object>(&mut self) -> bool {
        let all = self.api.store::<K>().all();
        all.iter().for_each(|object| self.delete::<K>(&object.name_any()));
        all.is_empty()
    }
}
