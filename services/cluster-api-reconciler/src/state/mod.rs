//! What the process knows, as plain data. Nothing here does I/O.

mod absences;
mod cache;
mod cluster_sizes;
mod controller_id;
mod credential_servers;
mod deletions;
mod indexes;
mod key;
mod lease_tracker;
mod left_records;
mod module_health;
mod object;
mod objects;
mod orphan_finders;
mod undecodable;
mod vm_states;
mod workload;
mod write_offs;

pub use absences::Absences;
pub use cache::{Cache, Cached, Change, IndexKey};
pub use cluster_sizes::ClusterSizes;
pub use controller_id::Controller;
pub use credential_servers::CredentialServers;
pub use deletions::{FinishedVms, StandIns};
pub use key::Key;
pub use lease_tracker::LeaseTracker;
pub use left_records::LeftRecords;
pub use module_health::ModuleHealth;
pub use object::{Object, Reach};
pub(crate) use objects::cached_kinds;
pub use objects::{Family, HasCache, Objects, Zone, is_owned_by, is_unclaimed_copy};
pub use orphan_finders::OrphanFinders;
pub use undecodable::Undecodable;
pub use vm_states::{Guest, Host, Stranding, VmState, VmStates, hosts};
pub use workload::{Heartbeat, Node, NodeCondition, Outage, Reachability, WorkloadView};
pub use write_offs::WriteOffs;
