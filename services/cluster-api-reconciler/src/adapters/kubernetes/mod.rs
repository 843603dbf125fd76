//! The management cluster's API.

mod client;
pub mod events;
pub mod rate_limit;
mod raw_object;
pub mod watch;
