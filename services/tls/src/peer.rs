//! Who a verified certificate says that its holder is.

use std::time::{Duration, SystemTime};

use x509_parser::{extensions::GeneralName, prelude::X509Certificate};

use crate::TlsStream;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Peer {
    /// The subject's common name; with none, its first URI, as SPIFFE has it, or its first DNS name.
    pub name: String,
    pub expires: SystemTime,
}

impl Peer {
    /// `None` if the client showed no certificate, or one that names nobody.
    pub fn of(stream: &TlsStream) -> Option<Self> {
        Self::parse(stream.get_ref().1.peer_certificates()?.first()?)
    }

    pub(crate) fn parse(der: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let seconds = certificate.validity().not_after.timestamp().try_into().ok()?;
        let expires = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))?;
        Some(Self { name: name_in(&certificate)?.to_owned(), expires })
    }
}

fn name_in<'a>(certificate: &'a X509Certificate<'_>) -> Option<&'a str> {
    match certificate.subject().iter_common_name().collect::<Vec<_>>()[..] {
        [] => {}
        [only] => return only.as_str().ok(),
        // An issuer may have checked just one of them.
        _ => return None,
    }
    let names = &certificate.subject_alternative_name().ok()??.value.general_names;
    let uri = names.iter().find_map(|name| match name {
        GeneralName::URI(uri) => Some(*uri),
        _ => None,
    });
    uri.or_else(|| {
        names.iter().find_map(|name| match name {
            GeneralName::DNSName(host) => Some(*host),
            _ => None,
        })
    })
}
