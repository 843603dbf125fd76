//! Who may do what. Nothing is allowed that the configuration does not grant.

mod addresses;
mod audit;
mod caller;
pub mod local_user;
mod quota;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use tokio::net::TcpStream;

pub use addresses::AllowedAddresses;
pub use audit::{Audit, Audited};
pub use caller::{Caller, Grant, Reach, denied};
pub use quota::{Budgets, ClientQuotas, Limits, Quota, Ticket, out_of_memory};

/// The clients that the gateway knows.
pub struct Clients {
    known: Known,
    /// Everyone else shares its limits.
    stranger: Caller,
}

enum Known {
    /// By the names in their certificates.
    Named(HashMap<String, Arc<Caller>>),
    /// Without TLS, on loopback: these users of the machine may do everything.
    Local(BTreeSet<u32>, Arc<Caller>),
    /// Whoever reaches the port may.
    Everyone(Arc<Caller>),
}

impl Clients {
    fn new(known: Known, limits: Limits) -> Self {
        Self { known, stranger: Caller::new("", Grant::default(), limits) }
    }

    pub fn everyone(limits: Limits) -> Self {
        Self::new(Known::Everyone(anonymous(limits)), limits)
    }

    pub fn local(users: BTreeSet<u32>, limits: Limits) -> Self {
        Self::new(Known::Local(users, anonymous(limits)), limits)
    }

    pub fn named(grants: impl IntoIterator<Item = (String, Grant)>, limits: Limits) -> Self {
        let callers = grants.into_iter().map(|(name, grant)| {
            let caller = Arc::new(Caller::new(&name, grant, limits));
            (name, caller)
        });
        Self::new(Known::Named(callers.collect()), limits)
    }

    /// `name` is from a verified certificate.
    pub fn identify(&self, name: Option<&str>, socket: &TcpStream) -> Arc<Caller> {
        let (name, why) = match &self.known {
            Known::Everyone(caller) => return caller.clone(),
            Known::Named(known) => match (name.unwrap_or_default(), name.and_then(|name| known.get(name))) {
                (_, Some(caller)) => return caller.clone(),
                (name, None) => (name.to_owned(), format!("the gateway's configuration lists no client {name:?}")),
            },
            Known::Local(users, caller) => match local_user::at_other_end(socket) {
                Some(uid) if users.contains(&uid) => return caller.clone(),
                Some(uid) => (format!("uid {uid}"), format!("this gateway has no TLS, and so serves only the user who started it; start it with --local-user={uid} to let you do everything too")),
                None => ("unknown".to_owned(), "this gateway has no TLS, and /proc/net/tcp does not show which user is calling; start it with --tls-dir".to_owned()),
            },
        };
        let mut stranger = self.stranger.clone();
        (stranger.name, stranger.stranger) = (name, Some(why));
        Arc::new(stranger)
    }
}

fn anonymous(limits: Limits) -> Arc<Caller> {
    Arc::new(Caller::new("anonymous", Grant::everything(), limits))
}
