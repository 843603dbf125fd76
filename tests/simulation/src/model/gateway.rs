//! The gateway's inventory and its watch. All of it is lost in a crash.

use std::collections::BTreeMap;

use cluster_api_reconciler::world::{Access, Session};
use mooring_proto::v1::{
    Disk, ErrorReason, InventoryObject, Nic, Problem, VirtualMachine,
    virtual_machine::PowerState,
    watch_virtual_machines_response::{Event, Signal},
};

use super::{Host, Model, VmId, operations::Operation, vcenter::BOOT_DISK};
use crate::{
    event_queue::{MINUTE, Millis, SECOND, Stimulus, timestamp},
    journal::note,
};

pub const VCENTER: &str = "vcenter-1";
/// How long vCenter lists a task that has ended.
pub const RECENT_TASKS: Millis = 10 * MINUTE;
/// How long the gateway waits for the task that would explain a departure.
const TASK_LATENESS: Millis = 4 * SECOND;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Destroyed,
    Unregistered,
    Unexplained,
}

#[derive(Clone)]
pub struct Departure {
    pub reference: String,
    pub host: usize,
    pub fate: Fate,
    pub settled_at: Millis,
}

#[derive(Clone, Default)]
pub struct Gateway {
    pub down: bool,
    /// Whether the reconciler has registered its connection, without which nothing is watched.
    pub registered: bool,
    /// Whether the inventory is.
    pub current: bool,
    pub epoch: u64,
    pub clone_limit: usize,
    pub inventory: BTreeMap<VmId, VirtualMachine>,
    pub departures: BTreeMap<VmId, Departure>,
    pub operations: Vec<Operation>,
}

pub fn object(reference: impl Into<String>) -> Option<InventoryObject> {
    let reference = reference.into();
    Some(InventoryObject { name: reference.clone(), reference })
}

impl Model {
    /// Why the gateway can say nothing, if it cannot.
    pub fn gateway_trouble(&self) -> Result<(), Problem> {
        let (reason, message) = match &self.gateway {
            gateway if gateway.current => return Ok(()),
            gateway if gateway.down => (ErrorReason::GatewayUnavailable, "no gateway answers"),
            gateway if gateway.registered => (ErrorReason::VcenterUnreachable, "no answer"),
            _ => (ErrorReason::ConnectionNotFound, "the connection is not registered"),
        };
        Err(Problem::new(reason, message))
    }

    /// The reconciler registers its connection, if it can, and learns how that stands.
    pub fn connect(&mut self) -> Access {
        self.gateway.registered = !self.gateway.down;
        self.rebuild_inventory();
        let session =
            Session { connection: "c".into(), vcenter: VCENTER.into(), version: "8.0.3".into() };
        self.gateway_trouble().map_or_else(Access::Failing, |()| Access::Ready(session))
    }

    pub fn crash_gateway(&mut self) {
        let Gateway { epoch, clone_limit, .. } = self.gateway;
        self.gateway = Gateway { down: true, epoch, clone_limit, ..Gateway::default() };
        self.link_changed();
    }

    pub fn set_vcenter_unreachable(&mut self, unreachable: bool) {
        self.vcenter.unreachable = unreachable;
        self.gateway.current = false;
        let now = self.now();
        for gone in self.gateway.departures.values_mut().filter(|gone| now < gone.settled_at) {
            (gone.fate, gone.settled_at) = (Fate::Unexplained, now);
        }
        self.rebuild_inventory();
        self.link_changed();
    }

    pub fn link_changed(&mut self) {
        self.events.stimulate(self.random.span(5, 3 * SECOND), Stimulus::Link);
    }

    fn rebuild_inventory(&mut self) {
        if self.gateway.registered && !self.vcenter.unreachable && !self.gateway.current {
            note!(self, "gateway: builds its inventory");
            self.gateway.epoch += 1;
            self.vcenter.ids().for_each(|id| self.take_in(id, false));
            self.gateway.current = true;
            self.advance_operations();
        }
    }

    pub(super) fn gateway_notices(&mut self, id: VmId) {
        if self.gateway.current {
            self.take_in(id, true);
        }
    }

    fn take_in(&mut self, id: VmId, witnessed: bool) {
        let (vm, now) = (&self.vcenter[id], self.now());
        if vm.is_listed() {
            let seen = self.render(id);
            self.gateway.departures.remove(&id);
            if self.gateway.inventory.insert(id, seen.clone()).as_ref() != Some(&seen) {
                self.announce(0, Event::Changed(seen));
            }
        } else if let Some(last_seen) = self.gateway.inventory.remove(&id) {
            let fate = match vm.destroyed_at {
                Some(at) if vm.destroyed_by_task && now < at + RECENT_TASKS => Fate::Destroyed,
                None if witnessed => Fate::Unregistered,
                _ => Fate::Unexplained,
            };
            let doubt = if witnessed && fate != Fate::Destroyed { TASK_LATENESS } else { 0 };
            let host = last_seen.host.as_ref().and_then(|host| host.reference.parse().ok());
            let (reference, host) = (last_seen.reference.clone(), host.unwrap_or_default());
            let departure = Departure { reference, host, fate, settled_at: now + doubt };
            self.gateway.departures.insert(id, departure);
            if doubt > 0 {
                self.announce(doubt, Event::Removed(last_seen.clone()));
            }
            self.announce(0, Event::Removed(last_seen));
        }
    }

    pub fn surroundings_changed(&mut self) {
        self.announce(0, Event::SurroundingsChanged(Signal {}));
    }

    pub(super) fn announce(&mut self, delay: Millis, event: Event) {
        if self.gateway.current {
            let delay = delay + self.random.span(1, 100);
            self.events.stimulate(delay, Stimulus::Gateway(Box::new(event)));
        }
    }

    fn render(&self, id: VmId) -> VirtualMachine {
        let vm = &self.vcenter[id];
        let nic = Nic {
            mac_address: format!("00:50:56:00:{:02x}:{:02x}", id / 256, id % 256),
            network_name: "lan".into(),
            connected: true,
            ip_addresses: Vec::from_iter(
                vm.is_online().then(|| format!("198.18.{}.{}", id / 250, id % 250 + 1)),
            ),
            ..Nic::default()
        };
        let disk = |key, foreign| Disk { key, foreign, ..Disk::default() };
        let volume = vm.volume.map(|volume| disk(BOOT_DISK + 1, !volume.moved));
        let booted = vm.booted_at.filter(|_| vm.is_on()).map(|at| timestamp(at).as_second());
        let mut rendered = VirtualMachine {
            display_name: vm.name.clone(),
            reference: vm.reference.clone(),
            bios_uuid: vm.bios.to_string(),
            instance_uuid: vm.instance.to_string(),
            power_state: if vm.is_on() { PowerState::On } else { PowerState::Off }.into(),
            managed_by: vm.managed_by.clone(),
            mark: vm.mark.clone(),
            folder: object("group-1"),
            host: object(vm.host.to_string()),
            host_connected: self.vcenter.hosts[vm.host] == Host::Connected,
            nics: vec![nic],
            disks: [disk(BOOT_DISK, false)].into_iter().chain(volume).collect(),
            tools_running: vm.has_tools(),
            metadata_sha256: vm.metadata_sha256.clone(),
            ..VirtualMachine::default()
        };
        if let Some(seconds) = booted {
            rendered.boot_time.get_or_insert_default().seconds = seconds;
        }
        rendered
    }
}
