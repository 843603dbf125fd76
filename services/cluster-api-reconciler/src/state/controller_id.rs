//! The names of the controllers, by which the lower layers ask for a reconcile.

use std::time::Duration;

use strum::{IntoStaticStr, VariantArray};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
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
    MachineTemplate,
    /// Keyed by VSphereRemediationTemplate.
    RemediationTemplate,
    /// Keyed by the ConfigMap of a record, which may be yet to be written.
    LeftVms,
}

impl Controller {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// As it appears in logs and metrics.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Repair looks at a whole cluster, so changes are gathered first.
    pub fn debounce(self) -> Duration {
        if self == Self::Repair { Duration::from_millis(250) } else { Duration::ZERO }
    }
}
