//! The acts that need a permit, over the model. The checks never read a permit's evidence.

use cluster_api_reconciler::{
    rules::permit::{Acts, MachineAct, NodeDeletion, Permit, VmAct},
    runtime::world::{ApiError, Event, Process},
};
use mooring_api::external::capi::Machine;
use mooring_proto::v1::{DeleteClusterModuleRequest, ErrorReason, Operation, Problem};

use super::world::Simulated;
use crate::{event_queue::Stimulus, model::Request};

impl Acts for Simulated {
    async fn change_vm(&self, permit: Permit<VmAct>) -> Result<Operation, Problem> {
        if permit.has_expired(self.now()) {
            return Err(Problem::new(ErrorReason::Cancelled, "its permit has expired"));
        }
        let request = match permit.into_act() {
            VmAct::Reconfigure(request) => Request::Reconfigure(request),
            VmAct::PowerOn(request) => Request::PowerOn(request),
            VmAct::PowerOff(request) => Request::PowerOff(request),
            VmAct::Reset(request) => Request::Reset(request),
            VmAct::Destroy(request) => Request::Destroy(request),
            VmAct::Renew(name) => Request::Renew(name),
        };
        self.send(request).await
    }

    async fn change_machine(
        &self,
        permit: Permit<MachineAct>,
    ) -> Result<Option<Machine>, ApiError> {
        if permit.has_expired(self.now()) {
            return Err(ApiError::Stale);
        }
        match permit.into_act() {
            MachineAct::Delete(machine) => self.delete_version(&*machine).await,
            MachineAct::Annotate(machine, annotations) => {
                let changes =
                    annotations.into_iter().map(|(key, value)| (key.into(), Some(value.into())));
                self.edit_annotations(&*machine, changes.collect()).await.map(Some)
            }
        }
    }

    fn delete_node(&self, permit: Permit<NodeDeletion>, event: Event) {
        let (model, NodeDeletion { cluster, node }) = (&mut *self.0.lock(), permit.into_act());
        if let Some(follower) = model.process.followers.get_mut(&cluster) {
            follower.deletions.insert(node.uid.clone(), event);
            model.events.stimulate(5, Stimulus::Probe(cluster.clone()));
            model.check_node_deletion(&cluster.name, &node.uid);
        }
    }

    /// No cluster of the model has a module.
    async fn delete_module(
        &self,
        permit: Permit<DeleteClusterModuleRequest>,
    ) -> Result<(), Problem> {
        panic!("{permit:?}")
    }
}
