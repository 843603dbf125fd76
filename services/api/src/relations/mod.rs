//! How a machine's objects find each other.
//!
//! Every join has a fallback: owners go missing in restores, and deletion must not depend on them.

mod vm_owners;

use kube::ResourceExt;
use uuid::Uuid;
pub use vm_owners::VmOwners;

use crate::{
    external::capi,
    stored::{annotations, vm_record},
    v1beta2::VSphereVM,
};

/// A way from a VSphereVM to its Machine, within their namespace.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum MachineLink {
    /// The Machine of this name.
    Named(String),
    /// The Machine whose `infrastructureRef` names this VSphereMachine.
    Infrastructure(String),
    /// The Machine whose provider id has this BIOS UUID.
    BiosUuid(Uuid),
}

/// The ways to a VSphereVM's Machine. The first that leads to a Machine counts.
pub fn machine_links(vm: &VSphereVM) -> Vec<MachineLink> {
    if let Some(machine) = named_machine(vm) {
        return vec![MachineLink::Named(machine.to_owned())];
    }
    if let Some(owner) = owning_vsphere_machine(vm) {
        return vec![MachineLink::Infrastructure(owner.to_owned())];
    }
    // A restore has stripped its owner. CAPV names a VSphereVM after its Machine.
    let mut links = vec![MachineLink::Named(vm.name_any())];
    links.extend(vm_record::bios_uuid(vm).map(MachineLink::BiosUuid));
    links
}

/// The name of the Machine that Mooring has noted on the VSphereVM.
pub fn named_machine(vm: &VSphereVM) -> Option<&str> {
    annotations::get(vm, annotations::MACHINE)
}

pub fn owning_vsphere_machine(vm: &VSphereVM) -> Option<&str> {
    capi::owner(vm, "VSphereMachine").map(|owner| owner.name.as_str())
}

/// Whether the VSphereVM was made to watch over the VM of a Machine that lost its VSphereMachine.
pub fn is_stand_in(vm: &VSphereVM) -> bool {
    annotations::has(vm, annotations::STAND_IN)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

    use super::*;

    #[test]
    fn name_and_uuid_count_only_for_an_object_that_names_no_machine_and_no_owner() {
        let mut vm = VSphereVM::new("vm", Default::default());
        vm.spec.bios_uuid = Some(Uuid::max().to_string());
        let guesses = [MachineLink::Named("vm".into()), MachineLink::BiosUuid(Uuid::max())];
        assert_eq!(machine_links(&vm), guesses);

        let kind = "VSphereMachine".to_owned();
        let owner = OwnerReference { kind, name: "infra".into(), ..Default::default() };
        vm.owner_references_mut().push(owner);
        assert_eq!(machine_links(&vm), [MachineLink::Infrastructure("infra".into())]);

        annotations::set(&mut vm, annotations::MACHINE, "machine");
        assert_eq!(machine_links(&vm), [MachineLink::Named("machine".into())]);
    }
}
