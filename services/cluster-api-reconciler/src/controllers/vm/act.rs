//! Carries out a decision about a VM. Nothing is decided here.

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    finalizers,
    status::reason::Reason,
    stored::{
        annotations,
        vm_record::{self, VmRecord},
    },
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{ErrorReason, Operation, Problem};

use super::{
    Action, Decision, Observation, State, decide::Release, phases::memberships::Membership, status,
};
use crate::{
    controllers::vm::state::ChangeKind,
    rules::{
        debts, other_vcenters,
        permit::{Acts, Parting, is_abandoned},
    },
    runtime::{
        context::Context,
        metadata::without_finalizer,
        queue::ReconcileResult,
        spans,
        time::earliest,
        world::{AnnotationChanges, ApiError, Enrolment, Event, Harmless},
    },
    state::{Controller, Key, VmState},
};

pub async fn act(
    context: &Context<impl Acts>,
    state: &State,
    mut seen: Observation,
    decision: Decision,
) -> ReconcileResult {
    let key = Key::of(&*seen.vm);
    seen.history.gone_since = match decision.vm_state {
        VmState::Missing { since, .. } => Some(since),
        _ => None,
    };
    seen.history.stranded_since = decision.vm_state.stranding().map(|stranding| stranding.since);
    context.record_vm_state(&key, Key::cluster_of(&*seen.vm), decision.vm_state.clone());
    // Until the next status is written, the object still has the condition of a wait that is over.
    match decision.action {
        None => context.wait_spans.of_vm(&decision.reported),
        Some(_) => context.wait_spans.end(Controller::Vm, &key),
    }
    let outcome = perform(context, &mut seen, decision).await;
    state.vms.lock().insert(key, Box::new(seen.history));
    outcome
}

async fn perform(
    context: &Context<impl Acts>,
    seen: &mut Observation,
    decision: Decision,
) -> ReconcileResult {
    let Decision { action, reported, wait, mut requeue_at, events, .. } = decision;
    let vm = &*seen.vm;
    // A write to the object, or a refusal, brings the next reconcile, which reports on that.
    let mut is_outdated =
        !matches!(action, None | Some(Action::Change(..) | Action::Renew(_) | Action::Request(_)));
    match action {
        None | Some(Action::Observe(_)) => {}
        Some(Action::Save(saved)) => {
            forget_left(context, vm, &saved).await;
            context.update(vm, &saved).await?
        }
        Some(Action::SaveAndClone(saved, request)) => {
            if *saved != *vm {
                context.update(vm, &saved).await?;
            }
            tracing::info!(change = ?ChangeKind::Clone, "asking the gateway for a change");
            let refusal = context.world.request(Harmless::Clone(request)).await.err();
            seen.history.sent(ChangeKind::Clone, refusal, context.now());
            requeue_at = Some(context.now());
        }
        Some(Action::Change(kind, permit)) => {
            tracing::info!(change = ?kind, evidence = permit.evidence(), "asking the gateway for a change");
            spans::permitted(permit.act().name(), permit.evidence());
            let refusal = context.world.change_vm(permit).await.err();
            if refusal.is_some() {
                requeue_at = Some(context.now());
                is_outdated = true;
            }
            seen.history.sent(kind, refusal, context.now());
        }
        Some(Action::Renew(permit)) => {
            let outcome = context.world.change_vm(permit).await;
            // Even a call that failed may have arrived.
            seen.history.renewed(context.now());
            requeue_at = earliest(requeue_at, retry_at(context, outcome));
        }
        Some(Action::Request(request)) => {
            let outcome = context.world.request(request).await;
            requeue_at = earliest(requeue_at, retry_at(context, outcome));
        }
        Some(Action::Join(which, enrolment)) => {
            join(context, seen, which, enrolment).await;
            return Ok(Some(context.now()));
        }
        Some(Action::SaveClaim { old, new }) => context.update(&*old, &new).await?,
        Some(Action::Release(parting)) => release(context, seen, parting).await?,
        Some(Action::Retire) => retire(context, vm).await?,
    }
    events.into_iter().for_each(|event| context.publish(event));
    if is_outdated {
        return Ok(requeue_at);
    }
    Ok(earliest(requeue_at, context.report(Controller::Vm, vm, &reported, wait).await?))
}

/// An operation that cannot be reached is gone, or the gateway is; either brings a new reconcile.
fn retry_at(
    context: &Context<impl Acts>,
    outcome: Result<Operation, Problem>,
) -> Option<Timestamp> {
    let problem = outcome.err()?;
    tracing::debug!(%problem, "the operation could not be reached");
    Some(context.now() + problem.retry_after()?)
}

/// A VM that a copy takes up may have been left by its original.
async fn forget_left(context: &Context<impl Acts>, old: &VSphereVM, new: &VSphereVM) {
    let is_bound = |vm| VmRecord::of(vm).is_ok_and(|record| record.copied && record.is_bound(vm));
    if is_bound(new) && !is_bound(old) {
        for id in [vm_record::instance_uuid(new), vm_record::bios_uuid(new)].into_iter().flatten() {
            context.forget_left(id).await;
        }
    }
}

async fn join(
    context: &Context<impl Acts>,
    seen: &mut Observation,
    which: Membership,
    enrolment: Enrolment,
) {
    let outcome = context.world.enrol(enrolment).await;
    let is_news = seen.history.memberships.note(which.clone(), outcome.clone(), context.now());
    let Err(problem) = outcome else { return };
    if let Some(cluster) = &seen.family.vsphere_cluster
        && problem.reason() == ErrorReason::ModuleNotFound
    {
        let key = Key::of(&**cluster);
        context.module_health.set_verified(&key, false);
        context.enqueue(Controller::Modules, key);
    } else if is_news && !matches!(which, Membership::Group(_)) {
        // No condition tells of these, since they hold nothing up.
        context.publish(Event::new(
            &*seen.vm,
            Reason::PlacementRuleNotApplied,
            which.failure(&problem),
        ));
    }
}

async fn release(
    context: &Context<impl Acts>,
    seen: &Observation,
    Release { permit, mut left, entries }: Release,
) -> Result<(), ApiError> {
    let (objects, cluster) = (&context.objects, seen.family.vsphere_cluster.as_deref());
    if let (Some(debt), Some(cluster)) =
        (left.as_mut().and_then(|left| left.debt.as_mut()), cluster)
    {
        debt.server = other_vcenters::server_of(objects, cluster, &seen.vm);
        debt.login =
            debts::shared_login(objects, &context.settings, cluster, debt.server.as_deref());
    }
    // An abandonment does not wait for its record, so one lost call must not cost that.
    if let Some(left) = &left
        && context.record_left(left).await.is_err()
        && let Err(error) = context.record_left(left).await
    {
        if !is_abandoned(&seen.vm, &seen.family) {
            let reported = status::unrecorded(&seen.vm, &error.to_string(), context.now());
            context.update_status(&*seen.vm, &reported).await?;
            return Err(error);
        }
        tracing::warn!(%error, "the VM that is left could not be recorded");
    }
    spans::permitted("let the VSphereVM go", permit.evidence());
    if let Some(cluster) = cluster {
        let mut changes: AnnotationChanges =
            entries.iter().map(|entry| (entry.key(), Some(entry.value()))).collect();
        let owed = left
            .iter()
            .filter(|left| left.debt.is_some() && !annotations::has(cluster, capi::MANAGED_BY));
        changes.extend(owed.flat_map(|owed| debts::listing(cluster, owed)));
        context.annotate(cluster, &changes).await?;
    }
    for uuid in
        [vm_record::bios_uuid, vm_record::instance_uuid].iter().filter_map(|of| of(&seen.vm))
    {
        context.finished_vms.insert(uuid, context.now());
    }
    context.update(&*seen.vm, &without_finalizer(&*seen.vm, finalizers::VM)).await?;
    if matches!(permit.act(), Parting::Abandoned | Parting::Left(_)) {
        context.metrics.abandoned_vms.inc();
    }
    Ok(())
}

async fn retire(context: &Context<impl Acts>, vm: &VSphereVM) -> Result<(), ApiError> {
    let free = without_finalizer(vm, finalizers::VM);
    if free != *vm {
        context.update(vm, &free).await
    } else if capi::is_deleting(vm) {
        Ok(())
    } else {
        context.delete(vm).await
    }
}
