//! Turns a situation and its step into the VSphereVM's status.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, Editor, HasConditions},
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::{annotations, vm_record::Stage},
    v1beta2::{CloneMode, ConditionStatus, Deprecated, NetworkStatus, VSphereVM, VSphereVMStatus},
};
use mooring_proto::v1::VirtualMachine;

use super::{
    drift::{self, Drift},
    guest::{self, Trouble},
    phases::{keeper, start},
    situation::Situation,
    spec::hardware,
    step::{Progress, Step},
};
use crate::{
    rules::{
        absence::{Gone, Verdict},
        guest_network,
        permit::Intent,
    },
    runtime::{status_debounce::Debounced, time::clock},
};

/// The object with its new status, and the wait that the status tells of, if that is all its news.
pub fn describe(
    situation: &Situation,
    step: &Step,
    trouble: Option<&Trouble>,
    drift: Option<&Drift>,
) -> (VSphereVM, Option<Debounced>) {
    let mut vm = situation.vm.clone();
    let was_paused = vm
        .condition(conditions::PAUSED)
        .is_some_and(|paused| paused.status == ConditionStatus::True);
    vm.edit_conditions(situation.now).set_paused(situation.is_paused());
    if situation.is_paused() || capi::is_moving(situation.vm) {
        return (vm, None);
    }

    let mut conditions = vm.edit_conditions(situation.now);
    // The VSphereCluster reports on vCenter. CAPV's copy here would never be brought up to date.
    conditions.remove(conditions::VCENTER_AVAILABLE);
    // Repair writes these of a Machine, and has none here to take them back for.
    if situation.seen.family.machine.is_none() {
        conditions.remove(conditions::BLOCKS_MAINTENANCE);
        conditions.remove(conditions::DELETION_BLOCKED);
        conditions.remove(conditions::REPAIR_PENDING);
    }
    let doubt = describe_location(&mut conditions, situation);
    describe_deletion(&mut conditions, situation, step);
    describe_pci_devices(&mut conditions, situation);
    describe_claims(&mut conditions, situation);
    describe_question(&mut conditions, situation);
    drift::describe(&mut conditions, situation, drift);
    match trouble {
        Some(trouble) => {
            // A restart is timed from the transition, so each trouble gets its own.
            if conditions
                .get(conditions::GUEST_NETWORK_HEALTHY)
                .is_some_and(|old| !old.has_reason(trouble.reason))
            {
                conditions.remove(conditions::GUEST_NETWORK_HEALTHY);
            }
            conditions.set(
                conditions::GUEST_NETWORK_HEALTHY,
                ConditionStatus::False,
                trouble.reason,
                guest::message(situation, trouble),
            );
        }
        None if matches!(situation.verdict, Verdict::Present(..) | Verdict::Gone(_)) => {
            conditions.remove(conditions::GUEST_NETWORK_HEALTHY);
        }
        None => {}
    }
    let wait = match &step.progress {
        Progress::Unchanged => Some(doubt.map_or(Debounced::Details, Debounced::Wait)),
        Progress::Provisioned => {
            conditions.set(
                conditions::VM_PROVISIONED,
                ConditionStatus::True,
                Reason::Provisioned,
                "",
            );
            trouble.map(|trouble| Debounced::Wait(trouble.reason))
        }
        Progress::Waiting(reason, wait) => {
            conditions.set(conditions::VM_PROVISIONED, ConditionStatus::False, *reason, wait);
            Some(Debounced::Wait(*reason))
        }
        Progress::ShuttingDown(wait) => {
            conditions.set(
                conditions::VM_PROVISIONED,
                ConditionStatus::False,
                Reason::Deleting,
                wait,
            );
            Some(Debounced::Wait(Reason::Deleting))
        }
        Progress::Failed(reason, wait) => {
            conditions.set(conditions::VM_PROVISIONED, ConditionStatus::False, *reason, wait);
            None
        }
    };
    conditions.summarize_machine();

    let status = vm.status.get_or_insert_default();
    describe_vm(status, situation, step);
    Deprecated::refresh(&mut status.deprecated, &status.conditions);
    let wait = match (&situation.intent, doubt) {
        (_, Some(Reason::RecordUnreadable | Reason::VMRefused | Reason::Contested)) => None,
        // Cluster API deletes the VSphereMachine a moment before it says so on the Machine.
        (Some(Intent::Kept(Reason::WaitingForMachine, _)), _) => {
            Some(Debounced::Wait(Reason::WaitingForMachine))
        }
        _ => wait,
    };
    (vm, wait.filter(|_| !was_paused))
}

/// News of a trouble waits until it has lasted, and must not hold back the news that the machine is ready.
pub fn can_follow(vm: &VSphereVM, step: &Step, trouble: &Trouble) -> bool {
    let provisioned = vm.condition(conditions::VM_PROVISIONED);
    step.progress == Progress::Provisioned
        && provisioned.is_none_or(|old| old.status != ConditionStatus::True)
        && vm.condition(conditions::GUEST_NETWORK_HEALTHY).is_none()
        && trouble.reason != Reason::AddressesLost
}

/// The object with a status that says why what it leaves could not be recorded.
pub fn unrecorded(vm: &VSphereVM, why: &str, now: Timestamp) -> VSphereVM {
    let (namespace, name) = (vm.namespace().unwrap_or_default(), vm.name_any());
    let wait = Wait::on(format!(
        "This deletion leaves something in vCenter, and that could not be recorded: {why}. The command lets it finish with no record"
    ));
    let mut reported = vm.clone();
    let mut conditions = reported.edit_conditions(now);
    conditions.set(
        conditions::VM_PROVISIONED,
        ConditionStatus::False,
        Reason::DeletionFailed,
        wait.command(format!("mooring abandon -n {namespace} {name}")),
    );
    conditions.summarize_machine();
    reported
}

pub fn unreadable_record(situation: &Situation, error: &str) -> Wait {
    let (namespace, name) = (situation.vm.namespace().unwrap_or_default(), situation.vm.name_any());
    let what = format!(
        "The annotation {} cannot be read ({error}), so the VM is neither watched nor changed. If a later release wrote it, return to that release. Without the annotation, the VM is found again by its BIOS UUID, and the list of its own disks is lost",
        annotations::VM_RECORD
    );
    Wait::on(what).command(format!(
        "kubectl -n {namespace} annotate vspherevm {name} {}-",
        annotations::VM_RECORD
    ))
}

/// Says why a VM that existed cannot be located, with no effect on `Ready`. Returns the reason.
fn describe_location(conditions: &mut Editor, situation: &Situation) -> Option<Reason> {
    let (reason, wait) = match (&situation.verdict, situation.held_because()) {
        // The deletion says why it waits. `mooring abandon --host` goes by this condition.
        _ if situation.is_tearing_down() && situation.stranding().is_none() => {
            (None, Wait::default())
        }
        _ if let Err(error) = &situation.seen.record => {
            (Some(Reason::RecordUnreadable), unreadable_record(situation, error))
        }
        _ if let Some((reason, wait)) = keeper::doubt(situation) => (Some(reason), wait),
        _ if situation.record.stage < Stage::Cloned => (None, Wait::default()),
        (Verdict::VCenterUnavailable(_), _) => return None,
        (Verdict::Gone(_), Some(why)) => {
            let what = format!("{}. That is not acted on, because {why}", Gone::Missing.describe());
            let namespace = situation.vm.metadata.namespace.as_deref();
            let command = situation
                .seen
                .family
                .machine
                .as_ref()
                .map(|_| release_command(namespace, &situation.machine_name()));
            (Some(Reason::Braked), Wait { command, ..Wait::on(what) })
        }
        (Verdict::Suspect { reason, why, until }, _) => {
            let next = until
                .map(|at| format!("It counts as gone at {}, unless its Node is alive", clock(at)));
            (Some(*reason), Wait { next, ..Wait::on(why) })
        }
        (Verdict::Unknown { reason, why }, _) => (Some(*reason), Wait::on(why)),
        (Verdict::Present(..) | Verdict::Gone(_) | Verdict::NotLookedUp, _) => {
            (None, Wait::default())
        }
    };
    match reason {
        Some(reason) => {
            conditions.set(conditions::VM_LOCATED, ConditionStatus::Unknown, reason, wait)
        }
        None => conditions.remove(conditions::VM_LOCATED),
    }
    reason
}

/// Devices are added only to a VM that is about to start for the first time.
fn describe_pci_devices(conditions: &mut Editor, situation: &Situation) {
    let Some(found) = situation.found() else { return };
    let wanted = hardware::prerequisites(&situation.vm.spec.vm);
    let missing: Vec<_> =
        wanted.missing_pci_devices(&found.pci_devices).iter().map(ToString::to_string).collect();
    if missing.is_empty() || !start::is_on(found) && !situation.has_been_ready() {
        return conditions.remove(conditions::PCI_DEVICES_DETACHED);
    }
    let what = format!(
        "The VM lacks these of spec.pciDevices: {}. Add them in vCenter, or replace the Machine",
        missing.join(", ")
    );
    conditions.set(
        conditions::PCI_DEVICES_DETACHED,
        ConditionStatus::False,
        Reason::NotFound,
        Wait::on(what),
    );
}

fn describe_question(conditions: &mut Editor, situation: &Situation) {
    match situation.found().and_then(|found| Some((&found.reference, found.question.as_ref()?))) {
        Some((reference, question)) => {
            let wait = Wait::on(format!(
                "The VM is halted on the question {question}. Give your answer in place of KEY"
            ));
            let wait = wait
                .command(format!("govc vm.question -vm VirtualMachine:{reference} -answer KEY"));
            conditions.set(
                conditions::QUESTION_PENDING,
                ConditionStatus::True,
                Reason::QuestionPending,
                wait,
            );
        }
        None if matches!(situation.verdict, Verdict::Present(..) | Verdict::Gone(_)) => {
            conditions.remove(conditions::QUESTION_PENDING)
        }
        None => {}
    }
}

fn describe_claims(conditions: &mut Editor, situation: &Situation) {
    let (claims, type_) = (&situation.seen.claims, conditions::CLAIMS_FULFILLED);
    let mut addresses = situation.record.first_addresses.clone();
    addresses.extend(situation.found().map(guest_network::addresses).unwrap_or_default());
    let mismatch =
        claims.mismatch(&addresses).filter(|_| situation.record.stage == Stage::Provisioned);
    match claims.apply(&situation.vm.spec.vm.network).and_then(|_| mismatch.map_or(Ok(()), Err)) {
        _ if claims.slots.is_empty() => conditions.remove(type_),
        _ if capi::is_deleting(situation.vm) => {}
        Ok(()) => conditions.set(type_, ConditionStatus::True, Reason::Fulfilled, ""),
        Err(shortfall) => {
            conditions.set(type_, ConditionStatus::False, shortfall.reason, shortfall.wait)
        }
    }
}

/// Whether nothing would ever delete the object.
fn is_ownerless(situation: &Situation) -> bool {
    let (vm, family) = (situation.vm, &situation.seen.family);
    !capi::is_deleting(vm)
        && vm.owner_references().is_empty()
        && family.machine.is_none()
        && family.vsphere_machine.is_none()
}

fn describe_deletion(conditions: &mut Editor, situation: &Situation, step: &Step) {
    if let Some(Intent::Kept(reason, wait)) = &situation.intent {
        conditions.set(conditions::VM_KEPT, ConditionStatus::True, *reason, wait);
    } else if is_ownerless(situation) {
        let what = "This object has no Machine and no VSphereMachine, as during a restore, so its VM is kept. If you delete it, the VM is destroyed, unless the object has never had a Machine in this management cluster";
        let (namespace, name) =
            (situation.vm.namespace().unwrap_or_default(), situation.vm.name_any());
        let wait =
            Wait::on(what).command(format!("kubectl -n {namespace} delete vspherevm {name}"));
        conditions.set(conditions::VM_KEPT, ConditionStatus::True, Reason::NoOwner, wait);
        conditions.remove(conditions::REPAIR_PENDING);
    } else {
        conditions.remove(conditions::VM_KEPT);
    }
    let asked = conditions.get(conditions::GUEST_SOFT_POWER_OFF).is_some();
    if let Progress::ShuttingDown(wait) = &step.progress {
        conditions.set(
            conditions::GUEST_SOFT_POWER_OFF,
            ConditionStatus::False,
            Reason::InProgress,
            &wait.what,
        );
    } else if asked && situation.found().is_some_and(|found| !start::is_on(found)) {
        conditions.set(
            conditions::GUEST_SOFT_POWER_OFF,
            ConditionStatus::True,
            Reason::Succeeded,
            "",
        );
    }
}

fn describe_vm(status: &mut VSphereVMStatus, situation: &Situation, step: &Step) {
    let Situation { seen, record, .. } = situation;
    if step.progress == Progress::Provisioned
        || record.stage == Stage::Provisioned && situation.found().is_some()
    {
        status.ready = Some(true);
    }
    if let Some(id) = seen.module.as_ref().filter(|id| seen.history.memberships.has_module(id)) {
        status.module_uuid = Some(id.clone());
    }
    if record.stage >= Stage::Cloned && record.template.is_some() {
        status.snapshot = record.snapshot.clone();
        status.clone_mode = Some(if record.snapshot.is_some() {
            CloneMode::LinkedClone
        } else {
            CloneMode::FullClone
        });
    }
    if !matches!(situation.verdict, Verdict::VCenterUnavailable(_)) {
        let task =
            seen.finding.active_operation().map(|operation| operation.task_reference.clone());
        status.task_ref = task.filter(|task| !task.is_empty());
        let failing = matches!(
            step.progress,
            Progress::Failed(
                Reason::TaskFailed | Reason::DatastoreFull | Reason::InsufficientResources,
                _
            )
        );
        status.retry_after = step.requeue_at.filter(|_| failing).map(conditions::whole_seconds);
    }
    match situation.verdict {
        _ if record.refused(situation.vm).is_some() => {}
        Verdict::Present(found, _) => describe_found(status, situation, found),
        Verdict::Gone(Gone::Destroyed { .. }) => {
            status.addresses.clear();
            status.network.clear();
        }
        _ => {}
    }
}

fn describe_found(status: &mut VSphereVMStatus, situation: &Situation, found: &VirtualMachine) {
    /// The schema's lists hold 128, and a machine's addresses end with its name.
    const LIST_LIMIT: usize = 127;
    let name = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    status.vm_ref = Some(format!("VirtualMachine:{}", found.reference));
    status.host = found.host.as_ref().and_then(|host| name(&host.name));
    // A control plane of one can have its machine's only address for its endpoint.
    let all = guest_network::addresses(found);
    let own = Some(guest::own_addresses(situation, all.clone())).filter(|own| !own.is_empty());
    status.addresses = own.unwrap_or(all).into_iter().take(LIST_LIMIT).collect();
    status.network = (found.nics.iter().filter(|nic| !nic.mac_address.is_empty()))
        .map(|nic| NetworkStatus {
            mac_addr: nic.mac_address.clone(),
            connected: Some(nic.connected),
            ip_addrs: nic.usable_addresses().into_iter().take(LIST_LIMIT).collect(),
            network_name: name(&nic.network_name),
        })
        .collect();
}
