//! Logs in to each cluster's vCenter while the machines are still being listed, so that the gateway
//! loads its inventories meanwhile.

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use mooring_api::v1beta2::VSphereCluster;

use crate::{
    rules::vcenter_access,
    runtime::{
        context::Context,
        watch_filter,
        world::{Access, Logins, World},
    },
    state::{Controller, Key},
};

const LOOK: Duration = Duration::from_millis(100);

/// The kinds that a login rests on must have been listed. Drop this before the controllers start.
pub async fn log_in(context: &Context<impl World>) -> Infallible {
    let all = context.objects.vsphere_clusters.all();
    let mut pending: Vec<_> = all.iter().map(|cluster| Key::of(&**cluster)).collect();
    while !pending.is_empty() {
        pending.retain(|key| {
            let cluster = context.objects.vsphere_clusters.get(key);
            cluster.is_some_and(|cluster| is_pending(context, key, &cluster))
        });
        tokio::time::sleep(LOOK).await;
    }
    std::future::pending().await
}

fn is_pending(context: &Context<impl World>, key: &Key, cluster: &VSphereCluster) -> bool {
    if !watch_filter::admits(context, Controller::Cluster, key)
        || context.objects.blocked_by_undecodable(Controller::Cluster, key)
    {
        return false;
    }
    // Which other vCenters it needs depends on its machines.
    let own = vcenter_access::login(&context.objects, &context.settings, cluster);
    context.world.attach(key, Logins { own, others: BTreeMap::new() });
    vcenter_access::access(context, cluster) == Access::Pending
}
