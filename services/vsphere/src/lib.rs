//! A small typed client for the vSphere SOAP API, versions 7.0 and later.
//!
//! A [`Client`] knows an address and whom to trust; logging in gives a [`Session`],
//! on which every other call is made. Nothing here retries or caches.
//!
//! Requests are built in schema order, because vCenter rejects any other. Replies
//! are read as [`Element`] trees, so that unknown elements and values do no harm.

mod address;
mod client;
mod collector;
mod device;
mod error;
mod fault;
mod object;
mod question;
mod session;
mod snapshot;
mod spec;
mod task;
mod trust;
mod virtual_machine;
mod xml;

pub use address::{Address, InvalidAddress};
pub use client::{Client, Observer};
pub use collector::{Change, ChangeOp, ObjectUpdate, Properties, UpdateKind, UpdateSet};
pub use device::{Device, DeviceChange, NicBacking};
pub use error::Error;
pub use fault::Fault;
pub use object::{ObjectRef, escape_name, unescape_name};
pub use question::Question;
pub use session::{ServiceContent, Session};
pub use snapshot::{Snapshot, Snapshots};
pub use spec::{CloneSpec, ConfigSpec};
pub use task::{TaskInfo, TaskState};
pub use trust::{InvalidTrust, Thumbprint, Trust};
pub use virtual_machine::UuidKind;
pub use xml::{Element, XmlError, is_xml_text};

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(443),
        failure_persistence: None,
        ..Default::default()
    }
}
