//! `HTTPS_PROXY` and `NO_PROXY`, as Go reads them, so that Mooring goes the same way as kubectl and govc.

use std::{env, net::IpAddr};

use ipnet::IpNet;

use crate::is_loopback;

/// The URL of the proxy that the environment names for an https server, if any.
pub fn for_server(host: &str, port: u16) -> Option<String> {
    let variable = |names: [&str; 2]| {
        names
            .into_iter()
            .filter_map(|name| env::var(name).ok())
            .find(|value| !value.trim().is_empty())
    };
    let proxy = variable(["HTTPS_PROXY", "https_proxy"])?;
    choose(&proxy, &variable(["NO_PROXY", "no_proxy"]).unwrap_or_default(), host, port)
}

fn choose(proxy: &str, no_proxy: &str, host: &str, port: u16) -> Option<String> {
    let (host, proxy) = (host.trim_matches(['[', ']']).to_ascii_lowercase(), proxy.trim());
    let entries = no_proxy.to_ascii_lowercase();
    if is_loopback(&host) || entries.split(',').any(|entry| exempts(entry.trim(), &host, port)) {
        return None;
    }
    Some(if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") })
}

fn exempts(entry: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':') {
        _ if entry.parse::<IpAddr>().is_ok() => entry,
        Some((name, only)) if only == port.to_string() => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    match (name.strip_prefix("*.").or(name.strip_prefix('.')), address) {
        _ if entry == "*" => true,
        (_, Some(address)) => name.parse() == Ok(address),
        (Some(domain), None) => is_below(host, domain),
        (None, None) => host == name || is_below(host, name),
    }
}

fn is_below(host: &str, domain: &str) -> bool {
    !domain.is_empty() && host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_direct(no_proxy: &str, host: &str) -> bool {
        choose("proxy:3128", no_proxy, host, 443).is_none()
    }

    #[test]
    fn each_form_of_entry_exempts_what_it_does_in_go() {
        for (entry, exempt, proxied) in [
            ("corp.example", "corp.example", "notcorp.example"),
            ("corp.example", "VC.corp.example", "corp.example.test"),
            (".corp.example", "vc.corp.example", "corp.example"),
            ("*.Corp.example", "a.vc.corp.example", "corp.example"),
            ("a.example:443, b.example:8443", "a.example", "b.example"),
            ("192.0.2.0/25", "192.0.2.9", "192.0.2.200"),
            ("192.0.2.1:443,2.9", "192.0.2.1", "192.0.2.9"),
            ("2001:db8::1,[2001:db8::2]:8443", "[2001:db8:0::1]", "2001:db8::2"),
            (",", "localhost", "a.example"),
        ] {
            assert!(is_direct(entry, exempt) && !is_direct(entry, proxied), "{entry}");
        }
        assert!(is_direct("a, *", "192.0.2.1"));
    }

    #[test]
    fn a_proxy_with_no_scheme_speaks_http() {
        assert_eq!(choose(" proxy:3128\n", "", "a", 443).unwrap(), "http://proxy:3128");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_host_that_is_listed_is_exempt_among_any_entries(host in "[a-z]{1,5}(\\.[a-z]{1,5}){0,2}", others in "[ -~]{0,20}") {
            let no_proxy = format!("{others}, {} ,{others}", host.to_uppercase());
            prop_assert!(is_direct(&no_proxy, &host));
        }
    }
}
