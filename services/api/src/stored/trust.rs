//! Which certificates a cluster accepts from its vCenter.
//!
//! All but `spec.thumbprint` are annotations, which survive a return to CAPV.

use super::annotations;
use crate::v1beta2::VSphereCluster;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trust {
    /// As they were written. The gateway reads them.
    pub thumbprints: Vec<String>,
    /// PEM, or empty.
    pub ca_bundle: String,
}

impl Trust {
    pub fn of(cluster: &VSphereCluster) -> Self {
        let listed = annotations::get(cluster, annotations::THUMBPRINTS).unwrap_or_default();
        let listed = listed.split(|c: char| c == ',' || c.is_whitespace());
        let pins = cluster.spec.thumbprint.as_deref().map(str::trim).into_iter().chain(listed);
        Self {
            thumbprints: pins.filter(|pin| !pin.is_empty()).map(str::to_owned).collect(),
            ca_bundle: annotations::get(cluster, annotations::CA_BUNDLE).unwrap_or_default().into(),
        }
    }

    /// As with CAPV, a cluster that names nothing to trust accepts any certificate.
    pub fn checks_nothing(&self) -> bool {
        *self == Self::default()
    }

    /// The same, with one more pin.
    #[must_use]
    pub fn and(mut self, thumbprint: Option<&str>) -> Self {
        let pin = thumbprint.map(str::trim).filter(|pin| !pin.is_empty());
        self.thumbprints.extend(pin.map(str::to_owned));
        self.thumbprints.dedup();
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pins_are_gathered_as_people_type_them() {
        let mut cluster = VSphereCluster::default();
        cluster.spec.thumbprint = Some(" \n".into());
        annotations::set(&mut cluster, annotations::CA_BUNDLE, "\n");
        assert!(Trust::of(&cluster).and(Some("")).checks_nothing());
        cluster.spec.thumbprint = Some("AA:BB\n".into());
        annotations::set(&mut cluster, annotations::THUMBPRINTS, "ccdd, EE:FF\r\n0011,");
        assert_eq!(Trust::of(&cluster).thumbprints, ["AA:BB", "ccdd", "EE:FF", "0011"]);
    }
}
