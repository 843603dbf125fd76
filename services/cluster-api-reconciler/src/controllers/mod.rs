//! The controllers. Each `reconcile` is one pass: observe, decide, act.

pub mod brake;
mod capacity;
mod claims;
pub mod cluster;
#[cfg(test)]
pub(crate) mod fixtures;
mod identity;
pub mod machine;
mod memory;
mod metadata;
mod modules;
pub mod narration;
mod orphan_vms;
mod patience;
pub mod repair;
mod secret_hold;
pub mod vm;
pub(crate) mod watch_filter;
mod zone;

use std::time::Duration;

use jiff::Timestamp;
pub(crate) use memory::Memory;
use metadata::{has_finalizer, holding, selects, set_owner, with_finalizer, without_finalizer};

use crate::{
    context::Context,
    state::Key,
    world::{ApiError, World},
};

/// An unreadable object is in no index, so its end wakes nobody.
const OBSCURED_RETRY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Controller {
    /// Keyed by VSphereCluster.
    Cluster,
    /// Keyed by VSphereMachine.
    Machine,
    /// Keyed by VSphereVM.
    Vm,
    /// Keyed by Cluster.
    Repair,
    /// Keyed by VSphereCluster.
    OrphanVms,
    /// Keyed by VSphereVM, which may be gone.
    Claims,
    /// Keyed by VSphereCluster.
    Modules,
    /// Keyed by VSphereClusterIdentity.
    Identity,
    /// Keyed by VSphereDeploymentZone.
    Zone,
    /// Keyed by VSphereMachineTemplate.
    Capacity,
}

/// When a deadline or a back-off calls for the next pass, if one does.
pub type PassResult = Result<Option<Timestamp>, ApiError>;

impl Controller {
    pub const ALL: [Self; 10] = [
        Self::Cluster,
        Self::Machine,
        Self::Vm,
        Self::Repair,
        Self::OrphanVms,
        Self::Claims,
        Self::Modules,
        Self::Identity,
        Self::Zone,
        Self::Capacity,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Machine => "machine",
            Self::Vm => "vm",
            Self::Repair => "repair",
            Self::OrphanVms => "orphan-vms",
            Self::Claims => "claims",
            Self::Modules => "modules",
            Self::Identity => "identity",
            Self::Zone => "zone",
            Self::Capacity => "capacity",
        }
    }

    /// A repair pass looks at a whole cluster, so changes are gathered first.
    pub fn debounce(self) -> Duration {
        if self == Self::Repair { Duration::from_millis(250) } else { Duration::ZERO }
    }

    /// Makes one pass. The caller never runs two at once for the same key.
    pub async fn reconcile(self, context: &Context<impl World>, key: &Key) -> PassResult {
        if !watch_filter::admits(context, self, key) {
            return Ok(None);
        }
        if context.objects.is_obscured(self, key) {
            return Ok(Some(context.now() + OBSCURED_RETRY));
        }
        match self {
            Self::Cluster => cluster::reconcile(context, key).await,
            Self::Machine => machine::reconcile(context, key).await,
            Self::Vm => vm::reconcile(context, key).await,
            Self::Repair => repair::reconcile(context, key).await,
            Self::OrphanVms => orphan_vms::reconcile(context, key).await,
            Self::Claims => claims::reconcile(context, key).await,
            Self::Modules => modules::reconcile(context, key).await,
            Self::Identity => identity::reconcile(context, key).await,
            Self::Zone => zone::reconcile(context, key).await,
            Self::Capacity => capacity::reconcile(context, key).await,
        }
    }
}

pub(crate) fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}

/// A time as conditions show it.
fn clock(time: Timestamp) -> String {
    format!("{time:.0}")
}
