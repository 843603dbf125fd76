//! Runs a lookup: gathers what the judgement needs, and reports what it says.

use std::sync::Arc;

use futures::future::join_all;
use mooring_proto::v1::{
    ErrorReason, LookupVirtualMachineResponse, Operation, Problem,
    lookup_virtual_machine_response::Answer, operation::Kind,
};
use mooring_vsphere::ObjectRef;

use super::{
    Findings, Probe, Question, Verdict,
    judge::{judge, unknown},
};
use crate::{
    connection::{Connection, LiveSession, RECENT_TASKS_AGE, State},
    identity::Identity,
    inventory::{Inventory, properties::EXTRA_CONFIG},
    problem::{self, not_current},
};

/// One round of probes is usual. A renewed session or a moving inventory takes more.
const MAX_ROUNDS: usize = 4;

/// What a lookup needs to know of this replica's operations, which themselves look VMs up.
pub trait KnownOperations {
    /// Whether any connection has a clone of the VM queued or running. If so, `connection`'s
    /// watchers are woken when it ends.
    fn is_cloning(
        &self,
        connection: &Arc<Connection>,
        inventory: &Inventory,
        identity: &Identity,
    ) -> bool;

    /// This connection's latest operation on the VM.
    fn latest(
        &self,
        connection: &Connection,
        inventory: &Inventory,
        identity: &Identity,
    ) -> Option<Operation>;
}

/// Answers unknown, without judging, if the inventory is not current, if it is of another vCenter
/// than expected, or if this replica is cloning the VM. Findings from before a rebuilt inventory
/// are thrown away, and a lookup that they keep from ending is unknown too.
pub async fn look_up(
    connection: &Arc<Connection>,
    operations: &impl KnownOperations,
    mut question: Question,
) -> LookupVirtualMachineResponse {
    let give_up = |question: &Question, cause| {
        let state = connection.state();
        respond(connection, &state, operations, question, undecided(&state, question, cause))
    };
    let learn = async {
        learn_clone_task(connection, &question).await?;
        learn_foreign_clones(connection, operations, &question).await
    };
    if let Err(cause) = learn.await {
        return give_up(&question, cause);
    }
    let mut findings = Findings::new();
    let mut probed_epoch = None;
    let mut is_mark_read = false;
    for _ in 0..MAX_ROUNDS {
        connection.settle().await;
        if let Some(clone) = &mut question.unresolved_clone {
            clone.known_since = connection.first_asked_about(question.identity.uuids);
        }
        let (live, next) = {
            // Operations are read under this lock too, so the answer is never older than they are.
            let state = connection.state();
            let respond = |answer| respond(connection, &state, operations, &question, answer);
            let live = match state.live_session_for(question.identity.vcenter.as_deref()) {
                Ok(live) => live,
                Err(cause) => return respond(undecided(&state, &question, cause)),
            };
            if operations.is_cloning(connection, &state.inventory, &question.identity) {
                let cause = Problem::new(ErrorReason::ClonePending, "the VM is being cloned");
                return respond(undecided(&state, &question, cause));
            }
            if probed_epoch.replace(live.epoch.clone()).as_ref() != Some(&live.epoch) {
                findings.clear();
            }
            match judge(&state.inventory, &question, &findings) {
                Verdict::Answer(answer) => {
                    match unmarked_clone(&state.inventory, &question, &answer) {
                        Some(vm) if !is_mark_read => (live.clone(), Next::ReadMark(vm)),
                        _ => return respond(answer),
                    }
                }
                Verdict::Needs(probes) => (live.clone(), Next::Probe(probes)),
            }
        };
        match next {
            Next::Probe(probes) => {
                let results = join_all(probes.iter().map(|probe| probe.run(&live))).await;
                findings.extend(probes.into_iter().zip(results));
            }
            Next::ReadMark(vm) => match read_mark(connection, &live, &vm).await {
                Ok(()) => is_mark_read = true,
                Err(cause) => return give_up(&question, cause),
            },
        }
    }
    give_up(&question, not_current("the vCenter session or the inventory keeps changing"))
}

/// What must be asked of vCenter before a lookup is judged again.
enum Next {
    Probe(Vec<Probe>),
    ReadMark(ObjectRef),
}

/// The end of a clone can be heard before its mark is, and the caller would take it for another's VM.
fn unmarked_clone(
    inventory: &Inventory,
    question: &Question,
    answer: &Answer,
) -> Option<ObjectRef> {
    let (Answer::Present(present), Some(_)) = (answer, &question.unresolved_clone) else {
        return None;
    };
    let vm = inventory.vm(&present.vm.as_ref()?.reference)?;
    vm.may_be_half_reported().then(|| ObjectRef::vm(&vm.id))
}

async fn read_mark(
    connection: &Connection,
    live: &LiveSession,
    vm: &ObjectRef,
) -> Result<(), Problem> {
    let read = live.read_complete(vm, &[EXTRA_CONFIG]).await;
    let read = read.map_err(|error| problem::from_error(&error))?;
    connection.learn_extra_config(read.ok_or_else(|| not_current(format!("{vm} cannot be read")))?);
    Ok(())
}

/// Brings the task that the caller names into the inventory, which follows it from then on.
async fn learn_clone_task(connection: &Connection, question: &Question) -> Result<(), Problem> {
    let Some(id) = &question.clone_task else { return Ok(()) };
    connection.settle().await;
    let live = {
        let state = connection.state();
        if state.inventory.task(id).is_some() {
            return Ok(());
        }
        state.live_session_for(question.identity.vcenter.as_deref())?.clone()
    };
    connection.read_task(&live, id).await.map_err(|error| problem::from_error(&error))
}

/// A clone that this replica did not send shows only among the recent tasks.
async fn learn_foreign_clones(
    connection: &Connection,
    operations: &impl KnownOperations,
    question: &Question,
) -> Result<(), Problem> {
    if question.unresolved_clone.is_none() {
        return Ok(());
    }
    connection.settle().await;
    let live = {
        let (state, identity) = (connection.state(), &question.identity);
        let latest = operations.latest(connection, &state.inventory, identity);
        let is_known_here =
            latest.is_some_and(|it| it.kind() != Kind::Clone || it.problem.is_none());
        if is_known_here || state.inventory.vms_sharing(&identity.uuids).iter().any(|vm| vm.has_run)
        {
            return Ok(());
        }
        state.live_session_for(identity.vcenter.as_deref())?.clone()
    };
    let read = connection.read_recent_tasks(&live, RECENT_TASKS_AGE).await;
    read.map(drop).map_err(|error| problem::from_error(&error))
}

/// Unknown, with what the inventory last held if that was of the right vCenter.
fn undecided(state: &State, question: &Question, cause: Problem) -> Answer {
    let (inventory, identity) = (&state.inventory, &question.identity);
    let hinted = identity.reference.as_deref().and_then(|id| inventory.vm(id));
    let last_known = (hinted.into_iter().chain(inventory.vms_sharing(&identity.uuids)))
        .find(|vm| identity.uuids.all_in(&vm.uuids))
        .filter(|_| {
            identity.vcenter.as_ref().is_none_or(|expected| *expected == inventory.vcenter)
        });
    unknown(cause, last_known.map(|vm| inventory.render(vm)))
}

fn respond(
    connection: &Arc<Connection>,
    state: &State,
    operations: &impl KnownOperations,
    question: &Question,
    mut answer: Answer,
) -> LookupVirtualMachineResponse {
    let vms = match &mut answer {
        Answer::Present(present) => present.vm.as_mut_slice(),
        Answer::Unknown(unknown) => unknown.last_known.as_mut_slice(),
        Answer::Ambiguous(ambiguous) => ambiguous.candidates.as_mut_slice(),
        Answer::Absent(_) => &mut [],
    };
    for vm in vms {
        vm.name = connection.vm_name(&vm.reference);
    }
    LookupVirtualMachineResponse {
        answer: Some(answer),
        latest_operation: operations.latest(connection, &state.inventory, &question.identity),
        vcenter_instance_uuid: state.vcenter.instance_uuid.clone(),
        inventory_epoch: state
            .live_session()
            .map(|live| live.epoch.to_string())
            .unwrap_or_default(),
    }
}
