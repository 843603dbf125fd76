//! Limits on what is in flight. Past one, a call is refused at once: nothing queues.

use std::{sync::Arc, time::Duration};

use clap::value_parser;
use mooring_limits::{Budget, Exhausted, MemoryLimit};
use mooring_proto::v1::{ErrorReason, Problem};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MOST: i64 = 1_000_000;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Limits {
    /// How many calls of one client may be in flight, other than watches and waits. Each
    /// connection that the client has registered is counted apart, here and for operations.
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_calls_per_client: u32,

    /// How many such calls all the clients of one connection may have in flight together.
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_calls_per_connection: u32,

    /// How many watches, and waits for operations, one client may have open.
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_watches_per_client: u32,

    /// How many clones of one client may be queued or running. Its other changes have a
    /// limit of the same size, so that clones never keep a destroy out.
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_operations_per_client: u32,

    /// How many such operations all the clients of one connection may have together.
    #[arg(long, value_name = "N", default_value_t = 4000, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_operations_per_connection: u32,

    /// How many connections one client may have registered.
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_connections_per_client: u32,

    /// How many events a watcher may fall behind before it is sent a new snapshot.
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..=MOST))]
    pub max_watch_backlog: u32,

    #[command(flatten)]
    pub memory: MemoryLimit,
}

/// Clones share its places.
#[derive(Clone)]
pub struct Quota {
    flag: &'static str,
    size: u32,
    free: Arc<Semaphore>,
}

/// A place in a quota, until it is dropped.
pub type Ticket = OwnedSemaphorePermit;

impl Quota {
    pub fn new(flag: &'static str, size: u32) -> Self {
        Self { flag, size, free: Arc::new(Semaphore::new(size as usize)) }
    }

    pub fn take(&self) -> Result<Ticket, Problem> {
        self.free.clone().try_acquire_owned().map_err(|_| Self::exceeded(self.flag, self.size))
    }

    pub fn exceeded(flag: &str, size: u32) -> Problem {
        try_again(flag, format!("the gateway's --{flag} of {size} is reached"))
    }
}

pub fn out_of_memory(exhausted: Exhausted) -> Problem {
    try_again("memory-limit", format!("in the gateway, {exhausted}"))
}

fn try_again(flag: &str, why: String) -> Problem {
    // Spread out, so that those refused together do not come back together.
    let delay = Duration::from_millis(fastrand::u64(500..1500));
    Problem::new(ErrorReason::LimitExceeded, format!("{why}; try again shortly"))
        .with("limit", flag)
        .with_retry_after(delay)
}

/// What one client may have in flight.
#[derive(Clone)]
pub struct ClientQuotas {
    pub calls: Quota,
    pub clones: Quota,
    pub changes: Quota,
}

impl ClientQuotas {
    pub fn new(limits: Limits) -> Self {
        let operations =
            || Quota::new("max-operations-per-client", limits.max_operations_per_client);
        Self {
            calls: Quota::new("max-calls-per-client", limits.max_calls_per_client),
            clones: operations(),
            changes: operations(),
        }
    }
}

/// The gateway's memory, by what it is for. A quarter is left for all that is bounded by count.
#[derive(Clone)]
pub struct Budgets {
    pub replies: Budget,
    pub inventories: Budget,
    pub requests: Budget,
    pub events: Budget,
}

impl Budgets {
    pub fn new(memory: MemoryLimit) -> Self {
        Self {
            replies: memory.budget("vCenter's replies", 5),
            inventories: memory.budget("inventories", 4),
            requests: memory.budget("requests and pages", 2),
            events: memory.budget("the events of watches", 1),
        }
    }
}
