//! The changes that a clone makes to its disks.

use mooring_proto::v1::{DataDisk, ErrorReason, Problem, data_disk::Provisioning};
use mooring_vsphere::{Device, DeviceChange, NewDisk};

const GIB: i64 = 1 << 30;
/// As many as a SATA controller has. vCenter refuses what another kind cannot take.
const UNITS: i32 = 30;

/// Puts each new disk at the lowest free unit of the first disk's controller.
pub(super) fn add_disks(
    devices: &[Device],
    wanted: &[DataDisk],
    policy_id: Option<&String>,
) -> Result<Vec<DeviceChange>, Problem> {
    let controller =
        devices.iter().find(|device| device.is_disk()).and_then(Device::controller_key);
    let is_free = |key, unit| devices.iter().all(|device| device.unit_on(key) != Some(unit));
    let mut slots = controller
        .into_iter()
        .flat_map(|key| (0..UNITS).map(move |unit| (key, unit)))
        .filter(|&(key, unit)| is_free(key, unit));
    let add = |(index, disk): (usize, &DataDisk)| {
        let (controller_key, unit_number) = slots.next().ok_or_else(|| {
            let message = match controller {
                None => "the template has no disk, whose controller data disks would share".into(),
                Some(_) => {
                    format!("the template's controller has room for only {index} data disks")
                }
            };
            Problem::new(ErrorReason::TemplateMismatch, message)
                .with("field", format!("data_disks[{index}]"))
        })?;
        let (thin, eagerly_zeroed) = match disk.provisioning() {
            Provisioning::Unspecified => (None, None),
            Provisioning::Thin => (Some(true), None),
            Provisioning::Thick => (Some(false), None),
            Provisioning::EagerlyZeroed => (Some(false), Some(true)),
        };
        let (bytes, policy_id) = (i64::from(disk.size_gib) * GIB, policy_id.cloned());
        let disk = NewDisk { controller_key, unit_number, bytes, thin, eagerly_zeroed, policy_id };
        Ok(DeviceChange::AddDisk(disk))
    };
    wanted.iter().enumerate().map(add).collect()
}

/// The size of all the clone's disks, once the changes are made.
pub(super) fn total_bytes(disks: &[&Device], changes: &[DeviceChange]) -> i64 {
    let added = changes.iter().map(|change| match change {
        DeviceChange::GrowDisk { disk, bytes } => bytes - disk.capacity_bytes(),
        DeviceChange::AddDisk(disk) => disk.bytes,
        _ => 0,
    });
    disks.iter().map(|disk| disk.capacity_bytes()).chain(added).fold(0, i64::saturating_add)
}

/// What new disks take at once.
pub(super) fn thick_bytes(changes: &[DeviceChange]) -> i64 {
    let thick = changes.iter().map(|change| match change {
        DeviceChange::AddDisk(disk) if disk.thin == Some(false) => disk.bytes,
        _ => 0,
    });
    thick.fold(0, i64::saturating_add)
}

pub(super) fn grow_disks(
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
    use mooring_vsphere::Element;

    use super::*;

    /// The units that so many data disks get beside a disk at 0 and another device at 2.
    fn units(controller: Element, count: usize) -> Result<Vec<i32>, Problem> {
        let on = |kind, controller: i32, unit: i32| {
            let device = Element::new("device").typed(kind).field("key", 2000 + unit);
            device.field("controllerKey", controller).field("unitNumber", unit)
        };
        let all = [
            controller.field("key", 1000),
            on("VirtualDisk", 1000, 0),
            on("VirtualCdrom", 1000, 2),
            on("VirtualDisk", 1001, 1),
        ];
        let devices: Vec<_> = Device::list(&Element::new("all").with_all(all)).collect();
        let wanted = vec![DataDisk { size_gib: 1, ..Default::default() }; count];
        let unit = |change| match change {
            DeviceChange::AddDisk(disk) => disk.unit_number,
            other => panic!("{other:?}"),
        };
        Ok(add_disks(&devices, &wanted, None)?.into_iter().map(unit).collect())
    }

    #[test]
    fn data_disks_take_the_lowest_free_units_until_there_are_none() {
        let scsi = || Element::new("device").field("scsiCtlrUnitNumber", 7);
        assert_eq!(units(scsi(), 6).unwrap(), [1, 3, 4, 5, 6, 8]);
        assert_eq!(units(Element::new("device"), 6).unwrap(), [1, 3, 4, 5, 6, 7]);
        assert_eq!(units(scsi(), 28).unwrap_err().metadata["field"], "data_disks[27]");
    }
}
