//! Adding VMs to DRS groups.
//!
//! vCenter can only replace a group's whole list, and cannot make that conditional. So this
//! replica edits a cluster in turns, lets others' edits end first, and believes only a read.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use mooring_proto::v1::{ErrorReason, Problem, VirtualMachine};
use mooring_vsphere::{DrsGroup, ObjectRef};
use parking_lot::Mutex;

use super::{cluster_above, no_such_group, read_config};
use crate::{
    connection::{Connection, InUse, LiveSession, RECENT_TASKS_AGE, State},
    inventory::{Progress, TaskKind},
    problem::{from_fault, invalid},
};

const MAX_EDITS: usize = 4;
/// How long an edit of the cluster is waited for, ours or someone else's.
const EDIT_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct VmGroupEditor {
    /// By vCenter and compute cluster.
    queues: Mutex<HashMap<(String, String), Arc<Queue>>>,
}

#[derive(Default)]
struct Queue {
    turn: tokio::sync::Mutex<()>,
    /// Connection, group and VM. Whoever has the turn adds its like, so a burst costs few edits.
    waiting: Mutex<BTreeSet<(String, String, ObjectRef)>>,
}

struct Join {
    connection: InUse,
    live: LiveSession,
    cluster: ObjectRef,
    cluster_name: String,
    group: String,
    vm: ObjectRef,
}

impl VmGroupEditor {
    /// Returns whether the VM had to be added.
    pub async fn add(
        &self,
        connection: &Arc<Connection>,
        vcenter: &str,
        vm: &VirtualMachine,
        group: &str,
    ) -> Result<bool, Problem> {
        if group.is_empty() {
            return Err(invalid("vm_group", "is required"));
        }
        let host = vm.host.as_ref().map_or("", |host| &host.reference);
        let join = connection.with_inventory(Some(vcenter), |inventory, live| {
            let cluster = cluster_above(inventory, host)?;
            Ok(Join {
                connection: connection.acquire(),
                live: live.clone(),
                cluster: cluster.reference(),
                cluster_name: cluster.name.clone(),
                group: group.to_owned(),
                vm: ObjectRef::vm(&vm.reference),
            })
        });
        let join = join.await?;
        if join.read().await?.contains(&join.vm) {
            return Ok(false);
        }
        let key = (vcenter.to_owned(), join.cluster.id.clone());
        let queue = self.queues.lock().entry(key).or_default().clone();
        // A caller that left in mid-edit would give up the turn while its task still ran.
        connection.detached(async move { join.in_turn(&queue).await }).await.map(|()| true)
    }
}

impl Join {
    async fn in_turn(&self, queue: &Queue) -> Result<(), Problem> {
        let own = (self.connection.name.clone(), self.group.clone(), self.vm.clone());
        queue.waiting.lock().insert(own.clone());
        let _turn = queue.turn.lock().await;
        let alike = |(connection, group, _): &&(String, String, ObjectRef)| {
            (connection, group) == (&own.0, &own.1)
        };
        let mut batch: Vec<_> =
            queue.waiting.lock().iter().filter(alike).map(|(.., vm)| vm.clone()).collect();
        queue.waiting.lock().remove(&own);
        if !batch.contains(&self.vm) {
            batch.push(self.vm.clone());
        }

        let mut outcome = Ok(());
        for edits in 0..=MAX_EDITS {
            self.await_quiet().await;
            let group = self.read().await?;
            if group.contains(&self.vm) {
                return Ok(());
            } else if edits < MAX_EDITS {
                outcome = self.edit(&group, &batch).await;
            }
            match &outcome {
                Err(problem) if problem.reason() == ErrorReason::PermissionDenied => break,
                // Another's VM may be the cause, if it has just been destroyed.
                Err(_) => batch.retain(|vm| *vm == self.vm),
                Ok(()) => {}
            }
        }
        outcome?;
        let message = format!("something else keeps rewriting the VM group {:?}", self.group);
        Err(Problem::new(ErrorReason::OperationInProgress, message).with("field", "vm_group"))
    }

    async fn read(&self) -> Result<DrsGroup, Problem> {
        let group = read_config(&self.live, &self.cluster).await?.vm_group(&self.group);
        group.ok_or_else(|| no_such_group("vm_group", &self.group, &self.cluster_name))
    }

    /// A list read while another edit runs is out of date before it is written back.
    async fn await_quiet(&self) {
        // Without this, edits only collide more often, and are repeated.
        let _best_effort = self.connection.read_recent_tasks(&self.live, RECENT_TASKS_AGE).await;
        let is_quiet = |state: &State| {
            let mut tasks = state.inventory.tasks_on(&self.cluster.id);
            tasks
                .all(|task| task.kind != TaskKind::EditCluster || !task.is_unfinished())
                .then_some(())
        };
        self.connection.wait_for(EDIT_TIMEOUT, is_quiet).await;
    }

    async fn edit(&self, group: &DrsGroup, vms: &[ObjectRef]) -> Result<(), Problem> {
        let started = self.live.session.extend_vm_group(&self.cluster, group, vms).await;
        let task = self.live.observe(started).map_err(|error| self.connection.problem(&error))?.id;
        match self
            .connection
            .await_task(&task, TaskKind::EditCluster, &self.cluster.id, EDIT_TIMEOUT)
            .await
        {
            Progress::Failed(fault) => Err(from_fault(&fault)),
            Progress::Unfinished { .. } => {
                let message = format!("{task}, which edits the VM group, has not ended");
                Err(Problem::new(ErrorReason::OutcomeUnknown, message))
            }
            Progress::Succeeded { .. } | Progress::Lost => Ok(()),
        }
    }
}
