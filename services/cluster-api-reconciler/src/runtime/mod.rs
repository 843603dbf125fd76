//! What every reconcile runs on: the outside world, the triggers and queues, and status writes.

pub mod context;
pub mod fair_share;
pub mod feature_gates;
mod left_records;
pub mod metadata;
pub mod metrics;
pub mod queue;
pub mod resync;
pub mod scope;
pub mod settings;
pub mod spans;
pub mod status_debounce;
pub mod time;
pub mod triggers;
pub mod watch_filter;
pub mod world;
