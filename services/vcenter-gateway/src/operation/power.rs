//! Powering on and off, and restarting.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use mooring_proto::v1::{ErrorReason, Problem, virtual_machine::PowerState};
use mooring_vsphere::{Error, Fault, VmQuestion};
use tokio::time::sleep;

use super::{Halt, Job, question};
use crate::{
    connection::LiveSession,
    inventory::{Inventory, TaskKind, Vm, properties::QUESTION},
};

/// How long a busy VM is given to take a request to reboot.
const REBOOT_TIMEOUT: Duration = Duration::from_secs(30);
const GUEST_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(15))
    .without_max_times();

/// Whether the guest is asked first, and whether it has the last word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Hard,
    Soft,
    SoftThenHard,
}

fn is_off(vm: &Vm) -> bool {
    vm.power == PowerState::Off
}

pub(super) async fn on(job: &Job) -> Result<(), Halt> {
    let (live, vm) = job.idle_vm().await?;
    if vm.is_on() {
        return Ok(());
    }
    match job.change(&live, live.session.power_on(&job.vm()), Vm::is_on).await {
        Err(halt) if was_already(&halt, "poweredOn") => job.await_effect(Vm::is_on).await,
        result => result,
    }
}

/// | `force` | The guest is asked | The power is cut |
/// |---|---|---|
/// | `Hard` | No | At once |
/// | `Soft` | Yes | Never |
/// | `SoftThenHard` | Yes | If the guest cannot be asked, or still runs after `guest_timeout` |
///
/// A missing privilege or an outage of vCenter is not the guest's failure, and cuts no power.
pub(super) async fn off(job: &Job, force: Force, guest_timeout: Duration) -> Result<(), Halt> {
    if force != Force::Soft {
        question::give_up(job).await?;
    }
    let (mut live, mut vm) = job.idle_vm().await?;
    if force != Force::Hard && !is_off(&vm) {
        match shut_down(job, &live, &vm, guest_timeout).await {
            Err(halt) if force == Force::SoftThenHard && is_guest_failure(&halt) => {
                (live, vm) = job.idle_vm().await?;
            }
            result => return result,
        }
    }
    cut_power(job, &live, &vm).await
}

pub(super) async fn cut_power(job: &Job, live: &LiveSession, vm: &Vm) -> Result<(), Halt> {
    if is_off(vm) {
        return Ok(());
    }
    match power_off(job, live).await {
        Err(Halt::Fault(fault)) if fault.kind != "NoPermission" => {
            let read = job.read(live, &job.vm(), &[QUESTION]).await.ok();
            let question = read.and_then(|read| read.value(QUESTION).map(VmQuestion::from));
            question::cancel(job, live, &question.ok_or(Halt::Fault(fault))?).await?;
            power_off(job, live).await
        }
        result => result,
    }
}

async fn power_off(job: &Job, live: &LiveSession) -> Result<(), Halt> {
    match job.change(live, live.session.power_off(&job.vm()), is_off).await {
        Err(halt) if was_already(&halt, "poweredOff") => job.await_effect(is_off).await,
        result => result,
    }
}

async fn shut_down(job: &Job, live: &LiveSession, vm: &Vm, timeout: Duration) -> Result<(), Halt> {
    require_tools(vm)?;
    let (started, target) = (Instant::now(), job.vm());
    let mut outcome = "was asked to shut down";
    match ask_guest(job, live, timeout, || live.session.shut_down_guest(&target)).await {
        Err(halt) if was_already(&halt, "poweredOff") => return job.await_effect(is_off).await,
        // Whether the guest heard shows in whether it stops.
        Ok(()) | Err(Halt::OutcomeUnknown(_)) => {}
        Err(Halt::Fault(fault)) if is_passing(&fault) => {
            outcome = "could not be asked to shut down"
        }
        Err(halt) => return Err(guest_refusal(halt)),
    }
    let stopped =
        |inventory: &Inventory| inventory.vm(&vm.id).is_none_or(|vm| is_off(vm)).then_some(());
    let left = timeout.saturating_sub(started.elapsed());
    if job.cancellable(job.until(left, stopped)).await?.is_some() {
        return Ok(());
    }
    // With no current inventory, it is not known that the guest still runs.
    job.live_session().await?;
    if stopped(&job.connection.state().inventory).is_some() {
        return Ok(());
    }
    let waited = humantime::format_duration(timeout);
    let message = format!("the guest {outcome}, and still runs after {waited}");
    Err(Problem::new(ErrorReason::GuestShutdownTimeout, message).into())
}

/// A restart leaves nothing to recognise it by, so a lost reply stays unknown.
pub(super) async fn reset(job: &Job, force: Force) -> Result<(), Halt> {
    let ((live, vm), target) = (job.idle_vm().await?, job.vm());
    if force != Force::Hard {
        let asked = match require_tools(&vm) {
            Ok(()) => {
                ask_guest(job, &live, REBOOT_TIMEOUT, || live.session.reboot_guest(&target)).await
            }
            unavailable => unavailable,
        };
        match asked.map_err(guest_refusal) {
            Err(halt) if force == Force::SoftThenHard && is_guest_failure(&halt) => {}
            result => return result,
        }
    }
    job.run_vm_task(&live, TaskKind::Other, live.session.reset(&target)).await?;
    job.await_effect(Vm::is_on).await
}

/// Asks until vCenter passes the request on, refuses it for good, or `timeout` runs out.
async fn ask_guest<Call: Future<Output = Result<(), Error>>>(
    job: &Job,
    live: &LiveSession,
    timeout: Duration,
    call: impl Fn() -> Call,
) -> Result<(), Halt> {
    let started = Instant::now();
    for pause in GUEST_BACKOFF.build() {
        match job.send(live, call()).await {
            Err(Halt::Fault(fault))
                if is_passing(&fault) && started.elapsed() + pause < timeout => {}
            result => return result,
        }
        job.cancellable(sleep(pause)).await?;
    }
    job.send(live, call()).await
}

/// Whether the VM or its host is busy or out of touch, which says nothing about the guest.
fn is_passing(fault: &Fault) -> bool {
    matches!(
        fault.kind.as_str(),
        "TaskInProgress"
            | "InvalidState"
            | "HostCommunication"
            | "HostNotConnected"
            | "HostNotReachable"
    )
}

fn require_tools(vm: &Vm) -> Result<(), Halt> {
    if vm.has_running_tools() {
        return Ok(());
    }
    let message =
        format!("VMware Tools is not running in {:?}, so its guest cannot be asked", vm.name);
    Err(Problem::new(ErrorReason::GuestUnavailable, message).into())
}

/// A missing privilege keeps its own reason; any other refusal is the guest's.
fn guest_refusal(halt: Halt) -> Halt {
    match halt {
        Halt::Fault(fault) if fault.kind != "NoPermission" => {
            let message = format!("the guest cannot be asked: vCenter reports {fault}");
            Problem::new(ErrorReason::GuestUnavailable, message).with("fault", fault.kind).into()
        }
        other => other,
    }
}

fn is_guest_failure(halt: &Halt) -> bool {
    use ErrorReason::{GuestShutdownTimeout, GuestUnavailable};
    matches!(halt, Halt::Failed(problem) if matches!(problem.reason(), GuestUnavailable | GuestShutdownTimeout))
}

/// The inventory lagged, and vCenter refused because the VM is in that state already.
fn was_already(halt: &Halt, state: &str) -> bool {
    matches!(halt, Halt::Fault(fault)
        if fault.kind == "InvalidPowerState" && fault.detail.text_at("existingState") == Some(state))
}
