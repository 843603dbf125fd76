//! The repair controller: one reconcile of a whole cluster.
//!
//! Each kind of repair is a pure function from the same [`View`] to a part of the
//! [`Plan`]. They share one reconcile because they share limits: brakes, quorum, and
//! "one at a time".

mod act;
mod blocked_deletions;
mod ghosts;
mod guest_network;
mod lost_machines;
mod observe;
mod orphan_nodes;

mod plan;
mod remediation;
mod replacement;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use mooring_api::external::capi;
use parking_lot::Mutex;
pub use plan::{Act, Plan, Repair};
pub use view::{Member, OrphanNode, View};

use crate::{
    runtime::{context::Context, queue::ReconcileResult, settings::Settings, world::World},
    state::Key,
};

#[derive(Default)]
pub(super) struct State {
    /// By Cluster.
    clusters: Mutex<BTreeMap<Key, observe::ClusterState>>,
    /// The Clusters whose repair a brake holds.
    braked: Mutex<BTreeSet<Key>>,
}

pub(super) async fn reconcile(
    context: &Context<impl World>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let cluster = context.objects.clusters.get(key);
    let Some((cluster, vsphere_cluster)) = cluster.zip(context.objects.vsphere_cluster_of(key))
    else {
        context.world.forget_workload(key);
        state.clusters.lock().remove(key);
        act::show_brake(context, state, key, false);
        return Ok(None);
    };
    if cluster.status.initialization.control_plane_initialized && !capi::is_deleting(&*cluster) {
        context.world.follow_workload(key)
    } else {
        context.world.forget_workload(key)
    }
    if capi::is_paused(&*vsphere_cluster, Some(&cluster))
        || capi::is_moving(&*cluster)
        || capi::is_moving(&*vsphere_cluster)
    {
        return Ok(None);
    }
    let view = observe::observe(context, state, cluster, vsphere_cluster).await?;
    let plan = decide(&view, &context.settings, context.now());
    act::act(context, state, &view, plan).await
}

pub fn decide(view: &View, settings: &Settings, now: Timestamp) -> Plan {
    let mut plan = Plan::new(now);
    ghosts::decide(view, &mut plan);
    // The deletion of a whole cluster needs neither its workload API nor its health.
    if !capi::is_deleting(&*view.cluster) {
        lost_machines::decide(view, settings, &mut plan);
        blocked_deletions::decide(view, settings, &mut plan);
        guest_network::decide(view, settings, &mut plan);
        remediation::decide(view, settings, &mut plan);
        orphan_nodes::decide(view, settings, &mut plan);
    }
    plan.expire_losses(view, settings);
    plan
}
