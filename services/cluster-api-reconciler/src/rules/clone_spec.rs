//! What a clone spec means, where more than the VM controller must know.

use std::net::IpAddr;

use mooring_api::v1beta2::{CloneSpec, NetworkSpec};
use mooring_proto::sha256_hex;

/// CAPV's defaults, which are not the template's.
const DEFAULT_CPUS: i32 = 2;
const DEFAULT_MEMORY_MIB: i64 = 2048;

pub fn cpus(spec: &CloneSpec) -> i32 {
    spec.num_cpus.unwrap_or(0).max(DEFAULT_CPUS)
}

pub fn memory_mib(spec: &CloneSpec) -> i64 {
    spec.memory_mib.filter(|&mib| mib > 0).unwrap_or(DEFAULT_MEMORY_MIB)
}

/// Short enough to keep in the record, and only ever compared with its own earlier value.
pub fn network_digest(network: &NetworkSpec) -> String {
    sha256_hex(&serde_json::to_string(network).unwrap_or_default())[..12].to_owned()
}

/// Whether it is an address with a prefix length, such as `192.0.2.10/24`.
pub fn has_prefix(text: &str) -> bool {
    text.trim().split_once('/').is_some_and(|(address, prefix)| {
        match (address.parse(), prefix.parse::<u8>()) {
            (Ok(IpAddr::V4(_)), Ok(bits)) => bits <= 32,
            (Ok(IpAddr::V6(_)), Ok(bits)) => bits <= 128,
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_needs_a_prefix_that_fits_its_family() {
        for good in ["192.0.2.10/24", " 192.0.2.10/32\n", "2001:DB8::1/64"] {
            assert!(has_prefix(good), "{good}");
        }
        for bad in ["192.0.2.10", "192.0.2.10/33", "192.0.2/24", "2001:db8::1/129", "/24", ""] {
            assert!(!has_prefix(bad), "{bad}");
        }
    }
}
