//! The real [`World`](crate::world::World): the Kubernetes API, the gateway and the workload clusters.

mod attachment;
mod census;
mod credentials;
mod encoded;
mod events;
mod flags;
mod leader;
mod link;
mod management;
mod pacer;
mod placements;
mod queue;
mod service;
mod vcenters;
mod watch;
mod workload_api;
mod workload_task;
mod workloads;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

pub use flags::Flags;
use jiff::Timestamp;
use mooring_proto::v1::watch_virtual_machines_response::Event as GatewayEvent;
pub use service::serve;
use uuid::Uuid;

use crate::{controllers::Controller, metrics::Metrics, state::Key, world::Process};

const USER_AGENT: &str = concat!("mooring/", env!("CARGO_PKG_VERSION"));

pub struct Live {
    clock: Clock,
    client: kube::Client,
    pacer: pacer::Pacer,
    metrics: Metrics,
    events: events::Publisher,
    queues: BTreeMap<Controller, Arc<queue::Queue>>,
    vcenters: vcenters::Connections,
    workloads: workloads::Followed,
}

/// News from a background task, for the controllers to be woken by.
enum Signal {
    /// For this VSphereCluster.
    AccessChanged(Key),
    /// On the link with this id.
    Gateway(u64, Box<GatewayEvent>),
    /// For this Cluster.
    WorkloadChanged(Key),
}

/// Wall-clock time that advances with the monotonic clock, so that a step of
/// the system clock cannot cut a grace period short.
#[derive(Debug, Clone, Copy)]
struct Clock(Timestamp, Instant);

impl Clock {
    fn start() -> Self {
        Self(Timestamp::now(), Instant::now())
    }

    fn now(self) -> Timestamp {
        self.0 + self.1.elapsed()
    }
}

impl Process for Live {
    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn new_uuid(&self) -> Uuid {
        Uuid::new_v4()
    }

    fn wake(&self, controller: Controller, key: Key, at: Timestamp) {
        self.queues[&controller].wake(key, at);
    }
}

fn client(mut config: kube::Config) -> Result<kube::Client, kube::Error> {
    config.headers.push((http::header::USER_AGENT, http::HeaderValue::from_static(USER_AGENT)));
    config.try_into()
}

/// Delays for reconnecting: soon at first, and never more than a few seconds.
fn reconnect_delays() -> impl Iterator<Item = std::time::Duration> {
    use backon::BackoffBuilder;
    backon::ExponentialBuilder::new()
        .with_min_delay(std::time::Duration::from_millis(100))
        .with_max_delay(std::time::Duration::from_secs(3))
        .without_max_times()
        .with_jitter()
        .build()
}

/// The root of an error, which is the part that says what happened.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
