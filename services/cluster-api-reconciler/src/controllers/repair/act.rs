//! Carries out a repair plan. Nothing is decided here.

use std::time::Duration;

use mooring_api::{
    external::capi::{self, Cluster},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{annotations, vm_record::VmRecord},
    v1beta2::{ConditionStatus, VSphereCluster, VSphereVM},
};
use mooring_proto::v1::{
    ErrorReason, Problem, ResetVirtualMachineRequest, reset_virtual_machine_request::Mode,
};
use serde::Serialize;

use super::{Act, Member, Plan, Repair, State, View, plan::RestartCount};
use crate::{
    rules::{absence, vcenter_access},
    runtime::{
        context::Context,
        queue::ReconcileResult,
        spans,
        time::earliest,
        triggers::Triggers,
        world::{Access, ApiError, VmChange, World},
    },
    state::{Controller, Key, VmState},
};

/// A vCenter's brake depends on other clusters, whose changes do not all enqueue this one.
const BRAKE_RECHECK: Duration = Duration::from_secs(60);

pub async fn act(
    context: &Context<impl World>,
    state: &State,
    view: &View,
    plan: Plan,
) -> ReconcileResult {
    let ours = !annotations::has(&*view.vsphere_cluster, capi::MANAGED_BY);
    if !plan.repairs.is_empty() {
        confirm(context, view).await?;
    }
    if ours {
        context.annotate(&*view.vsphere_cluster, &plan.ledger).await?;
    }
    // One failure must not keep the other machines waiting.
    let mut outcome = Ok(());
    for repair in &plan.repairs {
        let work = make(context, view, repair);
        outcome = outcome.and(match repair.kind {
            Some(kind) => {
                spans::repairing(&kind.name(), subject(view, repair), &repair.event, work).await
            }
            None => work.await,
        });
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
        outcome = outcome.and(show_cluster_brake(context, &cluster, &plan).await);
    }
    show_brake(context, state, &Key::of(&*view.cluster), plan.brake.is_some());
    warn_once(context, state, view, &plan);
    enqueue_vms_that_misjudge_the_brake(context, view);
    outcome
        .map(|()| earliest(plan.requeue_at, plan.brake.is_some().then(|| plan.now + BRAKE_RECHECK)))
}

/// Reads the cluster past the caches: a pause, a setting or a ledger entry may be newer than them.
async fn confirm(context: &Context<impl World>, view: &View) -> Result<(), ApiError> {
    let cluster = context.read::<Cluster>(&Key::of(&*view.cluster)).await?;
    let own = context.read::<VSphereCluster>(&Key::of(&*view.vsphere_cluster)).await?;
    let unchanged = cluster.zip(own).is_some_and(|(cluster, own)| {
        !capi::is_paused(&*own, Some(&cluster))
            && !capi::is_moving(&*cluster)
            && own.metadata.annotations == view.vsphere_cluster.metadata.annotations
    });
    unchanged.then_some(()).ok_or(ApiError::Stale)
}

fn subject<'a>(view: &'a View, repair: &'a Repair) -> Option<&'a VSphereVM> {
    match &repair.act {
        Act::Restart { vm, .. } => Some(vm),
        Act::DeleteMachine(machine) | Act::AnnotateMachine(machine, _) => {
            let is_it = |member: &&Member| member.machine.metadata.uid == machine.metadata.uid;
            view.members.iter().find(is_it)?.vm.as_deref()
        }
        Act::Adopt { .. } | Act::CreateStandIn(_) | Act::DeleteNode(_) => None,
    }
}

async fn make(context: &Context<impl World>, view: &View, repair: &Repair) -> Result<(), ApiError> {
    match &repair.act {
        Act::Adopt { old, new } => context.update(&**old, new).await?,
        Act::CreateStandIn(vm) => {
            context.stand_ins.insert(Key::of(&**vm));
            context.create(&**vm).await?
        }
        Act::DeleteMachine(machine) => context.delete(&**machine).await?,
        Act::AnnotateMachine(machine, changes) => context.annotate(&**machine, changes).await?,
        Act::Restart { vm, request_id, counted } => {
            restart(context, view, vm, request_id, counted).await?
        }
        Act::DeleteNode(node) => {
            context.world.delete_node(&Key::of(&*view.cluster), node, repair.event.clone());
            return Ok(());
        }
    }
    repair.kind.into_iter().for_each(|kind| context.metrics.count_repair(kind));
    context.publish(repair.event.clone());
    Ok(())
}

/// A restart is counted first, so a crash can lose one but never repeat one.
async fn restart(
    context: &Context<impl World>,
    view: &View,
    vm: &VSphereVM,
    request_id: &str,
    counted: &RestartCount,
) -> Result<(), ApiError> {
    if let RestartCount::Remediation { old, new } = counted {
        context.update_status(&**old, &**new).await?;
    }
    let sent =
        match (vcenter_access::access_to(context, &view.vsphere_cluster, vm), VmRecord::of(vm)) {
            (Access::Ready(session), Ok(record)) => {
                let request = ResetVirtualMachineRequest {
                    parent: session.connection,
                    request_id: request_id.to_owned(),
                    identity: Some(absence::identity(&record)),
                    mode: Mode::SoftThenHard.into(),
                };
                context.world.change(VmChange::Reset(request)).await
            }
            _ => Err(Problem::new(ErrorReason::ConnectionNotFound, "vCenter is not available")),
        };
    let Err(problem) = sent else { return Ok(()) };

    // Only a refusal shows that nothing was restarted; a lost reply does not.
    match counted {
        _ if problem.reason() == ErrorReason::GatewayUnavailable => {}
        RestartCount::Ledger(key) => {
            context.annotate(&*view.vsphere_cluster, &[(key.clone(), None)].into()).await?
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
    context: &Context<impl World>,
    object: Option<&K>,
    machine: &Key,
    plan: &Plan,
) -> Result<(), ApiError> {
    let notices = [conditions::REPAIR_PENDING, conditions::DELETION_BLOCKED]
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

async fn show_cluster_brake(
    context: &Context<impl World>,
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
    context.update_status(old, &new).await
}

pub fn show_brake(context: &Context<impl World>, state: &State, cluster: &Key, holds: bool) {
    let mut braked = state.braked.lock();
    if holds {
        braked.insert(cluster.clone())
    } else {
        braked.remove(cluster)
    };
    context.metrics.braked_clusters.set(braked.len() as i64);
}

fn warn_once(context: &Context<impl World>, state: &State, view: &View, plan: &Plan) {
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

fn enqueue_vms_that_misjudge_the_brake(context: &Context<impl World>, view: &View) {
    let holds = view.loss_brake.holds(&context.settings).is_some();
    for member in &view.members {
        if let (VmState::Missing { braked, .. }, Some(vm)) = (&member.vm_state, &member.vm)
            && *braked != holds
        {
            context.enqueue(Controller::Vm, Key::of(&**vm));
        }
    }
}
