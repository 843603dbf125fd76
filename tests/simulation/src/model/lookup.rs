//! Runs the gateway's real lookup, and answers its probes from the model's vCenter.

use mooring_proto::v1::{
    ErrorReason, LookupVirtualMachineRequest, LookupVirtualMachineResponse, Problem, Unknown,
    VirtualMachine, VmIdentity, lookup_virtual_machine_response::Answer,
};
use vcenter_gateway::{
    identity::{Identity, Uuids},
    lookup::{Finding, Findings, Probe, Question, Verdict, judge, present},
};

use super::{Model, VCENTER, VCenter, Vm, VmId};
use crate::event_queue::instant;

impl Model {
    pub fn look_up(
        &mut self,
        request: &LookupVirtualMachineRequest,
    ) -> Result<LookupVirtualMachineResponse, Problem> {
        let question = Question::parse(request, instant(self.now()))?;
        let (uuids, answer) = (question.identity.uuids, self.answer(&question));
        if !self.process.reconcile.is_drills {
            self.witness_lookup(uuids, &answer);
        }
        let epoch = self.gateway.current.then(|| self.gateway.epoch.to_string());
        Ok(LookupVirtualMachineResponse {
            answer: Some(answer),
            latest_operation: self.latest_operation(uuids).map(|op| op.status.clone()),
            vcenter_instance_uuid: VCENTER.into(),
            inventory_epoch: epoch.unwrap_or_default(),
        })
    }

    /// The one VM that a change or a diagnosis is for.
    pub fn resolve(&mut self, identity: Option<VmIdentity>) -> Result<VmId, Problem> {
        let identity = Identity::parse(identity.as_ref())?;
        let found = present(Some(self.answer(&identity.clone().into())), &identity)?;
        let id = self.vcenter.vms.iter().position(|vm| vm.reference == found.reference);
        Ok(id.expect("the inventory lists only what vCenter has"))
    }

    pub fn get_vm(&self, name: &str) -> Result<VirtualMachine, Problem> {
        self.gateway_trouble()?;
        let (inventory, reference) =
            (&self.gateway.inventory, name.rsplit('/').next().unwrap_or_default());
        inventory
            .vm(reference)
            .map(|vm| inventory.render(vm))
            .ok_or_else(|| Problem::new(ErrorReason::VmNotFound, name))
    }

    pub fn marked_vms(&self) -> Result<Vec<VirtualMachine>, Problem> {
        self.gateway_trouble()?;
        let inventory = &self.gateway.inventory;
        Ok(inventory.vms().filter(|vm| vm.mark.is_some()).map(|vm| inventory.render(vm)).collect())
    }

    fn answer(&mut self, question: &Question) -> Answer {
        let unknown = |cause| Answer::Unknown(Unknown { cause: Some(cause), last_known: None });
        if let Err(cause) = self.gateway_trouble() {
            return unknown(cause);
        }
        if self.latest_operation(question.identity.uuids).is_some_and(|op| op.is_cloning()) {
            return unknown(Problem::new(ErrorReason::ClonePending, "the VM is being cloned"));
        }
        self.catch_up();
        let mut findings = Findings::new();
        loop {
            match judge(&self.gateway.inventory, question, &findings) {
                Verdict::Answer(answer) => return answer,
                Verdict::Needs(probes) => {
                    for probe in probes {
                        let finding = self.vcenter.probe(&probe);
                        assert!(findings.insert(probe, finding).is_none(), "a probe is run once");
                    }
                }
            }
        }
    }
}

impl VCenter {
    fn probe(&self, probe: &Probe) -> Finding {
        let denied =
            || Finding::Failed(Problem::new(ErrorReason::PermissionDenied, "no permission"));
        match probe {
            Probe::ByInstanceUuid(uuid) => self.search(|vm| vm.instance == *uuid),
            Probe::ByBiosUuid(uuid) => self.search(|vm| vm.bios == *uuid),
            Probe::Folder(_) if self.folder_hidden => denied(),
            Probe::Folder(_) => Finding::Exists(Uuids::default()),
            Probe::Vm(reference) => match self.vms.iter().find(|vm| vm.reference == *reference) {
                Some(vm) if self.refuses_reads(vm) => denied(),
                Some(vm) if vm.is_listed() => {
                    unreachable!("{reference} is probed, though the inventory has it")
                }
                _ => Finding::NotFound,
            },
        }
    }

    /// A search passes over the VMs that we may not see, and those that vCenter cannot read.
    fn search(&self, matches: impl Fn(&Vm) -> bool) -> Finding {
        let found = self.vms.iter().filter(|vm| vm.is_listed() && !vm.inaccessible && matches(vm));
        Finding::Matches(found.map(|vm| vm.reference.clone()).collect())
    }
}
