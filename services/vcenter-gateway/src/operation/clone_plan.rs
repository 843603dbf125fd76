//! Resolves a clone request against the inventory and its template.

use std::time::Instant;

use mooring_proto::v1::{
    ClonePlan, ErrorReason, InventoryObject, Problem, clone_virtual_machine_request::Mode,
};
use mooring_vsphere::{
    CloneSpec, ConfigSpec, Device, DeviceChange, NicBacking, ObjectRef, Snapshots,
};

use super::{
    CloneRequest, Halt,
    clone::name_holder,
    clone_disks::{add_disks, grow_disks, total_bytes},
    extra_config,
    job::read_all,
    storage::{Allowed, Reservations, SpaceRequest, policy_id},
};
use crate::{
    access::Caller,
    connection::{Connection, LiveSession},
    inventory::{Inventory, Place, PlaceKind, properties::DEVICES},
    locator::Locators,
    lookup::inaccessible,
    problem::{name_in_use, not_current},
};

pub(super) struct Plan {
    pub template: ObjectRef,
    pub spec: CloneSpec,
    pub key_provider: Option<String>,
    pub summary: ClonePlan,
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
    template: ObjectRef,
    folder: ObjectRef,
    pool: ObjectRef,
    datastores: Allowed,
    /// Its only device changes are the new adapters.
    config: ConfigSpec,
    summary: ClonePlan,
}

pub(super) async fn make(
    connection: &Connection,
    caller: &Caller,
    vcenter: &str,
    request: &CloneRequest,
    reservations: &Reservations,
) -> Result<Plan, Problem> {
    let attempt = async || -> Result<Plan, Halt> {
        let placed = |inventory: &Inventory, live: &LiveSession| {
            Ok((place(inventory, caller, request)?, live.clone()))
        };
        let (placed, live) = connection.with_inventory(Some(vcenter), placed).await?;
        complete(placed, &live, request, reservations).await
    };
    Ok(match attempt().await {
        Err(Halt::SessionExpired) => attempt().await?,
        result => result?,
    })
}

fn place(
    inventory: &Inventory,
    caller: &Caller,
    request: &CloneRequest,
) -> Result<Placed, Problem> {
    let placement = &request.placement;
    let locators = Locators::new(inventory, "placement.datacenter", &placement.datacenter);
    if !placement.datacenter.is_empty() {
        locators.datacenter()?;
    }
    let template = locators.vm("template", &request.template)?;
    if let Some(problem) = inaccessible(template) {
        return Err(problem.with("field", "template").with("value", &request.template));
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
        return Err(problem.with("field", "template").with("value", &request.template));
    }
    let folder = locators.folder("placement.folder", &placement.folder)?;
    let pool = locators.pool("placement.resource_pool", &placement.resource_pool)?;
    let datastore = match placement.datastore.as_str() {
        "" if !request.storage_policy.is_empty() => None,
        locator => Some(locators.datastore("placement.datastore", locator)?),
    };
    if let Some(other) = name_holder(inventory, &folder.id, &request.name, request.instance_uuid) {
        return Err(name_in_use(&request.name, Some(&other.id)));
    }

    let mut config = request.config.clone();
    for (index, nic) in request.nics.iter().enumerate() {
        let field = format!("nics[{index}].network");
        let backing = backing(inventory, locators.network(&field, &nic.network)?)
            .map_err(|problem| problem.with("field", field).with("value", &nic.network))?;
        let mac_address = Some(nic.mac_address.to_ascii_lowercase()).filter(|mac| !mac.is_empty());
        config.device_changes.push(DeviceChange::AddVmxnet3 { backing, mac_address });
    }
    let object =
        |id: &str, name: &str| Some(InventoryObject { reference: id.into(), name: name.into() });
    Ok(Placed {
        template: ObjectRef::vm(&template.id),
        folder: folder.reference(),
        pool: pool.reference(),
        datastores: Allowed::by(inventory, datastore, pool)?,
        config,
        summary: ClonePlan {
            template: object(&template.id, &template.name),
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
    placed: Placed,
    live: &LiveSession,
    request: &CloneRequest,
    reservations: &Reservations,
) -> Result<Plan, Halt> {
    let Placed { template, folder, pool, datastores, mut config, mut summary } = placed;
    let warnings = &mut summary.warnings;
    let read = read_all(live, &template, &[DEVICES, "snapshot"]).await?;
    let snapshots = read.value("snapshot").map(Snapshots::from).unwrap_or_default();
    let linked_to = choose_snapshot(request.mode, &request.snapshot, &snapshots, warnings)?;
    let devices = match &linked_to {
        // A linked clone has the devices that the template had then, not now.
        Some(snapshot) => devices_of_snapshot(live, snapshot).await?,
        None => read.value(DEVICES).into_iter().flat_map(Device::list).collect(),
    };
    fit_to_version(&mut config, live, warnings)?;
    let policy = policy_id(live, "storage_policy", &request.storage_policy).await?;
    config.policy_id = policy_id(live, "encryption.storage_policy", &request.home_policy).await?;

    let disks: Vec<_> = devices.iter().filter(|device| device.is_disk()).collect();
    let mut changes = grow_disks(&disks, &request.disk_sizes_gib, linked_to.is_some(), warnings)?;
    changes.extend(add_disks(&devices, &request.data_disks, policy.as_ref())?);
    changes
        .extend(devices.iter().filter(|device| device.is_nic()).cloned().map(DeviceChange::Remove));
    let wanted_space = SpaceRequest {
        vcenter: &live.session.content().instance_uuid,
        instance: request.instance_uuid,
        bytes: total_bytes(&disks, &changes),
        is_trial: request.validate_only,
    };
    config.device_changes.splice(0..0, changes);

    let required = policy.as_deref().map(|id| (request.storage_policy.as_str(), id));
    let usable = datastores.usable(live, &request.placement.datastore, required).await?;
    let datastore = reservations.choose(usable, &wanted_space, Instant::now());
    let datastore = datastore.ok_or_else(|| not_current("no datastore is left to choose"))?;
    summary.datastore =
        Some(InventoryObject { reference: datastore.reference.id.clone(), name: datastore.name });
    summary.snapshot_reference = linked_to.as_ref().map(|to| to.id.clone()).unwrap_or_default();
    let spec = CloneSpec {
        name: request.name.clone(),
        folder,
        pool,
        datastore: datastore.reference,
        disk_keys: disks.iter().map(|disk| disk.key()).collect(),
        linked_to,
        policy_id: policy,
        config,
    };
    Ok(Plan { template, spec, key_provider: request.key_provider.clone(), summary })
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

async fn devices_of_snapshot(
    live: &LiveSession,
    snapshot: &ObjectRef,
) -> Result<Vec<Device>, Halt> {
    if let Some(known) = live.snapshot_devices.get(snapshot) {
        return Ok(known);
    }
    let read = read_all(live, snapshot, &[DEVICES]).await?;
    let devices: Vec<_> = read.value(DEVICES).into_iter().flat_map(Device::list).collect();
    live.snapshot_devices.remember(snapshot, &devices);
    Ok(devices)
}

fn choose_snapshot(
    mode: Mode,
    wanted: &str,
    snapshots: &Snapshots,
    warnings: &mut Vec<String>,
) -> Result<Option<ObjectRef>, Problem> {
    // A path or an id beats a name, or a root snapshot with a namesake could not be chosen.
    let exact = snapshots.all.iter().filter(|s| s.path == wanted || s.reference.id == wanted);
    let mut found: Vec<_> = exact.collect();
    if found.is_empty() {
        found.extend(snapshots.all.iter().filter(|snapshot| snapshot.name == wanted));
    }
    // A full clone in its place would have the template's contents of today.
    let refuse = |message: String| {
        Err(Problem::new(ErrorReason::TemplateMismatch, message)
            .with("field", "snapshot")
            .with("value", wanted))
    };
    warnings.push(match (mode, wanted, found.as_slice()) {
(Mode::Full, "", _) => return Ok(None),
(Mode::Full, ..) => format!("The snapshot {wanted:?} is not used by a full clone."),
(Mode::Linked, "", _) if snapshots.current.is_none() => {
"The template has no snapshot to link to, so this is a full clone.".to_owned()
}
(_, "", _) => return Ok(snapshots.current.clone()),
(_, _, [one]) => return Ok(Some(one.reference.clone())),
(_, _, []) => return refuse(format!("the template has no snapshot {wanted:?}. Name another, or take it with `govc snapshot.create -vm TEMPLATE NAME`")),
(_, _, several) => {
let ids: Vec<_> = several.iter().map(|snapshot| snapshot.reference.id.as_str()).collect();
return refuse(format!("the template has several snapshots {wanted:?}. Name one of {}, or remove the others with `govc snapshot.remove -vm TEMPLATE ID`", ids.join(", ")));
}
});
    Ok(None)
}

#[cfg(test)]
mod tests {
    use mooring_vsphere::Snapshot;

    use super::*;

    #[test]
    fn a_snapshot_is_chosen_or_the_warning_says_why_not() {
        let snapshot = |id: &str, path: &str| Snapshot {
            reference: ObjectRef::new("VirtualMachineSnapshot", id),
            name: path.rsplit('/').next().unwrap().to_owned(),
            path: path.to_owned(),
        };
        let all = vec![
            snapshot("s-1", "a"),
            snapshot("s-2", "a/b"),
            snapshot("s-3", "a/b/b"),
            snapshot("s-4", "a/c"),
        ];
        let (some, none) =
            (Snapshots { current: Some(all[1].reference.clone()), all }, Snapshots::default());
        for (mode, wanted, snapshots, chosen, warning) in [
            (Mode::Unspecified, "", &some, Some("s-2"), None),
            (Mode::Unspecified, "", &none, None, None),
            (Mode::Linked, "", &none, None, Some("no snapshot to link to")),
            (Mode::Linked, "c", &some, Some("s-4"), None),
            (Mode::Linked, "a/b/b", &some, Some("s-3"), None),
            (Mode::Linked, "s-1", &some, Some("s-1"), None),
            (Mode::Full, "", &some, None, None),
            (Mode::Full, "c", &some, None, Some("not used")),
        ] {
            let mut warnings = Vec::new();
            let found = choose_snapshot(mode, wanted, snapshots, &mut warnings).unwrap();
            assert_eq!(
                found.as_ref().map(|found| &*found.id),
                chosen,
                "{} {wanted}",
                mode.as_str_name()
            );
            assert_eq!(warnings.len(), usize::from(warning.is_some()), "{warnings:?}");
            assert!(warning.is_none_or(|part| warnings[0].contains(part)), "{warnings:?}");
        }
        for (wanted, why) in [("b", "one of s-2, s-3"), ("z", "no snapshot \"z\"")] {
            let problem =
                choose_snapshot(Mode::Unspecified, wanted, &some, &mut Vec::new()).unwrap_err();
            assert!(problem.message.contains(why), "{problem}");
        }
    }
}
