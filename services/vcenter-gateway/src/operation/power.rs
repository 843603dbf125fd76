//! Powering on and off, and restarting.

use std::time::Duration;

use mooring_proto::v1::{ErrorReason, Problem, virtual_machine::PowerState};

use super::{Halt, Job};
use crate::{
    connection::Link,
    inventory::{Inventory, TaskKind, Vm},
};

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
    let (link, vm) = job.idle_vm().await?;
    if vm.is_on() {
        return Ok(());
    }
    match job.change(&link, link.session.power_on(&job.vm()), Vm::is_on).await {
        Err(halt) if was_already(&halt, "poweredOn") => job.await_effect(Vm::is_on).await,
        result => result,
    }
}

pub(super) async fn off(job: &Job, force: Force, guest_timeout: Duration) -> Result<(), Halt> {
    let (mut link, mut vm) = job.idle_vm().await?;
    if force != Force::Hard && !is_off(&vm) {
        match shut_down(job, &link, &vm, guest_timeout).await {
            Err(halt) if force == Force::SoftThenHard && is_guest_failure(&halt) => {
                (link, vm) = job.idle_vm().await?;
            }
            result => return result,
        }
    }
    cut_power(job, &link, &vm).await
}

pub(super) async fn cut_power(job: &Job, link: &Link, vm: &Vm) -> Result<(), Halt> {
    if is_off(vm) {
        return Ok(());
    }
    match job.change(link, link.session.power_off(&job.vm()), is_off).await {
        Err(halt) if was_already(&halt, "poweredOff") => job.await_effect(is_off).await,
        result => result,
    }
}

async fn shut_down(job: &Job, link: &Link, vm: &Vm, timeout: Duration) -> Result<(), Halt> {
    require_tools(vm)?;
    match job.send(link, link.session.shut_down_guest(&job.vm())).await {
        Err(halt) if was_already(&halt, "poweredOff") => return job.await_effect(is_off).await,
        // Whether the guest heard shows in whether it stops.
        Ok(()) | Err(Halt::OutcomeUnknown(_)) => {}
        Err(halt) => return Err(guest_refusal(halt)),
    }
    let stopped =
        |inventory: &Inventory| inventory.vm(&vm.id).is_none_or(|vm| is_off(vm)).then_some(());
    if job.cancellable(job.until(timeout, stopped)).await?.is_some() {
        return Ok(());
    }
    // With no current inventory, it is not known that the guest still runs.
    job.link().await?;
    if stopped(&job.connection.state().inventory).is_some() {
        return Ok(());
    }
    let waited = humantime::format_duration(timeout);
    let message = format!("the guest was asked to shut down, and still runs after {waited}");
    Err(Problem::new(ErrorReason::GuestShutdownTimeout, message).into())
}

/// A restart leaves nothing to recognise it by, so a lost reply stays unknown.
pub(super) async fn reset(job: &Job, force: Force) -> Result<(), Halt> {
    let (link, vm) = job.idle_vm().await?;
    if force != Force::Hard {
        let asked = match require_tools(&vm) {
            Ok(()) => {
                job.send(&link, link.session.reboot_guest(&job.vm())).await.map_err(guest_refusal)
            }
            unavailable => unavailable,
        };
        match asked {
            Err(halt) if force == Force::SoftThenHard && is_guest_failure(&halt) => {}
            result => return result,
        }
    }
    job.run_vm_task(&link, TaskKind::Other, link.session.reset(&job.vm())).await?;
    job.await_effect(Vm::is_on).await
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
