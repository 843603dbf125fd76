//! The machine controller: gives each VSphereMachine its VSphereVM, and reports
//! that back to Cluster API. It never calls vCenter.

mod decide;
mod host_label;
mod placement;
#[cfg(test)]
mod tests;
mod vm_spec;

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine},
    finalizers, provider_id,
    stored::{
        annotations,
        left::{self, Left},
    },
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};
use uuid::Uuid;

use crate::{
    rules::permit::{MachineCase, MachineParting, Permit, to_let_machine_go},
    runtime::{
        context::Context,
        metadata::without_finalizer,
        queue::ReconcileResult,
        time::earliest,
        world::{ApiError, World},
    },
    state::{Controller, IndexKey, Key, Zone},
};

pub use decide::{Action, Decision, decide};

#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub vsphere_machine: Arc<VSphereMachine>,
    pub machine: Option<Arc<Machine>>,
    pub cluster: Option<Arc<Cluster>>,
    pub vsphere_cluster: Option<Arc<VSphereCluster>>,
    pub vm: Option<Arc<VSphereVM>>,
    /// The zone that the Machine names, if it names one, or what is missing of it.
    pub zone: Option<Result<Zone, String>>,
    /// Whether another machine's VSphereVM has the name that this one's would get.
    pub name_taken: bool,
    /// Whether this process has finished the deletion of the VM that the provider id names.
    pub vm_finished: bool,
    /// An IPAddressClaim that goes with its VSphereVM, once that has gone.
    pub lingering_claim: Option<String>,
    /// For the VM, if a VSphereVM is made now.
    pub instance_uuid: Uuid,
}

impl Observation {
    /// The BIOS UUID that has been published for this machine.
    fn published_uuid(&self) -> Option<Uuid> {
        let own = self.vsphere_machine.spec.provider_id.as_deref().and_then(provider_id::parse);
        own.or_else(|| self.machine.as_ref()?.bios_uuid())
    }
}

pub(super) async fn reconcile(context: &Context<impl World>, key: &Key) -> ReconcileResult {
    let Some(vsphere_machine) = context.objects.vsphere_machines.get(key) else {
        context.status_debounce.forget(Controller::Machine, key);
        context.wait_spans.end(Controller::Machine, key);
        return Ok(None);
    };
    let seen = observe(context, vsphere_machine);
    let decision = decide(&seen, context.now());
    let has_vm = seen.vm.is_some() || matches!(decision.action, Some(Action::CreateVm(_)));
    context.wait_spans.of_machine(&decision.reported, has_vm);
    act(context, &seen, decision).await
}

fn observe(context: &Context<impl World>, vsphere_machine: Arc<VSphereMachine>) -> Observation {
    let objects = &context.objects;
    let machine = objects.machine_of(&vsphere_machine);
    let cluster =
        (machine.as_ref().map(|machine| Key::beside(&**machine, &machine.spec.cluster_name)))
            .or_else(|| Key::cluster_of(&*vsphere_machine));
    let mut seen = Observation {
        vm: objects.vm_of(&vsphere_machine),
        cluster: cluster.as_ref().and_then(|key| objects.clusters.get(key)),
        vsphere_cluster: cluster.as_ref().and_then(|key| objects.vsphere_cluster_of(key)),
        zone: machine.as_ref().and_then(|machine| objects.zone_of(machine)),
        instance_uuid: context.world.new_uuid(),
        vsphere_machine,
        machine,
        ..Observation::default()
    };
    if seen.vm.is_none() {
        let namesake = objects.vms.get(&Key::beside(&*seen.vsphere_machine, vm_spec::name(&seen)));
        // CAPV ties a VSphereVM to its machine by name, and a restore may have stripped its owner.
        let is_ours = |vm: &Arc<VSphereVM>| {
            seen.published_uuid().is_none()
                && objects.is_unclaimed(vm)
                && Key::cluster_of(&**vm) == cluster
        };
        seen.vm = namesake.clone().filter(is_ours);
        seen.name_taken = seen.vm.is_none() && namesake.is_some();
        if namesake.is_none() && capi::is_deleting(&*seen.vsphere_machine) {
            let claims = objects
                .claims
                .find(&IndexKey::Vm(Key::beside(&*seen.vsphere_machine, vm_spec::name(&seen))));
            seen.lingering_claim = claims
                .iter()
                .find(|claim| capi::owner(&***claim, "VSphereVM").is_some())
                .map(|claim| claim.name_any());
        }
    }
    seen.vm_finished = seen
        .published_uuid()
        .is_some_and(|uuid| context.has_let_go(uuid, seen.vsphere_cluster.as_deref()));
    seen
}

async fn act(
    context: &Context<impl World>,
    seen: &Observation,
    decision: Decision,
) -> ReconcileResult {
    let own = &*seen.vsphere_machine;
    let Some(action) = decision.action else {
        let due =
            context.report(Controller::Machine, own, &decision.reported, decision.wait).await?;
        if let (Some(machine), Some(host)) = (&seen.machine, &decision.host_label) {
            context.label(&**machine, host_label::KEY, host).await?;
        }
        return Ok(earliest(due, decision.requeue_at));
    };
    match action {
        Action::Save(saved) => context.update(own, &saved).await,
        Action::SaveVm { old, new } => context.update(&*old, &new).await,
        Action::DeleteVm(vm) => context.delete(&*vm).await,
        Action::Release(permit) => release(context, seen, permit).await,
        Action::CreateVm(vm) => create_vm(context, seen, &vm).await,
    }
    .map(|()| None)
}

async fn create_vm(
    context: &Context<impl World>,
    seen: &Observation,
    vm: &VSphereVM,
) -> Result<(), ApiError> {
    let own = &*seen.vsphere_machine;
    confirm(context, seen).await?;
    match context.create(vm).await {
        // Nothing can be made here any more, so waiting would only hold the namespace up.
        Err(ApiError::NamespaceTerminating) if capi::is_deleting(own) => {
            let case = MachineCase {
                obstacle: Some("its namespace was deleted while it had no VSphereVM"),
                ..decide::case(seen)
            };
            release(context, seen, to_let_machine_go(&case).ok_or(ApiError::Stale)?).await
        }
        Err(ApiError::Failed(why)) => {
            context.update_status(own, &decide::refused(own, &why, context.now())).await?;
            Err(ApiError::Failed(why))
        }
        created => created,
    }
}

/// A cache that has lost the VSphereVM may be ahead of those that would show a pause or a move.
async fn confirm(context: &Context<impl World>, seen: &Observation) -> Result<(), ApiError> {
    let own = &*seen.vsphere_machine;
    let (fresh, cluster) = futures::try_join!(
        context.read_if_named::<VSphereMachine>(Some(Key::of(own))),
        context.read_if_named::<Cluster>(
            seen.cluster.as_deref().map(Key::of).or(Key::cluster_of(own))
        ),
    )?;
    let essence = |it: &VSphereMachine| {
        (it.uid(), it.spec.provider_id.clone(), capi::is_deleting(it), capi::is_moving(it))
    };
    let is_unchanged = fresh.is_some_and(|fresh| {
        essence(&fresh) == essence(own) && !capi::is_paused(&*fresh, cluster.as_deref())
    });
    (is_unchanged && cluster.is_some() == seen.cluster.is_some())
        .then_some(())
        .ok_or(ApiError::Stale)
}

async fn release(
    context: &Context<impl World>,
    seen: &Observation,
    permit: Permit<MachineParting>,
) -> Result<(), ApiError> {
    let own = &*seen.vsphere_machine;
    if let MachineParting::Left(bios_uuid) = *permit.act() {
        let left = Left {
            kind: left::Kind::Vm,
            time: context.now(),
            why: permit.evidence().to_owned(),
            namespace: own.namespace().unwrap_or_default(),
            cluster: Key::cluster_of(own).map(|key| key.name.into()).unwrap_or_default(),
            name: vm_spec::name(seen),
            id: bios_uuid,
            bios_uuid: Some(bios_uuid),
            vcenter: None,
            files: vec![],
            debt: None,
        };
        let is_abandoned = annotations::abandons_vm(own)
            || seen.machine.as_deref().is_some_and(annotations::abandons_vm);
        context
            .record_left(&left)
            .await
            .or_else(|error| if is_abandoned { Ok(()) } else { Err(error) })?;
    }
    context.update(own, &without_finalizer(own, finalizers::MACHINE)).await
}
