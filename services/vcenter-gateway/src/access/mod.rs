//! Who may do what. Nothing is allowed that the configuration does not grant.

mod addresses;
mod audit;
mod caller;
mod quota;

use std::{collections::HashMap, sync::Arc};

pub use addresses::AllowedAddresses;
pub use audit::{Audit, Audited};
pub use caller::{Caller, Grant, Reach, denied};
pub use quota::{Limits, Quota, Ticket};

/// The clients that the gateway knows.
pub enum Clients {
    /// Without TLS nobody can be told apart, and whoever reaches the port may do everything.
    Anonymous(Arc<Caller>),
    Named {
        known: HashMap<String, Arc<Caller>>,
        /// Everyone else shares its limits.
        stranger: Box<Caller>,
    },
}

impl Clients {
    pub fn anonymous(limits: Limits) -> Self {
        Self::Anonymous(Arc::new(Caller::new("anonymous", Grant::everything(), limits)))
    }

    pub fn named(grants: impl IntoIterator<Item = (String, Grant)>, limits: Limits) -> Self {
        let callers = grants.into_iter().map(|(name, grant)| {
            let caller = Arc::new(Caller::new(&name, grant, limits));
            (name, caller)
        });
        Self::Named {
            known: callers.collect(),
            stranger: Box::new(Caller::new("", Grant::default(), limits)),
        }
    }

    /// `name` is from a verified certificate.
    pub fn identify(&self, name: Option<&str>) -> Arc<Caller> {
        let name = name.unwrap_or_default();
        match self {
            Self::Anonymous(everyone) => everyone.clone(),
            Self::Named { known, stranger } => known.get(name).cloned().unwrap_or_else(|| {
                let mut stranger = Caller::clone(stranger);
                stranger.name = name.to_owned();
                Arc::new(stranger)
            }),
        }
    }
}
