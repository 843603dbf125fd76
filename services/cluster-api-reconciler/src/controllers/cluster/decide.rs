//! From a VSphereCluster's observation to its next step.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use mooring_api::{
    annotations, capi, finalizers,
    v1beta2::{IdentityKind, VSphereCluster},
};

use super::{Observation, credentials, status};
use crate::{
    controllers::{has_finalizer, with_finalizer, without_finalizer},
    world::{Access, Event},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    pub action: Option<Action>,
    /// The object with the status that it should have. It is written once no action is left.
    pub reported: VSphereCluster,
    /// Set if that status tells of a wait, which is written only once it has lasted.
    pub wait: Option<&'static str>,
    /// To publish once the action has succeeded.
    pub events: Vec<Event>,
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
        return Decision { action: None, reported: own.clone(), wait: None, events: vec![] };
    }
    let paused = capi::is_paused(own, seen.cluster.as_deref());
    let action = match capi::is_deleting(own) {
        _ if paused => None,
        true => deletion(seen),
        false if capi::is_moving(own) || capi::owner(own, "Cluster").is_none() => None,
        false => upkeep(seen),
    };
    let adopting =
        matches!(action, Some(Action::Save(_))) && !has_finalizer(own, finalizers::CLUSTER);
    let unverified = (adopting && own.spec.thumbprint.is_none()).then(|| {
        Event::warning(
            own,
            "CertificateNotVerified",
            "spec.thumbprint is not set, so vCenter's certificate is not checked",
        )
    });
    let (reported, wait) = status::describe(seen, paused, now);
    Decision { action, reported, wait, events: unverified.into_iter().collect() }
}

fn secret_name(own: &VSphereCluster) -> Option<&str> {
    own.spec
        .identity_ref
        .as_ref()
        .filter(|identity| identity.kind == IdentityKind::Secret)
        .map(|secret| secret.name.as_str())
}

fn upkeep(seen: &Observation) -> Option<Action> {
    let own = &*seen.vsphere_cluster;
    let mut saved = own.clone();
    if !has_finalizer(own, finalizers::CLUSTER) {
        saved = with_finalizer(own, finalizers::CLUSTER);
        // CAPV would have left its finalizer. VMs tell of one that was stripped in a restore.
        if !seen.has_vms {
            annotations::set(&mut saved, annotations::CREATED_BY_MOORING, "true");
        }
    }
    // A cluster with no VM has nothing to lose by following its address to another vCenter.
    if let Access::Ready(session) = &seen.access
        && (!seen.has_vms || !annotations::has(own, annotations::VCENTER))
    {
        annotations::set(&mut saved, annotations::VCENTER, &session.vcenter);
    }
    // The claim is noted before it is made, so that it is always released.
    let claimed = annotations::get(own, annotations::CLAIMED_SECRET);
    if claimed != secret_name(own) {
        match secret_name(own) {
            Some(name) => annotations::set(&mut saved, annotations::CLAIMED_SECRET, name),
            None => drop(saved.annotations_mut().remove(annotations::CLAIMED_SECRET)),
        }
        if let Some(secret) = claimed {
            return Some(Action::ReleaseSecretAndSave {
                secret: secret.to_owned(),
                saved: Box::new(saved),
            });
        }
    }
    if saved != *own {
        return Some(Action::Save(Box::new(saved)));
    }
    let old = seen.secret.clone()?;
    let new = credentials::claimed(&old, own);
    (new != *old).then(|| Action::ClaimSecret { old, new: Box::new(new) })
}

/// The cluster outlasts its machines, which need its credentials.
fn deletion(seen: &Observation) -> Option<Action> {
    let own = &*seen.vsphere_cluster;
    if !has_finalizer(own, finalizers::CLUSTER) || (seen.members > 0 && !capi::is_moving(own)) {
        return None;
    }
    let saved = Box::new(without_finalizer(own, finalizers::CLUSTER));
    Some(match annotations::get(own, annotations::CLAIMED_SECRET).or(secret_name(own)) {
        Some(secret) => Action::ReleaseSecretAndSave { secret: secret.to_owned(), saved },
        None => Action::Save(saved),
    })
}
