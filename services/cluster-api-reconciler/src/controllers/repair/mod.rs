//! The repair controller: one reconcile of a whole cluster.
//!
//! Each kind of repair is a pure function from the same [`View`] to a part of the
//! [`Plan`]. They share one reconcile because they share limits: brakes, quorum, and
//! "one at a time".

mod act;
mod blocked_deletions;
mod commands;
mod dead_hosts;
mod drift;
mod ghosts;
mod guest_network;
mod lost_machines;
mod maintenance;
mod observe;
mod orphan_lookups;
mod orphan_nodes;
mod plan;
mod released_names;
mod remediation;
mod replacement;
mod spread;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use mooring_api::external::capi;
use parking_lot::Mutex;

use crate::{
    rules::{permit::Acts, view::View},
    runtime::{context::Context, queue::ReconcileResult, settings::Settings},
    state::{IndexKey, Key},
};

pub use plan::{Act, Plan, Repair};

#[derive(Default)]
pub(super) struct State {
    /// By Cluster.
    clusters: Mutex<BTreeMap<Key, observe::ClusterState>>,
    /// The Clusters whose repair a brake holds.
    braked: Mutex<BTreeSet<Key>>,
}

pub(super) async fn reconcile(
    context: &Context<impl Acts>,
    state: &State,
    key: &Key,
) -> ReconcileResult {
    let cluster = context.objects.clusters.get(key);
    // Only a Node's Lease shows that a VM which cannot be found is still running.
    let has_vms = context.objects.vms.first(&IndexKey::Cluster(key.clone())).is_some();
    let Some((cluster, vsphere_cluster)) = cluster.zip(context.objects.vsphere_cluster_of(key))
    else {
        if !has_vms {
            context.world.forget_workload(key);
        }
        state.clusters.lock().remove(key);
        context.cluster_sizes.set(key, 0);
        act::show_brake(context, state, key, false);
        return Ok(None);
    };
    // With no control plane provider and no control plane machine, it never counts as initialised.
    let has_node = || {
        context
            .objects
            .machines
            .find(&IndexKey::Cluster(key.clone()))
            .iter()
            .any(|machine| machine.status.node_ref.is_some())
    };
    let has_api = cluster.status.initialization.control_plane_initialized
        || cluster.spec.control_plane_ref.name.is_empty()
            && (has_node() || context.world.workload(key).is_some());
    if has_api && (has_vms || !capi::is_deleting(&*cluster)) {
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
    let mut view = observe::observe(context, state, cluster, vsphere_cluster).await?;
    context.cluster_sizes.set(key, view.members.len());
    let mut plan = decide(&view, &context.settings, context.now());
    // Nothing is done or counted on the word of the caches alone.
    if let Some(names) = &plan.to_confirm {
        view.confirm(context, names).await?;
        plan = decide(&view, &context.settings, context.now());
    }
    act::act(context, state, &view, plan).await
}

pub fn decide(view: &View, settings: &Settings, now: Timestamp) -> Plan {
    let mut plan = Plan::new(now);
    ghosts::decide(view, &mut plan);
    // The deletion of a whole cluster needs neither its workload API nor its health.
    if !capi::is_deleting(&*view.cluster) {
        lost_machines::decide(view, settings, &mut plan);
        dead_hosts::decide(view, settings, &mut plan);
        blocked_deletions::decide(view, settings, &mut plan);
        guest_network::decide(view, settings, &mut plan);
        remediation::decide(view, settings, &mut plan);
        orphan_nodes::decide(view, settings, &mut plan);
        maintenance::decide(view, settings, &mut plan);
        drift::decide(view, settings, &mut plan);
        spread::decide(view, &mut plan);
        released_names::decide(view, &mut plan);
    }
    dead_hosts::describe(view, &mut plan);
    commands::decide(view, &mut plan);
    plan.expire_entries(view, settings);
    plan
}
