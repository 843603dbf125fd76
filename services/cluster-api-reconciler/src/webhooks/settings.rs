//! Warns of annotations that will not do what their writer means.

use mooring_api::{
    kind::Kind,
    stored::{annotations, policy::Policy, zone_settings::ZoneSettings},
    v1beta2::{VSphereCluster, VSphereDeploymentZone},
};
use serde_json::Value;

use super::Write;

/// It is no refusal, since a later release may have written the annotation.
pub fn new_mistakes(kind: Kind, write: &Write) -> Vec<String> {
    let had = write.old_object.as_ref().map(|old| mistakes(kind, old)).unwrap_or_default();
    mistakes(kind, &write.object).into_iter().filter(|mistake| !had.contains(mistake)).collect()
}

fn mistakes(kind: Kind, object: &Value) -> Vec<String> {
    let metadata = || serde_json::from_value(object["metadata"].clone()).unwrap_or_default();
    match kind {
        Kind::Cluster => {
            let cluster = VSphereCluster { metadata: metadata(), ..Default::default() };
            [
                Policy::of(&cluster).mistakes,
                annotations::unknown(&cluster, annotations::belongs_on_a_cluster),
            ]
            .concat()
        }
        Kind::DeploymentZone => {
            ZoneSettings::of(&VSphereDeploymentZone { metadata: metadata(), ..Default::default() })
                .mistakes
        }
        _ => vec![],
    }
}
