//! What every client reads alike from a VM.

use std::{collections::BTreeMap, fmt};

use crate::v1::{Disk, Mark, Question, VirtualMachine};

/// A key that no disk has. A destroy with only this keeps every disk; one with no key, none.
pub const NO_DISK: i32 = -1;

/// vSphere's limit for one VM.
pub const MAX_NICS: usize = 10;

/// The disks that a destroy may delete with their VM.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OwnDisks {
    /// With none, every disk that is not foreign.
    pub keys: Vec<i32>,
    pub uuids: BTreeMap<i32, String>,
}

impl OwnDisks {
    /// A UUID alone would not do: the clones of one template can share theirs.
    pub fn contains(&self, disk: &Disk) -> bool {
        let is_listed = self.keys.is_empty() || self.keys.contains(&disk.key);
        let recorded =
            self.uuids.get(&disk.key).filter(|uuid| !uuid.is_empty() && !disk.uuid.is_empty());
        is_listed
            && match recorded {
                Some(uuid) => {
                    uuid.eq_ignore_ascii_case(&disk.uuid) && (!disk.foreign || disk.elsewhere)
                }
                None => !disk.foreign,
            }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let choices: Vec<_> =
            self.choices.iter().map(|(key, label)| format!("{key} is {label}")).collect();
        write!(f, "{:?}, to which the answer {}", self.text, choices.join(", "))
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disk_is_known_by_its_key_and_uuid_wherever_it_is() {
        let own = OwnDisks { keys: vec![2000, 2001], uuids: [(2000, "AB".to_owned())].into() };
        for (key, uuid, foreign, elsewhere, is_own) in [
            (2000, "ab", false, false, true),
            (2000, "ab", true, true, true),
            (2000, "ab", true, false, false),
            (2000, "cd", false, false, false),
            (2000, "", true, true, false),
            (2001, "cd", false, false, true),
            (2001, "ab", true, true, false),
            (2002, "ab", false, false, false),
        ] {
            let disk = Disk { key, uuid: uuid.into(), foreign, elsewhere, ..Disk::default() };
            assert_eq!(own.contains(&disk), is_own, "{disk:?}");
        }
    }
}
