//! Judges a running guest's network from what VMware Tools report.

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
    },
    stored::vm_record::{Stage, VmRecord},
    v1beta2::VSphereVM,
};
use mooring_proto::v1::{
    AddressConflict, Nic, VirtualMachine, address_conflict::Address, host_status::Maintenance,
    operation::Kind,
};

use super::{phases::start, situation::Situation};
use crate::{
    rules::{
        absence::Verdict,
        disks::own_disks,
        guest_network::{Offline, addresses, offline},
    },
    state::{Guest, Heartbeat, Host},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Trouble {
    pub reason: Reason,
    pub what: String,
}

/// Leaves out the control plane's floating address, which moves between VMs by design.
pub fn own_addresses(situation: &Situation, mut addresses: Vec<String>) -> Vec<String> {
    addresses.retain(|address| !is_endpoint(situation, address));
    addresses
}

fn is_endpoint(situation: &Situation, address: &str) -> bool {
    let cluster = situation.seen.family.cluster.as_ref();
    cluster
        .is_some_and(|cluster| cluster.spec.control_plane_endpoint.host.as_deref() == Some(address))
}

/// The VM's networks, if its guest is up and reports no address on any. Names such as
/// "VM Network" repeat, so they are told apart by vCenter and reference.
pub fn networks_if_offline(found: &VirtualMachine, vcenter: &str) -> Vec<String> {
    let is_offline = start::is_on(found) && offline(found) == Some(Offline::NoAddress);
    let id = |nic: &Nic| format!("{vcenter}/{}/{}", nic.network_reference, nic.network_name);
    found.nics.iter().filter(|nic| is_offline && nic.connected).map(id).collect()
}

/// VMware Tools list only 16 interfaces, and a node's pods can crowd its adapters out. So a guest
/// that lists no address keeps those that it had, while its primary address is one of them or its
/// Lease is live. Returns whether that rests on the Lease.
pub fn keep_unlisted_addresses(
    found: &mut VirtualMachine,
    vm: &VSphereVM,
    record: &VmRecord,
    heartbeat: Heartbeat,
    unlisted_since: Timestamp,
) -> bool {
    let mut kept = found.clone();
    for nic in &mut kept.nics {
        let mut shown = vm.status.iter().flat_map(|status| &status.network);
        nic.ip_addresses = shown
            .find(|it| it.mac_addr == nic.mac_address)
            .map(|it| it.ip_addrs.clone())
            .unwrap_or_default();
    }
    if addresses(&kept).is_empty()
        && let Some(first) = kept.nics.first_mut()
    {
        first.ip_addresses.clone_from(&record.first_addresses);
    }
    let by_tools = addresses(&kept).contains(&found.primary_ip_address);
    let is_reported = vm.condition(conditions::GUEST_NETWORK_HEALTHY).is_some();
    let by_lease = match heartbeat {
        Heartbeat::Alive => true,
        Heartbeat::Unprobed => !is_reported,
        // It worked without a listed address, so the list says nothing about the outage.
        Heartbeat::Unreadable { renewed_after, .. } => renewed_after > Some(unlisted_since),
        Heartbeat::Silent { .. } | Heartbeat::NoNode => false,
    };
    if by_tools || by_lease {
        *found = kept;
    }
    by_lease && !by_tools
}

pub fn summary(situation: &Situation, found: &VirtualMachine) -> Guest {
    let record = &situation.record;
    let own = own_disks(record, &situation.vm.spec.vm, found);
    Guest {
        powered_on: start::is_on(found),
        host: Host::of(found, &situation.session().vcenter),
        host_connected: found.host_connected,
        host_is_entering_maintenance: found
            .host_status
            .as_ref()
            .is_some_and(|host| host.maintenance() == Maintenance::Entering),
        boot_time: found.boot_time.and_then(|time| Timestamp::from_second(time.seconds).ok()),
        has_foreign_disks: found.disks.iter().any(|disk| !own.contains(disk)),
        rests_on_lease: situation.seen.rests_on_lease,
        restart_failure: situation.failure_of(Kind::Reset).map(ToString::to_string),
        offline_networks: if record.stage == Stage::Provisioned {
            networks_if_offline(found, &situation.session().vcenter)
        } else {
            vec![]
        },
    }
}

pub fn trouble(situation: &Situation) -> Option<Trouble> {
    let Verdict::Present(found, conflicts) = situation.verdict else { return None };
    if situation.record.stage < Stage::Provisioned
        || situation.found().is_none()
        || !start::is_on(found)
        || capi::is_deleting(situation.vm)
    {
        return None;
    }
    let trouble = |reason, what: String| Some(Trouble { reason, what });
    let (first, now) = (&situation.record.first_addresses, addresses(found));
    if let Some(duplicate) = conflicts.iter().find_map(|conflict| duplicate(situation, conflict)) {
        Some(duplicate)
    } else if offline(found) == Some(Offline::ToolsSilent) {
        trouble(
            Reason::ToolsSilent,
            "VMware Tools has stopped answering, so the guest's addresses are not known".into(),
        )
    } else if let Some(nic) = found.nics.iter().find(|nic| now.is_empty() && !nic.connected) {
        let (mac, network) = (&nic.mac_address, &nic.network_name);
        trouble(
            Reason::AddressesLost,
            format!(
                "The guest has no address, and its adapter {mac} on {network} is disconnected in vCenter"
            ),
        )
    } else if now.is_empty() && situation.seen.offline_neighbours > 0 {
        let networks: Vec<_> = found.nics.iter().map(|nic| nic.network_name.as_str()).collect();
        let networks = networks.join(", ");
        trouble(
            Reason::NetworkOutage,
            format!(
                "The guest has no address, and other VMs on {networks} have lost theirs too: DHCP is probably down"
            ),
        )
    } else if now.is_empty() {
        trouble(
            Reason::AddressesLost,
            format!("The guest has lost all its addresses; it had {}", first.join(", ")),
        )
    } else if has_changed(first, &now) {
        let (first, now) = (first.join(", "), now.join(", "));
        trouble(
            Reason::AddressChanged,
            format!(
                "The guest joined with {first} and now has {now}; its certificates may not be valid for the new address"
            ),
        )
    } else {
        None
    }
}

fn duplicate(situation: &Situation, conflict: &AddressConflict) -> Option<Trouble> {
    let (reason, address) = match conflict.address.as_ref()? {
        Address::IpAddress(address) if is_endpoint(situation, address) => return None,
        Address::IpAddress(address) => (Reason::AddressDuplicated, address),
        Address::MacAddress(address) => (Reason::MACDuplicated, address),
    };
    let other = conflict.other_vm.as_ref()?;
    Some(Trouble {
        reason,
        what: format!("The VM {} ({}) also uses {address}", other.name, other.reference),
    })
}

/// Whether the guest has none of its first addresses in some family. Extra ones come and go.
fn has_changed(first: &[String], now: &[String]) -> bool {
    [false, true].into_iter().any(|ipv6| {
        let mut family = first.iter().filter(|address| address.contains(':') == ipv6).peekable();
        family.peek().is_some() && family.all(|address| !now.contains(address))
    })
}

/// Load and alarms are read when the trouble is new, not on every reconcile.
pub fn needs_diagnosis(situation: &Situation, trouble: Option<&Trouble>) -> bool {
    situation.seen.diagnosis.is_none()
        && trouble.is_some_and(|trouble| reported(situation, trouble).is_none())
}

/// The trouble's message, with the VM's load and alarms as they were when it began.
pub fn message(situation: &Situation, trouble: &Trouble) -> String {
    let diagnosis = match &situation.seen.diagnosis {
        None => return reported(situation, trouble).unwrap_or(&trouble.what).to_owned(),
        Some(Err(problem)) => format!("CPU use and alarms could not be read: {problem}"),
        Some(Ok(diagnosis)) => {
            let cpu =
                diagnosis.cpu_percent.map_or("unknown".into(), |percent| format!("{percent}%"));
            let alarms = if diagnosis.alarms.is_empty() {
                "none".into()
            } else {
                diagnosis.alarms.join(", ")
            };
            format!("CPU use: {cpu}. Alarms: {alarms}")
        }
    };
    format!("{}. {diagnosis}", trouble.what).replace(['\n', '\r'], " ")
}

fn reported<'a>(situation: &'a Situation, trouble: &Trouble) -> Option<&'a str> {
    let condition = situation.vm.condition(conditions::GUEST_NETWORK_HEALTHY)?;
    condition.message.starts_with(&trouble.what).then_some(&condition.message)
}

#[cfg(test)]
mod tests {
    use mooring_proto::v1::Nic;

    use super::*;
    use crate::fixtures::*;

    #[test]
    fn an_outage_costs_its_addresses_only_a_guest_that_never_worked_with_none_listed() {
        let record = record(Stage::Provisioned);
        let vm = vm(&vsphere_machine(&machine("m")), &record);
        for (renewed_after, is_kept) in
            [(Some(ago(50)), true), (Some(ago(70)), false), (None, false)]
        {
            let mut found = VirtualMachine { nics: vec![Nic::default()], ..Default::default() };
            let heartbeat = Heartbeat::Unreadable { since: Some(ago(10)), renewed_after };
            keep_unlisted_addresses(&mut found, &vm, &record, heartbeat, ago(60));
            assert_eq!(addresses(&found) == record.first_addresses, is_kept, "{renewed_after:?}");
        }
    }
}
