//! The cluster controller: keeps each VSphereCluster connected to its vCenter,
//! holds its credentials until the last VM is gone, and reports on both.

mod credentials;
mod decide;
mod status;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use decide::{Action, Decision, decide};
use k8s_openapi::api::core::v1::Secret;
use mooring_api::{
    annotations,
    capi::{self, Cluster},
    v1beta2::VSphereCluster,
};
use mooring_proto::v1::{ErrorReason, Problem};

use super::{Controller, PassResult};
use crate::{
    context::Context,
    state::{Key, Reachability, Term},
    world::{Access, ApiError, World},
};

/// Not `Debug`, since it holds the Secret.
#[derive(Clone)]
pub struct Observation {
    pub vsphere_cluster: Arc<VSphereCluster>,
    pub cluster: Option<Arc<Cluster>>,
    pub access: Access,
    pub secret: Option<Arc<Secret>>,
    /// The cluster's VSphereMachines and VSphereVMs.
    pub members: usize,
    pub has_vms: bool,
    /// Unset while the cluster has no API to reach.
    pub workload: Option<Reachability>,
}

/// The access, unless it leads to another vCenter than the cluster's VMs are in.
pub fn pinned(access: Access, cluster: &VSphereCluster) -> Access {
    match (&access, annotations::get(cluster, annotations::VCENTER)) {
        (Access::Ready(session), Some(recorded))
            if !recorded.eq_ignore_ascii_case(&session.vcenter) =>
        {
            let message = format!(
                "spec.server now leads to vCenter {}, but this cluster's VMs are in {recorded}. If they were moved on purpose, set the annotation {} to the new id",
                session.vcenter,
                annotations::VCENTER
            );
            Access::Failing(Problem::new(ErrorReason::VcenterMismatch, message))
        }
        _ => access,
    }
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let Some(vsphere_cluster) = context.objects.vsphere_clusters.get(key) else {
        context.world.detach(key);
        context.memory.patience.forget(Controller::Cluster, key);
        return Ok(None);
    };
    context.world.attach(&vsphere_cluster);
    let seen = observe(context, vsphere_cluster);
    let decision = decide(&seen, context.now());
    act(context, &seen, decision).await
}

fn observe(context: &Context<impl World>, vsphere_cluster: Arc<VSphereCluster>) -> Observation {
    let (objects, key) = (&context.objects, Key::of(&*vsphere_cluster));
    let cluster = objects.cluster_key_of(&vsphere_cluster);
    let members = |cluster: &Key| {
        let term = Term::Cluster(cluster.clone());
        objects.vsphere_machines.find(&term).len() + objects.vms.find(&term).len()
    };
    Observation {
        cluster: cluster.as_ref().and_then(|key| objects.clusters.get(key)),
        access: context.world.access(&key, None),
        secret: context.world.credentials_secret(&key),
        members: cluster.as_ref().map_or(0, members),
        has_vms: cluster
            .as_ref()
            .is_some_and(|key| objects.vms.first(&Term::Cluster(key.clone())).is_some()),
        workload: cluster
            .and_then(|key| context.world.workload(&key))
            .map(|view| view.reachability.clone()),
        vsphere_cluster,
    }
}

async fn act(context: &Context<impl World>, seen: &Observation, decision: Decision) -> PassResult {
    let own = &*seen.vsphere_cluster;
    match decision.action {
        None => {
            return context
                .report(Controller::Cluster, own, &decision.reported, decision.wait)
                .await;
        }
        Some(Action::Save(saved)) => context.update(own, &saved).await?,
        Some(Action::ClaimSecret { old, new }) => drop(context.world.update(&*old, &new).await?),
        Some(Action::ReleaseSecretAndSave { secret, saved }) => {
            release_secret(context, own, &secret).await?;
            context.update(own, &saved).await?;
        }
    }
    decision.events.into_iter().for_each(|event| context.publish(event));
    Ok(None)
}

async fn release_secret(
    context: &Context<impl World>,
    own: &VSphereCluster,
    name: &str,
) -> Result<(), ApiError> {
    let Some(secret) = context.world.read::<Secret>(&Key::beside(own, name)).await? else {
        return Ok(());
    };
    let exists =
        |name: &str| context.objects.vsphere_clusters.get(&Key::beside(own, name)).is_some();
    let goes_with_cluster = capi::is_deleting(own) && !capi::is_moving(own);
    let released = credentials::released(&secret, own, goes_with_cluster, exists);
    if released != secret {
        context.world.update(&secret, &released).await?;
    }
    Ok(())
}
