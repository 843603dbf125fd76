//! Resolves a clone request against the inventory and its template.

use std::{sync::Arc, time::Instant};

use mooring_proto::v1::{ClonePlan, ErrorReason, InventoryObject, Problem};
use mooring_syntax::LibraryItem;
use mooring_vsphere::{
    CloneSpec, ConfigSpec, Device, DeviceChange, NicBacking, ObjectRef, ObjectUpdate, Snapshots,
};
use uuid::Uuid;

use super::{
    CloneRequest, Halt, Operations,
    clone::name_holder,
    clone_disks::{add_disks, grow_disks, thick_bytes, total_bytes},
    clone_snapshot::{choose_snapshot, devices_of_snapshot},
    extra_config,
    job::read_all,
    storage::{Allowed, Reservations, SpaceRequest, find_policy},
};
use crate::{
    access::Caller,
    connection::{Connection, LiveSession},
    inventory::{Inventory, Place, PlaceKind, Vm, properties::DEVICES},
    library::{Order, OvfItem, Source},
    locator::Locators,
    lookup::inaccessible,
    problem::{name_in_use, not_current},
    stamp,
};

pub(super) struct Plan {
    pub template: ObjectRef,
    pub spec: CloneSpec,
    pub key_provider: Option<String>,
    /// The id of a storage policy to apply after the clone.
    pub deferred_policy: Option<String>,
    /// Whether the caller vouches that no clone with this instance UUID was sent before.
    pub first_attempt: bool,
    pub summary: ClonePlan,
}

pub(super) enum Planned {
    Ready(Box<Plan>),
    /// The plan can be made only once the template has been imported.
    AfterImport(Box<Order>, Box<ClonePlan>),
}

impl Planned {
    pub fn summary(&self) -> &ClonePlan {
        match self {
            Self::Ready(plan) => &plan.summary,
            Self::AfterImport(_, summary) => summary,
        }
    }
}

impl Plan {
    /// About how much memory it takes while it waits in the queue.
    pub fn weight(&self) -> usize {
        let config = &self.spec.config;
        extra_config::weight(&config.extra_config)
            + config.device_changes.iter().map(DeviceChange::weight).sum::<usize>()
    }
}

/// The part of a plan that needs no call.
struct Placed {
    folder: ObjectRef,
    pool: ObjectRef,
    datastores: Allowed,
    /// Its only device changes are the new adapters.
    config: ConfigSpec,
    summary: ClonePlan,
}

impl Operations {
    pub(super) async fn plan_clone(
        &self,
        connection: &Arc<Connection>,
        caller: &Caller,
        vcenter: &str,
        request: &CloneRequest,
    ) -> Result<Planned, Problem> {
        let attempt = async || -> Result<Planned, Halt> {
            let source = self
                .libraries
                .source(connection, &request.template, Some(&request.placement))
                .await?;
            let resolve = |inventory: &Inventory, live: &LiveSession| {
                let locators =
                    Locators::new(inventory, "placement.datacenter", &request.placement.datacenter);
                if !request.placement.datacenter.is_empty() {
                    locators.datacenter()?;
                }
                let template = match &source {
                    Source::Vm(locator) => Ok(template(&locators, caller, locator)?),
                    Source::Unimported(item) => Err(item.clone()),
                };
                Ok((template, place(inventory, &locators, request)?, live.clone()))
            };
            Ok(match connection.with_inventory(Some(vcenter), resolve).await? {
                (Ok(template), placed, live) => Planned::Ready(Box::new(
                    complete(&template, placed, connection, &live, request, &self.reservations)
                        .await?,
                )),
                (Err(item), placed, live) => after_import(item, placed, &live, request).await?,
            })
        };
        Ok(match attempt().await {
            Err(Halt::SessionExpired) => attempt().await?,
            result => result?,
        })
    }
}

fn template(locators: &Locators, caller: &Caller, locator: &str) -> Result<Arc<Vm>, Problem> {
    let template = locators.vm("template", locator)?;
    if let Some(problem) = inaccessible(template) {
        return Err(problem.with("field", "template").with("value", locator));
    }
    // A clone has its source's disks and guestinfo, and is then the caller's to read.
    if !template.template {
        let allowed =
            caller.check_vm(&template.name, template.mark.as_ref(), template.uuids.instance);
        allowed.map_err(|problem| problem.with("field", "template"))?;
    }
    if !template.managed_by.is_empty() {
        let message = format!(
            "the template {:?} is managed by {}; a clone could inherit that, and then never be changed or destroyed",
            template.name, template.managed_by
        );
        let problem = Problem::new(ErrorReason::TemplateMismatch, message);
        return Err(problem.with("field", "template").with("value", locator));
    }
    Ok(template.clone())
}

/// The import goes where the clone will, so it needs no further place or right.
async fn after_import(
    item: OvfItem,
    placed: Placed,
    live: &LiveSession,
    request: &CloneRequest,
) -> Result<Planned, Halt> {
    let Placed { folder, pool, datastores, mut summary, .. } = placed;
    choose_snapshot(request.mode, &request.snapshot, &Snapshots::default(), &mut summary.warnings)?;
    let policy = find_policy(live, "storage_policy", &request.storage_policy).await?;
    let usable = datastores.usable(live, &request.placement.datastore, policy.as_ref()).await?;
    let datastore =
        usable.into_iter().max_by_key(|datastore| datastore.free_bytes).ok_or_else(no_datastore)?;
    summary.template =
        Some(InventoryObject { reference: String::new(), name: item.name.to_string() });
    summary.datastore = Some(datastore.render());
    summary.import_pending = true;
    let network =
        summary.networks.first().map(|network| ObjectRef::new("Network", &network.reference));
    let vcenter = live.session.content().instance_uuid.clone();
    let order = Order { item, vcenter, folder, pool, datastore: datastore.reference, network };
    Ok(Planned::AfterImport(Box::new(order), Box::new(summary)))
}

fn no_datastore() -> Problem {
    not_current("no datastore is left to choose")
}

fn place(
    inventory: &Inventory,
    locators: &Locators,
    request: &CloneRequest,
) -> Result<Placed, Problem> {
    let placement = &request.placement;
    let folder = locators.folder("placement.folder", &placement.folder)?;
    let pool = locators.pool("placement.resource_pool", &placement.resource_pool)?;
    let datastore = match placement.datastore.as_str() {
        "" if !request.storage_policy.is_empty() => None,
        locator => Some(locators.datastore("placement.datastore", locator)?),
    };
    if let Some(other) = name_holder(inventory, &folder.id, &request.name, request.instance_uuid) {
        return Err(name_in_use(&request.name, Some(&other.id)));
    }

    let (mut config, mut networks) = (request.config.clone(), Vec::new());
    for (index, nic) in request.nics.iter().enumerate() {
        let field = format!("nics[{index}].network");
        let network = locators.network(&field, &nic.network)?;
        networks.push(InventoryObject {
            reference: network.id.to_string(),
            name: network.name.clone(),
        });
        let backing = backing(inventory, network)
            .map_err(|problem| problem.with("field", field).with("value", &nic.network))?;
        let mac_address = Some(nic.mac_address.to_ascii_lowercase()).filter(|mac| !mac.is_empty());
        config.device_changes.push(DeviceChange::AddVmxnet3 { backing, mac_address });
    }
    let object =
        |id: &str, name: &str| Some(InventoryObject { reference: id.into(), name: name.into() });
    Ok(Placed {
        folder: folder.reference(),
        pool: pool.reference(),
        datastores: Allowed::by(inventory, datastore, pool)?,
        config,
        summary: ClonePlan {
            networks,
            folder: object(&folder.id, &inventory.path_of(&folder.id)),
            resource_pool: object(&pool.id, &inventory.path_of(&pool.id)),
            ..ClonePlan::default()
        },
    })
}

fn backing(inventory: &Inventory, network: &Place) -> Result<NicBacking, Problem> {
    let detail = |path| network.detail(path).unwrap_or_default().to_owned();
    Ok(match network.kind {
        PlaceKind::OpaqueNetwork => {
            NicBacking::Opaque { id: detail("opaqueNetworkId"), kind: detail("opaqueNetworkType") }
        }
        PlaceKind::Portgroup => {
            let switch = detail("config.distributedVirtualSwitch");
            let uuid = inventory.place(&switch).and_then(|switch| switch.detail("uuid"));
            let switch_uuid = uuid.map(str::to_owned).ok_or_else(|| {
                let message = format!(
                    "the vCenter account cannot read the switch of port group {:?}",
                    network.name
                );
                let problem = Problem::new(ErrorReason::PermissionDenied, message);
                problem.with("privilege", "System.Read").with("object", switch)
            })?;
            NicBacking::Distributed { switch_uuid, portgroup_key: detail("key") }
        }
        _ => {
            NicBacking::Standard { name: network.name.clone(), network: Some(network.reference()) }
        }
    })
}

async fn complete(
    source: &Arc<Vm>,
    placed: Placed,
    connection: &Connection,
    live: &LiveSession,
    request: &CloneRequest,
    reservations: &Reservations,
) -> Result<Plan, Halt> {
    let Placed { folder, pool, datastores, mut config, mut summary } = placed;
    let template = ObjectRef::vm(&source.id);
    summary.template =
        Some(InventoryObject { reference: template.id.clone(), name: source.name.to_string() });
    config
        .extra_config
        .extend(source.as_import().map(|stamp| (stamp::KEY.to_owned(), stamp.encode())));
    let warnings = &mut summary.warnings;
    let read = read_template(connection, live, source, request.instance_uuid).await?;
    // An import can be removed at any time, and a library's template gets new versions.
    let may_link = LibraryItem::parse(&request.template).is_none() && source.as_import().is_none();
    let snapshots =
        read.value("snapshot").filter(|_| may_link).map(Snapshots::from).unwrap_or_default();
    let linked_to = choose_snapshot(request.mode, &request.snapshot, &snapshots, warnings)?;
    let devices = match &linked_to {
        // A linked clone has the devices that the template had then, not now.
        Some(snapshot) => devices_of_snapshot(live, snapshot).await?,
        None => read.value(DEVICES).into_iter().flat_map(Device::list).collect(),
    };
    fit_to_version(&mut config, live, warnings)?;
    let policy = find_policy(live, "storage_policy", &request.storage_policy).await?;
    let id_if = |deferred| {
        policy.as_ref().filter(|it| it.has_data_services == deferred).map(|it| it.id.clone())
    };
    let (policy_id, deferred_policy) = (id_if(false), id_if(true));
    config.policy_id =
        find_policy(live, "encryption.storage_policy", &request.home_policy).await?.map(|it| it.id);

    let disks: Vec<_> = devices.iter().filter(|device| device.is_disk()).collect();
    let mut changes = grow_disks(&disks, &request.disk_sizes_gib, linked_to.is_some(), warnings)?;
    changes.extend(add_disks(&devices, &request.data_disks, policy_id.as_ref())?);
    changes
        .extend(devices.iter().filter(|device| device.is_nic()).cloned().map(DeviceChange::Remove));
    let wanted_space = SpaceRequest {
        vcenter: &live.session.content().instance_uuid,
        instance: request.instance_uuid,
        bytes: total_bytes(&disks, &changes),
        is_trial: request.validate_only,
    };
    let thick = thick_bytes(&changes);
    config.device_changes.splice(0..0, changes);

    let usable = datastores.usable(live, &request.placement.datastore, policy.as_ref()).await?;
    let datastore =
        reservations.choose(usable, &wanted_space, Instant::now()).ok_or_else(no_datastore)?;
    summary.warnings.extend(
        datastore.room_for(if linked_to.is_some() { thick } else { wanted_space.bytes }, thick)?,
    );
    summary.datastore = Some(datastore.render());
    summary.storage_policy_deferred = deferred_policy.is_some();
    summary.snapshot_reference = linked_to.as_ref().map(|to| to.id.clone()).unwrap_or_default();
    let spec = CloneSpec {
        name: request.name.clone(),
        folder,
        pool,
        datastore: datastore.reference,
        disk_keys: disks.iter().map(|disk| disk.key()).collect(),
        linked_to,
        policy_id,
        config,
    };
    Ok(Plan {
        template,
        spec,
        key_provider: request.key_provider.clone(),
        deferred_policy,
        first_attempt: request.first_attempt,
        summary,
    })
}

/// The inventory's digest lacks most devices, and which snapshot is current.
async fn read_template(
    connection: &Connection,
    live: &LiveSession,
    template: &Arc<Vm>,
    clone: Uuid,
) -> Result<Arc<ObjectUpdate>, Halt> {
    let (latest, began) = (&live.template_read, Instant::now());
    if let Some(read) = latest.reuse(template, clone, connection.has_operations(), began) {
        return Ok(read);
    }
    let read =
        Arc::new(read_all(live, &ObjectRef::vm(&template.id), &[DEVICES, "snapshot"]).await?);
    latest.remember(template, clone, &read, began);
    Ok(read)
}

fn fit_to_version(
    config: &mut ConfigSpec,
    live: &LiveSession,
    warnings: &mut Vec<String>,
) -> Result<(), Problem> {
    let vcenter = live.session.content();
    if config.cores_per_socket == Some(0) && vcenter.major_version() < 8 {
        config.cores_per_socket = None;
        warnings
            .push("Cores per socket of 0 needs vSphere 8, so the template's value is kept.".into());
    }
    // Not a warning: a VM that is less protected than was asked for must not be made.
    if config.ft_encryption.is_some() && !vcenter.has_api(&[7, 0, 2]) {
        let message = format!(
            "encrypting Fault Tolerance traffic needs vCenter 7.0 Update 2, and this is {}",
            vcenter.version
        );
        let problem = Problem::new(ErrorReason::VcenterUnsupported, message);
        return Err(problem.with("field", "encryption.fault_tolerance"));
    }
    Ok(())
}
