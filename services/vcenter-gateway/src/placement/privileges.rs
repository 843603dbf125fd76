//! `CheckPrivileges`: what the account lacks to take a VM through its life.

use std::sync::Arc;

use futures::future::try_join_all;
use mooring_proto::{
    privileges::*,
    v1::{
        CheckPrivilegesRequest, CheckPrivilegesResponse, InventoryObject, MissingPrivilege, Problem,
    },
};
use mooring_vsphere::ObjectRef;

use crate::{
    connection::{Connection, LiveSession},
    inventory::{Inventory, Place, PlaceKind},
    library::{Libraries, Source},
    locator::Locators,
    request::check_length,
};

struct Target {
    object: ObjectRef,
    name: String,
    needs: Vec<&'static Need>,
}

pub async fn check_privileges(
    connection: &Arc<Connection>,
    libraries: &Libraries,
    request: &CheckPrivilegesRequest,
) -> Result<CheckPrivilegesResponse, Problem> {
    check_length("networks", &request.networks)?;
    let source =
        libraries.source(connection, &request.template, request.placement.as_ref()).await.ok();
    let survey = |inventory: &Inventory, live: &LiveSession| {
        Ok((
            targets(inventory, request, source.as_ref()),
            unreadable(inventory, request),
            live.clone(),
        ))
    };
    let (targets, missing, live) = connection.with_inventory(None, survey).await?;
    let ask = async |target: &Target| {
        let privileges: Vec<_> = target.needs.iter().map(|need| need.privilege).collect();
        match live.observe(live.session.granted(&target.object, &privileges).await) {
            // An account that is scoped to a datacenter may not even ask about what is above that.
            Err(error) if error.is_fault("NoPermission") => Ok(Vec::new()),
            answer => answer,
        }
    };
    let granted = try_join_all(targets.iter().map(ask)).await;
    let granted = granted.map_err(|error| connection.problem(&error))?;

    let mut response = CheckPrivilegesResponse { missing, checked: Vec::new() };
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

fn targets(
    inventory: &Inventory,
    request: &CheckPrivilegesRequest,
    source: Option<&Source>,
) -> Vec<Target> {
    let placement = request.placement.clone().unwrap_or_default();
    let locators = Locators::new(inventory, "datacenter", &placement.datacenter);
    let template = match source {
        Some(Source::Vm(locator)) => locators.vm("template", locator).ok(),
        _ => None,
    };
    // The item's next version will be imported too.
    let imports = matches!(source, Some(Source::Unimported(_)))
        || template.is_some_and(|vm| vm.as_import().is_some());
    let at =
        |place: Result<&Place, Problem>, always: &'static [Need], to_import: &'static [Need]| {
            let (place, needs) =
                (place.ok()?, to_import.iter().filter(|_| imports).chain(always).collect());
            Some(Target { object: place.reference(), name: inventory.path_of(&place.id), needs })
        };
    let template = template.map(|source| Target {
        object: ObjectRef::vm(&source.id),
        name: source.name.to_string(),
        needs: if source.template { ON_TEMPLATE } else { ON_SOURCE_VM }.iter().collect(),
    });
    let pool = locators.pool("resource_pool", &placement.resource_pool);
    let root = ObjectRef::new("Folder", &inventory.root_folder);
    let fixed = [
        template,
        at(locators.folder("folder", &placement.folder), ON_FOLDER, ON_FOLDER_TO_IMPORT),
        at(pool.clone(), ON_POOL, ON_POOL_TO_IMPORT),
        at(pool.and_then(|pool| super::cluster_above(inventory, &pool.id)), ON_CLUSTER, &[]),
        at(locators.datastore("datastore", &placement.datastore), ON_DATASTORE, &[]),
        Some(Target { object: root, name: "/".to_owned(), needs: ON_ROOT.iter().collect() }),
    ];
    let networks =
        request.networks.iter().map(|name| at(locators.network("network", name), ON_NETWORK, &[]));
    fixed.into_iter().chain(networks).flatten().collect()
}

/// What a request does not name, and the account must still be able to read.
fn unreadable(inventory: &Inventory, request: &CheckPrivilegesRequest) -> Vec<MissingPrivilege> {
    let placement = request.placement.clone().unwrap_or_default();
    let locators = Locators::new(inventory, "datacenter", &placement.datacenter);
    let missing = |reference: &str, name: String, needed_for: &str| MissingPrivilege {
        privilege: "System.Read".to_owned(),
        object: Some(InventoryObject { reference: reference.to_owned(), name }),
        needed_for: needed_for.to_owned(),
        essential: true,
    };
    let hosts = locators.pool("resource_pool", &placement.resource_pool).ok().and_then(|pool| {
        let owner = inventory.compute_resource_of(&pool.id).unwrap_or(pool);
        let is_its_host = |place: &Place| {
            place.kind == PlaceKind::Host && place.parent.as_ref() == Some(&owner.id)
        };
        let name = format!("the hosts of {}", inventory.path_of(&owner.id));
        (!inventory.places().any(is_its_host)).then(|| {
            missing(
                &owner.id,
                name,
                "telling a lost VM from a lost host, without which none is replaced",
            )
        })
    });
    let switches = request.networks.iter().filter_map(|name| {
        let network =
            locators.network("network", name).ok().filter(|it| it.kind == PlaceKind::Portgroup)?;
        let switch = network.detail("config.distributedVirtualSwitch").unwrap_or_default();
        let is_readable =
            inventory.place(switch).is_some_and(|switch| switch.detail("uuid").is_some());
        (!is_readable)
            .then(|| missing(switch, format!("the switch of {}", network.name), "a clone"))
    });
    hosts.into_iter().chain(switches).collect()
}
