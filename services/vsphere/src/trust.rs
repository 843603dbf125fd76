//! Which certificates are accepted from vCenter.

use std::{
    fmt,
    str::FromStr,
    sync::{Arc, LazyLock},
};

use data_encoding::{HEXUPPER, HEXUPPER_PERMISSIVE};
use mooring_syntax::{
    pem,
    text::{clipped, printable},
};
use ring::digest;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, OtherError, RootCertStore,
    SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

#[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
fn provider() -> crypto::CryptoProvider {
    crypto::ring::default_provider()
}

/// Trust settings that cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTrust {
    #[error(
        "{0:?} is not a thumbprint: write the 40 or 64 hexadecimal digits of a SHA-1 or SHA-256"
    )]
    Thumbprint(String),
    #[error("the CA bundle is not a list of PEM certificates")]
    Bundle,
    #[error("insecure excludes a CA bundle and thumbprints")]
    Contradictory,
}

/// The SHA-1 or SHA-256 of a certificate.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Thumbprint(Vec<u8>);

impl Thumbprint {
    fn both_of(certificate: &[u8]) -> [Self; 2] {
        [&digest::SHA256, &digest::SHA1_FOR_LEGACY_USE_ONLY]
            .map(|algorithm| Self(digest::digest(algorithm, certificate).as_ref().to_vec()))
    }
}

impl FromStr for Thumbprint {
    type Err = InvalidTrust;

    fn from_str(text: &str) -> Result<Self, InvalidTrust> {
        match HEXUPPER_PERMISSIVE.decode(text.trim().replace(':', "").as_bytes()) {
            Ok(hash) if matches!(hash.len(), 20 | 32) => Ok(Self(hash)),
            _ => Err(InvalidTrust::Thumbprint(text.to_owned())),
        }
    }
}

impl fmt::Display for Thumbprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.0.chunks(1).map(|byte| HEXUPPER.encode(byte)).collect();
        f.write_str(&pairs.join(":"))
    }
}

/// A certificate passes if it matches a thumbprint, or if it names the host and
/// chains to the bundle or, with no bundle, to the system's roots.
#[derive(Debug, Clone)]
pub struct Trust {
    bundle: Vec<CertificateDer<'static>>,
    roots: Option<Arc<RootCertStore>>,
    thumbprints: Vec<Thumbprint>,
    insecure: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub fn new(
        ca_bundle: Option<&str>,
        thumbprints: &[String],
        insecure: bool,
    ) -> Result<Self, InvalidTrust> {
        if insecure && (ca_bundle.is_some() || !thumbprints.is_empty()) {
            return Err(InvalidTrust::Contradictory);
        }
        let mut thumbprints =
            thumbprints.iter().map(|text| text.parse()).collect::<Result<Vec<_>, _>>()?;
        thumbprints.sort();
        thumbprints.dedup();

        let pem = pem::tidy(ca_bundle.unwrap_or_default());
        let bundle = CertificateDer::pem_slice_iter(pem.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .map_err(|_| InvalidTrust::Bundle)?;
        let mut roots = RootCertStore::empty();
        let (usable, _) = roots.add_parsable_certificates(bundle.iter().cloned());
        if ca_bundle.is_some() && usable == 0 {
            return Err(InvalidTrust::Bundle);
        }
        let roots = ca_bundle.map(|_| Arc::new(roots));
        let algorithms = provider().signature_verification_algorithms;
        Ok(Self { bundle, roots, thumbprints, insecure, algorithms })
    }

    pub fn is_insecure(&self) -> bool {
        self.insecure
    }

    /// The same for settings that differ only in spelling.
    pub fn fingerprint(&self) -> String {
        let bundle = self.bundle.iter().map(|der| Thumbprint::both_of(der)[0].to_string());
        format!("{:?}", (bundle.collect::<Vec<_>>(), &self.thumbprints, self.insecure))
    }

    pub(crate) fn client_config(&self) -> Result<ClientConfig, rustls::Error> {
        let mut config = ClientConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.clone()))
            .with_no_client_auth();
        // A resumed session shows no certificate, so a renewal would be noticed only much later.
        config.resumption = rustls::client::Resumption::disabled();
        Ok(config)
    }

    fn verify_chain(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        let roots = self.roots.as_ref().unwrap_or_else(|| &SYSTEM_ROOTS);
        let all = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all) {
            // A self-signed server certificate often calls itself a CA, which webpki
            // refuses once it has checked the dates. The bundle vouches for this very one.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.bundle.contains(leaf) => {}
            result => result?,
        }
        verify_server_name(&parsed, host)
    }

    fn explain(&self, leaf: &[u8], chain_error: &rustls::Error) -> Untrusted {
        let [sha256, sha1] = Thumbprint::both_of(leaf);
        let expected: Vec<_> = self.thumbprints.iter().map(Thumbprint::to_string).collect();
        let expected = match expected.as_slice() {
            [] => "no thumbprint is configured".to_owned(),
            some => format!("expected thumbprint {}", some.join(" or ")),
        };
        let roots = if self.roots.is_some() { "the CA bundle" } else { "the system's roots" };
        let cause = printable(&clipped(&chain_error.to_string(), 400));
        let why = format!(
            "{expected}, and it presented SHA-256 {sha256} (SHA-1 {sha1}), \
             which fails against {roots}: {cause}"
        );
        Untrusted { why, thumbprint: sha256 }
    }
}

/// A certificate that was refused. It travels through the TLS and HTTP layers.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{why}")]
pub struct Untrusted {
    why: String,
    /// Its SHA-256.
    pub thumbprint: Thumbprint,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let pinned = Thumbprint::both_of(leaf).iter().any(|own| self.thumbprints.contains(own));
        if !self.insecure && !pinned {
            self.verify_chain(leaf, intermediates, host, now).map_err(|error| {
                CertificateError::Other(OtherError(Arc::new(self.explain(leaf, &error))))
            })?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, Issuer, KeyPair};

    use super::*;

    fn params(is_ca: bool) -> CertificateParams {
        let mut params = CertificateParams::new(["vc.example".to_owned()]).unwrap();
        if is_ca {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        }
        params
    }

    /// A CA, and a server certificate that it signed.
    fn chain() -> (Certificate, Certificate) {
        let key = KeyPair::generate().unwrap();
        let ca = params(true).self_signed(&key).unwrap();
        let issuer = Issuer::new(params(true), key);
        (ca, params(false).signed_by(&KeyPair::generate().unwrap(), &issuer).unwrap())
    }

    fn accepts(trust: &Trust, leaf: &Certificate, host: &'static str) -> bool {
        let host = ServerName::try_from(host).unwrap();
        trust.verify_server_cert(leaf.der(), &[], &host, &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn a_bundle_needs_the_right_issuer_and_host() {
        let ((ca, leaf), (_, stranger)) = (chain(), chain());
        let trust = Trust::new(Some(&ca.pem()), &[], false).unwrap();
        assert!(accepts(&trust, &leaf, "vc.example"));
        assert!(!accepts(&trust, &leaf, "other.example"));
        assert!(!accepts(&trust, &stranger, "vc.example"));
    }

    #[test]
    fn a_self_signed_certificate_can_be_its_own_bundle_until_it_expires() {
        let own = |params: CertificateParams, host| {
            let certificate = params.self_signed(&KeyPair::generate().unwrap()).unwrap();
            accepts(&Trust::new(Some(&certificate.pem()), &[], false).unwrap(), &certificate, host)
        };
        assert!(own(params(true), "vc.example"));
        assert!(!own(params(true), "other.example"));
        let mut expired = params(true);
        expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
        assert!(!own(expired, "vc.example"));
    }

    #[test]
    fn a_thumbprint_accepts_one_certificate_under_any_name() {
        let (other, leaf) = chain();
        for thumbprint in Thumbprint::both_of(leaf.der()) {
            let trust = Trust::new(None, &[thumbprint.to_string()], false).unwrap();
            assert!(accepts(&trust, &leaf, "other.example"));
            assert!(!accepts(&trust, &other, "vc.example"));
        }
    }

    #[test]
    fn unusable_settings_are_refused() {
        let error =
            |bundle, prints: &[String], insecure| Trust::new(bundle, prints, insecure).unwrap_err();
        assert_eq!(error(Some("not PEM"), &[], false), InvalidTrust::Bundle);
        assert_eq!(error(None, &["ab".repeat(20)], true), InvalidTrust::Contradictory);
        assert_eq!(error(None, &["AB:CD".into()], false), InvalidTrust::Thumbprint("AB:CD".into()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_thumbprint_has_one_meaning_however_spelt(plain in "[0-9a-f]{40}|[0-9a-f]{64}") {
            let parsed: Thumbprint = plain.parse().unwrap();
            prop_assert_eq!(parsed.to_string().replace(':', ""), plain.to_uppercase());
            prop_assert_eq!(parsed.to_string().parse(), Ok(parsed));
        }
    }
}
