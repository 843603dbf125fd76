//! Decides what the deletion of a VSphereVM does to its VM, and when the finalizer goes.

use std::time::Duration;

use kube::ResourceExt;
use mooring_api::{
    external::capi::{self, Machine},
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    stored::{
        annotations,
        ledger::{self, Entry, Ledger},
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::{PowerOffMode, VSphereMachine, VSphereVM},
};
use mooring_proto::v1::{
    DestroyVirtualMachineRequest, ErrorReason, PowerOffVirtualMachineRequest, VirtualMachine,
    operation::Kind, power_off_virtual_machine_request::Mode,
};

use super::start;
use crate::{
    controllers::vm::{
        Action, Need,
        situation::{Situation, Target},
        state::ChangeKind,
        step::{Progress, Step},
    },
    rules::{
        absence::{Gone, Verdict},
        addresses,
        disks::own_disks,
    },
    runtime::{
        time::clock,
        world::{Event, VmChange},
    },
    state::{Family, is_owned_by, is_unclaimed_copy},
};

const DEFAULT_GUEST_TIMEOUT: Duration = Duration::from_secs(300);
/// How long the garbage collector may take over the objects of one restore.
const COLLECTION_TIME: Duration = Duration::from_secs(60);

/// The step that lets the object go, if it may. The first row that fits applies.
///
/// | Case | The VM |
/// |---|---|
/// | The object is being moved | Stays, for the object's copy |
/// | No clone was ever sent | Does not exist |
/// | The VM counts as gone | Is gone, and its Node is owed |
/// | The VM was abandoned | Stays, and goes into the ledger |
/// | The object is a stray copy, by an uncached read | Stays |
/// | Otherwise | Must be destroyed first |
pub fn release(situation: &Situation) -> Option<Step> {
    let Situation { seen, vm, record, verdict, .. } = situation;
    let family = &seen.family;
    if capi::is_moving(*vm) || record.stage == Stage::NotAttempted {
        return Some(Step::doing(Action::Release(vec![])));
    }
    if let Verdict::Gone(gone) = verdict {
        let kept = seen.finding.operation.iter().flat_map(|op| &op.detached_disk_files);
        let kept = kept.map(|file| {
            Event::new(*vm, Reason::DiskKept, format!("{file} was detached, and not deleted"))
        });
        let release =
            Step::doing(Action::Release(owed_node(situation, gone).into_iter().collect()));
        return Some(release.telling(kept.chain([Event::new(
            *vm,
            Reason::Deleted,
            gone.describe(),
        )])));
    }
    let abandoned = annotations::abandons_vm(*vm)
        || family.vsphere_machine.as_deref().is_some_and(annotations::abandons_vm)
        || family.machine.as_deref().is_some_and(annotations::abandons_vm);
    if abandoned {
        return Some(
            situation
                .hold_back()
                .map_or_else(|| leave_behind(situation, Leaving::Abandoned), Step::doing),
        );
    }
    is_stray_copy(vm, record, family).then(|| {
        if seen.confirmed {
            leave_behind(situation, Leaving::StrayCopy)
        } else {
            Step::doing(Action::Observe(Need::Confirmation))
        }
    })
}

/// Whether this is a restored object that the garbage collector deleted.
///
/// | The record was last seen by | Its Machine | Result |
/// |---|---|---|
/// | This very object | | No |
/// | Another uid | Does not exist | Yes |
/// | Another uid | Was deleted about when it was, and its owner is stale or gone | Yes |
/// | Another uid | Is there otherwise | No |
fn is_stray_copy(vm: &VSphereVM, record: &VmRecord, family: &Family) -> bool {
    let Some(deleted) = &vm.metadata.deletion_timestamp else { return false };
    let was_collected_with = |machine: &Machine| {
        let its_own = machine.metadata.deletion_timestamp.as_ref();
        its_own.is_some_and(|time| time.0 <= deleted.0 + COLLECTION_TIME)
            && family.vsphere_machine.as_deref().is_none_or(|owner| !owns(owner, vm))
    };
    record.is_inherited(vm) && family.machine.as_deref().is_none_or(was_collected_with)
}

/// Whether the object's family shows it to be in use, and no leftover of a restore.
///
/// | Case | Result |
/// |---|---|
/// | It has a Machine, and is no stray copy | Yes |
/// | Its own VSphereMachine has been seen under a Machine, with the uid that it has now | Yes |
/// | Otherwise | No |
pub fn is_vouched_for(vm: &VSphereVM, record: &VmRecord, family: &Family) -> bool {
    let was_claimed = |owner: &VSphereMachine| {
        annotations::has(owner, annotations::OWNED_AS)
            && !is_unclaimed_copy(owner)
            && owns(owner, vm)
    };
    family.machine.is_some() && !is_stray_copy(vm, record, family)
        || family.vsphere_machine.as_deref().is_some_and(was_claimed)
}

fn owns(owner: &VSphereMachine, vm: &VSphereVM) -> bool {
    capi::owner(vm, "VSphereMachine").is_none_or(|by| Some(&by.uid) == owner.metadata.uid.as_ref())
}

/// A stand-in is deleted after its Machine, when that can no longer ask for anything.
pub fn inherit_abandonment(situation: &Situation) -> Option<Box<VSphereVM>> {
    let vm = situation.vm;
    let asked = situation.seen.family.machine.as_deref().is_some_and(annotations::abandons_vm);
    (asked && annotations::has(vm, annotations::STAND_IN) && !annotations::abandons_vm(vm)).then(
        || {
            let mut vm = Box::new(vm.clone());
            annotations::set(&mut *vm, annotations::ABANDON_VM, "true");
            vm
        },
    )
}

/// Why a deletion leaves its VM.
#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Abandoned,
    StrayCopy,
}

/// Only what a person asked for goes into the ledger, where it binds later objects for that VM.
fn leave_behind(situation: &Situation, leaving: Leaving) -> Step {
    // The VM may still be using its addresses.
    for old in &situation.seen.claims.all {
        if let Some(new) = addresses::disowned(old) {
            return Step::doing(Action::SaveClaim { old: old.clone(), new: Box::new(new) });
        }
    }
    let why = match leaving {
        Leaving::Abandoned => "as its annotation asks",
        Leaving::StrayCopy => {
            "since this object was restored without its Machine, or with stale owner references"
        }
    };
    let vm = situation.vm;
    let uuid = vm_record::bios_uuid(vm).or_else(|| vm_record::instance_uuid(vm));
    let entry = uuid
        .filter(|_| leaving == Leaving::Abandoned)
        .and_then(|uuid| new_entry(situation, ledger::Kind::Abandoned, uuid));
    let note = format!(
        "The VM {} ({}) was left as it is, {why}. It may still exist; `mooring orphans` lists such VMs",
        vm.name_any(),
        uuid.unwrap_or_default()
    );
    let on_cluster = situation
        .seen
        .family
        .vsphere_cluster
        .as_deref()
        .map(|c| Event::new(c, Reason::VMAbandoned, &note));
    Step::doing(Action::Abandon(entry.into_iter().collect()))
        .telling([on_cluster.unwrap_or_else(|| Event::new(vm, Reason::VMAbandoned, &note))])
}

/// Cluster API may fail to delete the Node, or never learn of it.
fn owed_node(situation: &Situation, gone: &Gone) -> Option<Entry> {
    let cluster = situation.seen.family.cluster.as_deref()?;
    let has_nodes =
        cluster.status.initialization.control_plane_initialized && !capi::is_deleting(cluster);
    new_entry(
        situation,
        if *gone == Gone::Missing { ledger::Kind::DoubtedNode } else { ledger::Kind::OwedNode },
        situation.record.bios_uuid.as_ref()?.parse().ok().filter(|_| has_nodes)?,
    )
}

fn new_entry(situation: &Situation, kind: ledger::Kind, vm: uuid::Uuid) -> Option<Entry> {
    let cluster = situation
        .seen
        .family
        .vsphere_cluster
        .as_deref()
        .filter(|&c| !annotations::has(c, capi::MANAGED_BY))?;
    Ledger::of(cluster).can_add(kind, vm).then(|| Entry {
        kind,
        vm,
        name: machine_name(situation),
        time: situation.now,
    })
}

/// Whether the VM outlives this object's deletion. The garbage collector deletes whatever has lost
/// its owner, which a stripped finalizer or a restore brings about, and that is no one's intent.
///
/// | Its Machine | Its VSphereMachine | Result |
/// |---|---|---|
/// | Gone | | Not kept |
/// | Exists | Gone | Kept |
/// | Being deleted | Being deleted | Not kept |
/// | Exists | Owned by that Machine, and being deleted or this object's owner | Not kept |
/// | Exists | Has a stale owner, or is not this object's owner | Kept |
pub fn is_kept_for_machine(situation: &Situation) -> bool {
    let Some(machine) = situation.seen.family.machine.as_deref() else { return false };
    let Some(owner) = situation.seen.family.vsphere_machine.as_deref() else { return true };
    let owner_is_owned = is_owned_by(owner, machine) && !is_unclaimed_copy(owner);
    let meant = if capi::is_deleting(owner) {
        owner_is_owned || capi::is_deleting(machine)
    } else {
        owner_is_owned && owns(owner, situation.vm)
    };
    !meant
}

pub fn machine_name(situation: &Situation) -> String {
    situation
        .seen
        .family
        .machine
        .as_ref()
        .map_or_else(|| situation.vm.name_any(), |machine| machine.name_any())
}

pub fn abandon_command(situation: &Situation) -> String {
    format!(
        "mooring abandon -n {} {}",
        situation.vm.namespace().unwrap_or_default(),
        machine_name(situation)
    )
}

pub fn tear_down(situation: &Situation) -> Step {
    let waiting = |what: String, next: String| {
        Step::waiting(
            Reason::Deleting,
            Wait::on(what).then(next).command(abandon_command(situation)),
        )
    };
    let step = match &situation.verdict {
        Verdict::Present(found, _) => return stop_and_destroy(situation, found),
        Verdict::Suspect { why, until: Some(at), .. } => {
            waiting(why.clone(), format!("It counts as gone at {}", clock(*at)))
        }
        Verdict::Suspect { why, reason: Reason::NodeStillAlive, .. } => {
            waiting(why.clone(), "It counts as gone if the Node falls silent".into())
        }
        Verdict::Unknown { why, reason: Reason::WaitingForClone | Reason::WaitingForTask } => {
            waiting(why.clone(), "The deletion goes on when that task ends".into())
        }
        Verdict::VCenterUnavailable(cause) => waiting(
            format!("vCenter is not available: {cause}"),
            "The deletion goes on when it is".into(),
        ),
        Verdict::Suspect { why, .. } | Verdict::Unknown { why, .. } => {
            situation.blocked(Wait::on(why))
        }
        Verdict::Gone(_) | Verdict::NotLookedUp => Step::default(),
    };
    Step { action: situation.hold_back(), ..step }
}

fn stop_and_destroy(situation: &Situation, found: &VirtualMachine) -> Step {
    let Situation { seen, vm, .. } = situation;
    let Target { parent, request_id, identity } = situation.target();
    let deleting =
        |what: &str, next: &str| Progress::Waiting(Reason::Deleting, Wait::on(what).then(next));
    let (kind, change, meanwhile) = if start::is_on(found) {
        let guest_timeout = guest_timeout(situation, found);
        let mode = if guest_timeout.is_some() { Mode::Soft } else { Mode::Hard };
        let request = PowerOffVirtualMachineRequest {
            parent,
            request_id,
            identity,
            mode: mode.into(),
            guest_timeout: guest_timeout.and_then(|timeout| timeout.try_into().ok()),
        };
        let meanwhile = match (mode, vm.spec.vm.power_off_mode) {
            (Mode::Hard, _) => deleting("The VM is being powered off", "It is then destroyed"),
            (_, Some(PowerOffMode::TrySoft)) => Progress::ShuttingDown(
                Wait::on(ASKED_GUEST).then("The power is cut if it does not stop in time"),
            ),
            _ => Progress::ShuttingDown(
                Wait::on(ASKED_GUEST)
                    .then("The VM is destroyed once it stops")
                    .command(hard_command(situation)),
            ),
        };
        let kind = if mode == Mode::Soft { ChangeKind::ShutDown } else { ChangeKind::PowerOff };
        (kind, VmChange::PowerOff(request), meanwhile)
    } else {
        let own_disk_keys = own_disks(&situation.record.own_disks, &vm.spec.vm, found);
        let request = DestroyVirtualMachineRequest {
            parent,
            request_id,
            identity,
            force_power_off: false,
            own_disk_keys,
        };
        (
            ChangeKind::Destroy,
            VmChange::Destroy(request),
            deleting("The VM is being destroyed", "The VSphereVM is then removed"),
        )
    };

    if kind == ChangeKind::ShutDown && !found.tools_running {
        let what = "spec.powerOffMode is soft, and the guest cannot be asked to shut down, since VMware Tools is not running";
        return Step::failed(
            Reason::DeletionFailed,
            Wait::on(what).command(hard_command(situation)),
        );
    }
    let cut_power =
        seen.history.attempt.as_ref().is_some_and(|attempt| attempt.kind == ChangeKind::PowerOff);
    let waiting_for_guest =
        seen.finding.active_operation().filter(|op| op.kind() == Kind::PowerOff && !cut_power);
    let wants_hard = vm.spec.vm.power_off_mode.unwrap_or_default() == PowerOffMode::Hard;
    if let Some(operation) =
        waiting_for_guest.filter(|_| kind == ChangeKind::PowerOff && wants_hard)
    {
        return Step {
            progress: meanwhile,
            ..Step::doing(Action::Change(VmChange::Cancel(operation.name.clone())))
        };
    }
    situation.delay(kind, &meanwhile).unwrap_or(if seen.confirmed {
        Step { progress: meanwhile, ..Step::doing(Action::Change(change)) }
    } else {
        Step::doing(Action::Observe(Need::Confirmation))
    })
}

/// What the status says while the guest shuts down.
const ASKED_GUEST: &str = "The guest was asked to shut down";

/// How long to give the guest, unless the power should be cut. The two are separate
/// operations, so that a pause is confirmed again before the second.
fn guest_timeout(situation: &Situation, found: &VirtualMachine) -> Option<Duration> {
    let spec = &situation.vm.spec.vm;
    match spec.power_off_mode.unwrap_or_default() {
        PowerOffMode::Hard => None,
        PowerOffMode::Soft => Some(DEFAULT_GUEST_TIMEOUT),
        PowerOffMode::TrySoft => {
            let refused = situation.failure_of(Kind::PowerOff).is_some_and(|problem| {
                use ErrorReason::*;
                matches!(
                    problem.reason(),
                    GuestUnavailable | GuestShutdownTimeout | PermissionDenied | VcenterFault
                )
            });
            let seconds = spec
                .guest_soft_power_off_timeout_seconds
                .and_then(|seconds| u64::try_from(seconds).ok());
            let allowed = seconds.map_or(DEFAULT_GUEST_TIMEOUT, Duration::from_secs);
            // The condition keeps the clock across restarts.
            let asked = situation.vm.condition(conditions::GUEST_SOFT_POWER_OFF);
            let deadline =
                asked.map_or(situation.now, |asked| asked.last_transition_time.0) + allowed;
            let left = Duration::try_from(deadline.duration_since(situation.now)).ok();
            left.filter(|left| !left.is_zero() && found.tools_running && !refused)
        }
    }
}

fn hard_command(situation: &Situation) -> String {
    let (kind, name) = match &situation.seen.family.vsphere_machine {
        Some(owner) => ("vspheremachine", owner.name_any()),
        None => ("vspherevm", situation.vm.name_any()),
    };
    let namespace = situation.vm.namespace().unwrap_or_default();
    format!(
        r#"kubectl -n {namespace} patch {kind} {name} --type merge -p '{{"spec":{{"powerOffMode":"hard"}}}}'"#
    )
}
