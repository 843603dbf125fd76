//! The tasks that follow workload clusters. Probes that could show nothing new are skipped.

use std::{collections::BTreeMap, sync::Arc};

use cluster_api_reconciler::{
    runtime::world::Event,
    state::{Key, LeaseTracker, Node, NodeCondition, Outage, Reachability, WorkloadView},
};

use super::driver::SETTINGS;
use crate::{
    event_queue::{Millis, SECOND, Stimulus, timestamp},
    journal::note,
    model::{Model, VmId},
};

const PROBE_INTERVAL: Millis = 10 * SECOND;

#[derive(Clone, Default)]
pub struct Follower {
    pub view: Arc<WorkloadView>,
    /// By Node uid.
    pub(super) deletions: BTreeMap<String, Event>,
    /// Since when every probe has found the VM's Node renewing its Lease.
    pub heard_since: BTreeMap<VmId, Millis>,
    leases: LeaseTracker,
    probed_at: Millis,
    probe_due: bool,
}

impl Model {
    pub fn schedule_probes(&mut self) {
        for (cluster, follower) in &mut self.process.followers {
            if !follower.probe_due && follower.probed_at <= self.last_change {
                follower.probe_due = true;
                let delay = self.random.span(100, PROBE_INTERVAL);
                self.events.stimulate(delay, Stimulus::Probe(cluster.clone()));
            }
        }
    }

    /// Returns whether the view has changed.
    pub(super) fn probe(&mut self, cluster: &Key) -> bool {
        let Some(mut follower) = self.process.followers.remove(cluster) else { return false };
        let site = self.site_named(&cluster.name).expect("only sites have Clusters");
        (follower.probed_at, follower.probe_due) = (self.now(), false);
        let view = if self.mooring_reaches(site) {
            self.delete_requested_nodes(site, &mut follower);
            self.read_leases(site, cluster, &mut follower)
        } else {
            let renewed_after = std::mem::take(&mut follower.leases).into_last_signs();
            follower =
                Follower { view: follower.view, probed_at: self.now(), ..Default::default() };
            let outage = Outage {
                since: timestamp(self.now()),
                cause: "no answer".into(),
                refused: false,
                renewed_after,
            };
            let reachability = match &follower.view.reachability {
                ongoing @ Reachability::Unreachable(_) => ongoing.clone(),
                _ => Reachability::Unreachable(outage),
            };
            WorkloadView { reachability, nodes: vec![] }
        };
        let changed = view != *follower.view;
        if changed {
            note!(self, "reconciler: sees {} {}", cluster.name, describe(&view));
            follower.view = Arc::new(view);
        }
        self.process.followers.insert(cluster.clone(), follower);
        changed
    }

    fn delete_requested_nodes(&mut self, site: usize, follower: &mut Follower) {
        for (uid, event) in std::mem::take(&mut follower.deletions) {
            if self.sites[site].nodes.iter().any(|node| node.uid == uid) {
                self.remove_nodes(site, |node| node.uid == uid);
                self.hear_event(event);
            }
        }
    }

    fn read_leases(&mut self, site: usize, cluster: &Key, follower: &mut Follower) -> WorkloadView {
        let now = self.now();
        let heard = std::mem::take(&mut follower.heard_since);
        let (mut nodes, mut renewals) = (vec![], BTreeMap::new());
        for node in &self.sites[site].nodes {
            if node.silent_since.is_none() {
                follower.heard_since.insert(node.vm, *heard.get(&node.vm).unwrap_or(&now));
            }
            renewals.insert(node.name.clone(), timestamp(node.silent_since.unwrap_or(now)));
            nodes.push(Node {
                name: node.name.clone(),
                uid: node.uid.clone(),
                bios_uuid: Some(node.bios_uuid),
                is_vsphere: node.has_provider_id,
                conditions: Vec::from_iter(node.lacks_cni.then(|| NodeCondition {
                    type_: "Ready".into(),
                    status: "False".into(),
                    message: "no CNI".into(),
                })),
                silent_since: None,
            });
        }
        let timeout = SETTINGS.node_lease_timeout;
        let nodes = follower.leases.judge(nodes.into_iter(), &renewals, timestamp(now), timeout);
        // Only time is lacking for a Node that has stopped renewing, and is not seen as silent yet.
        let mut pairs = self.sites[site].nodes.iter().zip(&nodes);
        if pairs.any(|(real, seen)| real.silent_since.is_some() && seen.silent_since.is_none()) {
            follower.probe_due = true;
            self.events.stimulate(PROBE_INTERVAL, Stimulus::Probe(cluster.clone()));
        }
        WorkloadView { reachability: Reachability::Reachable, nodes }
    }
}

fn describe(view: &WorkloadView) -> String {
    let name = |node: &Node| {
        format!("{}{}", node.name, if node.silent_since.is_some() { " (silent)" } else { "" })
    };
    match view.reachability {
        Reachability::Reachable => {
            format!("with Nodes {}", view.nodes.iter().map(name).collect::<Vec<_>>().join(", "))
        }
        _ => "unreachable".into(),
    }
}
