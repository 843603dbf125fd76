//! Which object stands for a VM. One with Mooring's mark and no such object is an orphan.

use std::collections::HashMap;

use kube::{Resource, ResourceExt};
use mooring_syntax::bios_uuid;
use uuid::Uuid;

use crate::{
    external::capi::Machine,
    stored::vm_record::{self, VmRecord},
    v1beta2::{VSphereMachine, VSphereVM},
};

/// A way in which an object names its VM.
#[derive(PartialEq, Eq, Hash)]
enum VmName {
    BiosUuid(Uuid),
    InstanceUuid(Uuid),
    DisplayName(String),
}

pub struct VmOwners(HashMap<VmName, String>);

impl VmOwners {
    pub fn among<'a>(
        vms: impl IntoIterator<Item = &'a VSphereVM>,
        machines: impl IntoIterator<Item = &'a Machine>,
        vsphere_machines: impl IntoIterator<Item = &'a VSphereMachine>,
    ) -> Self {
        let mut all = Self(HashMap::new());
        for vm in vms {
            all.add(vm, vm_record::bios_uuid(vm).map(VmName::BiosUuid));
            all.add(vm, vm_record::instance_uuid(vm).map(VmName::InstanceUuid));
            // A record that cannot be read may well be that of the VM with its name.
            all.add(vm, VmRecord::of(vm).is_err().then(|| VmName::DisplayName(vm.name_any())));
        }
        machines.into_iter().for_each(|it| all.add(it, it.bios_uuid().map(VmName::BiosUuid)));
        (vsphere_machines.into_iter())
            .for_each(|it| all.add(it, it.bios_uuid().map(VmName::BiosUuid)));
        all
    }

    /// Such as `VSphereVM/a in namespace b`.
    pub fn of(&self, bios_uuid: Uuid, instance_uuid: Uuid, display_name: &str) -> Option<&str> {
        let own =
            [VmName::InstanceUuid(instance_uuid), VmName::DisplayName(display_name.to_owned())];
        let mut names =
            own.into_iter().chain(bios_uuid::spellings(bios_uuid).map(VmName::BiosUuid));
        names.find_map(|name| self.0.get(&name)).map(String::as_str)
    }

    fn add<K: Resource<DynamicType = ()>>(&mut self, object: &K, name: Option<VmName>) {
        let Some(name) = name else { return };
        self.0.entry(name).or_insert_with(|| {
            let namespace = object.namespace().unwrap_or_default();
            format!("{}/{} in namespace {namespace}", K::kind(&()), object.name_any())
        });
    }
}
