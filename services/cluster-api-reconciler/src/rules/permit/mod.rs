//! Permits: every act that cannot be undone takes one.
//!
//! A guard that lists the cases in which to hold back fails open, since the case that nobody
//! listed destroys. A [`Permit`] is made only here, from positive evidence, and the methods of
//! [`Acts`] cannot be called without one. `docs/permits.md` has the table of what each needs.
//!
//! Nothing outside this module can make one:
//!
//! ```compile_fail,E0624
//! use cluster_api_reconciler::rules::permit::{Permit, VmAct};
//!
//! let forged = Permit::new(VmAct::Destroy(Default::default()), "trust me");
//! ```

mod acts;
mod asked;
pub mod claim;
mod dead_host;
mod evacuation;
mod ill;
mod let_go;
mod lineage;
mod lost;
mod machines;
mod nodes;
mod now;
mod ours;
mod owed;
mod resources;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use mooring_api::status::reason::Reason;

pub use self::{
    acts::{Acts, MachineAct, NodeDeletion, VmAct},
    asked::{Asked, Intent, Leaving},
    dead_host::{WRITTEN_OFF, WrittenOff, to_write_off},
    evacuation::{has_drifted, to_evacuate, to_replace_drifted},
    ill::{Ill, network_trouble},
    let_go::{MachineCase, MachineParting, Parting, is_abandoned, to_let_machine_go, to_let_vm_go},
    lineage::{Chain, Lineage, Owners},
    lost::Lost,
    machines::{Ground, to_replace, to_restart, to_skip_drain},
    nodes::to_delete_node,
    now::{LEASE, Now},
    ours::{Ours, Settled, Standing, Title, holder_of, was_last_ours},
    owed::{Collection, to_destroy_owed},
    resources::{Freeing, User, to_delete_module, to_free_address},
};

/// The right to do one thing, and the evidence that it rests on.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Permit<A> {
    act: A,
    evidence: String,
    expires: Option<Timestamp>,
}

impl<A> Permit<A> {
    fn new(act: A, evidence: impl Into<String>) -> Self {
        Self { act, evidence: evidence.into(), expires: None }
    }

    /// It lasts only as long as the uncached read that it rests on.
    fn resting_on(self, read: Now) -> Self {
        Self { expires: Some(read.expires()), ..self }
    }

    pub fn act(&self) -> &A {
        &self.act
    }

    /// Clauses that continue a sentence, as in "The VM is destroyed, since ...".
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    pub fn expires(&self) -> Option<Timestamp> {
        self.expires
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }

    pub fn into_act(self) -> A {
        self.act
    }
}

/// Why there is no permit.
#[derive(Debug, Clone, PartialEq)]
pub enum Denial {
    /// The caches show all the evidence, which must now be read past them.
    Unconfirmed,
    Lacks(Lack),
}

/// Evidence that a permit lacks.
#[derive(Debug, Clone, PartialEq)]
pub struct Lack {
    pub reason: Reason,
    /// A clause that continues "It is not done, since ...".
    pub why: String,
    /// What happens with nobody's help, as a sentence.
    pub next: Option<String>,
    /// Set if only time is lacking.
    pub until: Option<Timestamp>,
}

impl Lack {
    pub fn new(reason: Reason, why: impl Into<String>) -> Self {
        Self { reason, why: why.into(), next: None, until: None }
    }

    #[must_use]
    pub fn then(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    #[must_use]
    pub fn until(self, deadline: Timestamp) -> Self {
        Self { until: Some(deadline), ..self }
    }
}

impl From<Lack> for Denial {
    fn from(lack: Lack) -> Self {
        Self::Lacks(lack)
    }
}
