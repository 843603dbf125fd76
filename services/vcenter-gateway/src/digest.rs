//! Hashes, for ids and for values that must not be kept.

use ring::digest::{SHA256, digest};

pub fn sha256_hex(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
