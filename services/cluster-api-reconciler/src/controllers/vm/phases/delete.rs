//! Stops and destroys the VM of a VSphereVM that is being deleted.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use mooring_api::{
    external::capi,
    status::{
        conditions::{self, HasConditions},
        reason::Reason,
        wait::Wait,
    },
    v1beta2::PowerOffMode,
};
use mooring_proto::v1::{
    DestroyVirtualMachineRequest, ErrorReason, PowerOffVirtualMachineRequest, Problem,
    VirtualMachine, operation::Kind, power_off_virtual_machine_request::Mode,
    virtual_machine::PowerState,
};

use super::start;
use crate::{
    controllers::vm::{
        Action, Need,
        situation::Situation,
        spec::validation,
        state::ChangeKind,
        step::{Progress, Step},
    },
    rules::{
        absence::Verdict,
        disks::own_disks,
        permit::{Intent, Standing},
    },
    runtime::{
        time::{after, clock},
        world::{Event, Harmless},
    },
    state::Heartbeat,
};

const DEFAULT_GUEST_TIMEOUT: Duration = Duration::from_secs(300);
/// A lease is renewed once a quarter of it has gone.
const RENEW_AFTER: Duration = Duration::from_secs(5);
const READ_RETRY: Duration = Duration::from_secs(5);

pub fn abandon_command(situation: &Situation) -> String {
    format!(
        "mooring abandon -n {} {}",
        situation.vm.namespace().unwrap_or_default(),
        situation.machine_name()
    )
}

pub fn unconfirmed(situation: &Situation, why: &str) -> Step {
    let wait = Wait::on(format!(
        "The object's owners could not be read, so it is not known who asked for its deletion: {why}"
    ));
    let wait = wait.then("They are read again").command(abandon_command(situation));
    Step::waiting(Reason::Deleting, wait).until(Some(situation.now + READ_RETRY))
}

/// When the teardown that is under way needs a fresh read of the owners, unless it does now.
pub fn renewal_due(situation: &Situation) -> Option<Timestamp> {
    situation.teardown_under_way()?;
    Some(situation.seen.history.renewed_at? + RENEW_AFTER).filter(|&due| situation.now < due)
}

/// Why a change failed, with a way out that loses nothing if there is one.
pub fn explain(situation: &Situation, problem: &Problem) -> Wait {
    let what = validation::in_spec_terms(problem);
    let snapshot = problem.metadata.get("snapshot").and_then(|path| shlex::try_quote(path).ok());
    match snapshot.zip(situation.found()) {
        Some((snapshot, found)) => {
            let what = format!(
                "{what}. Removing it keeps the volume's data, and the deletion then goes on by itself"
            );
            Wait::on(what).command(format!(
                "govc snapshot.remove -vm VirtualMachine:{} -- {snapshot}",
                found.reference
            ))
        }
        None => Wait::on(what),
    }
}

pub fn tear_down(situation: &Situation) -> Step {
    if let Some(Err(why)) = &situation.seen.lineage {
        return unconfirmed(situation, why);
    }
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
        Verdict::Suspect { why, reason: Reason::NodeStillAlive, .. }
            if can_fall_silent(situation) =>
        {
            waiting(why.clone(), "It counts as gone if the Node falls silent".into())
        }
        Verdict::Unknown { why, reason: Reason::WaitingForClone | Reason::WaitingForTask } => {
            waiting(why.clone(), "The deletion goes on when that task ends".into())
        }
        Verdict::Unknown { why, .. } if let Some(stranding) = situation.stranding() => {
            let due = Some(after(stranding.since, situation.settings.dead_host_timeout))
                .filter(|&due| situation.now < due);
            let next = if stranding.is_ours {
                "The deletion goes on when the host returns, or once Mooring gives the machine up and records the VM for later destruction"
            } else {
                "The deletion goes on when the host returns"
            };
            waiting(why.clone(), next.into()).until(due)
        }
        Verdict::VCenterUnavailable(cause) => waiting(
            format!("vCenter is not available: {cause}"),
            "The deletion goes on when vCenter is available".into(),
        ),
        Verdict::Suspect { why, .. } | Verdict::Unknown { why, .. } => {
            situation.blocked(Wait::on(why))
        }
        Verdict::Gone(_) | Verdict::NotLookedUp => Step::default(),
    };
    // A destroy that is under way hides its VM, and needs no further call.
    Step {
        action: situation.hold_back().filter(|_| situation.teardown_under_way().is_none()),
        ..step
    }
}

/// The workload API of a cluster that is being deleted does not come back.
fn can_fall_silent(Situation { seen, .. }: &Situation) -> bool {
    !matches!(seen.heartbeat, Heartbeat::Unreadable { .. })
        || !seen.family.cluster.as_deref().is_some_and(capi::is_deleting)
}

fn stop_and_destroy(situation: &Situation, found: &VirtualMachine) -> Step {
    let Situation { seen, vm, now, .. } = situation;
    let guest_timeout = guest_timeout(situation, found).filter(|_| start::is_on(found));
    let kind = match guest_timeout {
        Some(_) => ChangeKind::ShutDown,
        // A suspended VM's volumes cannot be detached.
        None if found.power_state() != PowerState::Off => ChangeKind::PowerOff,
        None => ChangeKind::Destroy,
    };
    let meanwhile = progress(situation, kind);
    if let Some(due) = renewal_due(situation).filter(|_| !must_stop_waiting(situation, kind)) {
        return Step::showing(meanwhile).until(Some(due));
    }
    let (asked, ours) = match (&situation.intent, &situation.standing) {
        (Some(Intent::Asked(asked)), Some(Standing::Settled(ours))) => (asked, ours),
        (None, _) => return Step::doing(Action::Observe(Need::Confirmation)),
        (_, standing) => return waiting_for_keeper(situation, standing.as_ref()),
    };
    if kind == ChangeKind::ShutDown && !found.tools_running {
        let what = "spec.powerOffMode is soft, and the guest cannot be asked to shut down, since VMware Tools is not running";
        let step =
            Step::failed(Reason::DeletionFailed, Wait::on(what).command(hard_command(situation)));
        if situation.teardown_under_way().is_none() {
            return step;
        }
    }
    if let Some(operation) = situation.teardown_under_way() {
        let action = match must_stop_waiting(situation, kind) {
            true => Action::Request(Harmless::Cancel(operation.name.clone())),
            false => Action::Renew(asked.to_renew(ours, &operation.name)),
        };
        return Step { progress: meanwhile, ..Step::doing(action).until(Some(*now + RENEW_AFTER)) };
    }
    let request_id = seen.request_id.to_string();
    let (permit, reason, what) = if kind == ChangeKind::Destroy {
        let own = own_disks(&situation.record, &vm.spec.vm, found);
        // The operation that detaches them may not be the one that destroys the VM.
        let mut noted = situation.record.clone();
        for disk in found.disks.iter().filter(|disk| !own.contains(disk)) {
            if !noted.kept_disks.contains(&disk.file) {
                noted.kept_disks.push(disk.file.clone());
            }
        }
        if noted != situation.record {
            return Step::doing(Action::Save(situation.saved(&noted)));
        }
        let request = DestroyVirtualMachineRequest {
            request_id,
            own_disk_keys: own.keys,
            own_disk_uuids: own.uuids,
            ..Default::default()
        };
        (asked.to_destroy(ours, request, *now), Reason::DestroyingVM, "destroyed")
    } else {
        let (mode, what) = if guest_timeout.is_some() {
            (Mode::Soft, "shut down")
        } else {
            (Mode::Hard, "powered off")
        };
        let guest_timeout = guest_timeout.and_then(|timeout| timeout.try_into().ok());
        let request = PowerOffVirtualMachineRequest {
            request_id,
            mode: mode.into(),
            guest_timeout,
            ..Default::default()
        };
        (asked.to_power_off(ours, request, *now), Reason::StoppingVM, what)
    };
    let event = Event::new(*vm, reason, format!("The VM is {what}, since {}", permit.evidence()));
    let is_first = seen.history.attempt.as_ref().is_none_or(|attempt| attempt.kind != kind);
    let step = situation.change(kind, permit, meanwhile);
    let event = Some(event).filter(|_| is_first && step.action.is_some());
    step.telling(event)
}

/// Whether the guest is being waited for, and the spec has since asked for the power to be cut.
fn must_stop_waiting(situation: &Situation, wanted: ChangeKind) -> bool {
    let has_cut_power = situation
        .seen
        .history
        .attempt
        .as_ref()
        .is_some_and(|attempt| attempt.kind == ChangeKind::PowerOff);
    let is_stopping = situation.teardown_under_way().is_some_and(|op| op.kind() == Kind::PowerOff);
    let wants_hard = situation.vm.spec.vm.power_off_mode.unwrap_or_default() == PowerOffMode::Hard;
    is_stopping && !has_cut_power && wanted == ChangeKind::PowerOff && wants_hard
}

fn progress(situation: &Situation, kind: ChangeKind) -> Progress {
    let deleting = |what, next| Progress::Waiting(Reason::Deleting, Wait::on(what).then(next));
    match (kind, situation.vm.spec.vm.power_off_mode) {
        (ChangeKind::Destroy, _) => {
            deleting("The VM is being destroyed", "The VSphereVM is then removed")
        }
        (ChangeKind::ShutDown, Some(PowerOffMode::TrySoft)) => Progress::ShuttingDown(
            Wait::on(ASKED_GUEST).then("The power is cut if it does not stop in time"),
        ),
        (ChangeKind::ShutDown, _) => Progress::ShuttingDown(
            Wait::on(ASKED_GUEST)
                .then("The VM is destroyed once it stops")
                .command(hard_command(situation)),
        ),
        _ => deleting("The VM is being powered off", "It is then destroyed"),
    }
}

fn waiting_for_keeper(situation: &Situation, standing: Option<&Standing>) -> Step {
    let wait = Wait::on(
        "This object was restored or moved, and the object that it was copied from may still be using the VM",
    );
    let next = match standing {
        Some(Standing::OnProbation(_, until)) => {
            format!(
                "The VM is destroyed at {}, unless the original object takes it back",
                clock(*until)
            )
        }
        _ => "The VM is destroyed once this installation is its keeper".to_owned(),
    };
    Step::waiting(Reason::WaitingForKeeper, wait.then(next).command(abandon_command(situation)))
}

/// What the status says while the guest shuts down.
const ASKED_GUEST: &str = "The guest was asked to shut down";

/// How long to give the guest, unless the power should be cut. The two are separate
/// operations, so that a pause is confirmed again before the second.
fn guest_timeout(situation: &Situation, found: &VirtualMachine) -> Option<Duration> {
    let spec = &situation.vm.spec.vm;
    match spec.power_off_mode.unwrap_or_default() {
        PowerOffMode::Hard => None,
        // A halted guest hears nothing, and one that has never come up has nothing to save.
        PowerOffMode::TrySoft if found.question.is_some() => None,
        PowerOffMode::Soft if found.question.is_some() && !situation.has_been_ready() => None,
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
            let deadline = asked
                .map_or(situation.now, |asked| asked.last_transition_time.0.min(situation.now))
                + allowed;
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
