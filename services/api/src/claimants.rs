//! Which object stands for a VM. One with Mooring's mark and no such object is an orphan.

use std::collections::HashMap;

use kube::{Resource, ResourceExt};
use mooring_syntax::bios_uuid;
use uuid::Uuid;

use crate::{
    capi::Machine,
    v1beta2::{VSphereMachine, VSphereVM},
    vm_record::{self, VmRecord},
};

#[derive(PartialEq, Eq, Hash)]
enum Claim {
    BiosUuid(Uuid),
    InstanceUuid(Uuid),
    Name(String),
}

pub struct Claimants(HashMap<Claim, String>);

impl Claimants {
    pub fn among<'a>(
        vms: impl IntoIterator<Item = &'a VSphereVM>,
        machines: impl IntoIterator<Item = &'a Machine>,
        vsphere_machines: impl IntoIterator<Item = &'a VSphereMachine>,
    ) -> Self {
        let mut all = Self(HashMap::new());
        for vm in vms {
            all.add(vm, vm_record::bios_uuid(vm).map(Claim::BiosUuid));
            all.add(vm, vm_record::instance_uuid(vm).map(Claim::InstanceUuid));
            // A record that cannot be read may well be that of the VM with its name.
            all.add(vm, VmRecord::of(vm).is_err().then(|| Claim::Name(vm.name_any())));
        }
        machines.into_iter().for_each(|it| all.add(it, it.bios_uuid().map(Claim::BiosUuid)));
        (vsphere_machines.into_iter())
            .for_each(|it| all.add(it, it.bios_uuid().map(Claim::BiosUuid)));
        all
    }

    /// Such as `VSphereVM/a in namespace b`.
    pub fn of(&self, bios_uuid: Uuid, instance_uuid: Uuid, name: &str) -> Option<&str> {
        let own = [Claim::InstanceUuid(instance_uuid), Claim::Name(name.to_owned())];
        let mut claims =
            own.into_iter().chain(bios_uuid::spellings(bios_uuid).map(Claim::BiosUuid));
        claims.find_map(|claim| self.0.get(&claim)).map(String::as_str)
    }

    fn add<K: Resource<DynamicType = ()>>(&mut self, object: &K, claim: Option<Claim>) {
        let Some(claim) = claim else { return };
        self.0.entry(claim).or_insert_with(|| {
            let namespace = object.namespace().unwrap_or_default();
            format!("{}/{} in namespace {namespace}", K::kind(&()), object.name_any())
        });
    }
}
