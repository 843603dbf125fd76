//! From a VSphereCluster's observation to its next step.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{
    external::capi,
    finalizers,
    stored::{annotations, trust::FirstCertificates},
    v1beta2::VSphereCluster,
};

use super::{Observation, first_certificates, status};
use crate::{
    rules::secret_finalizer,
    runtime::{
        metadata::{with_finalizer, without_finalizer},
        status_debounce::Debounced,
        world::Access,
    },
};

#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    pub action: Option<Action>,
    /// The object with the status that it should have. It is written once no action is left.
    pub reported: VSphereCluster,
    /// Set if that status tells of a wait, which is written only once it has lasted.
    pub wait: Option<Debounced>,
}

#[derive(Clone, PartialEq)]
pub enum Action {
    Save(Box<VSphereCluster>),
    ClaimSecret { old: Arc<Secret>, new: Box<Secret> },
    ReleaseSecretAndSave { secret: String, saved: Box<VSphereCluster> },
}

impl std::fmt::Debug for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Save(saved) => write!(f, "Save({saved:?})"),
            Self::ClaimSecret { old, .. } => write!(f, "ClaimSecret({})", old.name_any()),
            Self::ReleaseSecretAndSave { secret, saved } => {
                write!(f, "ReleaseSecretAndSave({secret}, {saved:?})")
            }
        }
    }
}

pub fn decide(seen: &Observation, now: Timestamp) -> Decision {
    let own = &*seen.vsphere_cluster;
    if annotations::has(own, capi::MANAGED_BY) {
        return Decision { action: None, reported: own.clone(), wait: None };
    }
    let paused = capi::is_paused(own, seen.cluster.as_deref());
    let action = match capi::is_deleting(own) {
        // Even a paused cluster needs its login, to defend its VMs.
        _ if let Some(first) = first_certificates::update(seen) => {
            let mut saved = Box::new(own.clone());
            first.store(&mut saved);
            Some(Action::Save(saved))
        }
        _ if paused => None,
        true => deletion(seen),
        false if capi::is_moving(own) || capi::owner(own, "Cluster").is_none() => None,
        false => upkeep(seen),
    };
    let (reported, wait) = status::describe(seen, paused, now);
    Decision { action, reported, wait }
}

fn upkeep(seen: &Observation) -> Option<Action> {
    let own = &*seen.vsphere_cluster;
    let mut saved = own.clone();
    if !own.has_finalizer(finalizers::CLUSTER) {
        saved = with_finalizer(own, finalizers::CLUSTER);
        // CAPV would have left its finalizer. VMs tell of one that was stripped in a restore.
        if !seen.has_vms {
            annotations::set(&mut saved, annotations::CREATED_BY_MOORING, "true");
            saved
                .annotations_mut()
                .entry(annotations::ANTI_AFFINITY.into())
                .or_insert("control-plane".into());
        }
    }
    if FirstCertificates::of(own).is_none() {
        FirstCertificates::default().store(&mut saved);
    }
    // A cluster with no VM has nothing to lose by following its address to another vCenter.
    if let Access::Ready(session) = &seen.access
        && (!seen.has_vms || !annotations::has(own, annotations::VCENTER))
    {
        annotations::set(&mut saved, annotations::VCENTER, &session.vcenter);
    }
    if let Some(secret) = secret_finalizer::note_claim(&mut saved, own.secret_name()) {
        return Some(Action::ReleaseSecretAndSave { secret, saved: Box::new(saved) });
    }
    if saved != *own {
        return Some(Action::Save(Box::new(saved)));
    }
    // An identity's Secret is the identity's to hold.
    let old = own.secret_name().and(seen.secret.clone())?;
    let new = secret_finalizer::claimed(&old, own);
    (new != *old).then(|| Action::ClaimSecret { old, new: Box::new(new) })
}

/// The cluster outlasts its machines and modules, which need its credentials.
fn deletion(seen: &Observation) -> Option<Action> {
    let own = &*seen.vsphere_cluster;
    let in_use = seen.has_members || !own.spec.cluster_modules.is_empty();
    if !own.has_finalizer(finalizers::CLUSTER) || (in_use && !capi::is_moving(own)) {
        return None;
    }
    let saved = Box::new(without_finalizer(own, finalizers::CLUSTER));
    Some(match annotations::get(own, annotations::CLAIMED_SECRET).or(own.secret_name()) {
        Some(secret) => Action::ReleaseSecretAndSave { secret: secret.to_owned(), saved },
        None => Action::Save(saved),
    })
}
