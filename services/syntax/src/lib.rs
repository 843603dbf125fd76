//! How values may be written, and which spellings mean the same.
//!
//! The gateway, the reconciler and the CLI must agree on these rules, so each is written once.

mod address;
pub mod bios_uuid;
mod bom;
mod duration;
mod library;
pub mod pem;
pub mod proxy;
pub mod text;
pub mod yaml;

pub use address::{Address, InvalidAddress, canonical_server, is_loopback, same_server};
pub use bom::{BOM, strip_bom, strip_bom_bytes};
pub use duration::{InvalidDuration, parse_duration};
pub use library::{InvalidLibraryItem, LibraryItem};

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
