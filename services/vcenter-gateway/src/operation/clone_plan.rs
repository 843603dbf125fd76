//! Resolves a clone request against the inventory and its template.

use mooring_proto::v1::{
    ClonePlan, ErrorReason, InventoryObject, Problem, clone_virtual_machine_request::Mode,
};
use mooring_vsphere::{CloneSpec, Device, DeviceChange, NicBacking, ObjectRef, Snapshots};

use super::{CloneRequest, Halt, clone::name_holder, job::read_all};
use crate::{
    connection::{Connection, Link},
    inventory::{Inventory, Place, PlaceKind, properties::DEVICES},
    locator::Locators,
    lookup::inaccessible,
    problem::name_in_use,
};

const GIB: i64 = 1 << 30;

pub(super) struct Plan {
    pub template: ObjectRef,
    pub spec: CloneSpec,
    pub summary: ClonePlan,
}

pub(super) async fn make(
    connection: &Connection,
    vcenter: &str,
    request: &CloneRequest,
) -> Result<Plan, Problem> {
    let attempt = async || -> Result<Plan, Halt> {
        let placed =
            |inventory: &Inventory, link: &Link| Ok((place(inventory, request)?, link.clone()));
        let (mut plan, link) = connection.with_inventory(Some(vcenter), placed).await?;
        fit_to_template(&mut plan, &link, request).await?;
        Ok(plan)
    };
    Ok(match attempt().await {
        Err(Halt::SessionExpired) => attempt().await?,
        result => result?,
    })
}

/// The part that needs no call. The plan's only device changes are the new adapters.
fn place(inventory: &Inventory, request: &CloneRequest) -> Result<Plan, Problem> {
    let placement = &request.placement;
    let locators = Locators::new(inventory, "placement.datacenter", &placement.datacenter);
    if !placement.datacenter.is_empty() {
        locators.datacenter()?;
    }
    let template = locators.vm("template", &request.template)?;
    if let Some(problem) = inaccessible(template) {
        return Err(problem.with("field", "template").with("value", &request.template));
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
    let datastore = locators.datastore("placement.datastore", &placement.datastore)?;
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
    Ok(Plan {
        template: ObjectRef::vm(&template.id),
        spec: CloneSpec {
            name: request.name.clone(),
            folder: folder.reference(),
            pool: pool.reference(),
            datastore: datastore.reference(),
            disk_keys: Vec::new(),
            linked_to: None,
            config,
        },
        summary: ClonePlan {
            template: object(&template.id, &template.name),
            folder: object(&folder.id, &inventory.path_of(&folder.id)),
            resource_pool: object(&pool.id, &inventory.path_of(&pool.id)),
            datastore: object(&datastore.id, &datastore.name),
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

async fn fit_to_template(plan: &mut Plan, link: &Link, request: &CloneRequest) -> Result<(), Halt> {
    let read = read_all(link, &plan.template, &[DEVICES, "snapshot"]).await?;
    let snapshots = read.value("snapshot").map(Snapshots::from).unwrap_or_default();
    let warnings = &mut plan.summary.warnings;
    let linked_to = choose_snapshot(request.mode, &request.snapshot, &snapshots, warnings);
    let devices = match &linked_to {
        // A linked clone has the devices that the template had then, not now.
        Some(snapshot) => devices_of_snapshot(link, snapshot).await?,
        None => read.value(DEVICES).into_iter().flat_map(Device::list).collect(),
    };
    let disks: Vec<_> = devices.iter().filter(|device| device.is_disk()).collect();
    let growth = grow_disks(&disks, &request.disk_sizes_gib, linked_to.is_some(), warnings)?;
    let removals =
        devices.iter().filter(|device| device.is_nic()).cloned().map(DeviceChange::Remove);

    let config = &mut plan.spec.config;
    config.device_changes.splice(0..0, growth.into_iter().chain(removals));
    if config.cores_per_socket == Some(0) && link.session.content().major_version() < 8 {
        config.cores_per_socket = None;
        warnings
            .push("Cores per socket of 0 needs vSphere 8, so the template's value is kept.".into());
    }
    plan.spec.disk_keys = disks.iter().map(|disk| disk.key()).collect();
    plan.summary.snapshot_reference =
        linked_to.as_ref().map(|to| to.id.clone()).unwrap_or_default();
    plan.spec.linked_to = linked_to;
    Ok(())
}

async fn devices_of_snapshot(link: &Link, snapshot: &ObjectRef) -> Result<Vec<Device>, Halt> {
    if let Some(known) = link.snapshot_devices.lock().get(snapshot) {
        return Ok(known.clone());
    }
    let read = read_all(link, snapshot, &[DEVICES]).await?;
    let devices: Vec<_> = read.value(DEVICES).into_iter().flat_map(Device::list).collect();
    link.snapshot_devices.lock().insert(snapshot.clone(), devices.clone());
    Ok(devices)
}

fn choose_snapshot(
    mode: Mode,
    wanted: &str,
    snapshots: &Snapshots,
    warnings: &mut Vec<String>,
) -> Option<ObjectRef> {
    // A path or an id beats a name, or a root snapshot with a namesake could not be chosen.
    let exact = snapshots.all.iter().filter(|s| s.path == wanted || s.reference.id == wanted);
    let mut found: Vec<_> = exact.collect();
    if found.is_empty() {
        found.extend(snapshots.all.iter().filter(|snapshot| snapshot.name == wanted));
    }
    warnings.push(match (mode, wanted, found.as_slice()) {
        (Mode::Full, "", _) => return None,
        (Mode::Full, ..) => format!("The snapshot {wanted:?} is not used by a full clone."),
        (Mode::Linked, "", _) if snapshots.current.is_none() => {
            "The template has no snapshot to link to, so this is a full clone.".to_owned()
        }
        (_, "", _) => return snapshots.current.clone(),
        (_, _, [one]) => return Some(one.reference.clone()),
        (_, _, []) => format!("The template has no snapshot {wanted:?}, so this is a full clone."),
        _ => format!("The template has several snapshots {wanted:?}, so this is a full clone."),
    });
    None
}

fn grow_disks(
    disks: &[&Device],
    sizes_gib: &[i32],
    linked: bool,
    warnings: &mut Vec<String>,
) -> Result<Vec<DeviceChange>, Problem> {
    let mut changes = Vec::new();
    for (index, &size) in sizes_gib.iter().enumerate().filter(|(_, size)| **size > 0) {
        let (bytes, number) = (i64::from(size) * GIB, index + 1);
        let mismatch = |message: String| {
            let problem = Problem::new(ErrorReason::TemplateMismatch, message);
            problem
                .with("field", format!("disk_sizes_gib[{index}]"))
                .with("value", size.to_string())
        };
        match disks.get(index) {
            None if disks.is_empty() && !linked => {
                return Err(mismatch("the template has no disk to give a size to".into()));
            }
            None => warnings.push(format!(
                "The template has no disk {number}, so its size of {size} GiB is ignored."
            )),
            Some(disk) if disk.capacity_bytes() == bytes => {}
            Some(_) if linked => warnings.push(format!(
                "A linked clone cannot resize disk {number}, so its size of {size} GiB is ignored."
            )),
            Some(disk) if disk.capacity_bytes() > bytes => {
                let present = disk.capacity_bytes() as f64 / GIB as f64;
                return Err(mismatch(format!(
                    "disk {number} of the template has {present:.1} GiB, and cannot shrink to {size} GiB"
                )));
            }
            Some(&disk) => changes.push(DeviceChange::GrowDisk { disk: disk.clone(), bytes }),
        }
    }
    Ok(changes)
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
            (Mode::Linked, "b", &some, None, Some("several")),
            (Mode::Unspecified, "z", &some, None, Some("no snapshot \"z\"")),
            (Mode::Full, "", &some, None, None),
            (Mode::Full, "c", &some, None, Some("not used")),
        ] {
            let mut warnings = Vec::new();
            let found = choose_snapshot(mode, wanted, snapshots, &mut warnings);
            assert_eq!(
                found.as_ref().map(|found| &*found.id),
                chosen,
                "{} {wanted}",
                mode.as_str_name()
            );
            assert_eq!(warnings.len(), usize::from(warning.is_some()), "{warnings:?}");
            assert!(warning.is_none_or(|part| warnings[0].contains(part)), "{warnings:?}");
        }
    }
}
