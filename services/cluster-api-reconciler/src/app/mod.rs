//! The service: its flags, its wiring, and the workers that run the controllers.

mod flags;
mod host_gauges;
mod leader_election;
mod machine_gauges;
mod rivals;
mod serve;
mod workers;

pub use flags::Flags;
pub use serve::serve;
