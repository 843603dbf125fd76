//! Which zones a cluster selects.

use std::sync::Arc;

use mooring_api::v1beta2::{VSphereCluster, VSphereDeploymentZone};

use crate::{runtime::metadata::selects, state::Objects};

/// By name, or why the selector cannot be used.
pub type Zones = Result<Vec<Arc<VSphereDeploymentZone>>, String>;

/// The zones that the cluster selects, on any server.
pub fn selected(objects: &Objects, cluster: &VSphereCluster) -> Zones {
    let Some(selector) = &cluster.spec.failure_domain_selector else { return Ok(vec![]) };
    let mut zones = vec![];
    for zone in objects.zones.all() {
        if selects(selector, &*zone)? {
            zones.push(zone);
        }
    }
    Ok(zones)
}
