//! The gateway's connection, which feeds the real inventory. All of it is lost in a crash.

use std::time::Instant;

use cluster_api_reconciler::runtime::world::{Access, Session};
use mooring_proto::v1::{ErrorReason, Problem, watch_virtual_machines_response::Event};
use mooring_vsphere::ObjectUpdate;
use vcenter_gateway::inventory::{Effects, Inventory};

use super::{Model, VCenter, operations::Operation, vcenter::ROOT_FOLDER};
use crate::{
    event_queue::{SECOND, Side, SimEvent, Stimulus, instant},
    journal::note,
};

pub const VCENTER: &str = "vcenter-1";

#[derive(Clone)]
pub struct Gateway {
    pub down: bool,
    /// Whether the reconciler has registered its connection, without which nothing is watched.
    pub registered: bool,
    /// Whether the inventory is.
    pub current: bool,
    pub epoch: u64,
    pub clone_limit: usize,
    pub operations: Vec<Operation>,
    pub(super) inventory: Inventory,
    /// Whether a [`SimEvent::CollectorIdle`] is queued.
    idle_due: bool,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            down: false,
            registered: false,
            current: false,
            epoch: 0,
            clone_limit: 0,
            operations: vec![],
            inventory: Inventory::new(VCENTER, ROOT_FOLDER, instant(0)),
            idle_due: false,
        }
    }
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
        self.witness.last_shown.clear();
        self.link_changed();
    }

    pub fn set_vcenter_unreachable(&mut self, unreachable: bool) {
        self.vcenter.unreachable = unreachable;
        self.gateway.current = false;
        self.rebuild_inventory();
        self.link_changed();
    }

    pub fn link_changed(&mut self) {
        for side in self.sides() {
            self.events.stimulate_side(side, self.random.span(5, 3 * SECOND), Stimulus::Link);
        }
    }

    fn rebuild_inventory(&mut self) {
        if !self.gateway.registered || self.vcenter.unreachable || self.gateway.current {
            return;
        }
        note!(self, "gateway: builds its inventory");
        self.forget_old_tasks();
        self.vcenter.ids().for_each(|id| self.witness_report(id, false));
        let now = instant(self.now());
        let mut inventory = Inventory::new(VCENTER, ROOT_FOLDER, now);
        inventory.apply(&self.vcenter.report_all(), now);
        inventory.succeed(&self.gateway.inventory, now);
        self.gateway.inventory = inventory;
        self.gateway.epoch += 1;
        self.gateway.current = true;
        self.await_silence();
        self.advance_operations();
    }

    /// The property collector reports a change, if the gateway is listening.
    pub(super) fn report(&mut self, update: impl FnOnce(&VCenter) -> ObjectUpdate) {
        if self.gateway.current {
            let update = update(&self.vcenter);
            self.change_inventory(|inventory, now| inventory.apply(&[update], now));
        }
    }

    /// Stands for the idle rounds of the watch, which are run only when they can matter.
    pub(super) fn catch_up(&mut self) {
        self.forget_old_tasks();
        self.change_inventory(|inventory, now| {
            let mut effects = Effects::default();
            // Every task that vCenter still has is watched, so a read finds none.
            for task in inventory.take_tasks_to_read(now) {
                inventory.lose_task(&task, true, now, &mut effects);
            }
            inventory.caught_up(now, &mut effects);
            effects
        });
    }

    pub fn collector_idle(&mut self) {
        self.gateway.idle_due = false;
        if self.gateway.current {
            self.catch_up();
        }
    }

    fn change_inventory(&mut self, change: impl FnOnce(&mut Inventory, Instant) -> Effects) {
        let now = instant(self.now());
        let effects = change(&mut self.gateway.inventory, now);
        for event in effects.events(&self.gateway.inventory, str::to_owned) {
            self.announce(event);
        }
        self.await_silence();
    }

    fn await_silence(&mut self) {
        let Gateway { inventory, idle_due, .. } = &mut self.gateway;
        if !*idle_due && (inventory.awaits_silence() || inventory.has_unwatched_tasks()) {
            *idle_due = true;
            self.events.after(SECOND, SimEvent::CollectorIdle);
        }
    }

    pub(super) fn announce(&mut self, event: Event) {
        for side in self.sides().filter(|_| self.gateway.current) {
            self.events.stimulate_side(
                side,
                self.random.span(1, 100),
                Stimulus::Gateway(Box::new(event.clone())),
            );
        }
    }

    fn sides(&self) -> impl Iterator<Item = Side> + use<> {
        [Side::Production].into_iter().chain(self.drill.is_elsewhere.then_some(Side::Elsewhere))
    }
}
