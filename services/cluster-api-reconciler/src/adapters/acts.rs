//! Carries out the acts that need a permit.

use std::collections::BTreeMap;

use mooring_api::external::capi::Machine;
use mooring_proto::v1::{DeleteClusterModuleRequest, ErrorReason, Operation, Problem};
use serde_json::json;

use super::Live;
use crate::{
    rules::permit::{Acts, MachineAct, NodeDeletion, Permit, VmAct},
    runtime::world::{ApiError, Event, Process},
};

impl Live {
    /// A reconcile that was under way when a cache broke may have counted on that cache.
    fn is_void<A>(&self, permit: &Permit<A>) -> bool {
        permit.has_expired(self.now()) || !self.caches.is_current()
    }
}

impl Acts for Live {
    async fn change_vm(&self, permit: Permit<VmAct>) -> Result<Operation, Problem> {
        if self.is_void(&permit) {
            return Err(void());
        }
        let mut vms = self.vcenters.vms();
        let response = match permit.into_act() {
            VmAct::Reconfigure(request) => vms.reconfigure_virtual_machine(request).await,
            VmAct::PowerOn(request) => vms.power_on_virtual_machine(request).await,
            VmAct::PowerOff(request) => vms.power_off_virtual_machine(request).await,
            VmAct::Reset(request) => vms.reset_virtual_machine(request).await,
            VmAct::Destroy(request) => vms.destroy_virtual_machine(request).await,
            VmAct::Renew(name) => return self.vcenters.renew(name).await,
        };
        Ok(response?.into_inner())
    }

    async fn change_machine(
        &self,
        permit: Permit<MachineAct>,
    ) -> Result<Option<Machine>, ApiError> {
        if self.is_void(&permit) {
            return Err(ApiError::Stale);
        }
        match permit.into_act() {
            MachineAct::Delete(machine) => self.delete_version(&*machine).await,
            MachineAct::Annotate(machine, annotations) => {
                let patch = json!({"annotations": BTreeMap::from_iter(annotations)});
                self.patch_metadata(&*machine, patch).await.map(Some)
            }
        }
    }

    fn delete_node(&self, permit: Permit<NodeDeletion>, event: Event) {
        if !self.is_void(&permit) {
            self.workloads.delete_node(permit, event);
        }
    }

    async fn delete_module(
        &self,
        permit: Permit<DeleteClusterModuleRequest>,
    ) -> Result<(), Problem> {
        if self.is_void(&permit) {
            return Err(void());
        }
        Ok(self.modules().delete_cluster_module(permit.into_act()).await.map(drop)?)
    }
}

fn void() -> Problem {
    Problem::new(
        ErrorReason::Cancelled,
        "the evidence for the request was too old by the time it could be sent",
    )
}
