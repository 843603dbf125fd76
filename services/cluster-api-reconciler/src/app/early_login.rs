//! Logs in to each cluster's vCenter while the machines are still being listed, so that the gateway
//! loads its inventories meanwhile.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    time::Duration,
};

use crate::{
    adapters::Live,
    rules::vcenter_access,
    runtime::{
        context::Context,
        watch_filter,
        world::{Access, Logins, VCenters},
    },
    state::{Controller, Key},
};

const LOOK: Duration = Duration::from_millis(100);
/// A login that was made may have been forbidden since, so all are looked at again this often.
const LOOKS_PER_ROUND: usize = 10;

/// `kinds` are those that a login rests on, and must have been listed. Drop this before the
/// controllers start.
pub async fn log_in(context: &Context<Live>, kinds: &[String]) -> Infallible {
    let mut known = BTreeSet::new();
    loop {
        known.extend(context.objects.vsphere_clusters.all().iter().map(|it| Key::of(&**it)));
        let mut pending: Vec<_> = known.iter().collect();
        for _ in 0..LOOKS_PER_ROUND {
            if context.world.caches.are_current(kinds) {
                pending.retain(|key| attach(context, key) == Some(Access::Pending));
            }
            tokio::time::sleep(LOOK).await;
        }
    }
}

fn attach(context: &Context<Live>, key: &Key) -> Option<Access> {
    let cluster = context.objects.vsphere_clusters.get(key);
    let Some(cluster) = cluster.filter(|_| watch_filter::admits(context, Controller::Cluster, key))
    else {
        context.world.detach(key);
        return None;
    };
    if context.objects.blocked_by_undecodable(Controller::Cluster, key) {
        return None;
    }
    // Which other vCenters it needs depends on its machines.
    let own = vcenter_access::login(&context.objects, &context.settings, &cluster);
    context.world.attach(key, Logins { own, others: BTreeMap::new() });
    Some(vcenter_access::access(context, &cluster))
}
