//! The workload clusters' APIs, each followed by a task of its own.

mod api;
pub mod monitor;
pub mod registry;
