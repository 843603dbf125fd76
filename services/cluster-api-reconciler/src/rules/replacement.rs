//! Whether a Machine that is deleted would be made again.

use mooring_api::{
    external::capi::{self, Machine},
    stored::annotations,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Objection {
    /// It is annotated to skip remediation.
    Skipped,
    /// No object of this kind owns it.
    NoOwner(&'static str),
}

pub fn objection(machine: &Machine) -> Option<Objection> {
    let owner = if machine.is_control_plane() { "KubeadmControlPlane" } else { "MachineSet" };
    if annotations::has(machine, capi::SKIP_REMEDIATION) {
        Some(Objection::Skipped)
    } else if capi::owner(machine, owner).is_none() {
        Some(Objection::NoOwner(owner))
    } else {
        None
    }
}
