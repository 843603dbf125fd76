//! The manifests that are generated from the types.

pub mod crds;
pub mod guards;
pub mod webhooks;
