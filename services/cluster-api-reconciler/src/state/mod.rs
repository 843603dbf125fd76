//! What the process knows, as plain data. Nothing here does I/O.

mod cache;
mod indexes;
mod key;
mod objects;
mod sightings;
mod unreadable;
mod workload;

pub use cache::{Cache, Cached, Change, Term};
pub use key::Key;
pub use objects::{Family, Objects, Zone, is_owned_by, is_unclaimed_copy};
pub use sightings::{Guest, Sighting, Sightings};
pub use unreadable::Unreadable;
pub use workload::{Heartbeat, Node, Outage, Reachability, WorkloadView};
