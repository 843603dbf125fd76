//! The hold of a cluster or an identity on its credentials Secret, without which its VMs could
//! not be deleted.

use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{external::capi, finalizers, stored::annotations, v1beta2::VSphereCluster};

use crate::{
    runtime::{
        context::Context,
        metadata::{set_owner, without_finalizer},
        world::{ApiError, World},
    },
    state::{Key, Object, Objects},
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
    // An identity's Secret is the identity's to hold.
    if secret.namespace != cluster.namespace {
        return Ok(());
    }
    let Some(found) = context.world.read::<Secret>(secret).await? else { return Ok(()) };
    let is_held = found.has_finalizer(finalizers::CREDENTIALS)
        && found.owner_references().iter().any(|it| names::<VSphereCluster>(it, &cluster.name));
    if !is_held
        || may_be_needed(&context.objects, secret)
        || context.world.read::<VSphereCluster>(cluster).await?.is_some()
    {
        return Ok(());
    }
    let_go::<VSphereCluster>(context, &found, &cluster.name, true).await
}

/// Whether a cluster names the Secret, or a machine beside it has lost its VSphereCluster. A paused
/// cluster has not claimed its Secret, and a lost one may be put back.
pub fn may_be_needed(objects: &Objects, secret: &Key) -> bool {
    let is_named =
        objects.vsphere_clusters.all().iter().any(|user| {
            user.secret_name().is_some_and(|name| Key::beside(&**user, name) == *secret)
        });
    let (vms, machines) = (objects.vms.all(), objects.vsphere_machines.all());
    let of_vms = vms.iter().filter_map(|vm| Key::cluster_of(&**vm));
    let of_machines = machines.iter().filter_map(|machine| Key::cluster_of(&**machine));
    is_named
        || of_vms.chain(of_machines).any(|cluster| {
            cluster.namespace == secret.namespace && objects.vsphere_cluster_of(&cluster).is_none()
        })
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
