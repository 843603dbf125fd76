//! Everything outside the reconciler, as plain data that knows the truth.

mod admission;
mod api_server;
mod cluster_api;
mod collector;
mod drill;
mod garbage_collector;
mod gateway;
mod health_check;
mod lookup;
mod machines;
mod manifests;
mod operations;
mod restore;
mod tasks;
mod vcenter;
mod workload;

pub(crate) use api_server::with_kind;
pub use api_server::{ApiServer, DRILL, Kind, WatchEvent, id, id_of, is_drills};
pub use drill::Drill;
pub use garbage_collector::FOREGROUND;
pub use gateway::{Gateway, VCENTER};
pub use health_check::HealthCheck;
pub use machines::PRE_DRAIN_HOOK;
pub use operations::Request;
pub use restore::Restore;
pub use vcenter::{Guest, Host, VCenter, Vm, VmId, Volume, host_reference};
pub use workload::{Cut, Node, Site};

use crate::{
    checks::Witness,
    event_queue::{EventQueue, MINUTE, Millis, SimEvent},
    faults::Storm,
    journal::Journal,
    random::Random,
    reconciler::Process,
};

/// Longer than any timeout of the model's controllers.
const LONGEST_TICK: Millis = 10 * MINUTE;

#[derive(Clone, Default)]
pub struct Model {
    pub events: EventQueue,
    pub random: Random,
    pub journal: Journal,
    pub api: ApiServer,
    pub vcenter: VCenter,
    pub gateway: Gateway,
    pub sites: Vec<Site>,
    pub restore: Restore,
    pub drill: Drill,
    pub process: Process,
    pub storm: Storm,
    pub witness: Witness,
    /// When an object, a VM or a Node last changed.
    pub last_change: Millis,
    /// When the next tick is due. Ticks are far apart while nothing changes.
    next_tick: Option<Millis>,
}

impl Model {
    pub fn now(&self) -> Millis {
        self.events.now()
    }

    pub fn site_named(&self, name: &str) -> Option<usize> {
        self.sites.iter().position(|site| site.name == name)
    }

    /// The cluster that a Machine's name begins with.
    pub fn site_of(&self, machine: &str) -> Option<usize> {
        self.site_named(machine.split('-').next()?)
    }

    /// Something changed that the other controllers and the guests may react to.
    pub fn stir(&mut self) {
        self.last_change = self.now();
        if self.next_tick.is_none_or(|at| at > self.now() + 2000) {
            let delay = self.random.span(20, 2000);
            self.tick_after(delay);
        }
    }

    fn tick_after(&mut self, delay: Millis) {
        self.next_tick = Some(self.now() + delay);
        self.events.after(delay, SimEvent::Tick);
    }

    pub fn tick(&mut self) {
        if self.next_tick.take_if(|at| *at == self.events.now()).is_none() {
            return;
        }
        for site in 0..self.sites.len() {
            self.run_kubelets(site);
            self.run_cluster_api(site);
        }
        self.run_drill();
        self.collect_garbage();
        self.schedule_probes();
        let idle = self.now() - self.last_change;
        if self.next_tick.is_none() && idle < LONGEST_TICK {
            self.tick_after((2 * idle).max(4000));
        }
    }
}
