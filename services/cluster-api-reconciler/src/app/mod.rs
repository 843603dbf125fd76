//! The service: its flags, its wiring, and the workers that run the controllers.

mod early_login;
mod flags;
mod leader_election;
mod machine_gauges;
mod rivals;
mod serve;
mod term;
mod trouble_gauges;
mod workers;

pub use flags::Flags;
pub use serve::serve;
