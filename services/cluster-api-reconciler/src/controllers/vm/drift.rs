//! Compares a running machine's VM with its spec. Where DRS puts it is not compared.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, Editor, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{
        annotations,
        policy::OnDrift,
        vm_record::{FirstPlace, Revert, Stage, VmRecord},
    },
    v1beta2::{ConditionStatus, VSphereVM},
};
use mooring_proto::v1::{InventoryObject, Snapshot, VirtualMachine};

use super::situation::Situation;
use crate::{rules::clone_spec, runtime::time::after};

/// The events that can tell who made a VM differ.
const EDITS: [&str; 4] =
    ["VmReconfiguredEvent", "VmRenamedEvent", "VmResourcePoolMovedEvent", "VmRelocatedEvent"];

#[derive(Debug, PartialEq)]
pub struct Drift {
    pub reason: Reason,
    what: String,
}

/// Notes what the VM is compared with later.
pub fn note(record: &mut VmRecord, found: &VirtualMachine) {
    if record.first_place.is_none() && found.resource_pool.is_some() {
        let reference = |place: &Option<InventoryObject>| {
            place.as_ref().map(|it| it.reference.clone()).unwrap_or_default()
        };
        record.first_place = Some(FirstPlace {
            folder: reference(&found.folder),
            pool: reference(&found.resource_pool),
            networks: found.nics.iter().map(|nic| nic.network_reference.clone()).collect(),
        });
    }
    let seen = found.last_revert.as_ref().and_then(|revert| {
        Some(Revert {
            user: revert.user.clone(),
            time: Timestamp::from_second(revert.time?.seconds).ok()?,
        })
    });
    record.revert = seen.into_iter().chain(record.revert.take()).max_by_key(|revert| revert.time);
}

fn is_compared(situation: &Situation) -> bool {
    situation.record.stage == Stage::Provisioned
        && situation.seen.policy.drift != OnDrift::Ignore
        && !annotations::has(situation.vm, annotations::STAND_IN)
        && !capi::is_deleting(situation.vm)
}

/// The gravest kind gives the reason, and all are told.
pub fn of(situation: &Situation) -> Option<Drift> {
    let found = situation.found().filter(|_| is_compared(situation))?;
    let reverted = situation.record.revert.iter().map(|Revert { user, time }| {
        let by = if user.is_empty() { "vCenter" } else { user };
        (
            Reason::Reverted,
            format!(
                "{by} reverted it to a snapshot at {time}, so its disks have gone back in time"
            ),
        )
    });
    let differences = differences(situation.vm, &situation.record, found)
        .into_iter()
        .map(|it| (Reason::SpecDiffers, it));
    let old = found.snapshots.iter().filter_map(|snapshot| {
        let made = made_at(snapshot)
            .filter(|&made| after(made, situation.settings.snapshot_age) <= situation.now)?;
        Some((
            Reason::OldSnapshot,
            format!("it has had the snapshot {:?} since {made}", snapshot.path),
        ))
    });
    let (reasons, clauses): (Vec<_>, Vec<_>) =
        reverted.chain(differences).chain(old.take(1)).unzip();
    Some(Drift {
        reason: *reasons.first()?,
        what: format!("The VM has drifted: {}", clauses.join("; ")),
    })
}

fn made_at(snapshot: &Snapshot) -> Option<Timestamp> {
    Timestamp::from_second(snapshot.create_time?.seconds).ok()
}

/// When its next snapshot turns old.
pub fn due(situation: &Situation) -> Option<Timestamp> {
    let snapshots = situation.found()?.snapshots.iter();
    let deadlines =
        snapshots.filter_map(made_at).map(|made| after(made, situation.settings.snapshot_age));
    deadlines.filter(|&deadline| situation.now < deadline).min()
}

/// What vCenter does not report is no difference.
fn differences(vm: &VSphereVM, record: &VmRecord, found: &VirtualMachine) -> Vec<String> {
    let (spec, mut all) = (&vm.spec.vm, vec![]);
    // An edit of the devices changes the guest's metadata, and gives the VM no adapter.
    let first_adapters = record.first_place.as_ref().map(|first| first.networks.len());
    let adapters = first_adapters
        .filter(|&count| count == found.nics.len())
        .unwrap_or(spec.network.devices.len());
    let sizes = [
        ("CPUs", i64::from(found.cpus), i64::from(clone_spec::cpus(spec))),
        ("MiB of memory", found.memory_mib, clone_spec::memory_mib(spec)),
        ("network adapters", found.nics.len() as i64, adapters as i64),
    ];
    for (unit, actual, expected) in
        sizes.into_iter().filter(|(_, actual, expected)| found.cpus > 0 && actual != expected)
    {
        all.push(format!("it has {actual} {unit}, and should have {expected}"));
    }
    let is_asked_for =
        spec.custom_vmx_keys.keys().any(|key| key.eq_ignore_ascii_case("disk.enableUUID"));
    if found.disk_uuid_enabled == Some(false) && !is_asked_for {
        all.push("disk.enableUUID is off, so volumes cannot be mounted".into());
    }
    if found.display_name != vm.name_any() {
        all.push(format!(
            "it is named {:?}, and should be {:?}",
            found.display_name,
            vm.name_any()
        ));
    }

    let Some(first) = &record.first_place else { return all };
    let mut compare =
        |what: &str, (reference, name): (&str, &str), first: &str, wanted: Option<&String>| {
            if !reference.is_empty()
                && !first.is_empty()
                && reference != first
                && !wanted.is_some_and(|wanted| may_mean(wanted, reference, name))
            {
                let name = if name.is_empty() { reference } else { name };
                all.push(format!(
                    "its {what} is {name:?}, and should be {:?}",
                    wanted.map_or(first, String::as_str)
                ));
            }
        };
    let (folder, pool) =
        (found.folder.clone().unwrap_or_default(), found.resource_pool.clone().unwrap_or_default());
    compare("folder", (&folder.reference, &folder.name), &first.folder, spec.folder.as_ref());
    compare(
        "resource pool",
        (&pool.reference, &pool.name),
        &first.pool,
        spec.resource_pool.as_ref(),
    );
    for ((nic, first), device) in found.nics.iter().zip(&first.networks).zip(&spec.network.devices)
    {
        compare(
            "network",
            (&nic.network_reference, &nic.network_name),
            first,
            Some(&device.network_name),
        );
    }
    all
}

/// Whether a locator can stand for this object, which may have been made anew or moved to.
fn may_mean(locator: &str, reference: &str, name_or_path: &str) -> bool {
    let last = |path| str::rsplit(str::trim_end_matches(path, '/'), '/').next().unwrap_or_default();
    let (wanted, actual) = (last(locator), last(name_or_path));
    // A compute cluster names its own pool.
    let is_its_pool =
        name_or_path.strip_suffix("/Resources").is_some_and(|cluster| last(cluster) == wanted);
    let is_same_path = !locator.starts_with('/')
        || !name_or_path.starts_with('/')
        || locator.contains('*')
        || locator.trim_end_matches('/') == name_or_path;
    locator.ends_with(reference) || is_its_pool || is_same_path && wanted == actual
}

/// Who did it is read when a difference is new, and not on every reconcile.
pub fn needs_events(situation: &Situation, drift: &Drift) -> bool {
    situation.seen.events.is_none()
        && drift.reason != Reason::OldSnapshot
        && reported(situation, drift).is_none()
}

fn reported<'a>(situation: &'a Situation, drift: &Drift) -> Option<&'a str> {
    let condition = situation.vm.condition(conditions::VM_DRIFTED)?;
    let rest = condition.message.strip_prefix(&drift.what)?;
    rest.starts_with('.').then_some(&condition.message)
}

pub fn describe(conditions: &mut Editor, situation: &Situation, drift: Option<&Drift>) {
    let Some(drift) = drift else {
        if situation.found().is_some() || !is_compared(situation) {
            conditions.remove(conditions::VM_DRIFTED);
        }
        return;
    };
    let message = reported(situation, drift).map(str::to_owned).unwrap_or_else(|| {
        let mut events = situation.seen.events.iter().flatten();
        let last =
            events.rfind(|event| EDITS.contains(&event.r#type.as_str()) && !event.user.is_empty());
        let who = last.and_then(|event| {
            Some(format!(
                ". Its last edit was by {} at {}",
                event.user,
                Timestamp::from_second(event.time?.seconds).ok()?
            ))
        });
        let what = format!(
            "{}{}. Mooring changes nothing back: correct the VM in vCenter, or delete the Machine",
            drift.what,
            who.unwrap_or_default()
        );
        Wait::on(what).to_string()
    });
    conditions.set(conditions::VM_DRIFTED, ConditionStatus::True, drift.reason, message);
}

#[cfg(test)]
mod tests {
    use mooring_api::v1beta2::{CloneSpec, NetworkDevice, VSphereVMSpec};
    use mooring_proto::v1::Nic;

    use super::*;

    /// The differences of a VM that was first seen as its spec has it.
    fn after(change: impl FnOnce(&mut CloneSpec, &mut VirtualMachine)) -> String {
        let place = |reference: &str, name: &str| {
            Some(InventoryObject { reference: reference.into(), name: name.into() })
        };
        let mut found = VirtualMachine {
            display_name: "m".into(),
            cpus: 2,
            memory_mib: 2048,
            folder: place("group-1", "/dc/vm/k8s"),
            resource_pool: place("resgroup-1", "/dc/host/c/Resources"),
            nics: vec![Nic {
                network_name: "lan".into(),
                network_reference: "network-1".into(),
                ..Default::default()
            }],
            ..Default::default()
        };
        let mut spec = CloneSpec {
            folder: Some("/dc/vm/k8s".into()),
            resource_pool: Some("/dc/host/c".into()),
            ..Default::default()
        };
        spec.network.devices =
            vec![NetworkDevice { network_name: "/dc/network/lan".into(), ..Default::default() }];
        let mut record = VmRecord::default();
        note(&mut record, &found);
        change(&mut spec, &mut found);
        differences(
            &VSphereVM::new("m", VSphereVMSpec { vm: spec.into(), ..Default::default() }),
            &record,
            &found,
        )
        .join("; ")
    }

    #[test]
    fn a_place_that_was_renamed_or_made_anew_is_no_drift() {
        assert_eq!(after(|_, vm| vm.folder.as_mut().unwrap().name = "/dc/vm/renamed".into()), "");
        assert_eq!(after(|_, vm| vm.folder.as_mut().unwrap().reference = "group-2".into()), "");
        assert_eq!(
            after(|_, vm| vm.resource_pool.as_mut().unwrap().reference = "resgroup-2".into()),
            ""
        );
        assert_eq!(after(|_, vm| vm.nics[0].network_reference = "dvportgroup-1".into()), "");
        let namesake =
            InventoryObject { reference: "group-2".into(), name: "/dc/vm/old/k8s".into() };
        assert_eq!(
            after(|_, vm| vm.folder = Some(namesake)),
            r#"its folder is "/dc/vm/old/k8s", and should be "/dc/vm/k8s""#
        );
    }

    #[test]
    fn an_adapter_added_in_vcenter_is_drift_and_one_added_to_the_spec_is_not() {
        assert_eq!(after(|spec, _| spec.network.devices.push(Default::default())), "");
        assert_eq!(
            after(|_, vm| vm.nics.push(Default::default())),
            "it has 2 network adapters, and should have 1"
        );
    }
}
