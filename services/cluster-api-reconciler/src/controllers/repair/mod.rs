//! The repair controller: one pass over a whole cluster.
//!
//! Each kind of repair is a pure function from the same [`View`] to a part of the
//! [`Plan`]. They share one pass because they share limits: brakes, quorum, and
//! "one at a time".

mod act;
mod blocked_deletions;
mod ghosts;
mod guest_network;
mod lost_machines;
mod observe;
mod orphan_nodes;
mod partition;
mod plan;
mod remediation;
mod replacement;
#[cfg(test)]
mod tests;
mod view;

use jiff::Timestamp;
use mooring_api::capi;
pub use observe::Memory;
pub use partition::Partition;
pub use plan::{Act, Notice, Plan, Repair};
pub use view::{Member, Stray, View};

use super::PassResult;
use crate::{context::Context, settings::Settings, state::Key, world::World};

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> PassResult {
    let cluster = context.objects.clusters.get(key);
    let Some((cluster, vsphere_cluster)) = cluster.zip(context.objects.vsphere_cluster_of(key))
    else {
        context.world.forget_workload(key);
        context.memory.repairs.lock().remove(key);
        act::show_brake(context, key, false);
        return Ok(None);
    };
    match cluster.status.initialization.control_plane_initialized && !capi::is_deleting(&*cluster) {
        true => context.world.follow_workload(key),
        false => context.world.forget_workload(key),
    }
    if capi::is_paused(&*vsphere_cluster, Some(&cluster))
        || capi::is_moving(&*cluster)
        || capi::is_moving(&*vsphere_cluster)
    {
        return Ok(None);
    }
    let view = observe::observe(context, cluster, vsphere_cluster).await?;
    let plan = decide(&view, &context.settings, context.now());
    act::act(context, &view, plan).await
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
