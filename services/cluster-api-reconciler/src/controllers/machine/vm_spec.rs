//! The VSphereVM that a VSphereMachine should have.

use std::sync::Arc;

use kube::ResourceExt;
use mooring_api::{
    external::capi,
    finalizers, naming,
    stored::{
        annotations,
        vm_record::{self, Stage, VmRecord},
    },
    v1beta2::{BootstrapRef, CloneSpec, DEFAULT_OS, VSphereVM, VSphereVMSpec},
};

use super::{Observation, placement};
use crate::runtime::metadata::{set_owner, with_finalizer};

/// The name for a new VSphereVM, or what is wrong with `spec.naming.template`.
pub fn wanted_name(seen: &Observation) -> Result<String, String> {
    naming::vm_name(&seen.vsphere_machine.spec, &machine_name(seen))
}

/// A bad template holds up a clone, but not a VSphereVM that only looks for its VM.
pub fn name(seen: &Observation) -> String {
    wanted_name(seen).unwrap_or_else(|_| machine_name(seen))
}

fn machine_name(seen: &Observation) -> String {
    seen.machine.as_ref().map_or_else(|| seen.vsphere_machine.name_any(), |own| own.name_any())
}

/// A machine that has published a provider id has a VM, so its new VSphereVM looks for that and never clones.
pub fn new(seen: &Observation) -> VSphereVM {
    let spec = VSphereVMSpec {
        vm: clone_spec(seen).into(),
        bios_uuid: seen.published_uuid().map(|uuid| uuid.to_string()),
        ..VSphereVMSpec::default()
    };
    let mut vm = with_finalizer(&VSphereVM::new(&name(seen), spec), finalizers::VM);
    vm.metadata.namespace = seen.vsphere_machine.namespace();
    let mut record = match vm.spec.bios_uuid {
        None => VmRecord {
            stage: Stage::NotAttempted,
            instance_uuid: Some(seen.instance_uuid),
            ..VmRecord::default()
        },
        Some(_) => VmRecord { stage: Stage::Provisioned, copied: true, ..VmRecord::default() },
    };
    record.machine_owner = seen.machine.as_ref().and_then(|it| it.owner_uid()).map(str::to_owned);
    record.store(&mut vm);
    let mut vm = updated(seen, &vm);
    // A deletion needs no network, and one from v1beta1 may be more than the schema allows.
    if capi::is_deleting(&*seen.vsphere_machine) {
        Arc::make_mut(&mut vm.spec.vm).network = Default::default();
    }
    vm
}

pub fn updated(seen: &Observation, current: &VSphereVM) -> VSphereVM {
    let mut vm = current.clone();
    let wanted = clone_spec(seen);
    let spec = Arc::make_mut(&mut vm.spec.vm);
    // A zone's overrides must not be undone because the zone, or the Machine that names it, is away.
    let is_placed = seen.machine.is_some() && !matches!(seen.zone, Some(Err(_)));
    // A deletion must not hang on a write that the schema or a webhook could refuse.
    let is_staying = !capi::is_deleting(&*seen.vsphere_machine);
    if is_staying && is_placed && vm_record::is_mendable(current) {
        *spec = wanted;
    } else {
        spec.power_off_mode = wanted.power_off_mode;
        spec.guest_soft_power_off_timeout_seconds = wanted.guest_soft_power_off_timeout_seconds;
        if is_staying && seen.vsphere_cluster.is_some() {
            spec.thumbprint = wanted.thumbprint;
        }
        // A zone that has been pointed at other networks does not move the adapters of its VMs.
        let mut pairs = spec.network.devices.iter().zip(&wanted.network.devices);
        let is_repointed =
            seen.zone.is_some() && pairs.any(|(old, new)| old.network_name != new.network_name);
        if is_staying && is_placed && !is_repointed {
            spec.network.devices = wanted.network.devices;
        }
    }
    // Its owner's uid is how a VSphereVM tells a deletion by the garbage collector from one that was meant.
    if capi::is_deleting(current) {
        return vm;
    }

    set_owner(&mut vm, &*seen.vsphere_machine);
    let labelled =
        seen.machine.as_ref().map_or(seen.vsphere_machine.labels(), |machine| machine.labels());
    for key in [capi::CLUSTER_NAME_LABEL, capi::CONTROL_PLANE_LABEL, capi::WATCH_FILTER_LABEL] {
        vm.labels_mut().extend(labelled.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    if let Some(machine) = &seen.machine {
        vm.labels_mut()
            .insert(capi::CLUSTER_NAME_LABEL.to_owned(), machine.spec.cluster_name.clone());
        annotations::set(&mut vm, annotations::MACHINE, machine.name_any());
        let secret = machine.spec.bootstrap.data_secret_name.clone();
        vm.spec.bootstrap_ref = secret.map(|name| BootstrapRef { name }).or(vm.spec.bootstrap_ref);
    }
    vm
}

fn clone_spec(seen: &Observation) -> CloneSpec {
    let mut spec = CloneSpec::clone(&seen.vsphere_machine.spec.vm);
    if let Some(Ok(zone)) = &seen.zone {
        placement::apply(&mut spec, zone);
    }
    // Fewer were always raised to the default, and v1beta2 refuses them.
    spec.num_cpus.take_if(|cpus| *cpus < 2);
    // Admission would put it back, and the two specs would never agree.
    spec.os.get_or_insert_with(|| DEFAULT_OS.into());
    if let Some(cluster) = &seen.vsphere_cluster {
        spec.server = spec.server.or_else(|| Some(cluster.spec.server.clone()));
        spec.thumbprint = spec.thumbprint.or_else(|| cluster.spec.thumbprint.clone());
    }
    spec
}
