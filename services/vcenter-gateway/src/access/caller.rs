//! One client's rights.

use mooring_limits::Sockets;
use mooring_proto::{
    v1 as api,
    v1::{ErrorReason, Mark, Problem, caller::Role},
};
use uuid::Uuid;

use super::{ClientQuotas, Limits, Quota};

/// Of one client.
const MAX_SOCKETS: usize = 256;

/// The configured connections that a client may use.
#[derive(Debug, Clone, PartialEq)]
pub enum Reach {
    All,
    /// By id.
    Only(Vec<String>),
}

impl Default for Reach {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grant {
    pub role: Role,
    pub connections: Reach,
    pub owners: Vec<String>,
    pub any_vm: bool,
}

impl Grant {
    pub(super) fn everything() -> Self {
        Self { role: Role::Register, connections: Reach::All, owners: Vec::new(), any_vm: true }
    }
}

#[derive(Clone)]
pub struct Caller {
    pub name: String,
    grant: Grant,
    /// Why it has no role, if it has none.
    pub(super) stranger: Option<String>,
    pub quotas: ClientQuotas,
    pub watches: Quota,
    pub sockets: Sockets,
}

pub fn denied(message: String) -> Problem {
    Problem::new(ErrorReason::AccessDenied, message)
}

fn role_name(role: Role) -> String {
    mooring_proto::enum_label(role.as_str_name(), "ROLE_")
}

impl Caller {
    pub(super) fn new(name: &str, grant: Grant, limits: Limits) -> Self {
        Self {
            name: name.to_owned(),
            grant,
            stranger: None,
            quotas: ClientQuotas::new(limits),
            watches: Quota::new("max-watches-per-client", limits.max_watches_per_client),
            sockets: Sockets::new(MAX_SOCKETS),
        }
    }

    pub fn describe(&self) -> api::Caller {
        let Grant { role, owners, any_vm, .. } = self.grant.clone();
        api::Caller { name: self.name.clone(), role: role.into(), owners, any_vm }
    }

    pub fn require(&self, needed: Role) -> Result<(), Problem> {
        let name = &self.name;
        match self.grant.role {
            held if held >= needed => Ok(()),
            _ if let Some(why) = &self.stranger => Err(denied(why.clone())),
            held => Err(denied(format!(
                "the gateway gives the client {name:?} the role {}, and this needs {}",
                role_name(held),
                role_name(needed)
            ))),
        }
    }

    /// `registrant` is `None` for a configured connection.
    pub fn may_use(&self, connection: &str, registrant: Option<&str>) -> bool {
        match (registrant, &self.grant.connections) {
            (Some(registrant), _) => registrant == self.name,
            (None, Reach::All) => true,
            (None, Reach::Only(ids)) => {
                ids.iter().any(|id| connection.strip_prefix("connections/") == Some(id))
            }
        }
    }

    pub fn check_owner(&self, owner: &str) -> Result<(), Problem> {
        if self.grant.any_vm || self.grant.owners.iter().any(|own| own == owner) {
            return Ok(());
        }
        let (name, owners) = (&self.name, &self.grant.owners);
        let message = format!("the client {name:?} may clone for {owners:?}, not for {owner:?}");
        Err(denied(message).with("field", "owner").with("value", owner))
    }

    /// Whether it may change or copy a VM. A copy has its original's mark, and is nobody's.
    pub fn check_vm(
        &self,
        name: &str,
        mark: Option<&Mark>,
        instance: Option<Uuid>,
    ) -> Result<(), Problem> {
        let whose = match mark {
            _ if self.grant.any_vm => return Ok(()),
            None => "has no mark".to_owned(),
            Some(mark) if instance.is_none() || mark.instance_uuid.parse().ok() != instance => {
                "is a copy of a marked VM".to_owned()
            }
            Some(mark) if self.grant.owners.contains(&mark.owner) => return Ok(()),
            Some(mark) => format!("has the mark of {:?}", mark.owner),
        };
        Err(denied(format!(
            "{name:?} {whose}; without anyVm, the client {:?} may change or copy only VMs of {:?}",
            self.name, self.grant.owners
        )))
    }

    /// For what bears no mark, and for other clients' operations.
    pub fn require_any_vm(&self, action: &str) -> Result<(), Problem> {
        if self.grant.any_vm {
            Ok(())
        } else {
            Err(denied(format!("the client {:?} needs anyVm to {action}", self.name)))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{limits, uuid};

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn an_operator_changes_exactly_the_originals_of_its_owners(
            owners in prop::collection::vec("[aAb]", 0..3),
            mark in prop::option::of(("[aAb]", 0..2u8)),
            instance in prop::option::of(0..2u8),
            any_vm: bool,
        ) {
            let is_own = mark.as_ref().is_some_and(|(owner, made_as)| {
                owners.contains(owner) && instance == Some(*made_as)
            });
            let caller = Caller::new("c", Grant { owners, any_vm, ..Grant::default() }, limits());
            let mark = mark.map(|(owner, id)| Mark { owner, instance_uuid: uuid(id).to_string() });
            let allowed = caller.check_vm("vm", mark.as_ref(), instance.map(uuid)).is_ok();
            prop_assert_eq!(allowed, is_own || any_vm);
        }
    }

    #[test]
    fn no_grant_reaches_a_connection_that_another_client_registered() {
        let caller = Caller::new("a", Grant::everything(), limits());
        assert!(caller.may_use("connections/1f", Some("a")));
        assert!(!caller.may_use("connections/1f", Some("b")));
    }
}
