//! The claims controller: one pass over a VSphereVM's IPAddressClaims.
//!
//! It is keyed by the VSphereVM's name, and outlasts that object: a claim is let go only once
//! the VM is gone, however its VSphereVM went.

mod addresses;
mod decide;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

pub use addresses::Claims;
pub use decide::disowned;
use decide::{Action, decide};
use mooring_api::{annotations, capi::Cluster, ipam::IPAddressClaim, v1beta2::VSphereVM};
use mooring_proto::v1::{LookupVirtualMachineRequest, VmIdentity};

use super::{
    PassResult, cluster,
    vm::{Answer, Finding},
};
use crate::{
    context::Context,
    state::{Key, Sighting},
    world::{Access, Event, World},
};

/// No event ties a VM to a claim once its VSphereVM is gone.
const HOLD_RETRY: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Default)]
struct Observation {
    vm: Option<Arc<VSphereVM>>,
    cluster: Option<Arc<Cluster>>,
    claims: Claims,
    sighting: Sighting,
    /// Why the VM of a VSphereVM that is gone may yet be running, once that has been asked.
    survival: Option<Option<String>>,
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let objects = &context.objects;
    let vm = objects.vms.get(key);
    let claims = Claims::of(objects, key, vm.as_deref());
    let cluster = (vm.as_deref().and_then(Key::cluster_of))
        .or_else(|| Key::cluster_of(&**claims.all.first()?));
    let mut seen = Observation {
        cluster: cluster.and_then(|key| objects.clusters.get(&key)),
        sighting: context.sightings.get(key),
        survival: None,
        vm,
        claims,
    };
    loop {
        match decide(&seen) {
            Some(Action::LookForVm(claim)) => {
                seen.survival = Some(survival(context, &claim).await);
                continue;
            }
            Some(Action::Hold(claim, why)) => {
                if context.memory.held_claims.lock().insert(key.clone()) {
                    let note = format!(
                        "Its VSphereVM is gone, but {why}. It is held until the VM is gone, or it has the annotation {}",
                        annotations::ABANDON_VM
                    );
                    context.publish(Event::warning(&*claim, "AddressStillInUse", note));
                }
                return Ok(Some(context.now() + HOLD_RETRY));
            }
            Some(Action::Create(claim)) => context.create(&*claim).await?,
            Some(Action::Save { old, new }) => context.update(&*old, &new).await?,
            Some(Action::Delete(claim)) => context.delete(&*claim).await?,
            None => drop(context.memory.held_claims.lock().remove(key)),
        }
        return Ok(None);
    }
}

async fn survival(context: &Context<impl World>, claim: &IPAddressClaim) -> Option<String> {
    // With no UUID or no credentials, nothing could ever tell.
    let instance_uuid = annotations::get(claim, annotations::CLAIMED_FOR)?.to_owned();
    let vsphere_cluster = context.objects.vsphere_cluster_of(&Key::cluster_of(claim)?)?;
    let Access::Ready(session) = cluster::access(context, &vsphere_cluster) else {
        return Some("vCenter cannot be asked whether its VM is".into());
    };
    let request = LookupVirtualMachineRequest {
        parent: session.connection,
        identity: Some(VmIdentity { instance_uuid, ..VmIdentity::default() }),
        ..Default::default()
    };
    match Finding::look_up(&context.world, request).await.answer {
        Answer::Destroyed(_) => None,
        Answer::Missing(missing) if missing.doubts.is_empty() => None,
        Answer::Present(vm, _) => Some(format!("the VM {} still exists", vm.display_name)),
        _ => Some("vCenter cannot tell whether its VM is".into()),
    }
}
