//! The claims controller: one reconcile of a VSphereVM's IPAddressClaims.
//!
//! It is keyed by the VSphereVM's name, and outlasts that object: a claim is let go only once
//! the VM is gone, however its VSphereVM went.

mod decide;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use decide::{Action, decide};
use mooring_api::{
    external::{capi::Cluster, ipam::IPAddressClaim},
    status::reason::Reason,
    stored::{annotations, vm_record::VmRecord},
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{LookupVirtualMachineRequest, VmIdentity};
use parking_lot::Mutex;

use crate::{
    rules::{
        absence::{Finding, MissingTimer, Verdict, weigh},
        addresses::{Claims, claimed_for},
        vcenter_access,
    },
    runtime::{
        context::Context,
        queue::ReconcileResult,
        world::{Access, Event, World},
    },
    state::{Heartbeat, Key, VmState},
};

/// No event ties a VM to a claim once its VSphereVM is gone.
const HOLD_RETRY: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct State {
    /// By the VSphereVM that the claims are named for.
    holds: Mutex<BTreeMap<Key, Hold>>,
}

#[derive(Debug, Clone, Default)]
struct Observation {
    vm: Option<Arc<VSphereVM>>,
    cluster: Option<Arc<Cluster>>,
    claims: Claims,
    vm_state: VmState,
    /// Why the VM of a VSphereVM that is gone may yet be running, once that has been asked.
    survival: Option<Option<String>>,
}

pub(super) async fn reconcile(
    context: &Context<impl World>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let objects = &context.objects;
    let vm = objects.vms.get(key);
    let claims = Claims::of(objects, key, vm.as_deref());
    let cluster = (vm.as_deref().and_then(Key::cluster_of))
        .or_else(|| Key::cluster_of(&**claims.all.first()?));
    let mut seen = Observation {
        cluster: cluster.and_then(|key| objects.clusters.get(&key)),
        vm_state: context.vm_states.get(key),
        survival: None,
        vm,
        claims,
    };
    loop {
        match decide(&seen) {
            Some(Action::LookForVm(claim)) => {
                seen.survival = Some(survival(context, state, key, &claim).await);
                continue;
            }
            Some(Action::Hold(claim, why)) => {
                let mut holds = state.holds.lock();
                if !std::mem::replace(&mut holds.entry(key.clone()).or_default().is_reported, true)
                {
                    let note = format!(
                        "Its VSphereVM is gone, but {why}. It is held until the VM is gone, or it has the annotation {}",
                        annotations::ABANDON_VM
                    );
                    context.publish(Event::new(&*claim, Reason::AddressStillInUse, note));
                }
                return Ok(Some(context.now() + HOLD_RETRY));
            }
            Some(Action::Create(claim)) => context.create(&*claim).await?,
            Some(Action::Save { old, new }) => context.update(&*old, &new).await?,
            Some(Action::Delete(claim)) => context.delete(&*claim).await?,
            None => drop(state.holds.lock().remove(key)),
        }
        return Ok(None);
    }
}

/// What is remembered while a claim is held for a VM that has lost its VSphereVM.
#[derive(Default)]
struct Hold {
    missing: MissingTimer,
    is_reported: bool,
}

/// Why the claim's VM may yet be running, if it may.
async fn survival(
    context: &Context<impl World>,
    state: &State,
    key: &Key,
    claim: &IPAddressClaim,
) -> Option<String> {
    // With no UUID or no credentials, nothing could ever tell.
    let uuid = claimed_for(claim).filter(|&uuid| !context.finished_vms.contains(uuid))?;
    let vsphere_cluster = context.objects.vsphere_cluster_of(&Key::cluster_of(claim)?)?;
    let Access::Ready(session) = vcenter_access::access(context, &vsphere_cluster) else {
        return Some("vCenter cannot be asked whether its VM is".into());
    };
    let identity = VmIdentity {
        instance_uuid: uuid.to_string(),
        vcenter_instance_uuid: annotations::get(claim, annotations::VCENTER)
            .unwrap_or_default()
            .into(),
        ..VmIdentity::default()
    };
    let request = LookupVirtualMachineRequest {
        parent: session.connection,
        identity: Some(identity),
        ..Default::default()
    };
    let (finding, now) = (Finding::look_up(&context.world, request).await, context.now());
    let mut holds = state.holds.lock();
    let missing = &mut holds.entry(key.clone()).or_default().missing;
    missing.note(&finding, now);
    match weigh(
        &finding.answer,
        &VmRecord::default(),
        missing,
        Heartbeat::NoNode,
        &context.settings,
        now,
    ) {
        Verdict::Gone(_) => None,
        Verdict::Present(vm, _) => Some(format!("the VM {} still exists", vm.display_name)),
        _ => Some("its VM is not known to be".into()),
    }
}
