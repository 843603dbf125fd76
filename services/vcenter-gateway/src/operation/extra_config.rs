//! The entries of extraConfig that a request sets. They hold bootstrap data, and so are secret.

use std::collections::BTreeMap;

use base64::prelude::*;
use mooring_proto::v1::Problem;
use mooring_vsphere::{Concealed, Session, is_xml_text};

use crate::{inventory::Vm, labels, mark, problem::invalid, stamp};

const MAX_ENTRIES: usize = 1024;

pub(super) fn check(entries: &BTreeMap<String, String>) -> Result<(), Problem> {
    if entries.len() > MAX_ENTRIES {
        return Err(invalid("extra_config", format!("has more than {MAX_ENTRIES} entries")));
    }
    for (key, value) in entries {
        // ESXi does not tell keys apart by their letter case.
        let complaint = if key.eq_ignore_ascii_case(mark::KEY) {
            "is the ownership mark, which only the gateway writes"
        } else if key.eq_ignore_ascii_case(labels::KEY) {
            "holds the labels; set those instead"
        } else if key.eq_ignore_ascii_case(stamp::KEY) {
            "says which library item the VM came from, which only the gateway writes"
        } else if key.is_empty()
            || !is_xml_text(key)
            || key.contains(|c: char| c.is_whitespace() || c == '=')
        {
            "is not a usable key"
        } else if !is_xml_text(value) {
            "has a value with a control character; encode it in base64"
        } else {
            continue;
        };
        return Err(invalid("extra_config", format!("{key:?} {complaint}")));
    }
    Ok(())
}

/// About how much memory they take: a request is copied to be compared, sent and masked.
pub(super) fn weight(entries: &BTreeMap<String, String>) -> usize {
    const COPIES: usize = 4;
    entries
        .iter()
        .map(|entry| COPIES * (2 * size_of::<String>() + entry.0.len() + entry.1.len()))
        .sum()
}

/// Keeps the values out of vCenter's faults, as sent and as a guest decodes them.
pub(super) fn conceal(session: &Session, entries: &BTreeMap<String, String>) -> Concealed {
    // These hold the VM's name, which a fault must be able to give.
    let is_public = |key: &str| [mark::KEY, labels::KEY, stamp::KEY].contains(&key);
    let secret = || entries.iter().filter(|(key, _)| !is_public(key));
    let encoded = secret().filter(|(key, _)| *key != Vm::METADATA_KEY);
    let decoded: Vec<_> =
        encoded.filter_map(|(_, value)| BASE64_STANDARD.decode(value).ok()).collect();
    session.conceal(
        secret().map(|(_, value)| value.as_bytes()).chain(decoded.iter().map(Vec::as_slice)),
    )
}
