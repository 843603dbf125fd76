//! The set of workload clusters that are followed, each by a task of its own.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::monitor::{self, Mailbox, Tools};
use crate::{
    adapters::{Live, Signal},
    rules::permit::{NodeDeletion, Permit},
    runtime::world::{Event, Workloads},
    state::{Key, WorkloadView},
};

pub struct WorkloadMonitors {
    tools: Arc<Tools>,
    clusters: Mutex<BTreeMap<Key, Monitor>>,
}

struct Monitor {
    mailbox: Arc<Mailbox>,
    _task: AbortOnDropHandle<()>,
}

impl WorkloadMonitors {
    pub fn new(tools: Tools) -> Self {
        Self { tools: Arc::new(tools), clusters: Mutex::default() }
    }

    pub fn delete_node(&self, permit: Permit<NodeDeletion>, event: Event) {
        if let Some(mailbox) = self.mailbox(&permit.act().cluster) {
            mailbox.deletions.lock().insert(permit.act().node.uid.clone(), (permit, event));
            mailbox.attention.notify_one();
        }
    }

    fn mailbox(&self, cluster: &Key) -> Option<Arc<Mailbox>> {
        self.clusters.lock().get(cluster).map(|monitor| monitor.mailbox.clone())
    }
}

impl Workloads for Live {
    fn follow_workload(&self, cluster: &Key) {
        self.workloads.clusters.lock().entry(cluster.clone()).or_insert_with(|| {
            let mailbox = Arc::new(Mailbox::default());
            let task = tokio::spawn(monitor::run(
                self.workloads.tools.clone(),
                cluster.clone(),
                mailbox.clone(),
            ));
            Monitor { mailbox, _task: AbortOnDropHandle::new(task) }
        });
    }

    fn forget_workload(&self, cluster: &Key) {
        if self.workloads.clusters.lock().remove(cluster).is_some() {
            let (signals, cluster) = (self.workloads.tools.signals.clone(), cluster.clone());
            tokio::spawn(
                async move { signals.send(Signal::WorkloadChanged(cluster)).await.is_ok() },
            );
        }
    }

    fn workload(&self, cluster: &Key) -> Option<Arc<WorkloadView>> {
        Some(self.workloads.mailbox(cluster)?.view.lock().clone())
    }

    fn probe_workload(&self, cluster: &Key) {
        self.workloads.mailbox(cluster).iter().for_each(|mailbox| mailbox.attention.notify_one());
    }
}
