//! A cluster as repair decisions see it.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Cluster, Machine, MachineHealthCheck},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::{
        annotations,
        ledger::Ledger,
        policy::Policy,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::{ConditionStatus, VSphereCluster, VSphereMachine, VSphereRemediation, VSphereVM},
};
use mooring_proto::v1::HostTie;
use uuid::Uuid;

use crate::{
    rules::{
        absence::Gone,
        brake::Brake,
        partition::Partition,
        permit::{Lack, Now, Settled},
        quorum::Quorum,
    },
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
    /// Counted only while something in this cluster is missing, stranded or a ghost.
    pub loss_brake: Brake,
    /// Counted only while a health check has asked for a remediation.
    pub remediation_brake: Brake,
    /// Read only while a control plane machine is in trouble, or shares a host.
    pub external_etcd: bool,
    pub orphan_nodes: Vec<OrphanNode>,
    /// Set once the Cluster and the VSphereCluster have been read past the caches.
    pub confirmed: Option<Now>,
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
    /// Counted only while its own host cannot be reached.
    pub host_brake: Brake,
    /// Counted only where a drifted worker may be replaced.
    pub drift_brake: Brake,
    /// Read only while its host is entering maintenance.
    pub host_ties: Vec<HostTie>,
    /// The vCenter of its zone, which need not be its cluster's.
    pub zone_server: Option<String>,
    /// Set if its VM is in another vCenter than the cluster's.
    pub other_vcenter: Option<OtherVCenter>,
    /// Set once its objects, and those that a permit for it rests on, have been read past the caches.
    pub confirmed: Option<Now>,
    /// Set if that read showed its VM to be ours to restart.
    pub ours: Option<Settled>,
    /// Whether that read showed a ghost's owners to be whole.
    pub has_whole_chain: bool,
}

/// Its brakes take the place of the view's.
#[derive(Debug, Clone, Copy, Default)]
pub struct OtherVCenter {
    pub id: Uuid,
    pub loss_brake: Brake,
    pub remediation_brake: Brake,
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

    /// Whether this kind of repair is made, and not only reported.
    pub fn allows(&self, repair: RepairKind, settings: &Settings) -> Result<(), Lack> {
        if !settings.allows(repair) {
            Err(Lack::new(
                Reason::RepairDisabled,
                format!("--disable-repairs turns off {}", repair.name()),
            ))
        } else if !self.policy.replace {
            Err(Lack::new(
                Reason::ReportOnly,
                format!("the cluster's {} setting is report", annotations::REPAIR),
            ))
        } else {
            Ok(())
        }
    }

    pub fn loss_brake_for(&self, member: &Member) -> Brake {
        member.other_vcenter.map_or(self.loss_brake, |other| other.loss_brake)
    }

    pub fn remediation_brake_for(&self, member: &Member) -> Brake {
        member.other_vcenter.map_or(self.remediation_brake, |other| other.remediation_brake)
    }

    /// Whether the brake lets this Machine or Node be repaired.
    pub fn passes(&self, brake: Brake, name: &str, settings: &Settings) -> Result<(), Lack> {
        match brake.holds(settings) {
            Some(why) if !self.policy.released.contains(name) => {
                Err(Lack::new(Reason::Braked, why))
            }
            _ => Ok(()),
        }
    }

    pub fn other_control_plane<'a>(
        &'a self,
        member: &'a Member,
    ) -> impl Iterator<Item = &'a Member> {
        self.members
            .iter()
            .filter(|other| other.is_control_plane() && other.name() != member.name())
    }

    pub fn quorum_without(&self, member: &Member) -> Quorum {
        Quorum::among(self.other_control_plane(member), self.external_etcd)
    }

    pub fn node_of(&self, member: &Member) -> Option<&Node> {
        self.workload
            .as_ref()?
            .nodes
            .iter()
            .find(|node| member.bios_uuid.is_some_and(|uuid| node.runs_on(uuid)))
    }

    /// The command that deletes the Machine, unless that could cost the cluster its etcd.
    pub fn delete_advice(&self, member: &Member) -> Option<String> {
        let is_safe = !member.is_control_plane()
            || self.has_never_come_up()
            || self.quorum_without(member).after_removal().is_ok();
        let namespace = member.machine.namespace().unwrap_or_default();
        is_safe.then(|| format!("kubectl -n {namespace} delete machine {}", member.name()))
    }

    /// Whether the control plane is known never to have answered. A restore or a move loses the
    /// status that says so, which is why each VM must have been cloned for its present object.
    pub fn has_never_come_up(&self) -> bool {
        let is_untried = |member: &Member| {
            let is_own_clone = |vm: &VSphereVM| {
                VmRecord::of(vm).is_ok_and(|record| {
                    let was_cloned_here =
                        record.template.is_some() && !record.copied && !record.is_inherited(vm);
                    was_cloned_here || record.stage == Stage::NotAttempted
                })
            };
            member.machine.status.node_ref.is_none()
                && member.vm.as_deref().map_or(member.bios_uuid.is_none(), is_own_clone)
        };
        !self.cluster.status.initialization.control_plane_initialized
            && self.members.iter().all(is_untried)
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
        is_frozen(&*self.machine)
            || self.vsphere_machine.as_deref().is_some_and(is_frozen)
            || self.vm.as_deref().is_some_and(is_frozen)
    }

    /// Whether someone has deleted the objects below its Machine, and may have meant its VM.
    fn is_leaving(&self) -> bool {
        self.vm.as_deref().is_some_and(|vm| {
            let is_kept = vm
                .condition(conditions::VM_KEPT)
                .is_some_and(|kept| kept.has_reason(Reason::MachineExists));
            (capi::is_deleting(vm)
                || self.vsphere_machine.as_deref().is_some_and(capi::is_deleting))
                && !is_kept
        })
    }

    /// Whether it is a worker's ghost with no trace of a VM. A MachineSet whose cache lags can take
    /// a new Machine's VSphereMachine for an orphan, and delete it.
    pub fn is_empty_ghost(&self) -> bool {
        let has_trace = self.vm.is_some()
            || self.machine.spec.provider_id.is_some()
            || self.machine.status.node_ref.is_some();
        self.ghost && !has_trace && !self.is_control_plane()
    }

    pub fn is_provisioned(&self) -> bool {
        self.vm.as_deref().is_some_and(|vm| {
            VmRecord::of(vm).is_ok_and(|record| record.stage == Stage::Provisioned)
        })
    }

    /// When its guest last booted. Without a time from vCenter, the object's age is the best bound.
    pub fn boot_time(&self) -> Option<Timestamp> {
        self.vm_state.guest()?.boot_time.or(self
            .vm
            .as_ref()?
            .creation_timestamp()
            .map(|time| time.0))
    }

    pub fn is_running(&self) -> bool {
        !self.is_deleting() && self.vm_state.guest().is_some_and(|guest| guest.powered_on)
    }

    /// Cluster API's view lags, so the VM must be seen running too.
    pub fn is_healthy(&self) -> bool {
        self.is_running()
            && !self.is_leaving()
            && self.remediation.is_none()
            && self.machine.condition_is(Machine::READY, ConditionStatus::True)
            && self
                .machine
                .condition(Machine::ETCD_MEMBER_HEALTHY)
                .is_none_or(|etcd| etcd.status == ConditionStatus::True)
    }
}
