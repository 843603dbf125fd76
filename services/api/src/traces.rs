//! The ids of a machine's traces. They follow from its VSphereMachine's uid, so that every
//! reconciler knows them with nothing stored.

use kube::ResourceExt;
use uuid::Uuid;

use crate::{
    external::capi,
    v1beta2::{VSphereMachine, VSphereVM},
};

/// Its number is the last digit of the trace's id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TracePhase {
    Provisioning = 1,
    Deletion = 2,
    Repair = 3,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Traces(pub Uuid);

impl Traces {
    pub fn of_machine(machine: &VSphereMachine) -> Option<Self> {
        machine.uid()?.parse().ok().map(Self)
    }

    /// One with no VSphereMachine has traces of its own.
    pub fn of_vm(vm: &VSphereVM) -> Option<Self> {
        let owner = capi::owner(vm, "VSphereMachine").map(|owner| owner.uid.clone());
        owner.or(vm.uid())?.parse().ok().map(Self)
    }

    pub fn id(self, phase: TracePhase) -> u128 {
        // Samplers take their ratio of the lower half, which in a UUID starts with fixed bits.
        self.0.as_u128().rotate_left(64) & !0xf | phase as u128
    }

    pub fn hexadecimal(self, phase: TracePhase) -> String {
        format!("{:032x}", self.id(phase))
    }

    /// The value of [`crate::stored::annotations::TRACES`].
    pub fn annotation(self) -> String {
        let [provisioning, deletion, repair] =
            [TracePhase::Provisioning, TracePhase::Deletion, TracePhase::Repair]
                .map(|one| self.hexadecimal(one));
        format!("provisioning={provisioning} deletion={deletion} repair={repair}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_the_uid_with_its_halves_swapped() {
        let traces = Traces("01234567-89ab-4def-8011-223344556677".parse().unwrap());
        assert_eq!(traces.hexadecimal(TracePhase::Deletion), "80112233445566770123456789ab4de2");
    }
}
