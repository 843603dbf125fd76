//! The acts that cannot be undone, and the only way to have them carried out.

use std::sync::Arc;

use mooring_api::external::capi::Machine;
use mooring_proto::v1::{
    DeleteClusterModuleRequest, DestroyVirtualMachineRequest, Operation,
    PowerOffVirtualMachineRequest, PowerOnVirtualMachineRequest, Problem,
    ReconfigureVirtualMachineRequest, ResetVirtualMachineRequest,
};

use super::Permit;
use crate::{
    runtime::world::{ApiError, Event, Reply, World},
    state::{Key, Node},
};

/// The rest of the world. Each method refuses a permit that has expired.
pub trait Acts: World {
    fn change_vm(&self, permit: Permit<VmAct>) -> impl Reply<Operation, Problem>;

    /// Returns the Machine as it then is, unless it is gone.
    fn change_machine(&self, permit: Permit<MachineAct>) -> impl Reply<Option<Machine>, ApiError>;

    /// Asks for the deletion, and for the Event once it is done. A failure is forgotten: the Node
    /// is still there at the next reconcile.
    fn delete_node(&self, permit: Permit<NodeDeletion>, event: Event);

    fn delete_module(&self, permit: Permit<DeleteClusterModuleRequest>) -> impl Reply<(), Problem>;
}

#[derive(Debug, Clone, PartialEq)]
pub enum VmAct {
    Reconfigure(ReconfigureVirtualMachineRequest),
    PowerOn(PowerOnVirtualMachineRequest),
    PowerOff(PowerOffVirtualMachineRequest),
    Reset(ResetVirtualMachineRequest),
    Destroy(DestroyVirtualMachineRequest),
    /// Extends the lease of the named power-off or destroy.
    Renew(String),
}

impl VmAct {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Reconfigure(_) => "reconfigure the VM",
            Self::PowerOn(_) => "power the VM on",
            Self::PowerOff(_) => "power the VM off",
            Self::Reset(_) => "restart the VM",
            Self::Destroy(_) => "destroy the VM",
            Self::Renew(_) => "go on with the deletion",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum MachineAct {
    /// Succeeds only on this very version of the Machine.
    Delete(Arc<Machine>),
    /// Sets annotations that have a health check replace it, or its deletion skip the drain.
    Annotate(Arc<Machine>, Vec<(&'static str, &'static str)>),
}

impl MachineAct {
    pub fn machine(&self) -> &Machine {
        let (Self::Delete(machine) | Self::Annotate(machine, _)) = self;
        machine
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct NodeDeletion {
    pub cluster: Key,
    /// Only the Node with this uid is deleted.
    pub node: Node,
}
