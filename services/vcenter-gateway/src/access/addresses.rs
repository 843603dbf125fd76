//! Which vCenters clients may register.

use anyhow::{Result, anyhow, ensure};
use mooring_proto::v1::Problem;
use mooring_vsphere::Address;

use super::denied;

#[derive(Debug, Default)]
pub enum AllowedAddresses {
    #[default]
    Any,
    Only(Vec<Rule>),
}

#[derive(Debug)]
pub struct Rule {
    address: Address,
    /// Whether it means the hosts below that name.
    is_domain: bool,
}

impl AllowedAddresses {
    /// Each entry is an address, `*.` and a domain with an optional port, or `*` for any.
    pub fn parse(entries: &[String]) -> Result<Self> {
        let entries = entries.iter().map(|entry| entry.trim()).enumerate();
        let (any, rules): (Vec<_>, Vec<_>) = entries.partition(|(_, entry)| *entry == "*");
        let rules = rules.into_iter().map(|(index, entry)| {
            Rule::parse(entry).map_err(|error| anyhow!("entry {}: {error}", index + 1))
        });
        let rules = rules.collect::<Result<_>>()?;
        Ok(if any.is_empty() { Self::Only(rules) } else { Self::Any })
    }

    pub fn check(&self, address: &Address) -> Result<(), Problem> {
        match self {
            Self::Only(rules) if !rules.iter().any(|rule| rule.allows(address)) => {
                let message = format!("{address} is not among the gateway's allowedAddresses");
                Err(denied(message).with("field", "address"))
            }
            _ => Ok(()),
        }
    }
}

impl Rule {
    fn parse(entry: &str) -> Result<Self> {
        let domain = entry.strip_prefix("*.");
        let text = domain.unwrap_or(entry);
        // "192.0.2.*" would also match "192.0.2.example.com".
        ensure!(!text.contains('*'), "a * stands alone, or starts a domain as in *.example.com");
        let address: Address = text.parse()?;
        let has_path = !address.to_string().ends_with("/sdk");
        ensure!(!has_path, "write a host and its port, with no path or network range");
        Ok(Self { address, is_domain: domain.is_some() })
    }

    fn allows(&self, address: &Address) -> bool {
        let [host, own] = [address, &self.address].map(|one| one.host().trim_end_matches('.'));
        let is_below = || host.strip_suffix(own).is_some_and(|start| start.ends_with('.'));
        address.port() == self.address.port()
            && if self.is_domain { is_below() } else { host == own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(entries: &[&str]) -> Result<AllowedAddresses> {
        AllowedAddresses::parse(&entries.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn an_address_is_matched_by_its_host_and_port_however_it_is_spelt() {
        let list =
            allowed(&[" VC.example\n", "*.dc.example:8443", "192.0.2.7", "2001:db8::1"]).unwrap();
        for (address, expected) in [
            ("https://vc.example:443/sdk", true),
            ("vc.example.", true),
            ("vc.example:8443", false),
            ("vc.example.test", false),
            ("a.vc.example", false),
            ("a.b.DC.example:8443", true),
            ("a.dc.example", false),
            ("dc.example:8443", false),
            ("adc.example:8443", false),
            ("other.test:8443/a.dc.example", false),
            ("0xc0.0.2.7", true),
            ("192.0.2.70", false),
            ("[2001:DB8:0::1]:443", true),
        ] {
            assert_eq!(list.check(&address.parse().unwrap()).is_ok(), expected, "{address}");
        }
    }

    #[test]
    fn an_empty_list_allows_nothing_and_a_loose_pattern_is_refused() {
        let address = "vc.example".parse().unwrap();
        assert!(allowed(&[]).unwrap().check(&address).is_err());
        assert!(allowed(&["a.example", "*"]).unwrap().check(&address).is_ok());
        for loose in ["192.0.2.*", "vc*.example", "192.0.2.0/24", "", "http://vc.example"] {
            assert!(allowed(&[loose]).is_err(), "{loose}");
        }
    }
}
