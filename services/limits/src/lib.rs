//! Bounds on memory, sockets and rates, which keep one tenant's trouble from the rest.
//!
//! `docs/security.md` lists every limit that is built from these.

mod budget;
mod memory;
mod pace;
mod sockets;

pub use budget::{Budget, Exhausted, Reservation};
pub use memory::{MemoryLimit, append, json_weight, release_free_memory};
pub use pace::Pace;
pub use sockets::{Socket, Sockets, accept};
