//! Issues the chart's certificates, where neither Helm nor cert-manager can.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde::Deserialize;
use x509_parser::{extensions::GeneralName, pem::parse_x509_pem};

use crate::Peer;

const DAY: Duration = Duration::from_secs(24 * 3600);
const LIFETIME: Duration = DAY.saturating_mul(3650);
const RENEW_BEFORE: Duration = DAY.saturating_mul(30);

/// The files of a TLS Secret, by name.
pub type Contents = BTreeMap<String, String>;

/// The names that a certificate is to have.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub common_name: String,
    pub dns_names: BTreeSet<String>,
    pub ip_addresses: BTreeSet<IpAddr>,
}

impl Subject {
    /// Whether the Secret holds a certificate with just these names, that is not about to expire.
    fn is_named_in(&self, secret: &Contents) -> Option<bool> {
        let (_, pem) = parse_x509_pem(secret.get("tls.crt")?.as_bytes()).ok()?;
        let peer = Peer::parse(&pem.contents)?;
        let certificate = pem.parse_x509().ok()?;
        let (mut dns_names, mut ip_addresses) = (BTreeSet::new(), BTreeSet::new());
        for name in certificate
            .subject_alternative_name()
            .ok()?
            .iter()
            .flat_map(|it| &it.value.general_names)
        {
            match *name {
                GeneralName::DNSName(host) => dns_names.insert(host.to_owned()),
                GeneralName::IPAddress(bytes) => {
                    ip_addresses.insert(match <[u8; 4]>::try_from(bytes) {
                        Ok(four) => IpAddr::from(four),
                        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
                    })
                }
                _ => false,
            };
        }
        Some(
            peer.name == self.common_name
                && dns_names == self.dns_names
                && ip_addresses == self.ip_addresses
                && SystemTime::now() + RENEW_BEFORE < peer.expires,
        )
    }

    fn parameters(&self) -> Result<CertificateParams> {
        let names =
            self.dns_names.iter().cloned().chain(self.ip_addresses.iter().map(IpAddr::to_string));
        let mut parameters = CertificateParams::new(names.collect::<Vec<_>>())?;
        parameters.distinguished_name = DistinguishedName::new();
        parameters.distinguished_name.push(DnType::CommonName, &self.common_name);
        parameters.not_before = (SystemTime::now() - DAY).into();
        parameters.not_after = (SystemTime::now() + LIFETIME).into();
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.use_authority_key_identifier_extension = true;
        Ok(parameters)
    }
}

/// A new authority, unless the stored one is still good.
pub fn authority(name: &str, stored: &Contents) -> Result<Option<Contents>> {
    let subject = Subject { common_name: name.to_owned(), ..Subject::default() };
    if subject.is_named_in(stored) == Some(true) {
        return Ok(None);
    }
    let (mut parameters, key) = (subject.parameters()?, KeyPair::generate()?);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages.push(KeyUsagePurpose::KeyCertSign);
    let certificate = parameters.self_signed(&key)?.pem();
    Ok(Some([("tls.crt".into(), certificate), ("tls.key".into(), key.serialize_pem())].into()))
}

/// A new certificate, unless the stored one is still good and is from this authority.
pub fn leaf(
    subject: &Subject,
    authority: &Contents,
    stored: &Contents,
) -> Result<Option<Contents>> {
    let file = |name| authority.get(name).with_context(|| format!("the authority has no {name}"));
    let trusted = file("tls.crt")?;
    if stored.get("ca.crt") == Some(trusted) && subject.is_named_in(stored) == Some(true) {
        return Ok(None);
    }
    let signer = KeyPair::from_pem(file("tls.key")?).ok().context(
        "the authority's key is not PKCS #8; delete its Secret to have all certificates made anew",
    )?;
    let (issuer, key) = (Issuer::from_ca_cert_pem(trusted, signer)?, KeyPair::generate()?);
    let certificate = subject.parameters()?.signed_by(&key, &issuer)?.pem();
    let files =
        [("tls.crt", certificate), ("tls.key", key.serialize_pem()), ("ca.crt", trusted.clone())];
    Ok(Some(files.map(|(name, text)| (name.to_owned(), text)).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_is_made_anew_only_for_other_names_or_another_authority() {
        let none = Contents::new();
        let [first, second] = [(); 2].map(|()| authority("ca", &none).unwrap().unwrap());
        assert_eq!(authority("ca", &first).unwrap(), None);

        let subject = Subject {
            common_name: "gateway".into(),
            dns_names: ["localhost".into()].into(),
            ip_addresses: [[127, 0, 0, 1].into()].into(),
        };
        let stored = leaf(&subject, &first, &none).unwrap().unwrap();
        assert_eq!(leaf(&subject, &first, &stored).unwrap(), None);
        assert!(leaf(&subject, &second, &stored).unwrap().is_some());
        let renamed = Subject { dns_names: BTreeSet::new(), ..subject };
        assert!(leaf(&renamed, &first, &stored).unwrap().is_some());
    }
}
