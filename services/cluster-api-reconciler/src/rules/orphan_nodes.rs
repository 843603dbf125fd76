//! What becomes of a Node that has no Machine, once its Lease is stale.

use super::absence::Gone;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Reported,
    Braked,
    Deleted,
}

/// A VM that was seen destroyed leaves no doubt, so no brake holds its Node.
pub fn fate(vm: &Gone, may_repair: bool, is_braked: bool) -> Fate {
    if !may_repair {
        Fate::Reported
    } else if is_braked && *vm == Gone::Missing {
        Fate::Braked
    } else {
        Fate::Deleted
    }
}
