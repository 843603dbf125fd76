//! What one machine waits for.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, DeletionPhase, Machine},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::{Wait, release_command},
    },
    stored::policy::{OnDrift, Policy},
    v1beta2::{Condition, ConditionStatus},
};
use mooring_proto::v1::lookup_virtual_machine_response::Answer;

use super::{
    finding::{Clock, Finding, Source},
    observe::Observation,
    report::vm_state,
};
use crate::{
    kubernetes::{Family, Group, title},
    version::Gap,
};

const WAITS: [&str; 8] = [
    conditions::BLOCKS_MAINTENANCE,
    conditions::QUESTION_PENDING,
    conditions::VM_PROVISIONED,
    conditions::VM_LOCATED,
    conditions::GUEST_NETWORK_HEALTHY,
    conditions::REPAIR_PENDING,
    conditions::DELETION_BLOCKED,
    conditions::VM_KEPT,
];

/// A VM is powered off before it is destroyed, and that is no news of its own.
const POWER_OFF_GRACE: Duration = Duration::from_secs(60);

pub fn findings(group: &Group, family: &Family, seen: &Observation, clock: Clock) -> Vec<Finding> {
    let subject = family.title();
    let mut findings = ours(family, &subject, clock);
    findings.extend(pause(family, &subject));
    if findings.is_empty() {
        findings.extend(
            unreported(family, &subject, seen.vm_of(family))
                .or_else(|| not_joined(group, family, clock)),
        );
    }
    let mut findings = add_capi_findings(findings, family, clock);
    // These explain no wait, so they come besides.
    if !family.is_deleting() {
        findings.extend(drift(group, family));
        findings.extend(other_version(family, seen));
    }
    findings
}

fn not_joined(group: &Group, family: &Family, clock: Clock) -> Option<Finding> {
    group.cluster.filter(|cluster| !cluster.spec.control_plane_ref.name.is_empty())?;
    family
        .machine
        .filter(|machine| machine.status.node_ref.is_none() && !capi::is_deleting(*machine))?;
    let ready = family
        .vsphere_machine?
        .condition(conditions::READY)
        .filter(|it| conditions::is_good(it))?;
    let wait = Wait::on("Its VM runs, and it has no Node yet. The console shows how far cloud-init and kubeadm have come")
        .then("It may yet join. If a MachineHealthCheck selects it, that replaces it after nodeStartupTimeoutSeconds")
        .command(format!("mooring vm screenshot {}", family.vm()?.name_any()));
    Some(
        Finding::new(&family.title(), Source::Doctor, Reason::NotJoined, wait)
            .since(ready.last_transition_time.0)
            .limited_by(clock),
    )
}

fn drift(group: &Group, family: &Family) -> Option<Finding> {
    let mut finding = Finding::of(&family.title(), trouble(family, conditions::VM_DRIFTED)?);
    // A snapshot slows a VM, and does not make it another.
    finding.needs_person = finding.reason != Reason::OldSnapshot.as_str();
    let is_replaced =
        group.vsphere_cluster.is_some_and(|own| Policy::of(own).drift == OnDrift::Replace)
            && family.machine.is_some_and(|machine| !machine.is_control_plane());
    if finding.needs_person && is_replaced {
        finding.wait.next =
            Some("Drifted workers are replaced one at a time, while all else is healthy".into());
    }
    Some(finding)
}

fn other_version(family: &Family, seen: &Observation) -> Option<Finding> {
    let wanted = family.machine?.spec.version.as_ref()?;
    let running = &seen.node_of(family)?.status.as_ref()?.node_info.as_ref()?.kubelet_version;
    let gap = Gap::between(running, wanted).filter(|&gap| gap != Gap::None)?;
    let what = format!(
        "It asks for Kubernetes {wanted}, and its kubelet is {running}. The kubelet comes with the image: \
         make a VSphereMachineTemplate with an image of {wanted}, and refer to that"
    );
    let finding = Finding::note(&family.title(), Reason::VersionMismatch, what);
    Some(Finding { needs_person: gap == Gap::Minor, ..finding })
}

/// Adds what Cluster API waits for, unless the provider's findings explain it.
pub fn add_capi_findings(
    mut findings: Vec<Finding>,
    family: &Family,
    clock: Clock,
) -> Vec<Finding> {
    match family.machine {
        Some(machine) if capi::is_deleting(machine) => {
            findings.extend(deletion(machine, family, &findings, clock))
        }
        Some(machine) if findings.is_empty() => findings.extend(not_ready(machine, clock)),
        _ => {}
    }
    findings
}

/// The VSphereMachine mirrors the VSphereVM, and speaks for itself while there is none.
fn trouble<'a>(family: &Family<'a>, type_: &str) -> Option<&'a Condition> {
    let own = family.vms.iter().find_map(|vm| vm.condition(type_));
    own.or_else(|| family.vsphere_machine?.condition(type_)).filter(|c| !conditions::is_good(c))
}

fn deleted_at(machine: &Machine) -> Option<Timestamp> {
    machine.metadata.deletion_timestamp.as_ref().map(|time| time.0)
}

fn ours(family: &Family, subject: &str, clock: Clock) -> Vec<Finding> {
    let repair =
        trouble(family, conditions::REPAIR_PENDING).and_then(|c| Wait::parse(&c.message).next);
    let is_in_hand = repair.is_some() || family.is_deleting();
    let explain = |condition: &Condition| {
        let finding = Finding::of(subject, condition);
        // These only state the damage. What is done about it is in another finding.
        if condition.has_reason(Reason::NotFoundByBIOSUUID)
            || condition.type_ == conditions::GUEST_NETWORK_HEALTHY
        {
            Finding { needs_person: finding.needs_person && !is_in_hand, ..finding }
        } else if condition.has_reason(Reason::PoweredOff) {
            let grace = Clock { overdue_after: POWER_OFF_GRACE.min(clock.overdue_after), ..clock };
            Finding { needs_person: false, ..finding }.limited_by(grace)
        } else if condition.type_ == conditions::VM_PROVISIONED {
            // The condition may have been false long before the deletion began.
            let since = finding.since.max(family.machine.and_then(deleted_at));
            finding.since(since).limited_by(clock)
        } else {
            finding
        }
    };
    WAITS.iter().filter_map(|type_| trouble(family, type_)).map(explain).collect()
}

/// A pause of the whole Cluster is reported there.
pub fn pause(family: &Family, subject: &str) -> Option<Finding> {
    fn paused(object: Option<&impl crate::kubernetes::Object>) -> Option<(String, String)> {
        let object = object.filter(|object| capi::is_paused(*object, None))?;
        Some((title(object), object.namespace().unwrap_or_default()))
    }
    let (object, namespace) =
        paused(family.machine).or(paused(family.vsphere_machine)).or(paused(family.vm()))?;
    let wait = Wait::on(format!("{object} is paused, so nothing is done to it"))
        .command(format!("kubectl -n {namespace} annotate {object} {}-", capi::PAUSED));
    Some(Finding {
        needs_person: family.is_deleting(),
        ..Finding::new(subject, Source::Doctor, Reason::Paused, wait)
    })
}

/// What the conditions do not say yet, as when the reconciler is not running.
fn unreported(family: &Family, subject: &str, vm: Option<&Answer>) -> Option<Finding> {
    let (reason, what) = match vm {
        _ if family.is_deleting() || family.bios_uuid().is_none() => return None,
        _ if family.is_ghost() => (Reason::GhostMachine, "Its VSphereMachine is gone".to_owned()),
        Some(answer @ (Answer::Absent(_) | Answer::Ambiguous(_))) => (
            Reason::VMNotFound,
            format!("Its VM is {}, which its conditions do not say yet", vm_state(answer)),
        ),
        _ => return None,
    };
    let wait =
        Wait::on(what).then("The reconciler reports it, if it runs and the cluster is not paused");
    Some(Finding::new(subject, Source::Doctor, reason, wait))
}

fn deletion(machine: &Machine, family: &Family, ours: &[Finding], clock: Clock) -> Option<Finding> {
    if let Some(set) = family.lost_owner {
        return Some(without_its_owner(machine, set));
    }
    let condition =
        machine.condition(Machine::DELETING).filter(|c| c.status == ConditionStatus::True);
    let reason = condition.map_or(Reason::Deleting.as_str(), |condition| &condition.reason);
    let message =
        condition.map(|condition| condition.message.as_str()).filter(|text| !text.is_empty());
    let wait = Wait::on(message.unwrap_or("Cluster API is deleting it"));
    let release = release_command(machine.namespace().as_deref(), &machine.name_any());
    let wait = match machine.deletion_phase() {
        // Our own findings say why, and whether that needs a person.
        Some(DeletionPhase::WaitingForInfrastructureDeletion) if !ours.is_empty() => return None,
        _ if trouble(family, conditions::DELETION_BLOCKED).is_some() => {
            let finding = Finding::quoting(&title(machine), Source::ClusterApi, reason, wait);
            return Some(Finding { needs_person: false, ..finding.since(deleted_at(machine)) });
        }
        Some(DeletionPhase::DrainingNode) => wait
            .then("It goes on once the pods are evicted, or at its drain timeout")
            .command(release),
        Some(DeletionPhase::WaitingForVolumeDetach) => wait
            .then("It goes on once the volumes are detached, or at its volume detach timeout")
            .command(release),
        Some(DeletionPhase::WaitingForPreDrainHook | DeletionPhase::WaitingForPreTerminateHook) => {
            wait.then("It goes on when the hook's owner removes it; there is no timeout")
        }
        _ => wait.then("Cluster API goes on by itself"),
    };
    Some(
        Finding::quoting(&title(machine), Source::ClusterApi, reason, wait)
            .since(deleted_at(machine))
            .limited_by(clock),
    )
}

/// Cluster API reads a Machine's MachineSet before all else, and gives up if there is none.
fn without_its_owner(machine: &Machine, set: &str) -> Finding {
    let (namespace, name) = (machine.namespace().unwrap_or_default(), machine.name_any());
    let what = format!(
        "Cluster API cannot delete it, since its MachineSet {set} is gone. Without that owner reference the Machine goes, its Node is drained and deleted, and its VM is left for `mooring left` to list"
    );
    let command = format!(
        r#"kubectl -n {namespace} patch machine {name} --type merge -p '{{"metadata":{{"ownerReferences":null}}}}'"#
    );
    Finding::new(&title(machine), Source::Doctor, Reason::NoOwner, Wait::on(what).command(command))
        .since(deleted_at(machine))
}

fn not_ready(machine: &Machine, clock: Clock) -> Option<Finding> {
    let ready = machine.condition(Machine::READY);
    if ready.is_some_and(|ready| ready.status == ConditionStatus::True) {
        return None;
    }
    let message = ready.map(|ready| ready.message.as_str()).filter(|text| !text.is_empty());
    let wait = Wait::on(message.unwrap_or("Cluster API has not said that it is ready"))
        .then("It turns ready with its Node; a MachineHealthCheck may replace it first");
    let since = ready
        .map(|ready| &ready.last_transition_time)
        .or(machine.metadata.creation_timestamp.as_ref());
    let finding = Finding::new(&title(machine), Source::ClusterApi, Reason::NotReady, wait);
    Some(finding.since(since.map(|time| time.0)).limited_by(clock))
}
