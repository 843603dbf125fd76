//! Version `v1beta2` of `infrastructure.cluster.x-k8s.io`.
//!
//! Objects stored through an older version can break these schemas, so a field
//! that the schema requires may still be an `Option` here, or read as empty. Doc
//! comments become the descriptions that `kubectl explain` shows.

mod clone_spec;
mod cluster;
mod identity;
mod machine;
mod network;
mod quantity;
mod remediation;
mod status;
mod templates;
mod vm;
mod zone;

pub use clone_spec::*;
pub use cluster::*;
pub use identity::*;
pub use machine::*;
pub use network::*;
pub use remediation::*;
pub use status::*;
pub use templates::*;
pub use vm::*;
pub use zone::*;

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
