//! Counts machines by state at each scrape, so that no reconcile has to.

use std::{
    fmt,
    sync::{Arc, OnceLock, Weak},
};

use jiff::Timestamp;
use mooring_api::{
    external::capi,
    status::conditions::{self, HasConditions},
    v1beta2::{ConditionStatus, VSphereMachine},
};
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder, metrics::MetricType};

use crate::{
    adapters::Live,
    runtime::{context::Context, watch_filter},
    state::{Controller, Key},
};

const STATES: [&str; 5] = ["provisioning", "deleting", "ready", "not_ready", "paused"];
/// The states that should end by themselves.
const PASSING: &[&str] = STATES.split_at(2).0;

/// It reports nothing on a replica that does not lead, so sums over replicas are right.
#[derive(Clone, Default)]
pub struct MachineGauges(Arc<OnceLock<Weak<Context<Live>>>>);

impl MachineGauges {
    /// To be called once the caches are filled.
    pub fn begin(&self, context: &Arc<Context<Live>>) {
        self.0.get_or_init(|| Arc::downgrade(context));
    }
}

impl fmt::Debug for MachineGauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MachineGauges")
    }
}

impl Collector for MachineGauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Some(context) = self.0.get().and_then(Weak::upgrade) else { return Ok(()) };
        let machines: Vec<_> = (context.objects.vsphere_machines.all().iter())
            .filter(|own| watch_filter::admits(&context, Controller::Machine, &Key::of(&***own)))
            .map(|own| state_of(own))
            .collect();
        let those = |state| machines.iter().filter(move |(own, _)| *own == state);

        let mut counts =
            encoder.encode_descriptor("machines", "VSphereMachines.", None, MetricType::Gauge)?;
        for state in STATES {
            counts
                .encode_family(&[("state", state)])?
                .encode_gauge(&(those(state).count() as i64))?;
        }
        let help = "The longest that a machine has now been in a passing state.";
        let mut ages =
            encoder.encode_descriptor("machines_longest_seconds", help, None, MetricType::Gauge)?;
        for &state in PASSING {
            let earliest = those(state).filter_map(|(_, since)| *since).min();
            let seconds = earliest.map_or(0, |since| context.now().duration_since(since).as_secs());
            ages.encode_family(&[("state", state)])?.encode_gauge(&seconds.max(0))?;
        }
        super::host_gauges::encode(&context, &mut encoder)
    }
}

/// With when it began, for a passing state.
fn state_of(machine: &VSphereMachine) -> (&'static str, Option<Timestamp>) {
    let holds =
        |type_| machine.condition(type_).is_some_and(|found| found.status == ConditionStatus::True);
    let metadata = &machine.metadata;
    if holds(conditions::PAUSED) {
        ("paused", None)
    } else if capi::is_deleting(machine) {
        ("deleting", metadata.deletion_timestamp.as_ref().map(|time| time.0))
    } else if holds(conditions::READY) {
        ("ready", None)
    } else if machine.is_provisioned() {
        ("not_ready", None)
    } else {
        ("provisioning", metadata.creation_timestamp.as_ref().map(|time| time.0))
    }
}
