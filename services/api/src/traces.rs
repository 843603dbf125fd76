//! The ids of a machine's traces. They follow from its VSphereMachine's uid, so that every
//! reconciler knows them with nothing stored.

use kube::ResourceExt;
use uuid::Uuid;

use crate::{
    capi,
    v1beta2::{VSphereMachine, VSphereVM},
};

/// Its number is the last digit of the trace's id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chapter {
    Provisioning = 1,
    Deletion = 2,
    Repair = 3,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Traces(Uuid);

impl Traces {
    pub fn of_machine(machine: &VSphereMachine) -> Option<Self> {
        machine.uid()?.parse().ok().map(Self)
    }

    /// One with no VSphereMachine has traces of its own.
    pub fn of_vm(vm: &VSphereVM) -> Option<Self> {
        let owner = capi::owner(vm, "VSphereMachine").map(|owner| owner.uid.clone());
        owner.or(vm.uid())?.parse().ok().map(Self)
    }

    pub fn id(self, chapter: Chapter) -> u128 {
        self.0.as_u128() & !0xf | chapter as u128
    }

    pub fn hexadecimal(self, chapter: Chapter) -> String {
        format!("{:032x}", self.id(chapter))
    }

    /// The value of [`crate::annotations::TRACES`].
    pub fn annotation(self) -> String {
        let [provisioning, deletion, repair] =
            [Chapter::Provisioning, Chapter::Deletion, Chapter::Repair]
                .map(|one| self.hexadecimal(one));
        format!("provisioning={provisioning} deletion={deletion} repair={repair}")
    }
}
