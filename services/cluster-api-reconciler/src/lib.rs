//! Cluster API controllers for vSphere.
//!
//! Each of the [`controllers`] makes passes over one object at a time: it
//! *observes* plain data, *decides* in a pure function, and *acts*. What they
//! know is in [`state`], and everything outside the process is behind
//! [`world::World`], which [`live`] implements over the network and the
//! simulation implements over a model.

pub mod context;
pub mod controllers;
pub mod feature_gates;
pub mod live;
pub mod metrics;
pub mod scope;
pub mod settings;
pub mod state;
pub mod wakes;
pub mod webhooks;
pub mod world;
