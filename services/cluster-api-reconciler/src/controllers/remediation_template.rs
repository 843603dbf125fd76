//! Gives a VSphereRemediationTemplate its owners, which Cluster API does not. `clusterctl move` takes
//! only what a Cluster or a ClusterClass owns.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{ApiResource, GroupVersionKind};
use mooring_api::external::capi::{self, Cluster};

use crate::{
    runtime::{
        context::Context,
        metadata::{set_owner, set_owner_reference},
        queue::ReconcileResult,
        world::{ApiError, World},
    },
    state::Key,
};

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> ReconcileResult {
    let objects = &context.objects;
    let Some(template) = objects.remediation_templates.get(key) else { return Ok(None) };
    let mut owned = (*template).clone();
    for check in objects.health_checks.all() {
        let is_named =
            check.remediation_template().is_some_and(|name| Key::beside(&*check, name) == *key);
        let cluster = objects.clusters.get(&Key::beside(&*check, &check.spec.cluster_name));
        let is_settled = |cluster: &Cluster| {
            !capi::is_deleting(cluster) && !capi::is_paused(cluster, Some(cluster))
        };
        let Some(cluster) = cluster.filter(|cluster| is_named && is_settled(cluster)) else {
            continue;
        };
        if !check.is_of_a_class() {
            set_owner(&mut owned, &*cluster);
        } else if let Some(class) = class_of(context, &cluster).await? {
            set_owner_reference(&mut owned, class);
        }
    }
    if owned != *template && !capi::is_deleting(&*template) {
        context.update(&*template, &owned).await?;
    }
    Ok(None)
}

/// A class in another namespace cannot own anything here.
async fn class_of(
    context: &Context<impl World>,
    cluster: &Cluster,
) -> Result<Option<OwnerReference>, ApiError> {
    let class = &cluster.spec.topology.class_ref;
    if !class.namespace.is_empty() && Some(&class.namespace) != cluster.metadata.namespace.as_ref()
    {
        return Ok(None);
    }
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(
        "cluster.x-k8s.io",
        "v1beta2",
        "ClusterClass",
    ));
    let found = context.world.read_metadata(&kind, &Key::beside(cluster, &class.name)).await?;
    Ok(found.and_then(|found| found.uid).map(|uid| OwnerReference {
        api_version: kind.api_version,
        kind: kind.kind,
        name: class.name.clone(),
        uid,
        ..OwnerReference::default()
    }))
}
