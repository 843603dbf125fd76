//! What is done to a VM just before it is powered on. Every step can be repeated.

use mooring_proto::{
    hardware_version_number,
    v1::{
        ErrorReason, PciDevice, Prerequisites, Problem, pci_device::Kind,
        virtual_machine::PowerState,
    },
};
use mooring_vsphere::{ConfigSpec, Device, DeviceChange, ObjectRef, PciBacking};

use super::{Halt, Job, storage::find_policy, tasks::Expected};
use crate::{
    connection::LiveSession,
    inventory::{Disk, TaskKind, Vm, properties::DEVICES},
};

pub(super) async fn meet(job: &Job, wanted: &Prerequisites) -> Result<(), Halt> {
    let (live, vm) = job.idle_vm().await?;
    let about = |field| move |halt: Halt| halt.about(&format!("prerequisites.{field}"));
    if vm.power == PowerState::Off {
        // First, since passthrough needs hardware that the template may not have.
        upgrade(job, &live, &vm, &wanted.hardware_version)
            .await
            .map_err(about("hardware_version"))?;
        add_pci_devices(job, &live, &vm, wanted).await.map_err(about("pci_devices"))?;
        if let Some(policy) =
            find_policy(&live, "prerequisites.storage_policy", &wanted.storage_policy).await?
        {
            set_policy(job, &live, &vm, policy.id, wanted.keep_home_policy)
                .await
                .map_err(about("storage_policy"))?;
        }
        if wanted.encrypted {
            check_encrypted(job, &live).await?;
        }
    }
    attach_tags(job, &live, &wanted.tag_ids).await.map_err(about("tag_ids"))
}

async fn upgrade(job: &Job, live: &LiveSession, vm: &Vm, version: &str) -> Result<(), Halt> {
    let Some(wanted) = hardware_version_number(version) else { return Ok(()) };
    let has_it = |vm: &Vm| hardware_version_number(&vm.hardware_version) >= Some(wanted);
    if has_it(vm) {
        return Ok(());
    }
    match job
        .change(live, live.session.upgrade(&job.vm(), &format!("vmx-{wanted:02}")), has_it)
        .await
    {
        Err(Halt::Fault(fault)) if fault.kind == "AlreadyUpgraded" => Ok(()),
        result => result,
    }
}

async fn add_pci_devices(
    job: &Job,
    live: &LiveSession,
    vm: &Vm,
    wanted: &Prerequisites,
) -> Result<(), Halt> {
    let has_all = |vm: &Vm| wanted.missing_pci_devices(&vm.pci_devices).is_empty();
    if has_all(vm) {
        return Ok(());
    }
    // Adding twice gives two devices, so the inventory's word is not enough, and vCenter is
    // told to refuse the change if the VM has had another since this read.
    const VERSION: &str = "config.changeVersion";
    let target = job.vm();
    let read = job.read(live, &target, &[DEVICES, VERSION]).await?;
    let missing = wanted.missing_pci_devices(&Vm::from_read(&read).pci_devices);
    if missing.is_empty() {
        return job.await_effect(has_all).await;
    }
    let spec = ConfigSpec {
        change_version: read.value(VERSION).map(|version| version.text().to_owned()),
        device_changes: missing.into_iter().filter_map(backing).map(DeviceChange::AddPci).collect(),
        reserve_all_memory: Some(true),
        ..ConfigSpec::default()
    };
    job.change(live, live.session.reconfigure(&target, &spec), has_all).await
}

fn backing(device: &PciDevice) -> Option<PciBacking> {
    Some(match device.kind.clone()? {
        Kind::VgpuProfile(profile) => PciBacking::Vgpu { profile },
        Kind::Passthrough(model) => PciBacking::Dynamic {
            vendor_id: model.vendor_id,
            device_id: model.device_id,
            label: model.custom_label,
        },
    })
}

pub(super) async fn set_policy(
    job: &Job,
    live: &LiveSession,
    vm: &Vm,
    id: String,
    keep_home_policy: bool,
) -> Result<(), Halt> {
    let target = ObjectRef::vm(&vm.id);
    let read = job.read(live, &target, &[DEVICES]).await?;
    let devices = read.value(DEVICES).into_iter().flat_map(Device::list);
    let own = devices.filter(|device| device.is_disk() && !Disk::of(device).is_foreign_to(vm));
    let spec = ConfigSpec {
        device_changes: own
            .map(|disk| DeviceChange::SetStoragePolicy { disk, policy_id: id.clone() })
            .collect(),
        policy_id: Some(id).filter(|_| !keep_home_policy),
        ..ConfigSpec::default()
    };
    let expected = Expected { kind: TaskKind::Other, entity: &vm.id, target: None };
    job.run_task(live, expected, live.session.reconfigure(&target, &spec)).await
}

/// A clone can succeed and leave the VM unencrypted, as under a policy that does not encrypt.
async fn check_encrypted(job: &Job, live: &LiveSession) -> Result<(), Halt> {
    const KEY: &str = "config.keyId";
    let read = job.read(live, &job.vm(), &[KEY]).await?;
    if read.value(KEY).and_then(|key| key.text_at("keyId")).is_some_and(|id| !id.is_empty()) {
        return Ok(());
    }
    let message = "the VM is not encrypted, so it stays off. Encrypt it in vCenter, or check the key provider and the storage policy and replace it";
    Err(Problem::new(ErrorReason::NotEncrypted, message)
        .with("field", "prerequisites.encrypted")
        .into())
}

async fn attach_tags(job: &Job, live: &LiveSession, ids: &[String]) -> Result<(), Halt> {
    if ids.is_empty() {
        return Ok(());
    }
    let rest = job.cancellable(job.connection.rest()).await??;
    let result = job.send(live, rest.attach_tags(&job.vm(), ids)).await;
    // Some may have been attached, even if the call failed.
    job.note_touched();
    result
}

impl Halt {
    /// Names the field of the request that a failure is about.
    pub(super) fn about(self, field: &str) -> Self {
        match self {
            Self::Fault(_) => Self::Failed(Problem::from(self).with("field", field)),
            other => other,
        }
    }
}
