//! What keeps DRS from moving a VM off its host.

use mooring_proto::v1::{HostTie, Problem, VirtualMachine, pci_device::Kind};
use mooring_vsphere::ClusterConfig;

use crate::{
    connection::{Connection, LiveSession},
    inventory::Inventory,
};

pub async fn host_ties(
    connection: &Connection,
    vm: &VirtualMachine,
) -> Result<Vec<HostTie>, Problem> {
    let survey = |inventory: &Inventory, live: &LiveSession| {
        let host = vm.host.as_ref().and_then(|host| inventory.place(&host.reference));
        let cluster = host
            .and_then(|host| inventory.place(host.parent.as_ref()?))
            .filter(|owner| owner.is_compute_cluster());
        let mut disks = inventory.vm(&vm.reference).into_iter().flat_map(|vm| &vm.disks);
        let has_local_disk =
            disks.any(|disk| host.is_some_and(|host| inventory.is_local_to(host, disk)));
        Ok((cluster.map(|cluster| cluster.reference()), has_local_disk, live.clone()))
    };
    let (cluster, has_local_disk, live) = connection.with_inventory(None, survey).await?;
    let mut config = ClusterConfig::default();
    if let Some(cluster) = cluster {
        let read = live.observe(live.session.read(&cluster, &[ClusterConfig::PATH]).await);
        let read = read.map_err(|error| connection.problem(&error))?;
        // A configuration that cannot be read must not pass for one with no DRS.
        let value = read.as_ref().and_then(|read| read.value(ClusterConfig::PATH));
        config = value
            .ok_or_else(|| {
                crate::problem::not_current("the compute cluster's configuration cannot be read")
            })?
            .into();
    }
    let has = |is_it: fn(&Kind) -> bool| {
        vm.pci_devices.iter().filter_map(|device| device.kind.as_ref()).any(is_it)
    };
    let ties = [
        (HostTie::Passthrough, has(|kind| matches!(kind, Kind::Passthrough(_)))),
        (HostTie::Vgpu, has(|kind| !matches!(kind, Kind::Passthrough(_))) && !config.moves_vgpus()),
        (HostTie::NoAutomaticDrs, !config.is_automatic_for(&vm.reference)),
        (HostTie::LocalDisk, has_local_disk),
    ];
    Ok(ties.into_iter().filter_map(|(tie, applies)| applies.then_some(tie)).collect())
}
