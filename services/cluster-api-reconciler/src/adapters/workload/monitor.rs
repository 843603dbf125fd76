//! The task that follows one workload cluster: its reachability, its Nodes and their heartbeats.

use std::{collections::BTreeMap, convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{ResourceExt, runtime::watcher};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use super::api::{Failure, NodeSummary, WorkloadApi};
use crate::{
    adapters::{Clock, Signal, kubernetes::events::Publisher},
    rules::permit::{NodeDeletion, Permit},
    runtime::{metrics::Metrics, settings::RepairKind, world::Event},
    state::{Key, LeaseTracker, Node, Outage, Reachability, WorkloadView},
};

/// One failure may be a dropped connection; a second, on a new one, is an outage.
const FAILURES_IN_AN_OUTAGE: u32 = 2;
const LEAST_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Tools {
    pub clock: Clock,
    pub management: kube::Client,
    pub events: Publisher,
    pub metrics: Metrics,
    pub signals: mpsc::Sender<Signal>,
    pub probe_interval: Duration,
    pub lease_timeout: Duration,
}

/// What the task and the controllers leave for each other.
#[derive(Default)]
pub struct Mailbox {
    pub view: Mutex<Arc<WorkloadView>>,
    /// Nodes to delete, by uid, each with the Event for when it is done.
    pub deletions: Mutex<BTreeMap<String, (Permit<NodeDeletion>, Event)>>,
    /// Asks for a probe, and the deletions, now.
    pub attention: Notify,
}

struct Task {
    tools: Arc<Tools>,
    cluster: Key,
    mailbox: Arc<Mailbox>,
    failures: u32,
    leases: LeaseTracker,
}

pub async fn run(tools: Arc<Tools>, cluster: Key, mailbox: Arc<Mailbox>) {
    let mut task = Task { tools, cluster, mailbox, failures: 0, leases: LeaseTracker::default() };
    loop {
        let Err(failure) = task.follow().await;
        task.failures += 1;
        if task.failures >= FAILURES_IN_AN_OUTAGE {
            task.report_outage(failure).await;
            tokio::time::sleep(task.tools.probe_interval / 2).await;
        }
    }
}

impl Task {
    async fn follow(&mut self) -> Result<Infallible, Failure> {
        let timeout = (self.tools.probe_interval / 2).max(LEAST_TIMEOUT);
        let api = WorkloadApi::connect(&self.tools.management, &self.cluster, timeout).await?;
        let mut renewals = api.renewals().await?;
        let mut probed = self.tools.clock.now();
        let mut events = pin!(api.watch_nodes());
        let (mut nodes, mut complete) = (BTreeMap::new(), false);
        let mut ticks = tokio::time::interval(self.tools.probe_interval);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        ticks.reset();
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => Some(event?),
                _ = ticks.tick() => None,
                () = self.mailbox.attention.notified() => None,
            };
            match event {
                Some(watcher::Event::Init) => (nodes, complete) = (BTreeMap::new(), false),
                Some(watcher::Event::InitDone) => complete = true,
                Some(watcher::Event::InitApply(node) | watcher::Event::Apply(node)) => {
                    // Most updates are of fields that we do not read.
                    if nodes.insert(node.name_any(), summarize(&node)) == Some(summarize(&node)) {
                        continue;
                    }
                }
                Some(watcher::Event::Delete(node)) => drop(nodes.remove(&node.name_any())),
                None => {
                    renewals = api.renewals().await?;
                    probed = self.tools.clock.now();
                    // Only a connection that has lasted clears the count, or one whose watch always fails would spin.
                    self.failures = 0;
                    self.delete_nodes(&api).await;
                }
            }
            if complete {
                let nodes = self.leases.judge(
                    nodes.values().cloned(),
                    &renewals,
                    probed,
                    self.tools.lease_timeout,
                );
                self.publish(WorkloadView { reachability: Reachability::Reachable, nodes }).await;
            }
        }
    }

    async fn delete_nodes(&self, api: &WorkloadApi) {
        let wanted = std::mem::take(&mut *self.mailbox.deletions.lock());
        for (uid, (permit, event)) in wanted {
            if permit.has_expired(self.tools.clock.now()) {
                return self.signal().await;
            }
            let name = permit.into_act().node.name;
            match api.delete_node(&name, uid).await {
                Ok(true) => {
                    tracing::info!(cluster = %self.cluster, "{}", event.note);
                    self.tools.metrics.count_repair(RepairKind::DeleteNode);
                    self.tools.events.publish(event);
                }
                Ok(false) => {}
                Err(failure) => {
                    tracing::warn!(cluster = %self.cluster, node = name, error = failure.cause, "the Node was not deleted");
                    // The request is decided afresh, since the cluster may have been paused meanwhile.
                    tokio::time::sleep(self.tools.probe_interval / 2).await;
                    return self.signal().await;
                }
            }
        }
    }

    async fn report_outage(&mut self, Failure { cause, refused }: Failure) {
        // Kubelets could not renew either, so silence is counted again from the cluster's return.
        let mut renewed_after = std::mem::take(&mut self.leases).into_last_signs();
        self.mailbox.deletions.lock().clear();
        let ongoing = matches!(&self.mailbox.view.lock().reachability, Reachability::Unreachable(outage) if outage.refused == refused);
        if !ongoing {
            tracing::warn!(cluster = %self.cluster, cause, "the workload API is unreachable");
            if let Reachability::Unreachable(before) = &self.mailbox.view.lock().reachability {
                renewed_after = before.renewed_after.clone();
            }
            let outage = Outage { since: self.tools.clock.now(), cause, refused, renewed_after };
            self.publish(WorkloadView {
                reachability: Reachability::Unreachable(outage),
                nodes: vec![],
            })
            .await;
        }
    }

    async fn publish(&self, view: WorkloadView) {
        if **self.mailbox.view.lock() != view {
            *self.mailbox.view.lock() = Arc::new(view);
            self.signal().await;
        }
    }

    async fn signal(&self) {
        // The receiver goes only at shutdown.
        let _ = self.tools.signals.send(Signal::WorkloadChanged(self.cluster.clone())).await;
    }
}

fn summarize(node: &NodeSummary) -> Node {
    Node {
        name: node.name_any(),
        uid: node.uid().unwrap_or_default(),
        bios_uuid: node.bios_uuid(),
        is_vsphere: node.is_vsphere(),
        conditions: node.unusual_conditions(),
        silent_since: None,
    }
}
