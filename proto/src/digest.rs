//! The hash by which the API speaks of a value without holding it.

use ring::digest::{SHA256, digest};

/// As in a VM's `metadata_sha256`.
pub fn sha256_hex(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
