//! `CheckPrivileges`: what the account lacks to take a VM through its life.

use futures::future::try_join_all;
use mooring_proto::v1::{
    CheckPrivilegesRequest, CheckPrivilegesResponse, InventoryObject, MissingPrivilege, Problem,
};
use mooring_vsphere::ObjectRef;

use crate::{
    connection::Connection,
    inventory::{Inventory, Place},
    locator::Locators,
    request::check_length,
};

struct Need {
    privilege: &'static str,
    purpose: &'static str,
    essential: bool,
}

const fn always(privilege: &'static str, purpose: &'static str) -> Need {
    Need { privilege, purpose, essential: true }
}

const fn only_for(privilege: &'static str, purpose: &'static str) -> Need {
    Need { privilege, purpose, essential: false }
}

const ON_TEMPLATE: &[Need] = &[always("VirtualMachine.Provisioning.DeployTemplate", "a clone")];
const ON_SOURCE_VM: &[Need] = &[always("VirtualMachine.Provisioning.Clone", "a clone")];
const ON_POOL: &[Need] = &[always("Resource.AssignVMToPool", "a clone")];
const ON_DATASTORE: &[Need] = &[always("Datastore.AllocateSpace", "a clone")];
const ON_NETWORK: &[Need] = &[always("Network.Assign", "a clone")];
const ON_CLUSTER: &[Need] =
    &[only_for("Host.Inventory.EditCluster", "VM groups and anti-affinity")];
const ON_ROOT: &[Need] = &[only_for("StorageProfile.View", "storage policies")];
/// A VM has the permissions of its folder.
const ON_FOLDER: &[Need] = &[
    always("VirtualMachine.Inventory.CreateFromExisting", "a clone"),
    always("VirtualMachine.Config.AdvancedConfig", "bootstrap data and the mark"),
    always("VirtualMachine.Config.AddRemoveDevice", "network adapters"),
    always("VirtualMachine.Config.EditDevice", "a clone's settings"),
    always("VirtualMachine.Config.CPUCount", "a clone's settings"),
    always("VirtualMachine.Config.Memory", "a clone's settings"),
    always("VirtualMachine.Config.Settings", "a clone's settings"),
    always("VirtualMachine.Config.DiskExtend", "a clone's settings"),
    always("VirtualMachine.Interact.PowerOn", "power"),
    always("VirtualMachine.Interact.PowerOff", "power"),
    always("VirtualMachine.Interact.Reset", "restarting a guest"),
    always("VirtualMachine.Inventory.Delete", "a destroy"),
    always("VirtualMachine.Config.RemoveDisk", "keeping volumes in a destroy"),
    only_for("VirtualMachine.Config.AddNewDisk", "data disks"),
    only_for("VirtualMachine.Config.Resource", "reservations, limits and PCI devices"),
    only_for("VirtualMachine.Config.UpgradeVirtualHardware", "a hardware version"),
];

struct Target {
    object: ObjectRef,
    name: String,
    needs: &'static [Need],
}

pub async fn check_privileges(
    connection: &Connection,
    request: &CheckPrivilegesRequest,
) -> Result<CheckPrivilegesResponse, Problem> {
    check_length("networks", &request.networks)?;
    let (targets, live) = connection
        .with_inventory(None, |inventory, live| Ok((targets(inventory, request), live.clone())))
        .await?;
    let ask = async |target: &Target| {
        let privileges: Vec<_> = target.needs.iter().map(|need| need.privilege).collect();
        live.observe(live.session.granted(&target.object, &privileges).await)
    };
    let granted = try_join_all(targets.iter().map(ask)).await;
    let granted = granted.map_err(|error| connection.problem(&error))?;

    let mut response = CheckPrivilegesResponse::default();
    for (Target { object, name, needs }, granted) in targets.into_iter().zip(granted) {
        let object = InventoryObject { reference: object.id, name };
        let lacking = needs.iter().filter(|need| !granted.iter().any(|id| id == need.privilege));
        response.missing.extend(lacking.map(|need| MissingPrivilege {
            privilege: need.privilege.to_owned(),
            object: Some(object.clone()),
            needed_for: need.purpose.to_owned(),
            essential: need.essential,
        }));
        response.checked.push(object);
    }
    Ok(response)
}

fn targets(inventory: &Inventory, request: &CheckPrivilegesRequest) -> Vec<Target> {
    let placement = request.placement.clone().unwrap_or_default();
    let locators = Locators::new(inventory, "datacenter", &placement.datacenter);
    let at = |place: Result<&Place, Problem>, needs| {
        let place = place.ok()?;
        Some(Target { object: place.reference(), name: inventory.path_of(&place.id), needs })
    };
    let template = locators.vm("template", &request.template).ok().map(|source| Target {
        object: ObjectRef::vm(&source.id),
        name: source.name.to_string(),
        needs: if source.template { ON_TEMPLATE } else { ON_SOURCE_VM },
    });
    let pool = locators.pool("resource_pool", &placement.resource_pool);
    let root = ObjectRef::new("Folder", &inventory.root_folder);
    let fixed = [
        template,
        at(locators.folder("folder", &placement.folder), ON_FOLDER),
        at(pool.clone(), ON_POOL),
        at(pool.and_then(|pool| super::cluster_above(inventory, &pool.id)), ON_CLUSTER),
        at(locators.datastore("datastore", &placement.datastore), ON_DATASTORE),
        Some(Target { object: root, name: "/".to_owned(), needs: ON_ROOT }),
    ];
    let networks =
        request.networks.iter().map(|name| at(locators.network("network", name), ON_NETWORK));
    fixed.into_iter().chain(networks).flatten().collect()
}
