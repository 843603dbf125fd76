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
pub use judge::{Verdict, inaccessible, judge, pending_clone, present};
pub use probe::{Finding, Findings, Probe};

use mooring_proto::v1::{LookupVirtualMachineRequest, Problem};

use crate::identity::{Identity, optional_id};

/// A checked `LookupVirtualMachineRequest`.
#[derive(Debug, Clone, Default)]
pub struct Question {
    pub identity: Identity,
    pub datacenter: String,
    pub folder: String,
    pub name: String,
    pub last_host: Option<String>,
    pub unresolved_clone: Option<UnresolvedClone>,
    pub clone_task: Option<String>,
}

impl Question {
    pub fn parse(request: &LookupVirtualMachineRequest, now: Instant) -> Result<Self, Problem> {
        let template = &request.pending_clone_template;
        Ok(Self {
            identity: Identity::parse(request.identity.as_ref())?,
            datacenter: request.datacenter.clone(),
            folder: request.folder.clone(),
            name: request.display_name.clone(),
            last_host: optional_id(
                "last_host_reference",
                "HostSystem",
                &request.last_host_reference,
            )?,
            clone_task: optional_id("pending_clone_task", "Task", &request.pending_clone_task)?,
            unresolved_clone: (!template.is_empty())
                .then(|| UnresolvedClone { template: template.clone(), known_since: now }),
        })
    }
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
