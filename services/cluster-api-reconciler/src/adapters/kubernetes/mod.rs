//! The management cluster's API.

pub mod cache_health;
mod client;
pub mod credential_servers;
pub mod events;
pub mod history;
pub mod left_records;
pub mod rate_limit;
pub mod raw_object;
pub mod shared_reads;
pub mod watch;
