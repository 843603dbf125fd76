//! What every client wants to know of a network adapter.

use std::net::IpAddr;

use crate::v1::Nic;

impl Nic {
    /// The adapter's addresses that a machine can be reached at.
    pub fn usable_addresses(&self) -> Vec<String> {
        let is_usable = |address: &IpAddr| match address {
            _ if address.is_unspecified() || address.is_loopback() => false,
            IpAddr::V4(v4) => !v4.is_link_local(),
            IpAddr::V6(v6) => !v6.is_unicast_link_local(),
        };
        let parsed = self.ip_addresses.iter().filter_map(|address| address.parse().ok());
        parsed.filter(is_usable).map(|address| address.to_string()).collect()
    }
}
