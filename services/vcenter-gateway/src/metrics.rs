//! The counters and histograms of `/metrics`. Every label comes from a fixed set.

use std::time::Duration;

use mooring_proto::v1::Problem;
use mooring_vsphere::{Error, Observer};
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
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
