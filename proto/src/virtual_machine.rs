//! What every client reads alike from a VM.

use crate::v1::{Mark, VirtualMachine};

/// A key that no disk has. A destroy with only this keeps every disk; one with no key, none.
pub const NO_DISK: i32 = -1;

impl VirtualMachine {
    /// Its mark, unless that came with a copy from the VM that a gateway cloned.
    pub fn own_mark(&self) -> Option<&Mark> {
        let is_own = |mark: &&Mark| mark.instance_uuid.eq_ignore_ascii_case(&self.instance_uuid);
        self.mark.as_ref().filter(is_own)
    }

    /// Whether it is a replica, as a backup tool makes them.
    pub fn is_copy(&self) -> bool {
        !self.managed_by.is_empty() || self.mark.is_some() && self.own_mark().is_none()
    }
}
