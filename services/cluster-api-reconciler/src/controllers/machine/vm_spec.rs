//! The VSphereVM that a VSphereMachine should have.

use kube::ResourceExt;
use mooring_api::{
    annotations, capi, finalizers,
    v1beta2::{BootstrapRef, CloneSpec, VSphereVM, VSphereVMSpec},
    vm_record::{Stage, VmRecord},
};

use super::{Observation, placement};
use crate::controllers::{set_owner, with_finalizer};

/// The name of the VSphereVM, the VM and the guest. It is CAPV's rule, which starts from the Machine's.
pub fn name(seen: &Observation) -> String {
    const NETBIOS_LIMIT: usize = 15;
    let name = seen
        .machine
        .as_ref()
        .map_or_else(|| seen.vsphere_machine.name_any(), |machine| machine.name_any());
    let windows = seen.vsphere_machine.spec.vm.os.as_deref() == Some("Windows");
    if !windows || name.len() <= NETBIOS_LIMIT {
        return name;
    }
    let (head, tail) = (&name[..9], &name[name.len() - 5..]);
    format!("{}-{tail}", head.strip_suffix('-').unwrap_or(head))
}

/// A machine that has published a provider id has a VM, so its new VSphereVM looks for that and never clones.
pub fn new(seen: &Observation) -> VSphereVM {
    let spec = VSphereVMSpec {
        vm: clone_spec(seen),
        bios_uuid: seen.published_uuid().map(|uuid| uuid.to_string()),
        ..VSphereVMSpec::default()
    };
    let mut vm = with_finalizer(&VSphereVM::new(&name(seen), spec), finalizers::VM);
    vm.metadata.namespace = seen.vsphere_machine.namespace();
    if vm.spec.bios_uuid.is_none() {
        let record = VmRecord {
            stage: Stage::NotAttempted,
            instance_uuid: Some(seen.instance_uuid),
            ..VmRecord::default()
        };
        record.store(&mut vm);
    }
    updated(seen, &vm)
}

pub fn updated(seen: &Observation, current: &VSphereVM) -> VSphereVM {
    let mut vm = current.clone();
    let wanted = clone_spec(seen);
    let spec = &mut vm.spec.vm;
    // A zone's overrides must not be undone because the zone, or the Machine that names it, is away.
    let is_placed = seen.machine.is_some() && !matches!(seen.zone, Some(Err(_)));
    let uncloned = VmRecord::of(current)
        .is_ok_and(|record| record.stage < Stage::Cloned && record.instance_uuid.is_some());
    if uncloned && is_placed {
        *spec = wanted;
    } else {
        spec.power_off_mode = wanted.power_off_mode;
        spec.guest_soft_power_off_timeout_seconds = wanted.guest_soft_power_off_timeout_seconds;
        if seen.vsphere_cluster.is_some() {
            spec.thumbprint = wanted.thumbprint;
        }
        if is_placed {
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
    let mut spec = seen.vsphere_machine.spec.vm.clone();
    if let Some(Ok(zone)) = &seen.zone {
        placement::apply(&mut spec, zone);
    }
    if let Some(cluster) = &seen.vsphere_cluster {
        spec.server = spec.server.or_else(|| Some(cluster.spec.server.clone()));
        spec.thumbprint = spec.thumbprint.or_else(|| cluster.spec.thumbprint.clone());
    }
    spec
}
