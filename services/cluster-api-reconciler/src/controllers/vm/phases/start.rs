//! Decides how a VM that exists is brought up, and then looked after.

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    provider_id,
    status::{reason::Reason, wait::Wait},
    stored::{
        annotations,
        vm_record::{Stage, VmRecord},
    },
    v1beta2::NetworkSpec,
};
use mooring_proto::v1::{
    PowerOnVirtualMachineRequest, Prerequisites, ReconfigureVirtualMachineRequest, VirtualMachine,
    virtual_machine::PowerState,
};

use super::{clone, keeper, memberships, post_boot};
use crate::{
    controllers::vm::{
        Action, guest,
        situation::Situation,
        spec::{bootstrap, cloud_init, hardware, validation},
        state::ChangeKind,
        step::{Progress, Step},
    },
    rules::{clone_spec::network_digest, guest_network, permit::Ours},
    runtime::{time::earliest, world::Event},
};

pub fn is_on(found: &VirtualMachine) -> bool {
    found.power_state() == PowerState::On
}

/// Metadata, then the provider id, then power, then an address.
pub fn start(situation: &Situation, found: &VirtualMachine) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    if is_on(found) {
        let tagging = Wait::on("The VM is being given its tags");
        if let Some(step) =
            post_boot::tag(situation, found, Progress::Waiting(Reason::PoweringOn, tagging))
        {
            return step;
        }
        return match guest_network::addresses(found) {
            addresses if addresses.is_empty() => {
                let what = "The VM is on, and its guest has not reported an address; that needs VMware Tools, and DHCP or a static address";
                Step::waiting(
                    Reason::WaitingForIPAllocation,
                    Wait::on(what).then("It is ready once the guest reports one"),
                )
            }
            addresses => {
                if let Some(step) = memberships::once_running(situation) {
                    return step;
                }
                let note = format!("The VM is running at {}", addresses.join(", "));
                let save = Action::Save(situation.saved(&provisioned(situation, addresses)));
                Step::doing(save).telling([Event::new(*vm, Reason::Provisioned, note)])
            }
        };
    }
    if clone::is_unwanted(situation) {
        return clone::waiting_for_owner();
    }
    let Some(ours) = situation.ours() else {
        let what = "The VM is not started until it is known to be this object's";
        return Step::waiting(
            Reason::WaitingForKeeper,
            Wait::on(what).then("That is settled once the Machine and all its owners exist"),
        );
    };
    let starting = Progress::Waiting(
        Reason::PoweringOn,
        Wait::on("The VM is being configured and powered on").then("Its guest boots"),
    );
    let network = match seen.claims.apply(&vm.spec.vm.network) {
        Ok(network) => network,
        Err(shortfall) if shortfall.passes_by_itself() => {
            return Step::waiting(Reason::WaitingForIPAddress, shortfall.wait);
        }
        Err(shortfall) => return Step::failed(Reason::NotProvisioned, shortfall.wait),
    };
    match metadata_change(situation, found, &network) {
        Err(why) => return Step::failed(Reason::NotProvisioned, Wait::on(why)),
        Ok(Some(request)) => {
            return situation.change(
                ChangeKind::Reconfigure,
                ours.to_reconfigure(request),
                starting,
            );
        }
        Ok(None) => {}
    }
    // Cluster API can then find, and delete, the Node of a Machine that goes just as it joins.
    let published =
        seen.family.vsphere_machine.as_ref().and_then(|owner| owner.spec.provider_id.as_deref());
    match published.map(provider_id::parse) {
        None => Step::showing(starting),
        Some(uuid) if uuid == record.bios_uuid.as_ref().and_then(|own| own.parse().ok()) => {
            memberships::before_power_on(situation).unwrap_or_else(|| {
                power_on(situation, ours, Some(prerequisites(situation, found)), starting)
            })
        }
        Some(_) => {
            let what = format!(
                "spec.providerID of the VSphereMachine is not {}",
                provider_id::format(&found.bios_uuid)
            );
            Step::failed(Reason::NotProvisioned, Wait::on(what))
        }
    }
}

/// A provisioned VM is changed only when its spec's network is, when its cluster wants it on, or
/// to take its bootstrap data away.
pub fn keep(situation: &Situation, found: &VirtualMachine) -> Step {
    let Situation { seen, vm, record, .. } = situation;
    let in_charge =
        situation.ours().filter(|_| !clone::is_unwanted(situation) && !capi::is_deleting(*vm));
    if !is_on(found) {
        let what = format!(
            "The VM is not running, and Mooring leaves it off: a person or a recovery tool may have stopped it. Set {}: always on the VSphereCluster to have such VMs powered on",
            annotations::POWER_ON
        );
        let restarting =
            Wait::on("The VM was found off, and is being powered on").then("Its guest boots");
        return if let Some(ours) = in_charge.filter(|_| seen.policy.keep_powered_on) {
            power_on(situation, ours, None, Progress::Waiting(Reason::PoweringOn, restarting))
        } else {
            Step::failed(Reason::PoweredOff, Wait::on(what))
        };
    }

    let network = &vm.spec.vm.network;
    let mut updated = record.clone();
    updated.network_digest = Some(network_digest(network));
    // A VM that CAPV made keeps its metadata until its spec changes.
    if record.network_digest.is_some() && record.network_digest != updated.network_digest {
        // `IPAddressClaimsFulfilled` says what is lacking.
        let (Some(ours), Ok(network)) = (in_charge, seen.claims.apply(network)) else {
            return Step::showing(Progress::Provisioned);
        };
        match metadata_change(situation, found, &network) {
            Ok(Some(request)) => {
                return situation.change(
                    ChangeKind::Reconfigure,
                    ours.to_reconfigure(request),
                    Progress::Provisioned,
                );
            }
            Ok(None) => {}
            Err(why) => {
                let event = Event::new(*vm, Reason::FieldHasNoEffect, why);
                return Step::doing(Action::Save(situation.saved(&updated))).telling([event]);
            }
        }
    }
    if updated.first_addresses.is_empty() {
        updated.first_addresses = guest::own_addresses(situation, guest_network::addresses(found));
    }
    match updated == *record {
        true if in_charge.is_some() => chores(situation, found),
        true => Step::showing(Progress::Provisioned),
        false => Step::doing(Action::Save(situation.saved(&updated))),
    }
}

/// Either can fail for good, and must not hold up the other while it backs off.
fn chores(situation: &Situation, found: &VirtualMachine) -> Step {
    let wipe = match post_boot::wipe(situation, found) {
        Some(step) if step.action.is_some() || step.events.is_empty() => step,
        // One that only warns holds nothing up.
        warning => keeper::label_older_vm(situation, found).or(warning).unwrap_or_default(),
    };
    // DRS may move a VM that joins a module, so one that CAPV left out of them stays out.
    let had_one = situation.vm.status.as_ref().is_some_and(|status| status.module_uuid.is_some());
    let may_join = had_one || found.own_mark().is_some();
    let join = memberships::join_module(situation).filter(|_| may_join).unwrap_or_default();
    let requeue_at = earliest(wipe.requeue_at, join.requeue_at);
    let step = if wipe.action.is_some() || join.action.is_none() && !wipe.events.is_empty() {
        wipe
    } else {
        join
    };
    Step { progress: Progress::Provisioned, requeue_at, ..step }
}

fn provisioned(situation: &Situation, addresses: Vec<String>) -> VmRecord {
    VmRecord {
        stage: Stage::Provisioned,
        first_addresses: guest::own_addresses(situation, addresses),
        network_digest: Some(network_digest(&situation.vm.spec.vm.network)),
        ..situation.record.clone()
    }
}

fn prerequisites(situation: &Situation, found: &VirtualMachine) -> Prerequisites {
    let spec = &situation.vm.spec.vm;
    let mut prerequisites = hardware::prerequisites(spec);
    // CAPV sets the policy after its clone, as the gateway does with some. Either may have been stopped before that.
    if found.own_mark().is_none() || situation.record.policy_to_set {
        prerequisites.storage_policy = hardware::trimmed(&spec.storage_policy_name);
        prerequisites.keep_home_policy = !hardware::trimmed(&spec.crypto_profile).is_empty();
    }
    prerequisites
}

fn power_on(
    situation: &Situation,
    ours: &Ours,
    prerequisites: Option<Prerequisites>,
    meanwhile: Progress,
) -> Step {
    let request_id = situation.seen.request_id.to_string();
    let request = PowerOnVirtualMachineRequest { request_id, prerequisites, ..Default::default() };
    situation.change(ChangeKind::PowerOn, ours.to_power_on(request), meanwhile)
}

/// The change that gives the VM the metadata of its spec, unless it has that.
fn metadata_change(
    situation: &Situation,
    found: &VirtualMachine,
    network: &NetworkSpec,
) -> Result<Option<ReconfigureVirtualMachineRequest>, String> {
    let macs: Vec<_> = found.nics.iter().map(|nic| nic.mac_address.as_str()).collect();
    if macs.len() < network.devices.len() || macs.contains(&"") {
        let with_mac = macs.iter().filter(|mac| !mac.is_empty()).count();
        return Err(format!(
            "spec.network lists {} devices, but the VM has {with_mac} with a MAC address",
            network.devices.len()
        ));
    }
    validation::network_mistake(network).map_or(Ok(()), Err)?;

    let wanted = cloud_init::encoded(&situation.vm.name_any(), network, &macs);
    let request_id = situation.seen.request_id.to_string();
    Ok((mooring_proto::sha256_hex(&wanted) != found.metadata_sha256).then(|| {
        let extra_config = bootstrap::guestinfo(bootstrap::METADATA_KEY, wanted);
        ReconfigureVirtualMachineRequest { request_id, extra_config, ..Default::default() }
    }))
}
