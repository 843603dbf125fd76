//! Whether a spec suits its template and its datastore.

use mooring_api::v1beta2::{CloneMode, CloneSpec, ProvisioningMode};
use mooring_proto::v1::{CheckPlacementRequest, VirtualMachine};

use super::clone_spec;

/// What one machine takes of its datastore, in bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Thick disks, and the swap file of a running VM.
    pub at_once: i64,
    /// Once every disk is full.
    pub at_most: i64,
}

/// Asks about all that the inventory alone can tell, so it costs vCenter nothing.
pub fn request(parent: &str, spec: &CloneSpec) -> CheckPlacementRequest {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let is_in_a_library = mooring_syntax::LibraryItem::parse(&spec.template).is_some();
    CheckPlacementRequest {
        parent: parent.to_owned(),
        template: if is_in_a_library { String::new() } else { spec.template.clone() },
        datacenter: text(&spec.datacenter),
        folder: text(&spec.folder),
        resource_pool: text(&spec.resource_pool),
        datastore: text(&spec.datastore),
        networks: spec.network.devices.iter().map(|device| device.network_name.clone()).collect(),
        ..Default::default()
    }
}

pub fn is_linked(spec: &CloneSpec, template: &VirtualMachine) -> bool {
    spec.clone_mode != Some(CloneMode::FullClone)
        && !template.snapshots.is_empty()
        && mooring_syntax::LibraryItem::parse(&spec.template).is_none()
}

/// The size that the spec gives each of the template's disks, with the field that gives it.
fn sizes(spec: &CloneSpec) -> impl Iterator<Item = (&'static str, i64)> {
    let first = ("diskGiB", spec.disk_gib.unwrap_or(0));
    let all = [first]
        .into_iter()
        .chain(spec.additional_disks_gib.iter().map(|&gib| ("additionalDisksGiB", gib)));
    all.map(|(field, gib)| (field, i64::from(gib) << 30))
}

/// Why no clone of this template can have the spec.
pub fn mismatches(spec: &CloneSpec, template: &VirtualMachine) -> Vec<String> {
    let mut all = vec![];
    for ((field, bytes), disk) in
        sizes(spec).zip(&template.disks).filter(|_| !is_linked(spec, template))
    {
        if 0 < bytes && bytes < disk.capacity_bytes {
            all.push(format!(
                "spec.{field} is {}, and the template's disk has {} GiB. A disk cannot shrink",
                bytes >> 30,
                disk.capacity_bytes >> 30
            ));
        }
    }
    let has = |wanted: &str| {
        template.snapshots.iter().any(|it| {
            it.reference == wanted || format!("/{}", it.path).ends_with(&format!("/{wanted}"))
        })
    };
    if let Some(wanted) = spec
        .snapshot
        .as_deref()
        .filter(|&wanted| spec.clone_mode != Some(CloneMode::FullClone) && !has(wanted))
    {
        all.push(format!("spec.snapshot is {wanted:?}, and the template has no such snapshot"));
    }
    all
}

pub fn footprint(spec: &CloneSpec, template: Option<&VirtualMachine>) -> Footprint {
    let grows = template.is_none_or(|template| !is_linked(spec, template));
    let mut disks: Vec<_> =
        template.iter().flat_map(|vm| &vm.disks).map(|disk| disk.capacity_bytes).collect();
    disks.resize(disks.len().max(1), 0);
    disks
        .iter_mut()
        .zip(sizes(spec))
        .filter(|_| grows)
        .for_each(|(disk, (_, bytes))| *disk = bytes.max(*disk));

    let data = |thick_only: bool| {
        let is_thick =
            |mode| matches!(mode, Some(ProvisioningMode::Thick | ProvisioningMode::EagerlyZeroed));
        let counted = spec
            .data_disks
            .iter()
            .filter(move |disk| !thick_only || is_thick(disk.provisioning_mode));
        counted.map(|disk| i64::from(disk.size_gib) << 30)
    };
    let swap = clone_spec::memory_mib(spec).saturating_mul(1 << 20);
    Footprint {
        at_once: data(true).fold(swap, i64::saturating_add),
        at_most: data(false).chain(disks).fold(swap, i64::saturating_add),
    }
}

#[cfg(test)]
mod tests {
    use mooring_api::v1beta2::DataDisk;
    use mooring_proto::v1::{Disk, Snapshot};

    use super::*;

    fn template() -> VirtualMachine {
        VirtualMachine {
            disks: vec![Disk { capacity_bytes: 20 << 30, ..Disk::default() }],
            snapshots: vec![Snapshot { path: "base/patched".into(), ..Snapshot::default() }],
            ..VirtualMachine::default()
        }
    }

    #[test]
    fn only_a_full_clone_has_the_specs_disk_size() {
        let thick = DataDisk {
            name: "d".into(),
            size_gib: 5,
            provisioning_mode: Some(ProvisioningMode::Thick),
        };
        for (clone_mode, disk_gib, at_most, is_wrong) in [
            (None, 50, 27, false),
            (None, 10, 27, false),
            (Some(CloneMode::FullClone), 50, 57, false),
            (Some(CloneMode::FullClone), 10, 27, true),
        ] {
            let spec = CloneSpec {
                clone_mode,
                disk_gib: Some(disk_gib),
                data_disks: vec![thick.clone()],
                ..CloneSpec::default()
            };
            assert_eq!(
                footprint(&spec, Some(&template())),
                Footprint { at_once: 7 << 30, at_most: at_most << 30 }
            );
            assert_eq!(!mismatches(&spec, &template()).is_empty(), is_wrong);
        }
    }

    #[test]
    fn a_snapshot_goes_by_its_name_or_its_path() {
        for (name, is_there) in [("patched", true), ("base/patched", true), ("atched", false)] {
            let spec = CloneSpec { snapshot: Some(name.into()), ..CloneSpec::default() };
            assert_eq!(mismatches(&spec, &template()).is_empty(), is_there, "{name}");
        }
    }
}
