//! The real [`World`](crate::runtime::world::World): the Kubernetes API, the gateway and the workload clusters.

mod acts;
mod calls;
mod follow;
pub mod gateway;
pub mod kubernetes;
pub mod workload;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use mooring_proto::v1::watch_virtual_machines_response::Event as GatewayEvent;
use mooring_syntax::text::{clipped, printable};
use parking_lot::Mutex;
use tokio::sync::Notify;
use uuid::Uuid;

use self::kubernetes::{raw_object::RawObject, shared_reads::SharedReads};
use crate::{
    runtime::{
        metrics::Metrics,
        queue::Schedule,
        world::{ApiError, Process},
    },
    state::{Controller, Key},
};

const USER_AGENT: &str = concat!("mooring/", env!("CARGO_PKG_VERSION"));

pub struct Live {
    pub clock: Clock,
    pub client: kube::Client,
    pub rate_limiter: kubernetes::rate_limit::RateLimiter,
    pub object_reads: SharedReads<Result<Option<RawObject>, ApiError>>,
    pub metadata_reads: SharedReads<Result<Option<ObjectMeta>, ApiError>>,
    pub caches: Arc<kubernetes::cache_health::CacheHealth>,
    pub metrics: Metrics,
    pub events: kubernetes::events::Publisher,
    pub queues: BTreeMap<Controller, Queue>,
    pub vcenters: gateway::connections::Connections,
    pub workloads: workload::registry::WorkloadMonitors,
}

/// One controller's work queue.
#[derive(Default)]
pub struct Queue {
    pub schedule: Mutex<Schedule>,
    pub changed: Notify,
}

/// News from a background task, for the controllers to be enqueued by.
pub enum Signal {
    /// For this VSphereCluster.
    AccessChanged(Key),
    /// The gateway connection with this id has become ready, or failed.
    ConnectionChanged(u64),
    /// On the gateway connection with this id.
    Gateway(u64, Box<GatewayEvent>),
    /// For this Cluster.
    WorkloadChanged(Key),
}

/// Wall-clock time that advances with the monotonic clock, so that a step of
/// the system clock cannot cut a grace period short.
#[derive(Debug, Clone, Copy)]
pub struct Clock(Timestamp, Instant);

impl Clock {
    pub fn start() -> Self {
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

    fn enqueue(&self, controller: Controller, key: Key, at: Timestamp) {
        let queue = &self.queues[&controller];
        queue.schedule.lock().enqueue(key, at);
        queue.changed.notify_one();
    }
}

pub fn client(mut config: kube::Config) -> Result<kube::Client, kube::Error> {
    config.headers.push((http::header::USER_AGENT, http::HeaderValue::from_static(USER_AGENT)));
    config.try_into()
}

/// Delays for reconnecting to the gateway: soon at first, and never more than a few seconds.
fn reconnect_delays() -> impl Iterator<Item = Duration> + Send {
    delays_up_to(Duration::from_secs(3))
}

/// Delays for listing again, which costs an API server far more.
fn relist_delays() -> impl Iterator<Item = Duration> + Send {
    delays_up_to(Duration::from_secs(15))
}

/// Jitter adds up to as much again.
fn delays_up_to(longest: Duration) -> impl Iterator<Item = Duration> + Send {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(longest)
        .without_max_times()
        .with_jitter()
        .build()
}

/// The root of an error, which is the part that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    quotable(&root.to_string())
}

/// What a server has said, fit for a message.
fn quotable(text: &str) -> String {
    const MAX_BYTES: usize = 1000;
    printable(&clipped(text, MAX_BYTES))
}
