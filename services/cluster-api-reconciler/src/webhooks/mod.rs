//! The conversion and admission webhooks. They are pure functions of the request, so every
//! replica answers them, with no cache and no call to anything.

mod conversion;
mod defaults;
mod field_errors;
mod guards;
mod review;
mod routes;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod validation;

pub use conversion::convert;
pub use guards::restored;
pub use review::mistakes;
use serde_json::Value;
pub use server::{Server, WebhookFlags};

const TOPOLOGY_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";

/// The request of an AdmissionReview.
#[derive(Debug)]
struct Write {
    object: Value,
    /// Absent for a creation.
    old_object: Option<Value>,

    dry_run: bool,
}

impl Write {
    /// Whether Cluster API asks what a change to a ClusterClass would do.
    fn is_topology_dry_run(&self) -> bool {
        self.dry_run && self.object["metadata"]["annotations"].get(TOPOLOGY_DRY_RUN).is_some()
    }
}
