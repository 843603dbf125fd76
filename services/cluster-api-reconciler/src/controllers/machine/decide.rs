//! From a VSphereMachine's observation to its next step and its status.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::{ResourceExt, core::FinalizerExt};
use mooring_api::{
    external::capi,
    finalizers, provider_id,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{annotations, vm_record::VmRecord},
    traces::Traces,
    v1beta2::{
        AddressType, Condition, ConditionStatus, Deprecated, Initialization, MachineAddress,
        VSphereMachine, VSphereVM,
    },
};

use super::{Observation, host_label, vm_spec};
use crate::{
    rules::permit::{MachineCase, MachineParting, Permit, to_let_machine_go},
    runtime::{metadata::with_finalizer, status_debounce::Debounced},
    state::is_owned_by,
};

/// No watch ties a machine to another's VSphereVM that has its name.
const NAME_CLASH_RETRY: Duration = Duration::from_secs(30);

/// Nor to the claims of a VSphereVM that has gone. Looking again only reads the caches.
const CLAIM_RETRY: Duration = Duration::from_secs(1);

const MIRRORED: [&str; 7] = [
    conditions::VM_DRIFTED,
    conditions::BLOCKS_MAINTENANCE,
    conditions::VM_LOCATED,
    conditions::QUESTION_PENDING,
    conditions::GUEST_NETWORK_HEALTHY,
    conditions::REPAIR_PENDING,
    conditions::DELETION_BLOCKED,
];

#[derive(Debug, PartialEq)]
pub struct Decision {
    pub action: Option<Action>,
    /// The object with the status that it should have. It is written once no action is left.
    pub reported: VSphereMachine,
    /// Set if that status tells of a wait, which is written only once it has lasted.
    pub wait: Option<Debounced>,
    pub requeue_at: Option<Timestamp>,
    /// A new value for the Machine's label, set once the status is written.
    pub host_label: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Save(Box<VSphereMachine>),
    CreateVm(Box<VSphereVM>),
    SaveVm {
        old: Arc<VSphereVM>,
        new: Box<VSphereVM>,
    },
    DeleteVm(Arc<VSphereVM>),
    /// Record what is left, and then remove the finalizer.
    Release(Permit<MachineParting>),
}

/// Why there is no VSphereVM.
struct Obstacle {
    reason: Reason,
    wait: Wait,
}

pub fn decide(seen: &Observation, now: Timestamp) -> Decision {
    let own = &*seen.vsphere_machine;
    let paused = capi::is_paused(own, seen.cluster.as_deref());
    let was_paused = own
        .condition(conditions::PAUSED)
        .is_some_and(|paused| paused.status == ConditionStatus::True);
    let mut reported = own.clone();
    reported.edit_conditions(now).set_paused(paused);
    let step = if paused { Ok(None) } else { next_action(seen) };

    let mut wait = None;
    match (&step, &seen.vm) {
        _ if paused => {}
        (Err(obstacle), _) => {
            reported.edit_conditions(now).set(
                conditions::VM_PROVISIONED,
                ConditionStatus::False,
                obstacle.reason,
                &obstacle.wait,
            );
            wait = obstacle.reason.is_wait().then_some(obstacle.reason);
        }
        (Ok(_), Some(vm)) if !vm.conditions().is_empty() => mirror(&mut reported, vm, now),
        (Ok(None), None) if let Some(Err(why)) = &seen.zone => reported.edit_conditions(now).set(
            conditions::VM_LOCATED,
            ConditionStatus::Unknown,
            Reason::ZoneMissing,
            Wait::on(why),
        ),
        // There is nothing to say until the VSphereVM has something.
        (Ok(_), _) if !was_paused => reported = own.clone(),
        (Ok(_), _) => {}
    }
    if is_ownerless(seen) && !paused {
        let (namespace, name) = (own.namespace().unwrap_or_default(), own.name_any());
        let what = Wait::on(
            "This object has no Machine, as during a restore, so it and its VM are kept. If you delete it, the VM is destroyed, unless the object has never had a Machine in this management cluster",
        )
        .command(format!("kubectl -n {namespace} delete vspheremachine {name}"));
        reported.edit_conditions(now).set(
            conditions::VM_KEPT,
            ConditionStatus::True,
            Reason::NoOwner,
            what,
        );
        wait = Some(Reason::NoOwner);
    } else if !paused && reported.status.is_some() {
        let theirs = seen.vm.as_deref().map(VSphereVM::conditions).unwrap_or_default();
        reported.edit_conditions(now).mirror(conditions::VM_KEPT, theirs);
    }
    if reported.status.is_some() {
        reported.edit_conditions(now).summarize_machine();
        let status = reported.status.get_or_insert_default();
        Deprecated::refresh(&mut status.deprecated, &status.conditions);
    }
    let retry = if seen.lingering_claim.is_some() {
        Some(CLAIM_RETRY)
    } else {
        seen.name_taken.then_some(NAME_CLASH_RETRY)
    };
    // A deletion raises the generation, and most are over before anyone could read that.
    let is_no_news = capi::is_deleting(own) && says_the_same(own, &reported);
    Decision {
        action: step.ok().flatten(),
        reported,
        wait: (wait.filter(|_| !was_paused).map(Debounced::Wait))
            .or(is_no_news.then_some(Debounced::Details)),
        requeue_at: retry.map(|delay| now + delay),
        host_label: new_host_label(seen).filter(|_| !paused),
    }
}

/// Whether the conditions differ in nothing but the generation that they observed.
fn says_the_same(old: &VSphereMachine, new: &VSphereMachine) -> bool {
    fn meaning(it: &Condition) -> (&str, ConditionStatus, &str, &str) {
        (&it.type_, it.status, &it.reason, &it.message)
    }
    old.conditions().iter().map(meaning).eq(new.conditions().iter().map(meaning))
}

/// Whether it has had a Machine, and nothing would ever delete it now.
fn is_ownerless(seen: &Observation) -> bool {
    let own = &*seen.vsphere_machine;
    seen.machine.is_none()
        && own.owner_references().is_empty()
        && own.has_finalizer(finalizers::MACHINE)
        && !capi::is_deleting(own)
}

fn new_host_label(seen: &Observation) -> Option<String> {
    let machine =
        seen.machine.as_deref().filter(|&it| !capi::is_deleting(it) && !capi::is_moving(it))?;
    let status = seen.vm.as_ref()?.status.as_ref().filter(|status| status.ready == Some(true))?;
    host_label::value(status.host.as_ref()?)
        .filter(|new| machine.labels().get(host_label::KEY) != Some(new))
}

/// The object with a status that says why its VSphereVM could not be made.
pub fn refused(own: &VSphereMachine, why: &str, now: Timestamp) -> VSphereMachine {
    let mut reported = own.clone();
    let wait = Wait::on(format!("The VSphereVM could not be created: {why}"));
    let mut conditions = reported.edit_conditions(now);
    // For a machine that is serving, this is no evidence against its VM.
    if own.spec.provider_id.is_some() && !capi::is_deleting(own) {
        conditions.set(conditions::VM_LOCATED, ConditionStatus::Unknown, Reason::WriteRefused, wait)
    } else {
        conditions.set(
            conditions::VM_PROVISIONED,
            ConditionStatus::False,
            Reason::WriteRefused,
            wait,
        )
    }
    conditions.summarize_machine();
    reported
}

fn next_action(seen: &Observation) -> Result<Option<Action>, Obstacle> {
    let own = &*seen.vsphere_machine;
    let save = |object| Ok(Some(Action::Save(Box::new(object))));
    let held = own.has_finalizer(finalizers::MACHINE);
    if capi::is_deleting(own) {
        return if held { deletion(seen) } else { Ok(None) };
    }
    if capi::is_moving(own) {
        return Ok(None);
    }
    if seen.machine.is_none() || capi::owner(own, "Machine").is_none() {
        let wait =
            Wait::on("No Machine owns this object").then("Cluster API makes its Machine the owner");
        return if seen.published_uuid().is_some() {
            Ok(None)
        } else {
            Err(Obstacle { reason: Reason::WaitingForOwner, wait })
        };
    }
    let mut claimed = with_finalizer(own, finalizers::MACHINE);
    if seen.machine.as_deref().is_some_and(|machine| is_owned_by(own, machine)) {
        annotations::set(&mut claimed, annotations::OWNED_AS, own.uid().unwrap_or_default());
    }
    if claimed != *own {
        // It is not worth a write of its own.
        if let Some(traces) = Traces::of_machine(own) {
            annotations::set(&mut claimed, annotations::TRACES, traces.annotation());
        }
        return save(claimed);
    }
    let Some(vm) = &seen.vm else {
        let has_vm = seen.published_uuid().is_some() && !seen.name_taken;
        return match obstacle(seen).filter(|_| !has_vm) {
            Some(obstacle) => Err(obstacle),
            // Without its zone, a new VSphereVM would look in the wrong place for good.
            None if matches!(seen.zone, Some(Err(_))) => Ok(None),
            None => Ok(Some(Action::CreateVm(Box::new(vm_spec::new(seen))))),
        };
    };
    // The record's UUID has been seen on a VM that is ours, which the spec's need not have been.
    let record =
        VmRecord::of(vm).ok().filter(|record| record.is_bound(vm) && record.refused(vm).is_none());
    if let (None, Some(uuid)) = (&own.spec.provider_id, record.and_then(|record| record.bios_uuid))
    {
        let mut published = own.clone();
        published.spec.provider_id = Some(provider_id::format(&uuid));
        return save(published);
    }
    Ok(update_vm(seen, vm))
}

fn update_vm(seen: &Observation, vm: &Arc<VSphereVM>) -> Option<Action> {
    let new = vm_spec::updated(seen, vm);
    (new != **vm).then(|| Action::SaveVm { old: vm.clone(), new: Box::new(new) })
}

fn deletion(seen: &Observation) -> Result<Option<Action>, Obstacle> {
    let own = &*seen.vsphere_machine;
    let Some(permit) = to_let_machine_go(&case(seen)) else {
        return Ok(match &seen.vm {
            Some(vm) => update_vm(seen, vm)
                .or_else(|| (!capi::is_deleting(&**vm)).then(|| Action::DeleteVm(vm.clone()))),
            // The VSphereVM went without our seeing its VM go. A new one makes sure of that.
            None => Some(Action::CreateVm(Box::new(vm_spec::new(seen)))),
        });
    };
    // Cluster API's contract has a machine outlast its claims.
    match &seen.lingering_claim {
        Some(claim) if !capi::is_moving(own) && !annotations::abandons_vm(own) => {
            let wait = Wait::on(format!(
                "The VSphereVM is gone, and its IPAddressClaim {claim} still exists"
            ));
            let abandon = format!(
                "mooring abandon -n {} {}",
                own.namespace().unwrap_or_default(),
                own.name_any()
            );
            Err(Obstacle {
                reason: Reason::Deleting,
                wait: wait
                    .then("This object is removed once the IPAM provider has released the claim")
                    .command(abandon),
            })
        }
        _ => Ok(Some(Action::Release(permit))),
    }
}

pub fn case(seen: &Observation) -> MachineCase<'_> {
    MachineCase {
        own: &seen.vsphere_machine,
        machine: seen.machine.as_deref(),
        vsphere_cluster: seen.vsphere_cluster.as_deref(),
        has_vsphere_vm: seen.vm.is_some(),
        published: seen.published_uuid(),
        is_finished: seen.vm_finished,
        obstacle: seen
            .name_taken
            .then_some("another machine's VSphereVM has the name that its own would need"),
    }
}

fn obstacle(seen: &Observation) -> Option<Obstacle> {
    let machine = seen.machine.as_deref()?;
    let cluster = seen
        .cluster
        .as_ref()
        .map(|cluster| cluster.status.initialization.clone())
        .unwrap_or_default();
    let waiting = |reason, what: &str| {
        Some(Obstacle { reason, wait: Wait::on(what).then("The VM is cloned then") })
    };
    if seen.name_taken {
        let what = format!("Another machine's VSphereVM is named {}", vm_spec::name(seen));
        Some(Obstacle { reason: Reason::NotProvisioned, wait: Wait::on(what) })
    } else if let Err(why) = vm_spec::wanted_name(seen) {
        let wait = Wait::on(format!("spec.naming.template {why}"));
        Some(Obstacle { reason: Reason::NotProvisioned, wait })
    } else if let Some(Err(why)) = &seen.zone {
        Some(Obstacle { reason: Reason::NotProvisioned, wait: Wait::on(why) })
    } else if let Some(id) = &seen.vsphere_machine.spec.provider_id {
        let what = format!(
            "spec.providerID is {id:?}, which is not vsphere:// and a UUID; leave it for Mooring to set"
        );
        Some(Obstacle { reason: Reason::NotProvisioned, wait: Wait::on(what) })
    } else if capi::is_deleting(machine) {
        Some(Obstacle {
            reason: Reason::WaitingForOwner,
            wait: Wait::on("The Machine is being deleted")
                .then("This object is deleted with the Machine"),
        })
    } else if !cluster.infrastructure_provisioned || seen.vsphere_cluster.is_none() {
        waiting(
            Reason::WaitingForClusterInfrastructureReady,
            "Waiting for the VSphereCluster to be provisioned",
        )
    } else if machine.spec.bootstrap.data_secret_name.is_some() {
        None
    } else if !machine.is_control_plane() && !cluster.control_plane_initialized {
        waiting(
            Reason::WaitingForControlPlaneInitialized,
            "Waiting for the control plane, without which a worker has no bootstrap data",
        )
    } else {
        waiting(
            Reason::WaitingForBootstrapData,
            "Waiting for the bootstrap provider to set the Machine's dataSecretName",
        )
    }
}

fn mirror(reported: &mut VSphereMachine, vm: &VSphereVM, now: Timestamp) {
    let mut conditions = reported.edit_conditions(now);
    // A VSphereVM that has lost its status, as in a move, is no evidence against the machine.
    if vm.condition(conditions::VM_PROVISIONED).is_some() {
        conditions.mirror(conditions::VM_PROVISIONED, vm.conditions());
    }
    MIRRORED.iter().for_each(|type_| conditions.mirror(type_, vm.conditions()));

    let published = reported.spec.provider_id.is_some();
    let (Some(theirs), Some(ours)) = (&vm.status, &mut reported.status) else { return };
    if theirs.ready == Some(true) && published {
        ours.initialization = Some(Initialization { provisioned: Some(true) });
        ours.network = theirs.network.clone();
        let external = theirs
            .addresses
            .iter()
            .map(|ip| MachineAddress { type_: AddressType::ExternalIP, address: ip.clone() });
        ours.addresses = external
            .chain([MachineAddress { type_: AddressType::InternalDNS, address: vm.name_any() }])
            .collect();
    }
}
