//! Counts machines by state at each scrape, so that no reconcile has to.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock, Weak},
};

use jiff::Timestamp;
use mooring_api::{
    status::conditions::{self, HasConditions},
    v1beta2::{ConditionStatus, VSphereMachine},
};
use mooring_telemetry::label_value;
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder, metrics::MetricType};

use crate::{
    adapters::Live,
    runtime::{context::Context, watch_filter},
    state::{Controller, Key, Objects},
};

const STATES: [&str; 6] = ["provisioning", "joining", "deleting", "ready", "not_ready", "paused"];
/// The states that should end by themselves.
const PASSING: &[&str] = STATES.split_at(3).0;

struct Counted {
    state: &'static str,
    /// For a passing state.
    since: Option<Timestamp>,
    cluster: Option<Key>,
}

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
            .map(|own| count(&context.objects, own))
            .collect();
        let those = |state| machines.iter().filter(move |it| it.state == state);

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
            let mut longest = BTreeMap::new();
            for Counted { since, cluster, .. } in those(state) {
                let seconds =
                    since.map_or(0, |since| context.now().duration_since(since).as_secs());
                let so_far = longest
                    .entry(cluster.as_ref().map(Key::to_string).unwrap_or_default())
                    .or_default();
                *so_far = seconds.max(*so_far);
            }
            if longest.is_empty() {
                ages.encode_family(&[("state", state)])?.encode_gauge(&0i64)?;
            }
            for (cluster, seconds) in longest {
                ages.encode_family(&[
                    ("state", state),
                    ("workload_cluster", &label_value(&cluster)),
                ])?
                .encode_gauge(&seconds)?;
            }
        }
        let not_ready = those("not_ready").filter_map(|it| it.cluster.clone()).collect();
        super::trouble_gauges::encode(&context, &not_ready, &mut encoder)
    }
}

/// A Machine's deletion, and its wait for a Node, count although its VSphereMachine shows neither.
fn count(objects: &Objects, own: &VSphereMachine) -> Counted {
    let holds = |type_| own.condition(type_).filter(|found| found.status == ConditionStatus::True);
    let (machine, cluster) = (objects.machine_of(own), Key::cluster_of(own));
    let deletions = machine.iter().map(|it| &it.metadata).chain([&own.metadata]);
    let deleted = deletions.filter_map(|it| it.deletion_timestamp.as_ref()).min();
    let has_control_plane = cluster
        .as_ref()
        .and_then(|key| objects.clusters.get(key))
        .is_some_and(|it| !it.spec.control_plane_ref.name.is_empty());
    let lacks_node =
        has_control_plane && machine.as_ref().is_some_and(|it| it.status.node_ref.is_none());
    let (state, since) = match holds(conditions::READY) {
        _ if holds(conditions::PAUSED).is_some() => ("paused", None),
        _ if deleted.is_some() => ("deleting", deleted),
        Some(ready) if lacks_node => ("joining", Some(&ready.last_transition_time)),
        Some(_) => ("ready", None),
        None if own.is_provisioned() => ("not_ready", None),
        None => ("provisioning", own.metadata.creation_timestamp.as_ref()),
    };
    Counted { state, since: since.map(|time| time.0), cluster }
}
