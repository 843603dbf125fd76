//! Brings a VSphereVM's record up to date with what a reconcile has seen.

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    stored::vm_record::{Stage, VmRecord},
};
use mooring_proto::v1::{
    VirtualMachine,
    operation::{Kind, State},
};

use super::{drift, observe::Observation, phases::start};
use crate::{
    rules::{
        absence::{self, Verdict},
        disks::own_disk_uuids,
        permit::{Standing, Title, claim},
    },
    runtime::{settings::Settings, world::Session},
};

/// Returns the new record and, if the VM was found, what the object may do with it.
pub fn learn(
    seen: &Observation,
    stored: &VmRecord,
    verdict: &Verdict,
    settings: &Settings,
    now: Timestamp,
) -> (VmRecord, Option<Standing>) {
    let (vm, mut record) = (&*seen.vm, stored.clone());
    record.departure = absence::departure(&seen.finding.answer, verdict, record.departure);
    record.seen_alive =
        absence::is_seen_alive(&seen.finding, seen.heartbeat, record.seen_alive, settings, now);
    record.zone_identity |= seen.zone_identity;
    if seen.made_here && !record.has_claim(vm) {
        record.claimed_by = vm.uid();
    }
    let chain = seen.lineage.iter().flatten().find_map(|lineage| lineage.chain.as_ref());
    claim::review(vm, &mut record, &seen.family, chain);
    // Otherwise the status has it soon enough, and a burst is spared the write.
    if capi::is_deleting(vm) && record.stage == Stage::Attempted {
        record.clone_task = seen.history.clone_task.clone().or(record.clone_task);
    }
    let (Verdict::Present(found, _), Some(session)) = (verdict, &seen.session) else {
        return (record, None);
    };
    let (machine, holder) = (seen.family.machine.as_deref(), seen.holder.as_deref());
    let standing = Title { vm, machine, found, session, home: &seen.home, holder }.weigh(
        &mut record,
        settings,
        now,
    );
    if !matches!(standing, Standing::Refused(_)) {
        locate(&mut record, found, session);
        // The VM has now shown whether CAPV cloned it for this object. A paused one would forget that.
        claim::review(vm, &mut record, &seen.family, chain);
        if record.own_disk_uuids.is_empty() {
            record.own_disk_uuids = own_disk_uuids(&record, &vm.spec.vm, found);
        }
        let latest = seen.finding.operation.as_ref();
        record.policy_to_set &= !start::is_on(found)
            && latest.is_none_or(|it| (it.kind(), it.state()) != (Kind::Clone, State::Succeeded));
    }
    (record, Some(standing))
}

fn locate(record: &mut VmRecord, found: &VirtualMachine, session: &Session) {
    // A VSphereVM that was made anew assumes that its VM has run. With no metadata, ours has not.
    let is_unstarted =
        found.own_mark().is_some() && found.metadata_sha256.is_empty() && !start::is_on(found);
    if record.stage < Stage::Cloned || record.instance_uuid.is_none() && is_unstarted {
        record.stage = Stage::Cloned;
        // Nothing attaches volumes to a machine that has never run.
        if !start::is_on(found) {
            record.own_disks =
                found.disks.iter().filter(|disk| !disk.foreign).map(|disk| disk.key).collect();
        }
    }
    record.instance_uuid = found.instance_uuid.parse().ok().or(record.instance_uuid);
    record.bios_uuid = Some(found.bios_uuid.clone());
    // Another vCenter has other references.
    record.first_place.take_if(|_| record.vcenter.as_ref() != Some(&session.vcenter));
    drift::note(record, found);
    record.vcenter = Some(session.vcenter.clone());
    record.reference = Some(found.reference.clone());
    record.folder =
        found.folder.as_ref().map(|folder| folder.reference.clone()).or(record.folder.take());
    record.host = found.host.as_ref().map(|host| host.reference.clone()).or(record.host.take());
    record.clone_task = None;
}
