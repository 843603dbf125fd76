//! Carries out a repair plan. Nothing is decided here.

use std::{sync::Arc, time::Duration};

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::annotations,
    v1beta2::{ConditionStatus, VSphereCluster, VSphereVM},
};
use mooring_proto::v1::ErrorReason;
use serde::Serialize;

use super::{Act, Plan, Repair, State, plan::RestartCount};
use crate::{
    rules::{
        permit::{Acts, Permit, VmAct},
        view::{Member, View},
    },
    runtime::{
        context::Context, queue::ReconcileResult, spans, time::earliest, triggers::Triggers,
        world::ApiError,
    },
    state::{Controller, Key, VmState},
};

/// A vCenter's brake depends on other clusters, whose changes do not all enqueue this one.
const BRAKE_RECHECK: Duration = Duration::from_secs(60);
const UNCONFIRMED_RETRY: Duration = Duration::from_secs(2);

pub async fn act(
    context: &Context<impl Acts>,
    state: &State,
    view: &View,
    mut plan: Plan,
) -> ReconcileResult {
    let ours = !annotations::has(&*view.vsphere_cluster, capi::MANAGED_BY);
    // It comes first, since only the version that was decided on may be written.
    if let Some(pruned) = plan.pruned.as_ref().filter(|_| ours && plan.repairs.is_empty()) {
        context.update(&*view.vsphere_cluster, pruned).await?;
    }
    if ours {
        context.annotate(&view.vsphere_cluster, &plan.ledger).await?;
    }
    // One failure must not keep the other machines waiting.
    let mut outcome = Ok(());
    for repair in std::mem::take(&mut plan.repairs) {
        let (kind, why, vm) = (repair.kind, repair.event.clone(), subject(view, &repair));
        let work = make(context, view, repair);
        outcome = outcome.and(match kind {
            Some(kind) => spans::repairing(&kind.name(), vm.as_deref(), &why, work).await,
            None => work.await,
        });
    }
    for (vm, evidence, expires) in std::mem::take(&mut plan.write_offs) {
        context.write_offs.insert(vm.uid().unwrap_or_default(), evidence, expires, plan.now);
        context.enqueue(Controller::Vm, Key::of(&*vm));
    }
    // The uncached read has brought up something else that must be read so.
    if plan.to_confirm.is_some() {
        plan.requeue_by(plan.now + UNCONFIRMED_RETRY);
    }
    for member in &view.members {
        let machine = Key::of(&*member.machine);
        let vm = member.vm.as_ref().and_then(|vm| context.objects.vms.get(&Key::of(&**vm)));
        outcome = outcome.and(show_notices(context, vm.as_deref(), &machine, &plan).await);
        let remediation = context.objects.remediations.get(&machine);
        outcome = outcome.and(show_notices(context, remediation.as_deref(), &machine, &plan).await);
    }
    if let Some(cluster) =
        context.objects.vsphere_clusters.get(&Key::of(&*view.vsphere_cluster)).filter(|_| ours)
    {
        outcome = outcome.and(show_on_cluster(context, &cluster, &plan).await);
    }
    show_brake(context, state, &Key::of(&*view.cluster), plan.brake.is_some());
    warn_once(context, state, view, &plan);
    enqueue_vms_that_misjudge_the_brake(context, view);
    outcome
        .map(|()| earliest(plan.requeue_at, plan.brake.is_some().then(|| plan.now + BRAKE_RECHECK)))
}

fn subject(view: &View, repair: &Repair) -> Option<Arc<VSphereVM>> {
    match &repair.act {
        Act::Restart { vm, .. } => Some(vm.clone()),
        Act::Machine(permit) => {
            let is_it = |member: &&Member| {
                member.machine.metadata.uid == permit.act().machine().metadata.uid
            };
            view.members.iter().find(is_it)?.vm.clone()
        }
        _ => None,
    }
}

async fn make(context: &Context<impl Acts>, view: &View, repair: Repair) -> Result<(), ApiError> {
    match repair.act {
        Act::Adopt { old, new } => context.update(&*old, &new).await?,
        Act::CreateStandIn { vm, has_claim } => {
            if has_claim {
                context.stand_ins.insert(Key::of(&*vm));
            }
            context.create(&*vm).await?
        }
        Act::Machine(permit) => {
            if let Some(changed) = context.world.change_machine(permit).await? {
                context.wrote(changed);
            }
        }
        Act::Withdraw(machine, key) => context.remove_annotation(&*machine, key).await?,
        Act::Restart { permit, counted, .. } => restart(context, view, permit, &counted).await?,
        Act::DeleteNode(permit) => {
            context.world.delete_node(permit, repair.event);
            return Ok(());
        }
    }
    repair.kind.into_iter().for_each(|kind| context.metrics.count_repair(kind));
    context.publish(repair.event);
    Ok(())
}

/// A restart is counted first, so a crash can lose one but never repeat one.
async fn restart(
    context: &Context<impl Acts>,
    view: &View,
    permit: Permit<VmAct>,
    counted: &RestartCount,
) -> Result<(), ApiError> {
    if let RestartCount::Remediation { old, new } = counted {
        context.update_status(&**old, &**new).await?;
    }
    let Err(problem) = context.world.change_vm(permit).await else { return Ok(()) };

    // Only a refusal shows that nothing was restarted; a lost reply does not.
    match counted {
        _ if problem.reason() == ErrorReason::GatewayUnavailable => {}
        RestartCount::Ledger(key) => {
            context.annotate(&view.vsphere_cluster, &[(key.clone(), None)].into()).await?
        }
        RestartCount::Remediation { old, .. } => {
            if let Some(current) = context.objects.remediations.get(&Key::of(&**old)) {
                let mut uncounted = (*current).clone();
                uncounted.status = old.status.clone().or(Some(Default::default()));
                context.update_status(&*current, &uncounted).await?;
            }
        }
    }
    Err(ApiError::Failed(format!("the VM was not restarted: {problem}")))
}

async fn show_notices<K: Triggers + Serialize + HasConditions>(
    context: &Context<impl Acts>,
    object: Option<&K>,
    machine: &Key,
    plan: &Plan,
) -> Result<(), ApiError> {
    let notices =
        [conditions::REPAIR_PENDING, conditions::DELETION_BLOCKED, conditions::BLOCKS_MAINTENANCE]
            .map(|type_| (type_, plan.notices.get(&(machine.clone(), type_))));
    let concerned = |object: &&K| {
        notices.iter().any(|(type_, notice)| notice.is_some() || object.condition(type_).is_some())
    };
    let Some(old) = object.filter(concerned) else { return Ok(()) };
    let mut new = old.clone();
    for (type_, notice) in notices {
        match notice {
            Some(notice) => new.edit_conditions(plan.now).set(
                type_,
                ConditionStatus::True,
                notice.reason,
                &notice.wait,
            ),
            None => new.edit_conditions(plan.now).remove(type_),
        }
    }
    context.update_status(old, &new).await
}

async fn show_on_cluster(
    context: &Context<impl Acts>,
    old: &VSphereCluster,
    plan: &Plan,
) -> Result<(), ApiError> {
    let mut new = old.clone();
    match &plan.brake {
        Some(why) => {
            let what = format!(
                "Repair has stopped, since {why}. Check that the vCenter account can still see all the VMs. To repair some machines anyway, name them in the annotation {}",
                annotations::RELEASE_MACHINES
            );
            new.edit_conditions(plan.now).set(
                conditions::REPAIR_BRAKED,
                ConditionStatus::True,
                Reason::TooManyFailures,
                Wait::on(what),
            );
        }
        None if old.condition(conditions::REPAIR_BRAKED).is_some() => {
            new.edit_conditions(plan.now).remove(conditions::REPAIR_BRAKED)
        }
        None => {}
    }
    for type_ in [conditions::HOSTS_REACHABLE, conditions::CONTROL_PLANE_SPREAD] {
        match plan.cluster_notices.get(type_) {
            Some(notice) => new.edit_conditions(plan.now).set(
                type_,
                ConditionStatus::False,
                notice.reason,
                &notice.wait,
            ),
            None if old.condition(type_).is_some() => new.edit_conditions(plan.now).remove(type_),
            None => {}
        }
    }
    context.update_status(old, &new).await
}

pub fn show_brake(context: &Context<impl Acts>, state: &State, cluster: &Key, holds: bool) {
    let mut braked = state.braked.lock();
    if holds {
        braked.insert(cluster.clone())
    } else {
        braked.remove(cluster)
    };
    context.metrics.braked_clusters.set(braked.len() as i64);
}

fn warn_once(context: &Context<impl Acts>, state: &State, view: &View, plan: &Plan) {
    let identify =
        |event: &crate::runtime::world::Event| format!("{:?} {}", event.about.name, event.note);
    let current = plan.warnings.iter().map(identify).collect();
    let mut memories = state.clusters.lock();
    let before = std::mem::replace(
        &mut memories.entry(Key::of(&*view.cluster)).or_default().warned,
        current,
    );
    plan.warnings
        .iter()
        .filter(|event| !before.contains(&identify(event)))
        .for_each(|event| context.publish(event.clone()));
}

fn enqueue_vms_that_misjudge_the_brake(context: &Context<impl Acts>, view: &View) {
    for member in &view.members {
        if let (VmState::Missing { braked, .. }, Some(vm)) = (&member.vm_state, &member.vm)
            && *braked != view.loss_brake_for(member).holds(&context.settings).is_some()
        {
            context.enqueue(Controller::Vm, Key::of(&**vm));
        }
    }
}
