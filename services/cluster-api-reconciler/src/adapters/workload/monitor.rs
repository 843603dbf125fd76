//! The task that follows one workload cluster: its reachability, its Nodes and their heartbeats.

use std::{collections::BTreeMap, convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use mooring_limits::{Budget, Pace};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};

use super::api::{NodeSummary, WorkloadApi};
use crate::{
    adapters::{Clock, Signal, calls::Failure, follow::News, kubernetes::events::Publisher},
    rules::permit::{NodeDeletion, Permit},
    runtime::{metrics::Metrics, settings::RepairKind, world::Event},
    state::{Key, LeaseTracker, Node, Outage, Reachability, WorkloadView},
};

/// One failure may be a dropped connection; a second, on a new one, is an outage.
const FAILURES_IN_AN_OUTAGE: u32 = 2;
/// A cluster that only throttles is there. It counts as refusing once that has lasted this long.
const LONGEST_THROTTLING: Duration = Duration::from_secs(300);
/// Twice what Kubernetes supports.
const MAX_NODES: usize = 10_000;
/// Far more news of Nodes than a large cluster has.
const NEWS_BURST: u32 = 200;
const NEWS_INTERVAL: Duration = Duration::from_millis(10);
const LEAST_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Tools {
    pub clock: Clock,
    pub management: kube::Client,
    pub events: Publisher,
    pub metrics: Metrics,
    pub signals: mpsc::Sender<Signal>,
    pub probe_interval: Duration,
    pub lease_timeout: Duration,
    /// For all workload clusters' replies and Nodes.
    pub budget: Budget,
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
    throttled_since: Option<Timestamp>,
    leases: LeaseTracker,
}

pub async fn run(tools: Arc<Tools>, cluster: Key, mailbox: Arc<Mailbox>) {
    let mut task = Task {
        tools,
        cluster,
        mailbox,
        failures: 0,
        throttled_since: None,
        leases: LeaseTracker::default(),
    };
    loop {
        let Err(failure) = task.follow().await;
        let (now, retry_after) = (task.tools.clock.now(), failure.retry_after.unwrap_or_default());
        let mut rest = task.tools.probe_interval / 2;
        if failure.is_throttling()
            && now < *task.throttled_since.get_or_insert(now) + LONGEST_THROTTLING
        {
            task.report_throttling().await;
        } else {
            task.failures += 1;
            if task.failures >= FAILURES_IN_AN_OUTAGE {
                task.report_outage(failure).await
            } else {
                rest = Duration::ZERO
            }
        }
        tokio::time::sleep(rest.max(retry_after)).await;
    }
}

impl Task {
    async fn follow(&mut self) -> Result<Infallible, Failure> {
        let tools = self.tools.clone();
        let timeout = (tools.probe_interval / 2).max(LEAST_TIMEOUT);
        let api =
            WorkloadApi::connect(&tools.management, &self.cluster, timeout, &tools.budget).await?;
        let mut renewals = api.renewals().await?;
        let mut probed = tools.clock.now();
        let mut news = pin!(api.follow_nodes());
        let (mut nodes, mut complete) = (BTreeMap::new(), false);
        let mut memory = tools.budget.open(&self.cluster.to_string());
        let mut pace = Pace::new(NEWS_BURST, NEWS_INTERVAL);
        let mut ticks = tokio::time::interval(tools.probe_interval);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        ticks.reset();
        let mut has_told_of_trouble = false;
        loop {
            memory.resize(weight(&nodes, &renewals)?)?;
            tokio::time::sleep_until(pace.book(Instant::now())).await;
            let next = tokio::select! {
            Some(next) = news.next() => Some(next?),
            _ = ticks.tick() => None,
            () = self.mailbox.attention.notified() => None,
            };
            match next {
                Some(News::Page(page)) => {
                    nodes.extend(page.iter().map(|node| (node.name(), summarize(node))))
                }
                Some(News::Listed) => complete = true,
                Some(News::Changed(node)) => {
                    let new = summarize(&node);
                    let old = nodes.insert(node.name(), new.clone());
                    // Most updates are of fields that we do not read. A kubelet that flaps is heard once between probes.
                    let is_trouble = !new.conditions.is_empty()
                        && old.as_ref().is_some_and(|old| old.uid == new.uid);
                    if old.as_ref() == Some(&new)
                        || is_trouble && std::mem::replace(&mut has_told_of_trouble, true)
                    {
                        continue;
                    }
                }
                Some(News::Deleted(node)) => drop(nodes.remove(&node.name())),
                Some(News::Alive) => continue,
                None => {
                    renewals = api.renewals().await?;
                    probed = tools.clock.now();
                    // Only a connection that has lasted clears the count, or one whose watch always fails would spin.
                    (self.failures, self.throttled_since, has_told_of_trouble) = (0, None, false);
                    self.delete_nodes(&api).await;
                }
            }
            if complete {
                let nodes = self.leases.judge(
                    nodes.values().cloned(),
                    &renewals,
                    probed,
                    tools.lease_timeout,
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

    /// Kubelets may be throttled too, and what was seen grows old, so no Node counts as silent or ill.
    async fn report_throttling(&mut self) {
        self.leases = LeaseTracker::default();
        self.mailbox.deletions.lock().clear();
        let mut view = WorkloadView::clone(&self.mailbox.view.lock());
        view.nodes
            .iter_mut()
            .for_each(|node| (node.silent_since, node.conditions) = (None, vec![]));
        self.publish(view).await;
    }

    async fn report_outage(&mut self, Failure { cause, refused, .. }: Failure) {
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

/// About how much memory is kept of a cluster, here and in its view.
fn weight(
    nodes: &BTreeMap<String, Node>,
    renewals: &BTreeMap<String, Timestamp>,
) -> Result<usize, Failure> {
    const ENTRY: usize = 128;
    if nodes.len() > MAX_NODES {
        return Err(Failure::unusable(format!("it has more than {MAX_NODES} Nodes")));
    }
    let conditions = nodes.values().flat_map(|node| &node.conditions);
    let entries = (nodes.values().map(|node| 2 * (node.name.len() + node.uid.len())))
        .chain(conditions.map(|it| it.type_.len() + it.status.len() + it.message.len()))
        .chain(renewals.keys().map(String::len));
    Ok(entries.map(|bytes| 2 * (ENTRY + bytes)).sum())
}

fn summarize(node: &NodeSummary) -> Node {
    Node {
        name: node.name(),
        uid: node.uid(),
        bios_uuid: node.bios_uuid(),
        is_vsphere: node.is_vsphere(),
        conditions: node.unusual_conditions(),
        silent_since: None,
    }
}
