//! Debts that a move or a restore brings on a VSphereCluster.

use mooring_api::{
    external::capi,
    stored::left::{self, Kind},
    v1beta2::VSphereCluster,
};

use super::{RETRY, Record, clearing};
use crate::{
    rules::{debts, permit::Acts},
    runtime::{context::Context, queue::ReconcileResult, world::ApiError},
    state::{IndexKey, Key},
};

/// Makes the record with this key, if a cluster lists its debt.
pub(super) async fn record(context: &Context<impl Acts>, key: &Key) -> Result<(), ApiError> {
    let objects = &context.objects;
    // An annotation can be copied to another cluster, which would never be struck out.
    let debt_of = |own: &VSphereCluster| {
        left::owed_by(own).filter(|_| !capi::is_moving(own)).find(|owed| {
            context.left_key(owed.kind, owed.id) == *key
                && objects
                    .vsphere_cluster_of(&Key::new(&owed.namespace, &owed.cluster))
                    .is_some_and(|named| Key::of(&*named) == Key::of(own))
        })
    };
    let Some(cached) =
        objects.vsphere_clusters.all().into_iter().find(|own| debt_of(own).is_some())
    else {
        return Ok(());
    };
    // The cache may not show yet that it has been struck out.
    if let Some(own) = context.read::<VSphereCluster>(&Key::of(&*cached)).await?
        && let Some(mut owed) = debt_of(&own)
        && let Some(debt) = &mut owed.debt
    {
        debt.login = debts::shared_login(objects, &context.settings, &own, debt.server.as_deref());
        debt.brought = true;
        context.record_left(&owed).await?;
    }
    Ok(())
}

/// Takes the debt on or strikes it out, once it is known whether its cluster is the real one.
pub(super) async fn settle(context: &Context<impl Acts>, record: &Record) -> ReconcileResult {
    let left = &record.left;
    let vms =
        context.objects.vms.find(&IndexKey::Cluster(Key::new(&left.namespace, &left.cluster)));
    match record.cluster.as_ref().map_or(Some(false), |_| debts::has_succeeded(&vms)) {
        None => return Ok(Some(context.now() + RETRY / 6)),
        Some(true) => {
            let mut own = left.clone();
            own.debt.iter_mut().for_each(|debt| debt.brought = false);
            context.record_left(&own).await?;
        }
        Some(false) => {
            let why = "its record came with a restored or moved cluster, and this installation has not become the keeper of that cluster's VMs";
            clearing::give_up(context, record, Kind::Vm, why).await?;
        }
    }
    Ok(None)
}
