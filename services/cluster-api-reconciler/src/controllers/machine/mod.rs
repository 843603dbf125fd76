//! The machine controller: gives each VSphereMachine its VSphereVM, and reports
//! that back to Cluster API. It never calls vCenter.

mod decide;
mod host_label;
mod placement;
#[cfg(test)]
mod tests;
mod vm_spec;

use std::sync::Arc;

use mooring_api::{
    external::capi::{Cluster, Machine},
    finalizers, provider_id,
    v1beta2::{VSphereCluster, VSphereMachine, VSphereVM},
};
use uuid::Uuid;

use crate::{
    runtime::{
        context::Context,
        metadata::without_finalizer,
        queue::ReconcileResult,
        time::earliest,
        world::{ApiError, World},
    },
    state::{Controller, Key, Zone},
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
    }
    seen.vm_finished =
        seen.published_uuid().is_some_and(|uuid| context.finished_vms.contains(uuid));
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
        Action::CreateVm(vm) => match context.create(&*vm).await {
            // Nothing can be made here any more, so waiting would only hold the namespace up.
            Err(ApiError::NamespaceTerminating)
                if mooring_api::external::capi::is_deleting(own) =>
            {
                context.update(own, &without_finalizer(own, finalizers::MACHINE)).await
            }
            Err(ApiError::Failed(why)) => {
                context.update_status(own, &decide::refused(own, &why, context.now())).await?;
                Err(ApiError::Failed(why))
            }
            created => created,
        },
    }
    .map(|()| None)
}
