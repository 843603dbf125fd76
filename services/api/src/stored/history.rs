//! What has happened to each cluster's machines. Events last an hour, and this outlives the cluster.
//!
//! A cluster's history is one ConfigMap in Mooring's own namespace, with a key for each entry.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};

use crate::status::reason::Reason;

pub const LABEL: &str = "mooring.infrastructure.cluster.x-k8s.io/history";
/// When the latest entry was added.
pub const UPDATED: &str = "mooring.infrastructure.cluster.x-k8s.io/updated";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub time: Timestamp,
    pub namespace: String,
    pub cluster: String,
    /// The name of the object that its Event was about.
    pub subject: String,
    pub reason: String,
    pub note: String,
}

/// Whether an Event tells of something that was done to a machine, or that befell it.
pub fn is_notable(reason: &str) -> bool {
    use Reason::*;
    matches!(
        reason.parse(),
        Ok(DestroyingVM
            | NotFoundByBIOSUUID
            | PoweredOff
            | ReplacingMachine
            | DeletionReleased
            | RestartingGuest
            | NodeDeleted
            | VMAbandoned
            | VMOwed
            | DiskKept
            | CommandRun
            | HostNotConnected
            | TooManyFailures
            | KeeperDefended
            | VMRefused
            | SpecDiffers
            | Reverted
            | AddressesLost)
    )
}

/// An entry that cannot be read is passed over.
pub fn entries(stored: &ConfigMap) -> impl Iterator<Item = Entry> {
    stored.data.iter().flatten().filter_map(|(_, json)| serde_json::from_str(json).ok())
}
