//! A small typed client for the vSphere SOAP API, versions 7.0 and later.
//!
//! A [`Client`] knows an address and whom to trust; logging in gives a [`Session`],
//! on which every other call is made, but for tags, libraries and cluster modules: those need a
//! [`RestSession`]. Nothing here retries.
//!
//! Requests are built in schema order, because vCenter rejects any other. Replies
//! are read as [`Element`] trees, so that unknown elements and values do no harm.

mod client;
mod cluster;
mod collector;
mod cookies;
mod device;
mod device_change;
mod encryption;
mod error;
mod event;
mod fault;
mod object;
mod privilege;
mod question;
mod reply;
mod rest;
mod secrets;
mod session;
mod snapshot;
mod spec;
mod storage_policy;
mod task;
mod trust;
mod update;
mod virtual_machine;
mod xml;

pub use client::{Client, Observer};
pub use cluster::{ClusterConfig, DrsGroup};
pub use collector::Properties;
pub use device::{Device, NicBacking, PciBacking};
pub use device_change::{DeviceChange, NewDisk};
pub use encryption::KeyId;
pub use error::Error;
pub use event::{EVENTS_PER_QUERY, EventQuery, VmEvent};
pub use fault::Fault;
pub use mooring_limits::Budget;
pub use mooring_syntax::{Address, InvalidAddress};
pub use object::{ObjectRef, escape_name, unescape_name};
pub use question::VmQuestion;
pub use reply::decode_reply;
pub use rest::{Deployment, LibraryItemInfo, Module, RestSession, Tag};
pub use secrets::Concealed;
pub use session::{ServiceContent, Session};
pub use snapshot::{Snapshot, Snapshots};
pub use spec::{Allocation, CloneSpec, ConfigSpec};
pub use storage_policy::{PolicyService, StoragePolicy};
pub use task::{TaskInfo, TaskState};
pub use trust::{InvalidTrust, Thumbprint, Trust, Untrusted};
pub use update::{Change, ChangeOp, ObjectUpdate, UpdateKind, UpdateSet};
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
