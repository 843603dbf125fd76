//! The cloud-init metadata that gives a guest its name and its network settings.
//!
//! The layout is CAPV's, byte for byte: stock Ignition templates pick the host
//! name out of it by line, and a takeover should find nothing to rewrite.

use std::fmt::Display;

use base64::{Engine, prelude::BASE64_STANDARD};
use mooring_api::v1beta2::{DhcpOverrides, NetworkDevice, NetworkSpec};

/// The value of `guestinfo.metadata`, for a VM whose adapters have these MAC addresses.
pub fn encoded(name: &str, network: &NetworkSpec, macs: &[&str]) -> String {
    BASE64_STANDARD.encode(document(name, network, macs))
}

fn document(name: &str, network: &NetworkSpec, macs: &[&str]) -> String {
    let any = |wants: fn(&NetworkDevice) -> Option<bool>| {
        network.devices.iter().any(|d| wants(d) == Some(true))
    };
    let mut yaml = Yaml("\n".into());
    yaml.text(0, "instance-id", Some(name));
    yaml.text(0, "local-hostname", Some(name));
    yaml.open(0, "wait-on-network");
    yaml.plain(1, "ipv4", Some(any(|device| device.dhcp4)));
    yaml.plain(1, "ipv6", Some(any(|device| device.dhcp6)));
    yaml.open(0, "network");
    yaml.plain(1, "version", Some(2));
    yaml.open(1, "ethernets");
    let unlisted = NetworkDevice::default();
    for (index, mac) in macs.iter().enumerate() {
        interface(&mut yaml, index, mac, network.devices.get(index).unwrap_or(&unlisted), network);
    }
    yaml.0
}

fn interface(
    yaml: &mut Yaml,
    index: usize,
    mac: &str,
    device: &NetworkDevice,
    network: &NetworkSpec,
) {
    let dhcp6 = device.dhcp6.unwrap_or(false);
    yaml.open(2, &format!("id{index}"));
    yaml.open(3, "match");
    yaml.text(4, "macaddress", Some(mac));
    yaml.text(3, "set-name", Some(device.device_name.as_deref().unwrap_or(&format!("eth{index}"))));
    yaml.plain(3, "wakeonlan", Some(true));
    yaml.plain(3, "dhcp4", Some(device.dhcp4.unwrap_or(false)));
    yaml.plain(3, "dhcp6", Some(dhcp6));
    yaml.plain(3, "accept-ra", Some(dhcp6));
    overrides(yaml, "dhcp4-overrides", device.dhcp4_overrides.as_ref());
    overrides(yaml, "dhcp6-overrides", device.dhcp6_overrides.as_ref());
    yaml.list(3, "addresses", &device.ip_addrs);
    yaml.text(3, "gateway4", device.gateway4.as_deref().map(str::trim));
    yaml.text(3, "gateway6", device.gateway6.as_deref().map(str::trim));
    yaml.plain(3, "mtu", device.mtu.filter(|&mtu| mtu != 0));
    for (position, route) in device.routes.iter().chain(&network.routes).enumerate() {
        if position == 0 {
            yaml.open(3, "routes");
        }
        yaml.text(3, "- to", Some(route.to.trim()));
        yaml.text(4, "via", Some(route.via.trim()));
        yaml.plain(4, "metric", Some(route.metric.unwrap_or(0)));
    }
    if !device.nameservers.is_empty() || !device.search_domains.is_empty() {
        yaml.open(3, "nameservers");
        yaml.list(4, "addresses", &device.nameservers);
        yaml.list(4, "search", &device.search_domains);
    }
}

fn overrides(yaml: &mut Yaml, key: &str, overrides: Option<&DhcpOverrides>) {
    let Some(overrides) = overrides.filter(|&overrides| *overrides != DhcpOverrides::default())
    else {
        return;
    };
    yaml.open(3, key);
    yaml.text(4, "hostname", overrides.hostname.as_deref());
    yaml.plain(4, "route-metric", overrides.route_metric);
    yaml.plain(4, "send-hostname", overrides.send_hostname);
    yaml.plain(4, "use-dns", overrides.use_dns);
    match overrides.use_domains.as_deref() {
        keyword @ Some("true" | "false" | "route") => yaml.plain(4, "use-domains", keyword),
        other => yaml.text(4, "use-domains", other),
    }
    yaml.plain(4, "use-hostname", overrides.use_hostname);
    yaml.plain(4, "use-mtu", overrides.use_mtu);
    yaml.plain(4, "use-ntp", overrides.use_ntp);
    yaml.text(4, "use-routes", overrides.use_routes.as_deref());
}

/// Block YAML, a line at a time. A key with no value is left out.
struct Yaml(String);

impl Yaml {
    fn line(&mut self, depth: usize, content: &str) {
        self.0.extend([&"  ".repeat(depth), content, "\n"]);
    }

    fn open(&mut self, depth: usize, key: &str) {
        self.line(depth, &format!("{key}:"));
    }

    fn plain(&mut self, depth: usize, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.line(depth, &format!("{key}: {value}"));
        }
    }

    fn text(&mut self, depth: usize, key: &str, value: Option<&str>) {
        self.plain(depth, key, value.map(quoted));
    }

    fn list(&mut self, depth: usize, key: &str, items: &[String]) {
        if !items.is_empty() {
            self.open(depth, key);
            items.iter().for_each(|item| self.line(depth, &format!("- {}", quoted(item.trim()))));
        }
    }
}

/// Escapes all but printable ASCII, since YAML reads several other characters as line breaks.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;

    fn parsed(name: &str, network: Value, macs: &[&str]) -> Value {
        serde_saphyr::from_str(&document(name, &serde_json::from_value(network).unwrap(), macs))
            .unwrap()
    }

    #[test]
    fn dhcp_gives_the_bytes_that_capv_gives() {
        let network =
            serde_json::from_value(json!({"devices": [{"networkName": "n", "dhcp4": true}]}))
                .unwrap();
        // The digest of what CAPV wrote for this name and MAC address.
        assert_eq!(
            mooring_proto::sha256_hex(&encoded("demo-b4ndn", &network, &["00:0c:29:31:32:62"])),
            "8ee4ada8bba889664ab3998f02ccf3066acbe6a4c5c9e63f7965d2a43e323e52"
        );
    }

    #[test]
    fn every_setting_reaches_netplan() {
        let device = json!({
            "networkName": "n", "deviceName": "lan", "dhcp6": true, "mtu": 9000,
            "ipAddrs": ["192.0.2.10/24\n"], "gateway4": "192.0.2.1", "gateway6": "2001:db8::1",
            "nameservers": ["192.0.2.53"], "searchDomains": ["example.org"],
            "routes": [{"to": "198.51.100.0/24", "via": "192.0.2.254", "metric": 10}],
            "dhcp6Overrides": {
                "hostname": "h", "routeMetric": 0, "sendHostname": true, "useDNS": false, "useDomains": "route",
                "useHostname": true, "useMTU": false, "useNTP": true, "useRoutes": "false",
            },
        });
        let shared = json!({"to": "203.0.113.0/24", "via": "192.0.2.253", "metric": 5});
        let metadata =
            parsed("vm", json!({"devices": [device], "routes": [shared]}), &["aa", "bb"]);
        assert_eq!(metadata["wait-on-network"], json!({"ipv4": false, "ipv6": true}));
        let expected = json!({
            "id0": {
                "match": {"macaddress": "aa"}, "set-name": "lan", "wakeonlan": true,
                "dhcp4": false, "dhcp6": true, "accept-ra": true, "mtu": 9000,
                "dhcp6-overrides": {
                    "hostname": "h", "route-metric": 0, "send-hostname": true, "use-dns": false, "use-domains": "route",
                    "use-hostname": true, "use-mtu": false, "use-ntp": true, "use-routes": "false",
                },
                "addresses": ["192.0.2.10/24"], "gateway4": "192.0.2.1", "gateway6": "2001:db8::1",
                "routes": [{"to": "198.51.100.0/24", "via": "192.0.2.254", "metric": 10}, shared],
                "nameservers": {"addresses": ["192.0.2.53"], "search": ["example.org"]},
            },
            "id1": {
                "match": {"macaddress": "bb"}, "set-name": "eth1", "wakeonlan": true,
                "dhcp4": false, "dhcp6": false, "accept-ra": false, "routes": [shared],
            },
        });
        assert_eq!(metadata["network"]["ethernets"], expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn users_text_stays_text(text in "(\"|\\\\|\n|\u{85}|\u{2028}|: |#|.){1,20}") {
            let device = json!({"networkName": "n", "deviceName": text, "dhcp4Overrides": {"useDomains": text}});
            let metadata = parsed(&text, json!({"devices": [device]}), &["aa"]);
            let interface = &metadata["network"]["ethernets"]["id0"];
            for value in [&metadata["local-hostname"], &interface["set-name"], &interface["dhcp4-overrides"]["use-domains"]] {
                prop_assert_eq!(value, &json!(text));
            }
        }
    }
}
