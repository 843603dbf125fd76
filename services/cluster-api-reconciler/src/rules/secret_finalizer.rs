//! The hold of a cluster or an identity on its credentials Secret, without which its VMs could
//! not be deleted.

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{external::capi, finalizers, stored::annotations};

use crate::{
    runtime::{
        context::Context,
        metadata::{set_owner, without_finalizer},
        world::{ApiError, World},
    },
    state::{Key, Object},
};

/// The owner reference also makes `clusterctl move` carry the Secret along.
pub fn claimed(secret: &Secret, holder: &impl Object) -> Secret {
    let mut claimed = secret.clone();
    if !capi::is_deleting(secret) {
        claimed.add_finalizer(finalizers::CREDENTIALS);
    }
    set_owner(&mut claimed, holder);
    claimed
}

/// The finalizer stays for as long as another holder shares the Secret. If the last one
/// `takes_it_along`, it stays the owner, so that the Secret is deleted with it, as with CAPV.
pub fn released<K: Object>(
    secret: &Secret,
    holder: &K,
    takes_it_along: bool,
    holds: impl Fn(&OwnerReference) -> bool,
) -> Secret {
    let is_own =
        |owner: &OwnerReference| owner.kind == K::kind(&()) && owner.name == holder.name_any();
    let shared = secret.owner_references().iter().any(|owner| !is_own(owner) && holds(owner));
    let mut released =
        if shared { secret.clone() } else { without_finalizer(secret, finalizers::CREDENTIALS) };
    if shared || !takes_it_along {
        released.owner_references_mut().retain(|owner| !is_own(owner));
    }
    released
}

/// Notes on the holder which Secret it claims. That comes before the claim, so that it is always
/// released. Returns the Secret that it claimed until now, if that is another.
pub fn note_claim(holder: &mut impl Object, secret: Option<&str>) -> Option<String> {
    let noted = holder.annotations_mut();
    let before = match secret {
        Some(name) => noted.insert(annotations::CLAIMED_SECRET.into(), name.into()),
        None => noted.remove(annotations::CLAIMED_SECRET),
    };
    if noted.is_empty() {
        holder.meta_mut().annotations = None;
    }
    before.filter(|before| Some(before.as_str()) != secret)
}

pub async fn release(
    context: &Context<impl World>,
    holder: &impl Object,
    key: &Key,
) -> Result<(), ApiError> {
    let Some(secret) = context.world.read::<Secret>(key).await? else { return Ok(()) };
    let objects = &context.objects;
    let holds = |owner: &OwnerReference| match owner.kind.as_str() {
        "VSphereCluster" => {
            objects.vsphere_clusters.get(&Key::new(&key.namespace, &owner.name)).is_some()
        }
        "VSphereClusterIdentity" => objects.identities.get(&Key::global(&owner.name)).is_some(),
        _ => false,
    };
    let goes_along = capi::is_deleting(holder) && !capi::is_moving(holder);
    let released = released(&secret, holder, goes_along, holds);
    if released != secret {
        context.world.update(&secret, &released).await?;
    }
    Ok(())
}
