//! The record of the servers that shared credentials may be sent to, as last read.

use std::collections::BTreeMap;

use parking_lot::RwLock;

/// Lists of servers, by the key of their credential.
#[derive(Default)]
pub struct CredentialServers(RwLock<Option<BTreeMap<String, String>>>);

impl CredentialServers {
    /// Unset until the record has been read.
    pub fn all(&self) -> Option<BTreeMap<String, String>> {
        self.0.read().clone()
    }

    pub fn set(&self, lists: BTreeMap<String, String>) {
        *self.0.write() = Some(lists);
    }
}
