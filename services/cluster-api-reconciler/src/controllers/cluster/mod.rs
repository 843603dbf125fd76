//! The cluster controller: keeps each VSphereCluster connected to its vCenter,
//! holds its credentials until the last VM is gone, and reports on both.

mod decide;
mod login;
mod status;
#[cfg(test)]
mod tests;
mod zones;

use std::sync::Arc;

pub use decide::{Action, Decision, decide};
use k8s_openapi::api::core::v1::Secret;
pub use login::{access, access_to, admission};
use mooring_api::{capi::Cluster, finalizers, v1beta2::VSphereCluster};
pub use zones::{is_on_server_of, selected as selected_zones};

use super::{Controller, PassResult, has_finalizer, modules, secret_hold};
use crate::{
    context::Context,
    state::{Key, Reachability, Term},
    world::{Access, Detour, World},
};

/// Not `Debug`, since it holds the Secret.
#[derive(Clone)]
pub struct Observation {
    pub vsphere_cluster: Arc<VSphereCluster>,
    pub cluster: Option<Arc<Cluster>>,
    pub access: Access,
    pub secret: Option<Arc<Secret>>,
    /// Whether it has a VSphereVM, or a VSphereMachine that we hold.
    pub has_members: bool,
    pub has_vms: bool,
    /// Unset while the cluster has no API to reach.
    pub workload: Option<Reachability>,
    pub zones: zones::Zones,
    /// Unset if it is not to have modules. Otherwise, what is wrong with them.
    pub modules: Option<Option<String>>,
    /// Whether any certificate is accepted from its vCenter.
    pub unverified: bool,
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let Some(vsphere_cluster) = context.objects.vsphere_clusters.get(key) else {
        context.world.detach(key);
        context.memory.patience.forget(Controller::Cluster, key);
        return Ok(None);
    };
    let login = login::login(&context.objects, &context.settings, &vsphere_cluster);
    let unverified = login.trust.checks_nothing() && !login.must_verify;
    context.world.attach(key, login);
    let seen = observe(context, vsphere_cluster, unverified);
    let decision = decide(&seen, context.now());
    act(context, &seen, decision).await
}

fn observe(
    context: &Context<impl World>,
    vsphere_cluster: Arc<VSphereCluster>,
    unverified: bool,
) -> Observation {
    let (objects, key) = (&context.objects, Key::of(&*vsphere_cluster));
    let cluster = objects.cluster_key_of(&vsphere_cluster);
    let term = cluster.clone().map(Term::Cluster);
    let has_vms = term.as_ref().is_some_and(|term| objects.vms.first(term).is_some());
    let holds_a_machine = |term: Term| {
        let machines = objects.vsphere_machines.find(&term);
        machines.iter().any(|machine| has_finalizer(&**machine, finalizers::MACHINE))
    };
    Observation {
        cluster: cluster.as_ref().and_then(|key| objects.clusters.get(key)),
        access: context.world.access(&key, &Detour::default()),
        secret: context.world.credentials_secret(&key),
        has_members: has_vms || term.is_some_and(holds_a_machine),
        has_vms,
        workload: cluster
            .and_then(|key| context.world.workload(&key))
            .map(|view| view.reachability.clone()),
        zones: zones::selected(objects, &vsphere_cluster),
        modules: modules::is_wanted(&context.settings, &vsphere_cluster)
            .then(|| context.memory.modules.lock().get(&key)?.trouble()),
        unverified,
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
            secret_hold::release(context, own, &Key::beside(own, secret)).await?;
            context.update(own, &saved).await?;
        }
    }
    Ok(None)
}
