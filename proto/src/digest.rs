//! The hash by which the API speaks of a value without holding it.

use data_encoding::HEXLOWER;
use ring::digest::{SHA256, digest};

/// As in a VM's `metadata_sha256`.
pub fn sha256_hex(text: &str) -> String {
    HEXLOWER.encode(digest(&SHA256, text.as_bytes()).as_ref())
}
