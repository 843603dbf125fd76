//! Where a vCenter is.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
    str::FromStr,
};

use url::Url;

/// Why an address cannot be used. It does not quote the address, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidAddress {
    #[error("write a host, host:port or an https URL")]
    Malformed,
    #[error("only https is supported")]
    NotHttps,
    #[error("it must not hold a user name or password")]
    HoldsCredentials,
}

/// The URL of a vCenter's SOAP endpoint. Spellings of the same one compare equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address(Url);

impl Address {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// The URL of another service of the same vCenter. Each segment is escaped.
    pub fn beside<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.clear().extend(segments);
        }
        url
    }

    /// In lower case, and an IP address in its one usual spelling, with no brackets.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port().unwrap_or(443)
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(self.host())
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    /// Takes a host, `host:port`, a bare IPv6 address or an `https` URL.
    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let text = text.trim();
        let full = match text.parse::<Ipv6Addr>() {
            Ok(ip) => format!("https://[{ip}]"),
            Err(_) if text.contains("://") => text.to_owned(),
            Err(_) if text.starts_with('/') => return Err(InvalidAddress::Malformed),
            Err(_) => format!("https://{text}"),
        };
        let mut url = Url::parse(&full).map_err(|_| InvalidAddress::Malformed)?;
        if url.scheme() != "https" {
            return Err(InvalidAddress::NotHttps);
        } else if !url.username().is_empty() || url.password().is_some() {
            return Err(InvalidAddress::HoldsCredentials);
        } else if url.query().is_some() || url.fragment().is_some() {
            return Err(InvalidAddress::Malformed);
        }
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(if path.is_empty() { "/sdk" } else { &path });
        Ok(Self(url))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether a host, in lower case and with no brackets, is this machine's own.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// The one spelling of a vCenter's address, in any letter case. Text that is no address stands for itself.
pub fn canonical_server(text: &str) -> String {
    let lower = text.trim().to_ascii_lowercase();
    lower.parse::<Address>().map_or(lower, |address| address.to_string())
}

/// Whether two spellings of a vCenter's address mean the same one.
pub fn same_server(a: &str, b: &str) -> bool {
    a == b || canonical_server(a) == canonical_server(b)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_form_becomes_a_url() {
        for (typed, url, loopback) in [
            (" VC.example\n", "https://vc.example/sdk", false),
            ("vc.example:443", "https://vc.example/sdk", false),
            ("HTTPS://vc.example:8443/sdk/", "https://vc.example:8443/sdk", false),
            ("https://vc.example/behind/proxy", "https://vc.example/behind/proxy", false),
            ("2001:db8::1", "https://[2001:db8::1]/sdk", false),
            ("[::1]:8443", "https://[::1]:8443/sdk", true),
            ("127.0.0.1:1", "https://127.0.0.1:1/sdk", true),
        ] {
            let address: Address = typed.parse().unwrap();
            assert_eq!((address.to_string().as_str(), address.is_loopback()), (url, loopback));
        }
    }

    #[test]
    fn an_id_stays_one_segment_of_a_path() {
        let url = "vc.example".parse::<Address>().unwrap().beside(["rest", "id:a/../b?c#d"]);
        assert_eq!(url.as_str(), "https://vc.example/rest/id:a%2F..%2Fb%3Fc%23d");
    }

    #[test]
    fn the_rest_is_refused() {
        for (typed, error) in [
            ("", InvalidAddress::Malformed),
            ("/sdk", InvalidAddress::Malformed),
            ("vc.example:port", InvalidAddress::Malformed),
            ("http://vc.example", InvalidAddress::NotHttps),
            ("me:hunter2@vc.example", InvalidAddress::HoldsCredentials),
        ] {
            assert_eq!(typed.parse::<Address>(), Err(error), "{typed}");
        }
    }

    #[test]
    fn a_server_may_be_spelt_in_any_way_but_not_be_another() {
        for (a, b, same) in [
            ("vc.example", "https://VC.example:443/SDK\n", true),
            ("2001:db8::1", "https://[2001:DB8:0::1]:443/sdk", true),
            ("not a host", "Not a host\n", true),
            ("not a host", "nor this", false),
            ("vc.example", "vc.example:8443", false),
            ("vc.example", "vc.example.other.example", false),
            ("vc.example", "vc.example/behind/proxy", false),
            ("vc.example", "http://vc.example", false),
            ("vc.example", "vc.example@other.example", false),
            ("2001:db8::1", "2001:db8::1:443", false),
        ] {
            assert_eq!((same_server(a, b), same_server(b, a)), (same, same), "{a:?} and {b:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_spelling_of_a_host_has_one_canonical_form(
            host in "[a-zA-Z]{1,8}\\.example",
            before in " ?(https://|HTTPS://)?",
            after in "(:443)?(/sdk)?/?\n?",
        ) {
            let typed = format!("{before}{host}{after}");
            let canonical = typed.parse::<Address>().unwrap().to_string();
            prop_assert_eq!(&canonical, &format!("https://{}/sdk", host.to_lowercase()));
            prop_assert!(same_server(&typed, &host) && same_server(&typed, &canonical));
            let other = format!("{before}x{host}{after}");
            prop_assert!(!same_server(&typed, &other));
        }
    }
}
