//! What both services' metrics have in common.

use prometheus_client::{metrics::info::Info, registry::Registry};

/// The encoder writes a value as it is, and names come from users and from vCenter.
pub fn label_value(text: &str) -> String {
    text.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "_")
}

/// Adds `NAME_info`.
pub fn register_build(registry: &mut Registry, name: &str) {
    registry.register(
        name,
        "The release that runs",
        Info::new([("version", env!("CARGO_PKG_VERSION"))]),
    );
}
