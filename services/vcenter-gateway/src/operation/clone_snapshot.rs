//! The snapshot under a linked clone.

use mooring_proto::v1::{ErrorReason, Problem, clone_virtual_machine_request::Mode};
use mooring_vsphere::{Device, ObjectRef, Snapshots};

use super::{Halt, job::read_all};
use crate::{connection::LiveSession, inventory::properties::DEVICES};

pub(super) fn choose_snapshot(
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

pub(super) async fn devices_of_snapshot(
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

#[cfg(test)]
mod tests {
    use mooring_vsphere::Snapshot;

    use super::*;

    #[test]
    fn a_snapshot_is_chosen_or_the_warning_says_why_not() {
        let snapshot = |id: &str, path: &str| Snapshot {
            created: None,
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
