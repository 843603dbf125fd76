//! Carries out a decision about a VM. Nothing is decided here.

use std::time::Duration;

use mooring_api::{
    external::capi,
    finalizers,
    status::reason::Reason,
    stored::{ledger::Entry, vm_record},
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{ErrorReason, power_off_virtual_machine_request::Mode};

use super::{
    Action, Decision, Observation, State, phases::memberships::Membership, state::History,
};
use crate::{
    controllers::vm::state::ChangeKind,
    runtime::{
        context::Context,
        metadata::without_finalizer,
        queue::ReconcileResult,
        time::earliest,
        world::{ApiError, Enrolment, Event, VmChange, World},
    },
    state::{Controller, Key, VmState},
};

pub async fn act(
    context: &Context<impl World>,
    state: &State,
    mut seen: Observation,
    decision: Decision,
) -> ReconcileResult {
    let key = Key::of(&*seen.vm);
    seen.history.gone_since = match decision.vm_state {
        VmState::Missing { since, .. } => Some(since),
        _ => None,
    };
    context.record_vm_state(&key, Key::cluster_of(&*seen.vm), decision.vm_state.clone());
    // Until the next status is written, the object still has the condition of a wait that is over.
    match decision.action {
        None => context.wait_spans.of_vm(&decision.reported),
        Some(_) => context.wait_spans.end(Controller::Vm, &key),
    }
    let outcome = perform(context, &mut seen, decision).await;
    state.vms.lock().insert(key, seen.history);
    outcome
}

async fn perform(
    context: &Context<impl World>,
    seen: &mut Observation,
    decision: Decision,
) -> ReconcileResult {
    let Decision { action, reported, wait, mut requeue_at, events, .. } = decision;
    let vm = &*seen.vm;
    // A write to the object brings the next reconcile, which reports on the new version.
    let rewrites = !matches!(action, None | Some(Action::Change(_)));
    match action {
        None | Some(Action::Observe(_)) => {}
        Some(Action::Save(saved)) => context.update(vm, &saved).await?,
        Some(Action::SaveAndClone(saved, request)) => {
            if *saved != *vm {
                context.update(vm, &saved).await?;
            }
            send(context, &mut seen.history, VmChange::Clone(request)).await;
            requeue_at = Some(context.now());
        }
        Some(Action::Change(change)) => {
            if let Some(delay) = send(context, &mut seen.history, change).await {
                return Ok(Some(context.now() + delay));
            }
        }
        Some(Action::Join(which, enrolment)) => {
            join(context, seen, which, enrolment).await;
            return Ok(Some(context.now()));
        }
        Some(Action::SaveClaim { old, new }) => context.update(&*old, &new).await?,
        Some(Action::Release(entries)) => release(context, seen, &entries).await?,
        Some(Action::Abandon(entries)) => {
            release(context, seen, &entries).await?;
            context.metrics.abandoned_vms.inc();
        }
        Some(Action::Retire) => retire(context, vm).await?,
    }
    events.into_iter().for_each(|event| context.publish(event));
    if rewrites {
        return Ok(requeue_at);
    }
    Ok(earliest(requeue_at, context.report(Controller::Vm, vm, &reported, wait).await?))
}

/// Returns how soon to look again, unless the gateway will tell of what follows.
async fn send(
    context: &Context<impl World>,
    history: &mut History,
    change: VmChange,
) -> Option<Duration> {
    let kind = match &change {
        VmChange::Clone(_) => ChangeKind::Clone,
        VmChange::Reconfigure(_) => ChangeKind::Reconfigure,
        VmChange::PowerOn(_) => ChangeKind::PowerOn,
        VmChange::PowerOff(request) if request.mode() == Mode::Soft => ChangeKind::ShutDown,
        VmChange::PowerOff(_) => ChangeKind::PowerOff,
        VmChange::Reset(_) => ChangeKind::Reset,
        VmChange::Destroy(_) => ChangeKind::Destroy,
        VmChange::Renew(_) | VmChange::Cancel(_) => {
            let problem = context.world.change(change).await.err()?;
            tracing::debug!(%problem, "the operation could not be reached");
            // Otherwise the operation is gone, or the gateway is; either brings a new reconcile.
            return problem.retry_after();
        }
    };
    tracing::info!(change = ?kind, "asking the gateway for a change");
    let refusal = context.world.change(change).await.err();
    let again = refusal.as_ref().map(|_| Duration::ZERO);
    history.sent(kind, refusal, context.now());
    again
}

async fn join(
    context: &Context<impl World>,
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
    context: &Context<impl World>,
    seen: &Observation,
    entries: &[Entry],
) -> Result<(), ApiError> {
    if let Some(cluster) = &seen.family.vsphere_cluster {
        let changes = entries.iter().map(|entry| (entry.key(), Some(entry.value()))).collect();
        context.annotate(&**cluster, &changes).await?;
    }
    for uuid in
        [vm_record::bios_uuid, vm_record::instance_uuid].iter().filter_map(|of| of(&seen.vm))
    {
        context.finished_vms.insert(uuid, context.now());
    }
    context.update(&*seen.vm, &without_finalizer(&*seen.vm, finalizers::VM)).await
}

async fn retire(context: &Context<impl World>, vm: &VSphereVM) -> Result<(), ApiError> {
    let free = without_finalizer(vm, finalizers::VM);
    if free != *vm {
        context.update(vm, &free).await
    } else if capi::is_deleting(vm) {
        Ok(())
    } else {
        context.delete(vm).await
    }
}
