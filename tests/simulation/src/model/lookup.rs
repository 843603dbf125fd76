//! The gateway's four answers, by the rules of `lookup.proto`.

use std::collections::BTreeSet;

use mooring_proto::v1::{
    Absent, Ambiguous, Destroyed, ErrorReason, LookupVirtualMachineRequest, Missing, Present,
    Problem, Unknown, VmIdentity, absent::Evidence, lookup_virtual_machine_response::Answer,
    missing::Doubt,
};
use uuid::Uuid;

use super::{
    Host, Model, Vm, VmId,
    gateway::{Departure, Fate, RECENT_TASKS},
};
use crate::event_queue::HOUR;

#[derive(Debug)]
pub enum Judgement {
    Present(VmId),
    Destroyed,
    Missing(BTreeSet<Doubt>),
    Unknown(ErrorReason),
    Ambiguous(Vec<VmId>),
}

/// The UUIDs that a request gives.
#[derive(Clone, Copy)]
pub struct Uuids {
    pub bios: Option<Uuid>,
    pub instance: Option<Uuid>,
}

impl Uuids {
    pub fn of(identity: &VmIdentity) -> Self {
        let (bios, instance) = (&identity.bios_uuid, &identity.instance_uuid);
        Self { bios: bios.parse().ok(), instance: instance.parse().ok() }
    }

    pub fn all_in(self, vm: &Vm) -> bool {
        self.bios.is_none_or(|uuid| uuid == vm.bios)
            && self.instance.is_none_or(|uuid| uuid == vm.instance)
    }

    fn any_in(self, vm: &Vm) -> bool {
        self.bios == Some(vm.bios) || self.instance == Some(vm.instance)
    }
}

impl Model {
    pub fn judge(&self, request: &LookupVirtualMachineRequest) -> Judgement {
        if let Err(problem) = self.gateway_trouble() {
            return Judgement::Unknown(problem.reason());
        }
        let identity = request.identity.clone().unwrap_or_default();
        let (uuids, hint) = (Uuids::of(&identity), identity.reference.as_str());
        let sharing = self.gateway.inventory.keys().filter(|&&id| uuids.any_in(&self.vcenter[id]));
        let (full, partial): (Vec<VmId>, Vec<VmId>) =
            sharing.partition(|&&id| uuids.all_in(&self.vcenter[id]));
        let departures: Vec<_> = (self.gateway.departures.iter())
            .filter(|&(&id, _)| uuids.all_in(&self.vcenter[id]))
            .map(|(_, gone)| gone)
            .filter(|gone| gone.fate != Fate::Destroyed || self.now() < gone.settled_at + HOUR)
            .collect();
        let is_destroyed = |gone: &&Departure| gone.fate == Fate::Destroyed;
        let original_destroyed =
            departures.iter().any(|gone| gone.reference == hint && is_destroyed(gone));

        let found = match full[..] {
            _ if original_destroyed => None,
            [] => None,
            [only] => Some(only),
            _ => match full.iter().find(|&&id| self.vcenter[id].reference == hint) {
                None => return Judgement::Ambiguous(full),
                hinted => hinted.copied(),
            },
        };
        if self.may_be_cloning(uuids, request, found) {
            return Judgement::Unknown(ErrorReason::ClonePending);
        }
        match found {
            Some(id) if self.vcenter.hosts[self.vcenter[id].host] == Host::Connected => {
                Judgement::Present(id)
            }
            Some(_) => Judgement::Unknown(ErrorReason::VmInaccessible),
            None if original_destroyed => Judgement::Destroyed,
            None if !departures.is_empty() && departures.iter().all(is_destroyed) => {
                Judgement::Destroyed
            }
            None if departures.iter().any(|gone| self.now() < gone.settled_at) => {
                Judgement::Unknown(ErrorReason::InventoryNotCurrent)
            }
            None if !partial.is_empty() => Judgement::Ambiguous(partial),
            None => self.prove_absence(request, hint, &departures),
        }
    }

    /// A task names only its template, so one that this gateway did not start could be any clone.
    fn may_be_cloning(
        &self,
        uuids: Uuids,
        request: &LookupVirtualMachineRequest,
        found: Option<VmId>,
    ) -> bool {
        let is_unexplained = |task| self.gateway.operations.iter().all(|op| op.task != Some(task));
        self.latest_operation(uuids).is_some_and(|operation| operation.is_cloning())
            || !request.pending_clone_template.is_empty()
                && found.is_none_or(|id| self.vcenter[id].booted_at.is_none())
                && self.vcenter.clones_under_way().any(|(task, _)| is_unexplained(task))
    }

    fn prove_absence(
        &self,
        request: &LookupVirtualMachineRequest,
        hint: &str,
        departures: &[&Departure],
    ) -> Judgement {
        let is_probed = |vm: &&Vm| {
            vm.reference == hint || departures.iter().any(|gone| gone.reference == vm.reference)
        };
        let mut probed = self.vcenter.vms.iter().filter(is_probed);
        if probed.clone().any(|vm| self.refuses_reads(vm)) {
            return Judgement::Unknown(ErrorReason::PermissionDenied);
        }
        let hosts = departures.iter().map(|gone| gone.host);
        let hosts = hosts.chain(request.last_host_reference.parse().ok());
        let mut doubts: BTreeSet<_> = hosts
            .filter_map(|host| match self.vcenter.hosts[host] {
                Host::Connected => None,
                Host::Disconnected => Some(Doubt::HostNotConnected),
                Host::Removed => Some(Doubt::HostGone),
            })
            .collect();
        if departures.iter().any(|gone| gone.fate == Fate::Unregistered) {
            doubts.insert(Doubt::Unregistered);
        }
        let has_recent_task = |vm: &Vm| {
            vm.destroyed_by_task && vm.destroyed_at.is_some_and(|at| self.now() < at + RECENT_TASKS)
        };
        match doubts.is_empty() && departures.is_empty() && probed.any(has_recent_task) {
            true => Judgement::Destroyed,
            false => Judgement::Missing(doubts),
        }
    }

    /// Whether the VM's reference answers "no permission", and not "object not found".
    pub fn refuses_reads(&self, vm: &Vm) -> bool {
        vm.hidden && vm.exists() && !vm.unregistered && self.vcenter.hosts[vm.host] != Host::Removed
    }

    pub fn answer(&self, judgement: Judgement) -> Answer {
        let seen = |id: VmId| self.gateway.inventory[&id].clone();
        let absent = |evidence| Answer::Absent(Absent { evidence: Some(evidence) });
        match judgement {
            Judgement::Present(id) => {
                Answer::Present(Present { vm: Some(seen(id)), conflicts: vec![] })
            }
            Judgement::Destroyed => absent(Evidence::Destroyed(Destroyed::default())),
            Judgement::Missing(doubts) => absent(Evidence::Missing(Missing {
                doubts: doubts.into_iter().map(i32::from).collect(),
            })),
            Judgement::Unknown(reason) => Answer::Unknown(Unknown {
                cause: Some(Problem::new(reason, reason.wire_name())),
                last_known: None,
            }),
            Judgement::Ambiguous(ids) => {
                Answer::Ambiguous(Ambiguous { candidates: ids.into_iter().map(seen).collect() })
            }
        }
    }

    /// The one VM that a change or a diagnosis is for.
    pub fn resolve(&self, identity: Option<VmIdentity>) -> Result<VmId, Problem> {
        let reason =
            match self.judge(&LookupVirtualMachineRequest { identity, ..Default::default() }) {
                Judgement::Present(id) => return Ok(id),
                Judgement::Destroyed | Judgement::Missing(_) => ErrorReason::VmNotFound,
                Judgement::Ambiguous(_) => ErrorReason::VmAmbiguous,
                Judgement::Unknown(reason) => reason,
            };
        Err(Problem::new(reason, reason.wire_name()))
    }
}
