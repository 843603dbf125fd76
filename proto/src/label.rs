//! Enum values in messages and metrics.

/// An enum value's name without its type's prefix, in lower case: `KIND_POWER_ON` is `power_on`.
pub fn enum_label(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).to_ascii_lowercase()
}
