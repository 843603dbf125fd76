//! The reconciler's Prometheus metrics. No label here holds an object's name.

use clap::ValueEnum;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::settings::RepairKind;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Debug, Clone)]
pub struct Metrics {
    pub reconciles: Family<Labels<2>, Counter>,
    pub reconcile_seconds: Family<Labels<1>, Histogram>,
    pub queue_depth: Family<Labels<1>, Gauge>,
    pub writes: Family<Labels<2>, Counter>,
    pub leader: Gauge,
    pub stale_caches: Gauge,
    pub braked_clusters: Gauge,
    pub orphan_vms: Gauge,
    pub abandoned_vms: Counter,
    pub provision_seconds: Histogram,
    pub delete_seconds: Histogram,
    repairs: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            reconciles: Family::default(),
            reconcile_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 8))
            }),
            queue_depth: Family::default(),
            writes: Family::default(),
            leader: Gauge::default(),
            stale_caches: Gauge::default(),
            braked_clusters: Gauge::default(),
            orphan_vms: Gauge::default(),
            abandoned_vms: Counter::default(),
            provision_seconds: Histogram::new(exponential_buckets(2.0, 2.0, 11)),
            delete_seconds: Histogram::new(exponential_buckets(2.0, 2.0, 11)),
            repairs: Family::default(),
        }
    }
}

impl Metrics {
    pub fn count_repair(&self, kind: RepairKind) {
        self.repairs.get_or_create(&[("repair", kind.name())]).inc();
    }

    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("mooring");
        let metrics = self.clone();
        // From zero, since Prometheus sees no increase in a series' first sample.
        for kind in RepairKind::value_variants().iter().filter(|kind| **kind != RepairKind::All) {
            drop(metrics.repairs.get_or_create(&[("repair", kind.name())]));
        }
        registry.register(
            "reconciles",
            "Reconciles, by controller and outcome",
            metrics.reconciles,
        );
        registry.register(
            "reconcile_seconds",
            "How long reconciles take",
            metrics.reconcile_seconds,
        );
        registry.register(
            "queue_depth",
            "Objects that are due for a reconcile",
            metrics.queue_depth,
        );
        registry.register("kubernetes_writes", "Writes tried, by kind and verb", metrics.writes);
        registry.register("leader", "Whether this replica runs the controllers", metrics.leader);
        registry.register(
            "stale_caches",
            "Kinds that the leader cannot list or watch",
            metrics.stale_caches,
        );
        registry.register("repairs", "Automatic repairs made", metrics.repairs);
        registry.register(
            "braked_clusters",
            "Clusters whose repair a brake holds",
            metrics.braked_clusters,
        );
        registry.register(
            "provision_seconds",
            "From a VSphereMachine's creation until its VM has an address",
            metrics.provision_seconds,
        );
        registry.register(
            "delete_seconds",
            "From a Machine's deletion until its VSphereMachine has gone",
            metrics.delete_seconds,
        );
        mooring_telemetry::register_build(&mut registry, "build");
        registry.register("orphan_vms", "VMs with our mark and no object", metrics.orphan_vms);
        registry.register("abandoned_vms", "VMs left behind by a deletion", metrics.abandoned_vms);
        registry
    }
}
