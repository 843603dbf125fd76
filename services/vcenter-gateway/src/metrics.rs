//! What `/metrics` shows. Every label comes from a fixed set, or is a connection's name.

use std::{fmt, sync::Arc, time::Duration};

use mooring_proto::v1::Problem;
use mooring_vsphere::{Error, Observer};
use prometheus_client::{
    collector::Collector,
    encoding::DescriptorEncoder,
    metrics::{
        MetricType,
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{
    connection::{Connections, State},
    operation::Operations,
};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    grpc: Timed,
    vcenter: Timed,
    operations: Timed,
}

/// Counts things by kind and outcome, and times them by kind.
struct Timed {
    labels: [&'static str; 2],
    total: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Timed {
    fn new(registry: &mut Registry, name: &str, what: &str, labels: [&'static str; 2]) -> Self {
        // From a millisecond to a quarter of an hour.
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 11));
        let (total, seconds) = (Family::default(), Family::new_with_constructor(histogram));
        registry.register(format!("{name}s"), format!("{what} that have ended"), total.clone());
        registry.register(
            format!("{name}_seconds"),
            format!("{what}, by how long they took"),
            seconds.clone(),
        );
        Self { labels, total, seconds }
    }

    fn record(&self, kind: &str, outcome: &str, elapsed: Duration) {
        let mut labels = vec![(self.labels[0], kind.to_owned())];
        self.seconds.get_or_create(&labels).observe(elapsed.as_secs_f64());
        labels.push((self.labels[1], outcome.to_owned()));
        self.total.get_or_create(&labels).inc();
    }
}

/// A protobuf enum's value as a label.
pub fn label(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).to_ascii_lowercase()
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        Self {
            grpc: Timed::new(registry, "gateway_grpc_call", "gRPC calls", ["method", "code"]),
            vcenter: Timed::new(
                registry,
                "gateway_vcenter_call",
                "vCenter calls",
                ["method", "outcome"],
            ),
            operations: Timed::new(
                registry,
                "gateway_operation",
                "Operations",
                ["kind", "outcome"],
            ),
        }
    }

    pub fn grpc_call_ended(&self, method: &str, code: tonic::Code, elapsed: Duration) {
        self.grpc.record(method, &format!("{code:?}"), elapsed);
    }

    pub fn operation_ended(&self, kind: &str, problem: Option<&Problem>, elapsed: Duration) {
        let reason = problem.map_or("ok", |problem| problem.reason().wire_name());
        self.operations.record(kind, &reason.to_ascii_lowercase(), elapsed);
    }
}

impl Observer for Metrics {
    fn operation_id(&self) -> Option<String> {
        mooring_telemetry::current_trace_id()
    }

    fn call_ended(&self, method: &str, error: Option<&Error>, elapsed: Duration) {
        let outcome = match error {
            None => "ok",
            Some(Error::Fault(_)) => "fault",
            Some(error) if error.may_have_acted() => "no_answer",
            Some(_) => "not_sent",
        };
        tracing::debug!(method, outcome, ?elapsed, "called vCenter");
        self.vcenter.record(method, outcome, elapsed);
    }
}

/// Gauges, read from the live state at each scrape.
pub struct Gauges {
    pub connections: Arc<Connections>,
    pub operations: Arc<Operations>,
}

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut gauge = |name, help, label, values: Vec<(String, usize)>| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            values.into_iter().try_for_each(|(key, value)| {
                family.encode_family(&[(label, key)])?.encode_gauge(&(value as i64))
            })
        };
        let connections = self.connections.all();
        let each = |read: fn(&State) -> usize| {
            connections.iter().map(|c| (c.name.clone(), read(&c.state()))).collect()
        };
        let sessions = each(|state| state.logged_in.into());
        gauge("gateway_vcenter_sessions", "1 while logged in.", "connection", sessions)?;
        let current = each(|state| state.link().is_some().into());
        gauge(
            "gateway_inventory_current",
            "1 while the inventory is current.",
            "connection",
            current,
        )?;
        let vms = each(|state| state.inventory.vm_count());
        gauge("gateway_inventory_vms", "VMs and templates in the inventory.", "connection", vms)?;
        let ages = connections.iter().filter_map(|connection| {
            let age = connection.state().inventory_age()?;
            Some((connection.name.clone(), age.as_secs() as usize))
        });
        let help = "Since vCenter last confirmed the inventory of a connection in use.";
        gauge("gateway_inventory_age_seconds", help, "connection", ages.collect())?;
        let in_flight =
            self.operations.in_flight().map(|(state, n)| (label(state.as_str_name(), "STATE_"), n));
        gauge(
            "gateway_operations_in_flight",
            "Operations that have not ended.",
            "state",
            in_flight.into(),
        )
    }
}
