//! Runs the real reconciler and the gateway's real lookup against a deterministic model, under
//! seeded faults.
//!
//! `docs/simulation.md` describes the model and the checks.

mod checks;
mod event_queue;
mod faults;
mod journal;
mod model;
mod random;
mod reconciler;
mod scenario;
mod sweep;

pub use faults::Fault;
pub use journal::{Journal, Violation};
pub use scenario::run;
pub use sweep::{Sweep, sweep};
