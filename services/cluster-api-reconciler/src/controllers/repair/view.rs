//! A cluster as repair decisions see it.

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineHealthCheck},
    status::{
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::{annotations, ledger::Ledger, policy::Policy},
    v1beta2::{ConditionStatus, VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};
use uuid::Uuid;

use crate::{
    rules::{absence::Gone, brake::Brake, partition::Partition},
    runtime::settings::{RepairKind, Settings},
    state::{Heartbeat, Node, Reachability, VmState, WorkloadView},
};

#[derive(Debug, Clone, Default)]
pub struct View {
    pub cluster: Arc<Cluster>,
    pub vsphere_cluster: Arc<VSphereCluster>,
    pub policy: Policy,
    pub ledger: Ledger,
    pub members: Vec<Member>,
    pub health_checks: Vec<Arc<MachineHealthCheck>>,
    pub workload: Option<Arc<WorkloadView>>,
    /// Counted only while something in this cluster is missing or a ghost.
    pub loss_brake: Brake,
    /// Counted only while a health check has asked for a remediation.
    pub remediation_brake: Brake,
    /// Read only while a control plane machine is in trouble.
    pub external_etcd: bool,
    pub orphan_nodes: Vec<OrphanNode>,
}

/// A Machine, and what is known of its VM.
#[derive(Debug, Clone, Default)]
pub struct Member {
    pub machine: Arc<Machine>,
    pub vsphere_machine: Option<Arc<VSphereMachine>>,
    /// Whether an uncached read has shown that the VSphereMachine is gone, and not by our doing.
    pub ghost: bool,
    pub vm: Option<Arc<VSphereVM>>,
    pub bios_uuid: Option<Uuid>,
    pub vm_state: VmState,
    pub remediation: Option<Arc<VSphereRemediation>>,
    /// Read only for a control plane VM with silent Tools, while the workload API is unreachable.
    pub cpu_percent: Option<i32>,
    /// The vCenter of its zone, which need not be its cluster's.
    pub zone_server: Option<String>,
}

/// A Node that no Machine or VSphereVM claims.
#[derive(Debug, Clone)]
pub struct OrphanNode {
    pub node: Node,
    pub bios_uuid: Uuid,
    /// Set if its Lease is stale and its VM counts as gone.
    pub gone: Option<Gone>,
    /// Whether its VM is missing, whether or not that counts yet.
    pub suspicious: bool,
    /// When a missing VM will count as gone, or a failed lookup is repeated.
    pub look_again_at: Option<jiff::Timestamp>,
}

impl View {
    pub fn reachability(&self) -> &Reachability {
        self.workload.as_ref().map_or(&Reachability::Unprobed, |workload| &workload.reachability)
    }

    pub fn partition(&self) -> Option<Partition> {
        Partition::of(self.reachability(), &self.cluster)
    }

    /// Whether both Cluster API and we reach the workload cluster.
    pub fn is_connected(&self) -> bool {
        *self.reachability() == Reachability::Reachable && self.partition().is_none()
    }

    pub fn heartbeat(&self, member: &Member) -> Heartbeat {
        Heartbeat::of(self.workload.as_deref(), member.bios_uuid)
    }

    /// Why this kind of repair is only reported, if it is.
    pub fn forbids(&self, repair: RepairKind, settings: &Settings) -> Option<(Reason, String)> {
        if !settings.allows(repair) {
            Some((Reason::RepairDisabled, format!("--disable-repairs turns off {}", repair.name())))
        } else if !self.policy.replace {
            Some((
                Reason::ReportOnly,
                format!("the cluster's {} setting is report", annotations::REPAIR),
            ))
        } else {
            None
        }
    }

    /// The wait of something that a brake holds, unless it has been released by name.
    pub fn braked(&self, why: Option<String>, name: &str, what: &str) -> Option<Wait> {
        let why = why.filter(|_| !self.policy.released.contains(name))?;
        let wait = Wait::on(format!(
            "{what}. Repair has stopped, since {why}. Check that the vCenter account can still see all the VMs"
        ));
        Some(wait.command(release_command(self.cluster.metadata.namespace.as_deref(), name)))
    }
}

impl Member {
    pub fn name(&self) -> String {
        self.machine.name_any()
    }

    pub fn is_deleting(&self) -> bool {
        capi::is_deleting(&*self.machine)
    }

    pub fn is_control_plane(&self) -> bool {
        self.machine.is_control_plane()
    }

    /// Whether a pause or a move keeps everyone's hands off it.
    pub fn is_untouchable(&self) -> bool {
        fn is_frozen(object: &impl kube::Resource) -> bool {
            capi::is_paused(object, None) || capi::is_moving(object)
        }
        is_frozen(&*self.machine) || self.vsphere_machine.as_deref().is_some_and(is_frozen)
    }

    pub fn is_running(&self) -> bool {
        !self.is_deleting() && self.vm_state.guest().is_some_and(|guest| guest.powered_on)
    }

    /// Cluster API's view lags, so the VM must be seen running too.
    pub fn is_healthy(&self) -> bool {
        self.is_running()
            && self.remediation.is_none()
            && self.machine.condition_is(Machine::READY, ConditionStatus::True)
            && self
                .machine
                .condition(Machine::ETCD_MEMBER_HEALTHY)
                .is_none_or(|etcd| etcd.status == ConditionStatus::True)
    }

    pub fn delete_command(&self) -> String {
        format!(
            "kubectl -n {} delete machine {}",
            self.machine.namespace().unwrap_or_default(),
            self.name()
        )
    }
}
