//! The claims controller: one reconcile of a VSphereVM's IPAddressClaims.
//!
//! It is keyed by the VSphereVM's name, and outlasts that object: a claim is let go only once
//! the VM is gone, however its VSphereVM went.

mod decide;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use decide::{Action, decide};
use kube::ResourceExt;
use mooring_api::{
    external::{
        capi::Cluster,
        ipam::{self, IPAddressClaim},
    },
    finalizers,
    status::reason::Reason,
    stored::{
        annotations,
        left::{self, Left},
        vm_record::VmRecord,
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::VmIdentity;
use parking_lot::Mutex;

use crate::{
    rules::{
        absence::{Finding, Verdict, weigh},
        addresses::{Claims, claimed_for},
        permit::{Freeing, Permit, User},
        vcenter_access,
    },
    runtime::{
        context::Context,
        metadata::without_finalizer,
        queue::ReconcileResult,
        world::{ApiError, Event, World},
    },
    state::{Heartbeat, Key, VmState},
};

/// No event ties a VM to a claim once its VSphereVM is gone.
const HOLD_RETRY: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct State {
    /// The VSphereVMs, gone by now, whose claims are held and have been reported so.
    held: Mutex<BTreeSet<Key>>,
}

#[derive(Debug, Clone, Default)]
struct Observation {
    vm: Option<Arc<VSphereVM>>,
    cluster: Option<Arc<Cluster>>,
    claims: Claims,
    vm_state: VmState,
    /// What became of the VM of a VSphereVM that is gone, once that has been asked.
    user: Option<User>,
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
        user: None,
        vm,
        claims,
    };
    loop {
        match decide(&seen) {
            Some(Action::LookForVm(claim)) => {
                seen.user = Some(find_user(context, &claim).await);
                continue;
            }
            Some(Action::Hold(claim, why)) => {
                if state.held.lock().insert(key.clone()) {
                    let note = format!(
                        "Its VSphereVM is gone, but {why}. The claim keeps its address until the VM is gone, or until you give the claim the annotation {}",
                        annotations::ABANDON_VM
                    );
                    context.publish(Event::new(&*claim, Reason::AddressStillInUse, note));
                }
                return Ok(Some(context.now() + HOLD_RETRY));
            }
            Some(Action::Create(claim)) => context.create(&*claim).await?,
            Some(Action::Save { old, new }) => context.update(&*old, &new).await?,
            Some(Action::Delete(claim)) => context.delete(&*claim).await?,
            Some(Action::Free(claim, permit)) => free(context, &claim, permit).await?,
            None => drop(state.held.lock().remove(key)),
        }
        return Ok(None);
    }
}

async fn free(
    context: &Context<impl World>,
    claim: &IPAddressClaim,
    permit: Permit<Freeing>,
) -> Result<(), ApiError> {
    if *permit.act() == Freeing::MaybeInUse {
        let left = Left {
            kind: left::Kind::Address,
            time: context.now(),
            why: permit.evidence().to_owned(),
            namespace: claim.namespace().unwrap_or_default(),
            cluster: Key::cluster_of(claim).map(|key| key.name.into()).unwrap_or_default(),
            name: claim.name_any(),
            id: claim.uid().and_then(|uid| uid.parse().ok()).unwrap_or_default(),
            bios_uuid: None,
            vcenter: annotations::get(claim, annotations::VCENTER).map(str::to_owned),
            files: vec![],
            debt: None,
        };
        context
            .record_left(&left)
            .await
            .or_else(|error| if annotations::abandons_vm(claim) { Ok(()) } else { Err(error) })?;
    }
    context.update(claim, &without_finalizer(claim, finalizers::ADDRESS_CLAIM)).await
}

async fn find_user(context: &Context<impl World>, claim: &IPAddressClaim) -> User {
    let Some(uuid) = claimed_for(claim) else {
        return User::Untraceable("its claim does not say which VM had it");
    };
    if context.finished_vms.contains(uuid) {
        return User::Gone;
    }
    let Some(vsphere_cluster) =
        Key::cluster_of(claim).and_then(|cluster| context.objects.vsphere_cluster_of(&cluster))
    else {
        return User::Untraceable("its VSphereCluster, which names the credentials, is gone");
    };
    let (sessions, vcenter) = (
        vcenter_access::sessions(context, &vsphere_cluster),
        annotations::get(claim, annotations::VCENTER),
    );
    let named = sessions
        .iter()
        .flatten()
        .find(|session| vcenter.is_some_and(|id| id.eq_ignore_ascii_case(&session.vcenter)));
    // A claim that was made before its VM does not say where that is.
    let sessions: Option<Vec<_>> = if vcenter.is_some() {
        named.map(|it| vec![it.clone()])
    } else {
        sessions.into_iter().collect()
    };
    let Some(sessions) = sessions else {
        return User::MayRun("vCenter cannot be asked whether its VM is gone".into());
    };
    let (identity, name) =
        (VmIdentity { instance_uuid: uuid.to_string(), ..VmIdentity::default() }, claim.name_any());
    let finding = Finding::look_up_in_all(
        context,
        &sessions,
        &identity,
        ipam::claimant(&name).unwrap_or_default(),
    )
    .await;
    match weigh(&finding, &VmRecord::default(), Heartbeat::NoNode, &context.settings, context.now())
    {
        Verdict::Gone(_) => User::Gone,
        Verdict::Present(vm, _) => User::MayRun(format!("the VM {} still exists", vm.display_name)),
        _ => User::MayRun("its VM is not known to be gone".into()),
    }
}
