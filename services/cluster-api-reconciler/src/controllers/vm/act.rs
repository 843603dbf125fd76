//! Carries out a decision about a VM. Nothing is decided here.

use std::time::Duration;

use mooring_api::{capi, finalizers, ledger::Entry, v1beta2::VSphereVM, vm_record};
use mooring_proto::v1::{ErrorReason, operation::Kind, power_off_virtual_machine_request::Mode};

use super::{Action, Decision, Memory, Observation, deletion, memberships::Membership};
use crate::{
    context::Context,
    controllers::{Controller, PassResult, earliest, without_finalizer},
    state::{Key, Sighting},
    world::{ApiError, Enrolment, Event, VmChange, World},
};

pub async fn act(
    context: &Context<impl World>,
    mut seen: Observation,
    decision: Decision,
) -> PassResult {
    let key = Key::of(&*seen.vm);
    seen.memory.gone_since = match decision.sighting {
        Sighting::Missing { since, .. } => Some(since),
        _ => None,
    };
    context.record_sighting(&key, Key::cluster_of(&*seen.vm), decision.sighting.clone());
    // Until the next status is written, the object still has the condition of a wait that is over.
    match decision.action {
        None => context.memory.waits.of_vm(&decision.reported),
        Some(_) => context.memory.waits.end(Controller::Vm, &key),
    }
    let outcome = perform(context, &mut seen, decision).await;
    context.memory.vms.lock().insert(key, seen.memory);
    outcome
}

async fn perform(
    context: &Context<impl World>,
    seen: &mut Observation,
    decision: Decision,
) -> PassResult {
    let Decision { action, reported, wait, mut wake_at, events, .. } = decision;
    let vm = &*seen.vm;
    // A write to the object brings the next pass, which reports on the new version.
    let rewrites = !matches!(action, None | Some(Action::Change(_)));
    match action {
        None | Some(Action::Observe(_)) => {}
        Some(Action::Save(saved)) => context.update(vm, &saved).await?,
        Some(Action::SaveAndClone(saved, request)) => {
            if *saved != *vm {
                context.update(vm, &saved).await?;
            }
            send(context, &mut seen.memory, VmChange::Clone(request)).await;
            wake_at = Some(context.now());
        }
        Some(Action::Change(change)) => {
            if let Some(delay) = send(context, &mut seen.memory, change).await {
                return Ok(Some(context.now() + delay));
            }
        }
        Some(Action::Join(which, enrolment)) => {
            join(context, seen, which, enrolment).await;
            return Ok(Some(context.now()));
        }
        Some(Action::SaveClaim { old, new }) => context.update(&*old, &new).await?,
        Some(Action::Release(entries)) => release(context, seen, &entries).await?,
        Some(Action::Retire) => retire(context, vm).await?,
    }
    for event in events {
        if event.reason == deletion::ABANDONED {
            context.metrics.abandoned_vms.inc();
        }
        context.publish(event);
    }
    if rewrites {
        return Ok(wake_at);
    }
    Ok(earliest(wake_at, context.report(Controller::Vm, vm, &reported, wait).await?))
}

/// Returns how soon to look again, unless the gateway will tell of what follows.
async fn send(
    context: &Context<impl World>,
    memory: &mut Memory,
    change: VmChange,
) -> Option<Duration> {
    let (kind, soft) = match &change {
        VmChange::Clone(_) => (Kind::Clone, false),
        VmChange::Reconfigure(_) => (Kind::Reconfigure, false),
        VmChange::PowerOn(_) => (Kind::PowerOn, false),
        VmChange::PowerOff(request) => (Kind::PowerOff, request.mode() == Mode::Soft),
        VmChange::Reset(_) => (Kind::Reset, false),
        VmChange::Destroy(_) => (Kind::Destroy, false),
        VmChange::Renew(_) | VmChange::Cancel(_) => {
            let problem = context.world.change(change).await.err()?;
            tracing::debug!(%problem, "the operation could not be reached");
            // Otherwise the operation is gone, or the gateway is; either brings a new pass.
            return problem.retry_after();
        }
    };
    tracing::info!(change = kind.as_str_name(), soft, "asking the gateway for a change");
    let refusal = context.world.change(change).await.err();
    let again = refusal.as_ref().map(|_| Duration::ZERO);
    memory.sent(kind, soft, refusal, context.now());
    again
}

async fn join(
    context: &Context<impl World>,
    seen: &mut Observation,
    which: Membership,
    enrolment: Enrolment,
) {
    let outcome = context.world.enrol(enrolment).await;
    let is_news = seen.memory.memberships.note(which.clone(), outcome.clone(), context.now());
    let Err(problem) = outcome else { return };
    if let Some(cluster) = &seen.family.vsphere_cluster
        && problem.reason() == ErrorReason::ModuleNotFound
    {
        let key = Key::of(&**cluster);
        context.memory.modules.lock().entry(key.clone()).or_default().verified = false;
        context.wake(Controller::Modules, key);
    } else if is_news && !matches!(which, Membership::Group(_)) {
        // No condition tells of these, since they hold nothing up.
        context.publish(Event::warning(
            &*seen.vm,
            "PlacementRuleNotApplied",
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
        context.memory.finish(uuid, context.now());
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
