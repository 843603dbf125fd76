//! Which VM belongs to a VSphereVM that has no record, such as one that CAPV made.

use mooring_api::{
    external::capi::Machine,
    stored::vm_record,
    v1beta2::{VSphereMachine, VSphereVM},
};
use mooring_proto::v1::VirtualMachine;
use mooring_syntax::bios_uuid;

pub struct Adopter<'a> {
    pub vm: &'a VSphereVM,
    pub vsphere_machine: Option<&'a VSphereMachine>,
    pub machine: Option<&'a Machine>,
    pub owner_name: &'a str,
}

/// What ties a VM that has the spec's BIOS UUID to the object.
#[derive(PartialEq)]
pub enum Tie {
    None,
    /// Only the provider id, which the spec may have been copied from and a replica shares.
    Weak,
    /// Its name too, or our mark and the provider id.
    Firm,
}

impl Adopter<'_> {
    /// Picks among the VMs that have the spec's BIOS UUID: the one that CAPV cloned with the
    /// object's uid, or else the only one that is firmly tied to it and is no copy.
    pub fn own_vm<'v>(
        &self,
        candidates: impl Iterator<Item = &'v VirtualMachine>,
    ) -> Option<&'v VirtualMachine> {
        let mut originals = vec![];
        for candidate in candidates {
            if candidate.instance_uuid.parse().ok() == vm_record::instance_uuid(self.vm) {
                return Some(candidate);
            }
            if self.tie(candidate) == Tie::Firm && !candidate.is_copy() {
                originals.push(candidate);
            }
        }
        if let [only] = originals[..] { Some(only) } else { None }
    }

    pub fn tie(&self, candidate: &VirtualMachine) -> Tie {
        let published = [
            self.vsphere_machine.and_then(VSphereMachine::bios_uuid),
            self.machine.and_then(Machine::bios_uuid),
        ];
        let is_published = candidate.bios_uuid.parse().is_ok_and(|own| {
            published.into_iter().flatten().any(|uuid| bios_uuid::same(uuid, own))
        });
        let is_marked = candidate.mark.as_ref().is_some_and(|mark| mark.owner == self.owner_name);
        if vm_record::goes_by(&candidate.display_name, self.vm, self.machine)
            || is_published && is_marked
        {
            Tie::Firm
        } else if is_published {
            Tie::Weak
        } else {
            Tie::None
        }
    }
}
