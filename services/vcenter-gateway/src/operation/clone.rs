//! Making a VM exactly once, however often and through whichever replica it is asked for.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_proto::v1::{ErrorReason, Problem, operation::State};
use mooring_vsphere::{ObjectRef, UuidKind};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::Instrument;
use uuid::Uuid;

use super::{
    Halt, Job,
    clone_plan::Plan,
    extra_config,
    job::refuse_if_protected,
    prerequisites::set_policy,
    tasks::{EFFECT_TIMEOUT, Expected, LOST_REPLY_TIMEOUT, stale},
};
use crate::{
    connection::LiveSession,
    identity::Uuids,
    inventory::{CloneTarget, Inventory, TaskKind, Vm},
    lookup::{inaccessible, pending_clone},
    problem::{datastore_full, from_fault, not_current},
};

/// The VM that an earlier clone with this instance UUID made.
pub(super) fn existing(inventory: &Inventory, instance: Uuid) -> Result<Option<&Arc<Vm>>, Problem> {
    match inventory.vms_sharing(&Uuids { bios: None, instance: Some(instance) })[..] {
        [] => Ok(None),
        [vm] => refuse_if_protected(&vm.name, vm.template, &vm.managed_by).map(|()| Some(vm)),
        _ => {
            let message = format!("several VMs already have the instance UUID {instance}");
            Err(Problem::new(ErrorReason::VmAmbiguous, message))
        }
    }
}

/// A VM of that name in the folder that is known to be another one.
pub(super) fn name_holder<'a>(
    inventory: &'a Inventory,
    folder: &str,
    name: &str,
    instance: Uuid,
) -> Option<&'a Arc<Vm>> {
    inventory.vms_named(name).find(|vm| {
        let is_being_made =
            || pending_clone(inventory, vm.uuids.instance, None, vm.appeared).is_some();
        // Until its clone ends, a VM may not have the UUIDs that were asked for.
        vm.folder.as_deref() == Some(folder)
            && !vm.uuids.is_empty()
            && vm.uuids.instance != Some(instance)
            && !is_being_made()
    })
}

pub(super) async fn queue(
    job: &Job,
    slots: Arc<Semaphore>,
    lease: Option<Duration>,
) -> Result<Option<OwnedSemaphorePermit>, Problem> {
    let wait = leased(job, lease, job.cancellable(slots.acquire_owned()));
    let slot = wait.instrument(tracing::info_span!("wait in the clone queue")).await?;
    job.operation.update(|status| status.state = State::Running.into());
    Ok(slot.ok())
}

/// Runs a wait that comes before the clone is sent, unless the caller loses interest.
pub(super) async fn leased<T>(
    job: &Job,
    lease: Option<Duration>,
    wait: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    tokio::select! {
        biased;
        result = wait => result,
        () = job.operation.neglected_for(lease.unwrap_or(Duration::MAX)) => {
            let message = "the clone was dropped: nobody asked about it within its queue lease";
            Err(Problem::new(ErrorReason::Cancelled, message))
        }
    }
}

/// There is no plan only if the VM existed when the request came.
pub(super) async fn attempt(
    job: &Job,
    instance: Uuid,
    plan: Option<&Plan>,
    lease: Option<Duration>,
) -> Result<(), Halt> {
    leased(job, lease, job.live_session()).await?;
    await_earlier_attempt(job, instance).await?;
    let live = leased(job, lease, job.live_session()).await?;
    let listed = existing(&job.connection.state().inventory, instance)?.is_some();
    let plan = match plan {
        Some(plan)
            if !listed
                && (plan.first_attempt || !is_found_by_search(job, &live, instance).await?) =>
        {
            plan
        }
        _ => {
            let unlisted = not_current(
                "a VM with that instance UUID exists, but the inventory does not show it",
            );
            return await_foreign_clone(job, instance, plan, Halt::Failed(unlisted)).await;
        }
    };

    let mut spec = plan.spec.clone();
    // Only now, so that no key is made for a clone that is merely checked, queued or repeated.
    if let Some(provider) = &plan.key_provider {
        let key = live.observe(job.cancellable(live.session.generate_key(provider)).await?);
        let key = key.map_err(|error| Halt::from(error).about("encryption.key_provider"))?;
        spec.config.encrypt_with = Some(key);
    }
    let target = CloneTarget {
        instance_uuid: instance,
        folder: spec.folder.id.as_str().into(),
        name: spec.name.clone(),
    };
    let expected =
        Expected { kind: TaskKind::Clone, entity: &plan.template.id, target: Some(target) };
    let _concealed = extra_config::conceal(&live.session, &spec.config.extra_config);
    job.connection.forget_questions_about(job.operation.subject.uuids);
    match job.run_task(&live, expected, live.session.clone_vm(&plan.template, &spec)).await {
        Ok(()) => match job.until(EFFECT_TIMEOUT, |now| usable(now, instance)).await {
            Some(vm) => report(job, &vm).await,
            None => Err(why_unusable(job, instance).unwrap_or_else(|| stale(&live))),
        },
        // Another replica may have been quicker with the very same VM.
        Err(Halt::Fault(fault)) if fault.kind == "DuplicateName" => {
            await_foreign_clone(job, instance, Some(plan), Halt::Fault(fault)).await
        }
        Err(unknown @ Halt::OutcomeUnknown(_)) => {
            await_foreign_clone(job, instance, Some(plan), unknown).await
        }
        Err(halt) => {
            if existing(&job.connection.state().inventory, instance) != Ok(None) {
                job.note_touched();
            }
            Err(name_the_datastore(halt, plan))
        }
    }
}

/// Applies the storage policy that the clone could not carry. A VM that has run is left as it is.
pub(super) async fn finish(job: &Job, instance: Uuid, plan: &Plan) -> Result<(), Halt> {
    let Some(policy) = plan.deferred_policy.clone() else { return Ok(()) };
    let live = job.live_session().await?;
    let Some(vm) = usable(&job.connection.state().inventory, instance).filter(|vm| !vm.has_run)
    else {
        return Ok(());
    };
    let has_home_policy = plan.spec.config.policy_id.is_some();
    set_policy(job, &live, &vm, policy, has_home_policy)
        .await
        .map_err(|halt| halt.about("storage_policy"))
}

/// An operation can end, in an outage or a cancellation, while its task runs on.
async fn await_earlier_attempt(job: &Job, instance: Uuid) -> Result<(), Halt> {
    let has_ended = |now: &Inventory| {
        let mut targets = now.unfinished_tasks().filter_map(|task| task.target.as_ref());
        targets.all(|target| target.instance_uuid != instance).then_some(())
    };
    if has_ended(&job.connection.state().inventory).is_some() {
        return Ok(());
    }
    job.note_touched();
    job.cancellable(job.eventually(has_ended)).await?
}

/// The inventory can lag behind another replica's clone.
async fn is_found_by_search(job: &Job, live: &LiveSession, instance: Uuid) -> Result<bool, Halt> {
    let uuid = instance.to_string();
    let found = job.cancellable(live.session.find_vms(UuidKind::Instance, &uuid)).await?;
    Ok(!live.observe(found)?.is_empty())
}

/// Waits out every clone task that is not known to be ours and could be making the
/// VM. Succeeds if the VM is there by then, and fails with `otherwise` if not.
async fn await_foreign_clone(
    job: &Job,
    instance: Uuid,
    plan: Option<&Plan>,
    otherwise: Halt,
) -> Result<(), Halt> {
    let since = Instant::now();
    let template = plan.map(|plan| plan.template.id.as_str());
    let pending = |now: &Inventory| pending_clone(now, Some(instance), template, since).is_some();
    let exists = |now: &Inventory| existing(now, instance) != Ok(None);
    let taken = |now: &Inventory| {
        plan.is_some_and(|plan| {
            name_holder(now, &plan.spec.folder.id, &plan.spec.name, instance).is_some()
        })
    };

    let wait = async {
        job.eventually(|_| Some(())).await?;
        job.until_among_all_tasks(LOST_REPLY_TIMEOUT, |now| {
            pending(now) || exists(now) || taken(now)
        })
        .await;
        job.eventually(|now| (!pending(now) || taken(now)).then_some(())).await?;
        let vm = job.until(Duration::from_secs(1), |now| usable(now, instance)).await;
        report(job, &*vm.ok_or_else(|| why_unusable(job, instance).unwrap_or(otherwise))?).await
    };
    let result = job.cancellable(wait).await;
    // Whoever is making it, the caller must not conclude that there will be no VM.
    if !taken(&job.connection.state().inventory) {
        job.note_touched();
    }
    result?
}

fn usable(inventory: &Inventory, instance: Uuid) -> Option<Arc<Vm>> {
    existing(inventory, instance).ok()?.filter(|vm| vm.is_accessible()).cloned()
}

fn why_unusable(job: &Job, instance: Uuid) -> Option<Halt> {
    match existing(&job.connection.state().inventory, instance) {
        Ok(vm) => vm.and_then(|vm| inaccessible(vm)).map(Halt::from),
        Err(problem) => Some(problem.into()),
    }
}

async fn report(job: &Job, vm: &Vm) -> Result<(), Halt> {
    job.operation.update(|status| {
        let identity = status.vm.get_or_insert_default();
        (identity.reference, identity.bios_uuid) =
            (vm.id.to_string(), vm.reported_bios_uuid.clone());
    });
    // The task's end can be heard before all of the VM is, and with no mark it passes for another's.
    job.await_effect_on(ObjectRef::vm(&vm.id), |vm| !vm.may_be_half_reported()).await
}

/// Not every fault about space says where it is lacking.
fn name_the_datastore(halt: Halt, plan: &Plan) -> Halt {
    if let (Halt::Fault(fault), Some(datastore)) = (&halt, &plan.summary.datastore) {
        let problem = from_fault(fault);
        if problem.reason() == ErrorReason::DatastoreFull
            && !problem.metadata.contains_key("object")
        {
            return datastore_full(&datastore.name).with("fault", &fault.kind).into();
        }
    }
    halt
}
