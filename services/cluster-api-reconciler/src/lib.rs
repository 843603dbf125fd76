//! Cluster API controllers for vSphere.
//!
//! The layers import downwards only, which `tests/layers` checks:
//!
//! 1. [`app`] wires the service together.
//! 2. [`adapters`] reach Kubernetes, the gateway and the workload clusters, and [`webhooks`]
//!    answer the API server.
//! 3. [`controllers`] reconcile one object at a time: each *observes* plain data, *decides* in a
//!    pure function, and *acts*. None imports another.
//! 4. [`rules`] are the judgements that controllers share with each other and with `mooring doctor`.
//! 5. [`runtime`] is what every reconcile runs on. All that is outside the process is behind its
//!    [`World`](runtime::world::World), which the simulation implements over a model.
//! 6. [`state`] is what the process knows, as plain data.

pub mod adapters;
pub mod app;
pub mod controllers;
#[cfg(test)]
mod fixtures;
pub mod rules;
pub mod runtime;
pub mod state;
pub mod webhooks;
