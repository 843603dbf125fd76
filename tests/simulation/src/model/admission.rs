//! Which requests reach Mooring's webhooks, and what becomes of them while those are down.

use std::any::Any;

use cluster_api_reconciler::{runtime::world::ApiError, state::Object, webhooks};
use kube::ResourceExt;
use mooring_api::{
    stored::annotations,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};
use serde_json::{from_value, json};

use super::{Model, id_of};

impl Model {
    /// For a write of the reconciler's. `old` is unset for a creation.
    pub fn admit_write<K: Object>(&mut self, old: Option<&K>, new: &K) -> Result<(), ApiError> {
        let (kind, _) = self.api.locate::<K>();
        if old.is_none() && self.api.deleted_crd == Some(kind) {
            return Err(ApiError::Failed("its CRD is being deleted".into()));
        }
        let (old, new) = (old.map(|old| old as &dyn Any), new as &dyn Any);
        let needs_webhook = if let Some(new) = new.downcast_ref::<VSphereVM>() {
            new.spec.bios_uuid.is_none()
                && old
                    .and_then(|old| old.downcast_ref::<VSphereVM>())
                    .is_none_or(|old| old.spec != new.spec)
        } else {
            let both = old
                .and_then(|old| old.downcast_ref::<VSphereMachine>())
                .zip(new.downcast_ref::<VSphereMachine>());
            both.is_some_and(|(old, new)| old.spec != new.spec)
        };
        if needs_webhook && self.api.are_webhooks_down {
            return Err(ApiError::Failed("the webhook does not answer".into()));
        }
        Ok(())
    }

    pub(super) fn refuses_foreground_deletion<K: Object>(&self, object: &K) -> bool {
        K::kind(&()) == "VSphereMachine"
            && self.api.vms.has(&id_of(object))
            && !self.api.are_webhooks_down
    }

    /// `kubectl replace`, with a manifest that has what people have set and nothing else.
    pub fn replace_vsphere_cluster(&mut self, name: &str) -> Option<()> {
        let old = self.api.vsphere_clusters.get(name).filter(|_| !self.api.are_webhooks_down)?;
        let mut manifest = VSphereCluster::clone(&old);
        let settings = [
            annotations::REPAIR,
            annotations::POWER_ON,
            annotations::RELEASE_AFTER,
            annotations::RELEASE_MACHINES,
        ];
        manifest.annotations_mut().retain(|key, _| settings.contains(&key.as_str()));
        (manifest.metadata.finalizers, manifest.metadata.owner_references) = (None, None);
        let [old_untyped, new_untyped] =
            [&*old, &manifest].map(|it| from_value(json!(it)).expect("an object"));
        let admitted =
            from_value(json!(webhooks::restored(&old_untyped, &new_untyped))).expect("an object");
        self.check_nothing_stored_is_lost(&old, &admitted);
        self.save(admitted);
        Some(())
    }
}
