//! The label by which a Machine, and through Cluster API its Node, names its ESXi host.

use std::net::Ipv6Addr;

pub const KEY: &str = "node.cluster.x-k8s.io/esxi-host";
const LIMIT: usize = 63;

/// CAPV's spelling of a host's name, since scheduling rules match on it.
pub fn value(host: &str) -> Option<String> {
    let address = host.split('%').next().unwrap_or_default();
    let mut value = match address.parse::<Ipv6Addr>() {
        Ok(_) => format!("{}.ipv6-literal", address.replace(':', "-")),
        Err(_) => host.to_owned(),
    };
    if !value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return None;
    }
    while value.len() > LIMIT {
        value.truncate(value.rfind('.').unwrap_or(LIMIT));
    }
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    (value.starts_with(is_alphanumeric) && value.ends_with(is_alphanumeric)).then_some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    #[test]
    fn a_host_is_spelt_as_capv_spells_it() {
        let (long, longer) = ("h".repeat(58), "h".repeat(70));
        for (host, label) in [
            ("192.0.2.7", "192.0.2.7"),
            ("2001:db8::7%vmk0", "2001-db8--7.ipv6-literal"),
            (&format!("{long}.rack.example"), &format!("{long}.rack")),
            (&format!("{longer}.example"), &longer[..LIMIT]),
        ] {
            assert_eq!(value(host).as_deref(), Some(label));
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_host_gives_an_invalid_label(host in "[a0.:%é -]{0,90}") {
            if let Some(label) = value(&host) {
                prop_assert_eq!(crate::runtime::scope::label_value(&label), Ok(label.clone()));
                prop_assert_eq!(label.trim_matches(['.', '-']), &label);
            }
        }
    }
}
