//! Which certificates a cluster accepts from its vCenter.
//!
//! All but `spec.thumbprint` are annotations, which survive a return to CAPV.

use std::collections::BTreeMap;

use mooring_syntax::canonical_server;
use serde::{Deserialize, Serialize};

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
        Self::default().and(cluster.spec.thumbprint.as_deref()).with(Self::annotated_on(cluster))
    }

    pub fn annotated_on(object: &impl kube::Resource) -> Self {
        let text = |key| annotations::get(object, key).unwrap_or_default();
        Self {
            thumbprints: annotations::words(text(annotations::THUMBPRINTS))
                .map(str::to_owned)
                .collect(),
            ca_bundle: text(annotations::CA_BUNDLE).into(),
        }
    }

    /// Accepts what either does.
    #[must_use]
    pub fn with(mut self, other: Self) -> Self {
        self.thumbprints.extend(other.thumbprints);
        self.ca_bundle = [self.ca_bundle, other.ca_bundle].join("\n").trim().to_owned();
        self
    }

    /// Only the system's roots vouch for the vCenter of such a cluster.
    pub fn names_nothing(&self) -> bool {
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

/// What a cluster from before Mooring checked certificates goes on trusting, by server.
///
/// It is stored on every cluster at first sight, so that only those servers on which it had VMs by
/// then ever get a pin.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstCertificates(
    /// A thumbprint, or none until the server has shown its certificate.
    pub BTreeMap<String, Option<String>>,
);

impl FirstCertificates {
    /// `None` for a cluster that has not been seen. What cannot be read pins nothing.
    pub fn of(cluster: &VSphereCluster) -> Option<Self> {
        let stored = annotations::get(cluster, annotations::FIRST_CERTIFICATES)?;
        Some(serde_json::from_str(stored).unwrap_or_default())
    }

    pub fn store(&self, cluster: &mut VSphereCluster) {
        annotations::set(
            cluster,
            annotations::FIRST_CERTIFICATES,
            serde_json::json!(self).to_string(),
        );
    }

    pub fn pin(&self, server: &str) -> Option<&str> {
        self.0.get(&canonical_server(server))?.as_deref()
    }

    /// The servers that have yet to show their certificate.
    pub fn awaited(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, pin)| pin.is_none()).map(|(server, _)| server)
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
        assert!(Trust::of(&cluster).and(Some("")).names_nothing());
        cluster.spec.thumbprint = Some("AA:BB\n".into());
        annotations::set(&mut cluster, annotations::THUMBPRINTS, "ccdd, EE:FF\r\n0011,");
        assert_eq!(Trust::of(&cluster).thumbprints, ["AA:BB", "ccdd", "EE:FF", "0011"]);
    }
}
