//! The settings that people put on a VSphereDeploymentZone as annotations.

use super::{annotations, trust::Trust};
use crate::v1beta2::VSphereDeploymentZone;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ZoneSettings {
    /// The VSphereClusterIdentity with which clusters on other vCenters log in to the zone's.
    pub identity: Option<String>,
    pub trust: Trust,
    /// It replaces the `storagePolicyName` of the zone's machines.
    pub storage_policy: Option<String>,
    pub mistakes: Vec<String>,
}

impl ZoneSettings {
    pub fn of(zone: &VSphereDeploymentZone) -> Self {
        use annotations::{CA_BUNDLE, IDENTITY, KEPT_FROM, STORAGE_POLICY, THUMBPRINTS};
        let text = |key| annotations::get(zone, key).filter(|value| !value.is_empty());
        let known = [IDENTITY, THUMBPRINTS, CA_BUNDLE, STORAGE_POLICY, KEPT_FROM];
        Self {
            identity: text(IDENTITY).map(str::to_ascii_lowercase),
            trust: Trust::annotated_on(zone),
            storage_policy: text(STORAGE_POLICY).map(str::to_owned),
            mistakes: annotations::unknown(zone, |key| known.contains(&key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_type_them_and_a_wrong_key_is_named() {
        let mut zone = VSphereDeploymentZone::default();
        let misspelt = format!("{}identiy", annotations::PREFIX);
        for (key, value) in [
            (annotations::IDENTITY, " East\r\n"),
            (annotations::STORAGE_POLICY, "\n"),
            (&misspelt, "a"),
        ] {
            annotations::set(&mut zone, key, value);
        }
        let settings = ZoneSettings::of(&zone);
        assert_eq!((settings.identity.as_deref(), settings.storage_policy), (Some("east"), None));
        assert!(matches!(&settings.mistakes[..], [one] if one.contains(&misspelt)));
    }
}
