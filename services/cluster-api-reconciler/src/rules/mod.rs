//! The judgements that controllers share with each other, and with `mooring doctor`.

pub mod absence;
pub mod addresses;
pub mod adoption;
pub mod brake;
pub mod clone_spec;
pub mod cluster_modules;
pub mod debts;
pub mod disks;
pub mod fit;
pub mod guest_network;
pub mod health_checks;
pub mod orphan_nodes;
pub mod other_vcenters;
pub mod partition;
pub mod permit;
pub mod quorum;
pub mod replacement;
pub mod secret_finalizer;
pub mod shared_credentials;
pub mod spread;
pub mod vcenter_access;
pub mod view;
pub mod zones;
