//! Says whether a VM is present, absent, unknown or ambiguous.
//!
//! [`judge`] is a pure function of the inventory and of what uncached probes have
//! found. It either answers or names the probes that it needs; [`look_up`] runs them.

mod absence;
mod ask;
mod judge;
mod probe;
#[cfg(test)]
mod tests;

use std::time::Instant;

pub use ask::{KnownOperations, look_up};
pub use judge::{Verdict, inaccessible, judge, pending_clone};
pub use probe::{Finding, Findings, Probe};

use crate::identity::Identity;

/// A checked `LookupVirtualMachineRequest`.
#[derive(Debug, Clone, Default)]
pub struct Question {
    pub identity: Identity,
    pub datacenter: String,
    pub folder: String,
    pub last_host: Option<String>,
    pub unresolved_clone: Option<UnresolvedClone>,
}

impl From<Identity> for Question {
    fn from(identity: Identity) -> Self {
        Self { identity, ..Self::default() }
    }
}

/// A clone of the VM was requested, and the caller does not know what came of it.
#[derive(Debug, Clone)]
pub struct UnresolvedClone {
    /// A locator.
    pub template: String,
    /// When this replica first heard of that. The request was sent before then.
    pub known_since: Instant,
}
