//! Network adapters, as asked for and as found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

const DNS_SUBDOMAIN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const KIND_NAME: &str = r"^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$";

/// A VM's networking.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NetworkSpec {
    /// One adapter each, in order.
    #[serde(default)]
    #[schemars(!default, length(max = 128))]
    pub devices: Vec<NetworkDevice>,
    /// Routes added to every interface.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 512))]
    pub routes: Vec<Route>,
}

/// One adapter, and its settings in the guest.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkDevice {
    /// A locator of the network or port group.
    #[schemars(length(min = 1, max = 2048))]
    pub network_name: String,
    /// The interface's name in the guest. Defaults to `eth` and its position.
    #[schemars(length(min = 1, max = 1024))]
    pub device_name: Option<String>,
    /// Whether to get an IPv4 address by DHCP.
    pub dhcp4: Option<bool>,
    /// Whether to get an IPv6 address by DHCP.
    pub dhcp6: Option<bool>,
    /// The default IPv4 gateway.
    #[schemars(length(min = 1, max = 64))]
    pub gateway4: Option<String>,
    /// The default IPv6 gateway.
    #[schemars(length(min = 1, max = 64))]
    pub gateway6: Option<String>,
    /// Static addresses with their prefix length, such as `192.0.2.10/24`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 39)))]
    pub ip_addrs: Vec<String>,
    /// The interface's MTU.
    pub mtu: Option<i64>,
    /// A fixed MAC address. vCenter assigns one by default.
    #[schemars(length(min = 1, max = 23))]
    pub mac_addr: Option<String>,
    /// DNS servers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 64)))]
    pub nameservers: Vec<String>,
    /// The DNS search list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 1024)))]
    pub search_domains: Vec<String>,
    /// Routes of this interface.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 512))]
    pub routes: Vec<Route>,
    /// IPAM pools, each of which gives one address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128))]
    pub addresses_from_pools: Vec<PoolRef>,
    /// Settings of the DHCPv4 client.
    pub dhcp4_overrides: Option<DhcpOverrides>,
    /// Settings of the DHCPv6 client.
    pub dhcp6_overrides: Option<DhcpOverrides>,
    /// Lets this adapter have no source of addresses.
    #[serde(rename = "skipIPAllocation")]
    pub skip_ip_allocation: Option<bool>,
}

/// A static route.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    /// The destination network.
    #[schemars(length(min = 1, max = 39))]
    pub to: String,
    /// The next hop.
    #[schemars(length(min = 1, max = 39))]
    pub via: String,
    /// Lower is preferred.
    #[schemars(required, range(min = 0))]
    pub metric: Option<i32>,
}

/// An IPAM pool.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolRef {
    /// The pool's API group.
    #[schemars(required, length(min = 1, max = 253))]
    #[schemars(regex(pattern = DNS_SUBDOMAIN))]
    pub api_group: Option<String>,
    /// The pool's kind.
    #[schemars(length(min = 1, max = 63))]
    #[schemars(regex(pattern = KIND_NAME))]
    pub kind: String,
    /// The pool's name.
    #[schemars(length(min = 1, max = 253))]
    #[schemars(regex(pattern = DNS_SUBDOMAIN))]
    pub name: String,
}

/// Each is passed to netplan's DHCP override of the same meaning.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DhcpOverrides {
    /// The host name to send to the server.
    #[schemars(length(max = 1024))]
    pub hostname: Option<String>,
    /// The metric of routes from the server.
    #[schemars(range(min = 0))]
    pub route_metric: Option<i32>,
    /// Whether to send a host name.
    pub send_hostname: Option<bool>,
    /// Whether to use the server's DNS servers.
    #[serde(rename = "useDNS")]
    pub use_dns: Option<bool>,
    /// Whether to use the server's domain: `true`, `false` or `route`.
    #[schemars(length(max = 128))]
    pub use_domains: Option<String>,
    /// Whether to take the host name from the server.
    pub use_hostname: Option<bool>,
    /// Whether to use the server's MTU.
    #[serde(rename = "useMTU")]
    pub use_mtu: Option<bool>,
    /// Whether to use the server's time servers.
    #[serde(rename = "useNTP")]
    pub use_ntp: Option<bool>,
    /// Whether to use the server's routes: `true` or `false`.
    #[schemars(length(max = 128))]
    pub use_routes: Option<String>,
}

/// An adapter as found on the VM.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkStatus {
    /// Its MAC address.
    #[schemars(length(min = 1, max = 17))]
    pub mac_addr: String,
    /// Whether it is connected.
    pub connected: Option<bool>,
    /// The usable addresses that the guest reports for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(min = 1, max = 39)))]
    pub ip_addrs: Vec<String>,
    /// Its network.
    #[schemars(length(min = 1, max = 1024))]
    pub network_name: Option<String>,
}
