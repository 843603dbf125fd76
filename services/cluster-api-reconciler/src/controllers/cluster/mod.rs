//! The cluster controller: keeps each VSphereCluster connected to its vCenter,
//! holds its credentials until the last VM is gone, and reports on both.

mod decide;
mod failure_domains;

mod first_certificates;
mod status;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use first_certificates::FirstSight;
use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{
    external::capi::{self, Cluster},
    finalizers,
    status::reason::Reason,
    v1beta2::{VSphereCluster, VSphereDeploymentZone},
};

use crate::{
    rules::{cluster_modules, other_vcenters, secret_finalizer, vcenter_access, zones},
    runtime::{
        context::Context,
        queue::ReconcileResult,
        world::{Access, ApiError, ConnectionOverride, Event, Fallback, Logins, World},
    },
    state::{Controller, IndexKey, Key, Reachability},
};

pub use decide::{Action, Decision, decide};

/// Not `Debug`, since it holds the Secret.
#[derive(Clone)]
pub struct Observation {
    pub vsphere_cluster: Arc<VSphereCluster>,
    pub cluster: Option<Arc<Cluster>>,
    pub access: Access,
    /// By server, for the other vCenters that it uses.
    pub other_accesses: BTreeMap<String, Access>,
    pub secret: Option<Arc<Secret>>,
    /// Whether it has a VSphereVM, or a VSphereMachine that we hold.
    pub has_members: bool,
    pub has_vms: bool,
    /// Unset while the cluster has no API to reach.
    pub workload: Option<Reachability>,
    pub zones: zones::Zones,
    /// Why it has no login for some of them, by name.
    pub refused_zones: BTreeMap<String, String>,
    /// Unset if it is not to have modules. Otherwise, what is wrong with them.
    pub modules: Option<Option<String>>,
    /// Whether any certificate is accepted from its vCenter.
    pub unverified: bool,
    /// The servers whose first certificate is yet to be pinned.
    pub unpinned: BTreeMap<String, FirstSight>,
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> ReconcileResult {
    let Some(vsphere_cluster) = context.objects.vsphere_clusters.get(key) else {
        if let Some(secret) = context.world.credentials_secret(key) {
            secret_finalizer::release_for_vanished(context, key, &Key::of(&*secret)).await?;
        }
        context.world.detach(key);
        context.status_debounce.forget(Controller::Cluster, key);
        return Ok(None);
    };
    let logins = vcenter_access::logins(&context.objects, &context.settings, &vsphere_cluster);
    context.world.attach(key, logins.clone());
    let seen = observe(context, vsphere_cluster, &logins);
    let decision = decide(&seen, context.now());
    let is_write = decision.action.is_some();
    let result = act(context, &seen, decision).await;
    if is_write && let Err(ApiError::Failed(why)) = &result {
        let own = &*seen.vsphere_cluster;
        context.update_status(own, &status::refused(own, why, context.now())).await?;
    }
    result
}

fn observe(
    context: &Context<impl World>,
    vsphere_cluster: Arc<VSphereCluster>,
    logins: &Logins,
) -> Observation {
    let login = &logins.own;
    let (objects, key) = (&context.objects, Key::of(&*vsphere_cluster));
    let cluster = objects.cluster_key_of(&vsphere_cluster);
    let index_key = cluster.clone().map(IndexKey::Cluster);
    let has_vms =
        index_key.as_ref().is_some_and(|index_key| objects.vms.first(index_key).is_some());
    let holds_a_machine = |index_key: IndexKey| {
        let machines = objects.vsphere_machines.find(&index_key);
        machines.iter().any(|machine| machine.has_finalizer(finalizers::MACHINE))
    };
    let zones = zones::selected(objects, &vsphere_cluster);
    let refusal = |zone: &Arc<VSphereDeploymentZone>| {
        Some((zone.name_any(), other_vcenters::refusal(objects, &vsphere_cluster, zone)?))
    };
    Observation {
        cluster: cluster.as_ref().and_then(|key| objects.clusters.get(key)),
        access: context.world.access(&key, &ConnectionOverride::default()),
        secret: context.world.credentials_secret(&key),
        has_members: has_vms || index_key.is_some_and(holds_a_machine),
        has_vms,
        // A cluster that is being deleted is expected to stop answering.
        workload: cluster
            .filter(|key| objects.clusters.get(key).is_some_and(|it| !capi::is_deleting(&*it)))
            .and_then(|key| context.world.workload(&key))
            .map(|view| view.reachability.clone()),
        other_accesses: vcenter_access::other_accesses(context, &vsphere_cluster),
        refused_zones: zones.iter().flatten().filter_map(refusal).collect(),
        zones,
        modules: cluster_modules::is_required(&context.settings, &vsphere_cluster)
            .then(|| context.module_health.trouble(&key)),
        unverified: login.trust.names_nothing() && login.fallback == Fallback::Skip,
        unpinned: first_certificates::observe(context, &vsphere_cluster, logins),
        vsphere_cluster,
    }
}

async fn act(
    context: &Context<impl World>,
    seen: &Observation,
    decision: Decision,
) -> ReconcileResult {
    let own = &*seen.vsphere_cluster;
    match decision.action {
        None => {
            return context
                .report(Controller::Cluster, own, &decision.reported, decision.wait)
                .await;
        }
        Some(Action::Save(saved)) => {
            context.update(own, &saved).await?;
            for note in first_certificates::news(own, &saved) {
                context.publish(Event::new(own, Reason::CertificatePinned, note));
            }
        }
        Some(Action::ClaimSecret { old, new }) => drop(context.world.update(&*old, &new).await?),
        Some(Action::ReleaseSecretAndSave { secret, saved }) => {
            secret_finalizer::release(context, own, &Key::beside(own, secret)).await?;
            context.update(own, &saved).await?;
        }
    }
    Ok(None)
}
