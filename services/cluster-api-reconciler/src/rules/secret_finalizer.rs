//! The hold of a cluster or an identity on its credentials Secret, without which its VMs could
//! not be deleted.

use std::sync::Arc;

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{
    external::capi,
    finalizers,
    stored::annotations,
    v1beta2::{VSphereCluster, VSphereVM},
};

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
    holder: &str,
    takes_it_along: bool,
    holds: impl Fn(&OwnerReference) -> bool,
) -> Secret {
    let is_own = |owner: &OwnerReference| names::<K>(owner, holder);
    let shared = secret.owner_references().iter().any(|owner| !is_own(owner) && holds(owner));
    let mut released =
        if shared { secret.clone() } else { without_finalizer(secret, finalizers::CREDENTIALS) };
    if shared || !takes_it_along {
        released.owner_references_mut().retain(|owner| !is_own(owner));
    }
    released
}

fn names<K: Object>(owner: &OwnerReference, holder: &str) -> bool {
    owner.kind == K::kind(&()) && owner.name == holder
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

pub async fn release<K: Object>(
    context: &Context<impl World>,
    holder: &K,
    key: &Key,
) -> Result<(), ApiError> {
    let Some(secret) = context.world.read::<Secret>(key).await? else { return Ok(()) };
    let goes_along = capi::is_deleting(holder) && !capi::is_moving(holder);
    let_go::<K>(context, &secret, &holder.name_any(), goes_along).await
}

/// Releases the Secret of a VSphereCluster that went with no say in it. The API server completes a
/// deletion that it has begun even if a finalizer is added meanwhile.
pub async fn release_for_vanished(
    context: &Context<impl World>,
    cluster: &Key,
    secret: &Key,
) -> Result<(), ApiError> {
    let Some(secret) = context.world.read::<Secret>(secret).await? else { return Ok(()) };
    let is_held = secret.has_finalizer(finalizers::CREDENTIALS)
        && secret.owner_references().iter().any(|it| names::<VSphereCluster>(it, &cluster.name));
    // VMs that have lost their VSphereCluster need the password again once it is put back.
    let is_stranded = |vm: &Arc<VSphereVM>| {
        Key::of(&**vm).namespace == cluster.namespace
            && context.objects.family_of(vm).vsphere_cluster.is_none()
    };
    if !is_held
        || context.objects.vms.all().iter().any(is_stranded)
        || context.world.read::<VSphereCluster>(cluster).await?.is_some()
    {
        return Ok(());
    }
    let_go::<VSphereCluster>(context, &secret, &cluster.name, true).await
}

async fn let_go<K: Object>(
    context: &Context<impl World>,
    secret: &Secret,
    holder: &str,
    goes_along: bool,
) -> Result<(), ApiError> {
    let objects = &context.objects;
    let holds = |owner: &OwnerReference| match owner.kind.as_str() {
        "VSphereCluster" => {
            objects.vsphere_clusters.get(&Key::beside(secret, &owner.name)).is_some()
        }
        "VSphereClusterIdentity" => objects.identities.get(&Key::global(&owner.name)).is_some(),
        _ => false,
    };
    let released = released::<K>(secret, holder, goes_along, holds);
    if released != *secret {
        context.world.update(secret, &released).await?;
    }
    Ok(())
}
