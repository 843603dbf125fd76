//! Destroying a VM, and nothing that is not its own.

use mooring_proto::{
    OwnDisks,
    v1::{ErrorReason, Problem},
};
use mooring_vsphere::{ConfigSpec, Device, DeviceChange, ObjectUpdate, Snapshots};

use super::{Halt, Job, power::cut_power, question, tasks::LOST_REPLY_TIMEOUT};
use crate::{
    connection::{LiveSession, RECENT_TASKS_AGE},
    inventory::{
        Disk, Fate, Inventory, TaskKind, Vm,
        properties::{BIOS_UUID, DEVICES, INSTANCE_UUID},
    },
    problem,
};

/// Everything that the decision to destroy rests on.
const EVIDENCE: &[&str] = &[
    "name",
    BIOS_UUID,
    INSTANCE_UUID,
    "config.template",
    "config.managedBy",
    "config.files.vmPathName",
    DEVICES,
    "runtime.connectionState",
    "runtime.powerState",
    "snapshot",
];

#[derive(Debug, Clone, PartialEq)]
pub struct Destroy {
    pub force_power_off: bool,
    pub own_disks: OwnDisks,
}

/// The VM as vCenter has it at this moment.
struct Inspection {
    vm: Vm,
    disks_to_keep: Vec<Device>,
    snapshots: Snapshots,
}

impl Destroy {
    /// Succeeds if this destroys the VM, or if it goes meanwhile and someone else's destroy is
    /// seen to succeed. A VM that merely leaves the inventory is `VM_NOT_FOUND`.
    pub(super) async fn attempt(&self, job: &Job) -> Result<(), Halt> {
        let id = &job.operation.subject.reference;
        match self.destroy(job).await {
            Err(Halt::Fault(fault)) if job.says_vm_is_gone(&fault) => {}
            Err(Halt::Failed(problem)) if problem.reason() == ErrorReason::VmNotFound => {}
            result => return result,
        }
        // It went while we were at it. That will do, if someone else destroyed it.
        let destroyed = |now: &Inventory| now.departure(id)?.destruction().map(drop);
        job.until(LOST_REPLY_TIMEOUT, destroyed).await.ok_or_else(|| job.vm_gone().into())
    }

    /// Sends the destroy only if an uncached read, made after any detach, shows all of these:
    ///
    /// - the VM can be read, and has the UUIDs that it was found by;
    /// - it is no template, and no other product manages it;
    /// - it is not on (with `force_power_off`, its power is cut first);
    /// - neither it nor any of its snapshots holds a disk that is not its own.
    ///
    /// If the reply is lost, the destroy counts as done once the VM has left as destroyed or
    /// unexplained. One that was unregistered or migrated leaves the outcome unknown.
    async fn destroy(&self, job: &Job) -> Result<(), Halt> {
        let is_on = job.connection.state().inventory.vm(&job.vm().id).is_some_and(|vm| vm.is_on());
        if self.force_power_off || !is_on {
            question::give_up(job).await?;
        }
        // vCenter could queue the destroy behind someone else's task, where no lease reaches it.
        if !job.connection.state().inventory.hears_of_new_tasks {
            let _may_be_refused = job
                .connection
                .read_recent_tasks(&job.live_session().await?, RECENT_TASKS_AGE / 2)
                .await;
        }
        let (live, vm) = job.idle_vm().await?;
        if self.force_power_off {
            cut_power(job, &live, &vm).await?;
        } else if vm.is_on() {
            return Err(powered_on(&vm));
        }

        let mut found = self.inspect(job, &live).await?;
        if !found.disks_to_keep.is_empty() {
            // A suspended VM cannot be reconfigured, and the destroy discards its state anyway.
            cut_power(job, &live, &found.vm).await?;
            detach(job, &live, &found).await?;
            found = self.inspect(job, &live).await?;
        }
        if let Some(disk) = found.disks_to_keep.first() {
            return Err(detach_failed(disk.file(), "it is still attached").into());
        }

        let (target, id) = (job.vm(), &*vm.id);
        // The task's success itself takes the VM out of the inventory.
        match job.run_vm_task(&live, TaskKind::Destroy, live.session.destroy(&target)).await {
            Err(Halt::OutcomeUnknown(why)) => {
                let fate = |now: &Inventory| now.departure(id).map(|gone| gone.fate.clone());
                let gone = |now: &Inventory| {
                    matches!(fate(now), Some(Fate::Destroyed(_) | Fate::Unexplained))
                };
                job.find_out(why, gone).await
            }
            result => result,
        }
    }

    async fn inspect(&self, job: &Job, live: &LiveSession) -> Result<Inspection, Halt> {
        let read = job.read(live, &job.vm(), EVIDENCE).await?;
        let vm = Vm::from_read(&read);
        job.check_changeable(&vm)?;
        if vm.is_on() {
            return Err(powered_on(&vm));
        }
        let disks_to_keep = self.disks_to_keep(&vm, &read)?;
        let snapshots = read.value("snapshot").map(Snapshots::from).unwrap_or_default();
        let found = Inspection { vm, disks_to_keep, snapshots };
        self.refuse_if_a_snapshot_holds_a_volume(job, live, &found).await?;
        Ok(found)
    }

    /// The disks that must outlive the VM.
    fn disks_to_keep(&self, vm: &Vm, read: &ObjectUpdate) -> Result<Vec<Device>, Problem> {
        // Every VM has devices, so no list means that its disks are unknown, not that it has none.
        let devices = read.value(DEVICES).ok_or_else(|| {
            let message = format!("vCenter does not list the devices of {}", read.object);
            Problem::new(ErrorReason::VmInaccessible, message)
        })?;

        Ok(Device::list(devices)
            .filter(|device| {
                device.is_disk() && !self.own_disks.contains(&Disk::of(device).render(vm))
            })
            .collect())
    }

    /// A destroy deletes the disks of every snapshot, even one that has since been detached.
    async fn refuse_if_a_snapshot_holds_a_volume(
        &self,
        job: &Job,
        live: &LiveSession,
        found: &Inspection,
    ) -> Result<(), Halt> {
        for snapshot in &found.snapshots.all {
            let read = job.read(live, &snapshot.reference, &[DEVICES]).await?;
            if let Some(disk) = self.disks_to_keep(&found.vm, &read)?.first() {
                let why =
                    format!("the snapshot {:?} holds it; delete that snapshot", snapshot.path);
                return Err(detach_failed(disk.file(), &why)
                    .with("snapshot", &snapshot.path)
                    .into());
            }
        }
        Ok(())
    }
}

async fn detach(job: &Job, live: &LiveSession, found: &Inspection) -> Result<(), Halt> {
    let disks = &found.disks_to_keep;
    let device_changes = disks.iter().cloned().map(DeviceChange::Remove).collect();
    let (target, spec) = (job.vm(), ConfigSpec { device_changes, ..ConfigSpec::default() });
    let files: Vec<_> = disks.iter().map(|disk| disk.file().to_owned()).collect();
    let detached = |vm: &Vm| vm.disks.iter().all(|disk| !files.contains(&disk.file));
    match job.change(live, live.session.reconfigure(&target, &spec), detached).await {
        Err(Halt::Fault(fault)) if !job.says_vm_is_gone(&fault) => {
            let cause = problem::from_fault(&fault);
            let names: Vec<_> = found.snapshots.all.iter().map(|snapshot| &snapshot.path).collect();
            let why = match names.as_slice() {
                [] => cause.message,
                names => format!("{cause}; the VM has the snapshots {names:?}"),
            };
            let mut problem = detach_failed(&files.join(", "), &why);
            problem.metadata.extend(cause.metadata);
            Err(problem.into())
        }
        result => {
            result?;
            job.operation.update(|status| status.detached_disk_files.extend(files));
            Ok(())
        }
    }
}

fn detach_failed(file: &str, why: &str) -> Problem {
    let message =
        format!("nothing was destroyed, because the disk {file} cannot be detached: {why}");
    Problem::new(ErrorReason::DiskDetachFailed, message).with("value", file)
}

fn powered_on(vm: &Vm) -> Halt {
    let message = format!("{:?} is powered on; power it off first", vm.name);
    Problem::new(ErrorReason::VmPoweredOn, message).into()
}
