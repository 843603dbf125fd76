//! Where VMs go, beyond a clone's own locators: checks of a placement, DRS groups and
//! cluster modules. These are plain calls, not operations: none changes a VM.

mod check;
mod groups;
mod host_ties;
mod modules;
mod privileges;
mod tags;

pub use check::check;
pub use groups::VmGroupEditor;
pub use host_ties::host_ties;
pub use modules::Modules;
use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::{ClusterConfig, ObjectRef};
pub use privileges::check_privileges;

use crate::{
    connection::LiveSession,
    inventory::{Inventory, Place},
    operation::read_all,
};

/// The compute cluster that a pool or a host belongs to.
fn cluster_above<'a>(inventory: &'a Inventory, id: &str) -> Result<&'a Place, Problem> {
    let owner = inventory.compute_resource_of(id)?;
    if owner.is_compute_cluster() {
        return Ok(owner);
    }
    let message = format!("{:?} is a standalone host, not a compute cluster", owner.name);
    Err(Problem::new(ErrorReason::NotInComputeCluster, message).with("object", &*owner.id))
}

async fn read_config(live: &LiveSession, cluster: &ObjectRef) -> Result<ClusterConfig, Problem> {
    let read = read_all(live, cluster, &[ClusterConfig::PATH]).await?;
    Ok(read.value(ClusterConfig::PATH).map(ClusterConfig::from).unwrap_or_default())
}

/// `field` is `vm_group` or `host_group`.
fn no_such_group(field: &str, name: &str, cluster: &str) -> Problem {
    let kind = if field == "vm_group" { "VM group" } else { "host group" };
    let message = format!("the compute cluster {cluster:?} has no {kind} {name:?}");
    Problem::new(ErrorReason::LocatorNotFound, message).with("field", field).with("value", name)
}
