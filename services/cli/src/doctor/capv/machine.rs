//! One machine of CAPV's. Its conditions can be hours behind, so vCenter's answer comes first.

use cluster_api_reconciler::rules::{
    adoption::Adopter,
    disks::accounted_for,
    guest_network::{Offline, offline},
    replacement::{Objection, objection},
};
use kube::ResourceExt;
use mooring_api::{
    defaults::OWNER_NAME,
    external::capv,
    status::{conditions::HasConditions, reason::Reason, wait::Wait},
    stored::{annotations, policy::Policy},
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    ErrorReason, VirtualMachine, lookup_virtual_machine_response::Answer,
    virtual_machine::PowerState,
};

use super::reported;
use crate::{
    doctor::{
        finding::{Clock, Finding, Source},
        forecast::Forecast,
        observe::Observation,
        report::{is_ready, vm_state},
    },
    kubernetes::{Family, Group, title},
};

struct MachineCheck<'a> {
    group: &'a Group<'a>,
    family: &'a Family<'a>,
    seen: &'a Observation,
}

pub fn findings(group: &Group, family: &Family, seen: &Observation, clock: Clock) -> Vec<Finding> {
    let check = MachineCheck { group, family, seen };
    let mut findings = check.conditions(clock);
    if let Some(server) = group.other_server(family) {
        findings.push(check.elsewhere(server));
    }
    if family.is_ghost() && !family.is_deleting() {
        findings.push(
            check.trouble(Reason::GhostMachine, "Its VSphereMachine is gone").after_switch(
                "Its VM is watched by provider id, and destroyed only when the Machine is deleted",
            ),
        );
    }
    findings.extend(seen.vm_of(family).into_iter().flat_map(|answer| check.judge(answer)));
    findings
}

impl MachineCheck<'_> {
    fn trouble(&self, reason: Reason, what: impl Into<String>) -> Finding {
        Finding::new(&self.family.title(), Source::Doctor, reason, Wait::on(what))
    }

    fn note(&self, reason: Reason, what: impl Into<String>) -> Finding {
        Finding::note(&self.family.title(), reason, what)
    }

    /// The VSphereMachine speaks for itself until there is a VSphereVM.
    fn conditions(&self, clock: Clock) -> Vec<Finding> {
        let own = self.family.vm().map(HasConditions::conditions);
        let all = own.or(self.family.vsphere_machine.map(HasConditions::conditions));
        let mut findings = reported(&self.family.title(), all.unwrap_or_default(), clock);
        for finding in
            findings.iter_mut().filter(|finding| finding.reason == Reason::TaskFailed.as_str())
        {
            if let Some(fault) = self.family.vm().and_then(fault) {
                finding.wait = Wait::on(fault);
            }
        }
        findings
    }

    fn elsewhere(&self, server: &str) -> Finding {
        let what = format!("Its server is {server:?}, which is not its cluster's");
        match self.family.machine.and_then(|machine| machine.spec.failure_domain.as_ref()) {
            Some(zone) => self.note(Reason::OtherServer, what).after_switch(format!(
                "It is looked after if that is the server of its zone {zone}. Its VM was not checked"
            )),
            None => self.trouble(Reason::OtherServer, what).after_switch(
                "The cluster's credentials are not sent there, so its VM is neither watched nor deleted",
            ),
        }
    }

    fn judge(&self, answer: &Answer) -> Vec<Finding> {
        let has_run = self.family.bios_uuid().is_some();
        let finding = match answer {
            Answer::Present(present) => return self.identify(present.vm.as_slice()),
            Answer::Ambiguous(ambiguous) => return self.identify(&ambiguous.candidates),
            Answer::Absent(_) if has_run => self.gone(answer),
            Answer::Absent(_) if self.family.is_deleting() => {
                self.note(Reason::NoVM, "It has no VM").after_switch("The deletion ends")
            }
            Answer::Absent(_) => self.note(Reason::NoVM, "It has no VM yet").after_switch(
                "One is cloned. A VM that only has its name is reported, where CAPV would adopt it",
            ),
            Answer::Unknown(unknown) => match unknown.cause.as_ref().map(|cause| cause.reason()) {
                Some(ErrorReason::ClonePending) => self
                    .note(Reason::Cloning, "A clone that may be its VM is running")
                    .after_switch("It waits for that clone, and goes on from there"),
                Some(ErrorReason::VmInaccessible) => self
                    .trouble(Reason::Inaccessible, "vCenter cannot read its VM")
                    .after_switch("It is left alone. A deletion waits until the VM can be read, or until you run `mooring abandon`"),
                _ => return vec![],
            },
        };
        vec![finding]
    }

    /// CAPV goes by the BIOS UUID alone, which copies share.
    fn identify(&self, candidates: &[VirtualMachine]) -> Vec<Finding> {
        let Family { machine, vsphere_machine, .. } = *self.family;
        let own_vm = match (self.family.vm(), candidates) {
            (Some(vm), _) => Adopter { vm, vsphere_machine, machine, owner_name: OWNER_NAME }
                .own_vm(candidates.iter()),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        if let Some(found) = own_vm {
            return self.running(found).into_iter().chain(self.surplus_disks(found)).collect();
        }
        let describe = |vm: &VirtualMachine| format!("{} ({})", vm.display_name, vm.reference);
        let names = candidates.iter().map(describe).collect::<Vec<_>>().join(", ");
        let what = format!(
            "Its VM cannot be told for sure by its instance UUID or its name. These have its BIOS UUID: {names}"
        );
        vec![self.trouble(Reason::VMUncertain, what).after_switch(
            "None of them is changed or deleted until only the right one has the VSphereVM's name",
        )]
    }

    fn gone(&self, answer: &Answer) -> Finding {
        let finding = self.trouble(Reason::VMNotFound, format!("Its VM is {}", vm_state(answer)));
        let is_node_ready = self.seen.node_of(self.family).is_some_and(is_ready);
        match Forecast::of(Some(answer), is_node_ready) {
            Forecast::InDoubt => finding
                .after_switch("It is reported and not acted on, since it may be running elsewhere"),
            Forecast::NodeAlive => {
                finding.after_switch("It is not acted on while its Node renews its Lease")
            }
            _ if self.family.is_deleting() => {
                finding.after_switch("The deletion ends, with no wait for a drain")
            }
            _ => finding.after_switch(TURNS_NOT_READY).under_replace(self.replacement()),
        }
    }

    fn replacement(&self) -> &'static str {
        let Some(machine) = self.family.machine else { return "It has no Machine to replace" };
        match objection(machine, self.group.cluster) {
            Some(Objection::Skipped) => {
                "The Machine is kept, since it is annotated to skip remediation"
            }
            Some(Objection::NoOwner(_)) => "The Machine is kept, since no owner would make another",
            None if machine.is_control_plane() => {
                "The Machine is replaced, if enough of the control plane is healthy"
            }
            None => "The Machine is replaced, within its health check's limits",
        }
    }

    fn running(&self, found: &VirtualMachine) -> Option<Finding> {
        let (own, vm) = (self.group.vsphere_cluster?, self.family.vm()?);
        if self.family.is_deleting() {
            let finding =
                self.note(Reason::VMRemains, "It is being deleted, and its VM still exists");
            return Some(finding.after_switch("The deletion goes on. Attached volumes are kept"));
        }
        if vm.spec.bios_uuid.is_none() || capv::is_booting(vm) {
            let finding = self.note(Reason::Starting, "Its VM exists, and has had no address yet");
            return Some(finding.after_switch("Provisioning goes on with that VM"));
        }
        if found.power_state() != PowerState::On {
            let mut finding = self
                .note(Reason::PoweredOff, "Its VM is not running. CAPV powers on a VM that is off");
            if Policy::of(own).keep_powered_on {
                return Some(finding.after_switch("It is powered on too"));
            }
            let (namespace, key) = (&self.group.namespace, annotations::POWER_ON);
            let annotate = format!("kubectl -n {namespace} annotate --overwrite {}", title(own));
            finding.wait = finding.wait.command(format!("{annotate} {key}=always"));
            return Some(finding.after_switch(format!(
                "It is left off, unless you run the command. {TURNS_NOT_READY}"
            )));
        }
        if offline(found)? == Offline::ToolsSilent {
            let finding =
                self.note(Reason::ToolsSilent, "VMware Tools is not running in its guest");
            return Some(finding.after_switch("That is reported. The machine stays Ready"));
        }

        let finding = self.trouble(Reason::AddressesLost, "Its guest has no address");
        let finding = finding.after_switch(format!(
            "{TURNS_NOT_READY}, unless other VMs on its network have none either"
        ));
        Some(if self.family.machine.is_some_and(|machine| machine.is_control_plane()) {
            finding.under_replace("It is restarted if the workload API is unreachable")
        } else {
            finding
        })
    }

    fn surplus_disks(&self, found: &VirtualMachine) -> Option<Finding> {
        let vm = self.family.vm().filter(|_| found.mark.is_none())?;
        let (has, listed) =
            (found.disks.iter().filter(|disk| !disk.foreign).count(), vm.spec.vm.disk_count());
        let what =
            format!("Its VM has {has} disks, and the spec of {} lists {listed}", vm.name_any());
        let own = accounted_for(&vm.spec.vm, found);
        let keeps_some = found.disks.iter().any(|disk| !disk.foreign && !own.contains(&disk.key));
        keeps_some.then(|| {
            self.note(Reason::UnlistedDisks, what).after_switch(
                "The others could be volumes, so their files are kept when the VM is deleted",
            )
        })
    }
}

const TURNS_NOT_READY: &str =
    "The machine turns not Ready, which a health check on InfrastructureReady acts on";

/// CAPV puts vCenter's words only in the older form of its condition.
fn fault(vm: &VSphereVM) -> Option<&str> {
    let older = &vm.status.as_ref()?.deprecated.as_ref()?.v1beta1.as_ref()?.conditions;
    let provisioned = older.iter().find(|condition| condition.type_ == "VMProvisioned")?;
    provisioned.message.as_deref()
}
