//! An issuer of certificates for the gateway and its clients.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::paths::write;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self> {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        // OpenSSL's kin find an issuer by its name.
        parameters.distinguished_name.push(DnType::CommonName, uuid::Uuid::new_v4().to_string());
        Ok(Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate()?)?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Writes `tls.crt` and `tls.key` for a name, good for serving on loopback too.
    pub fn issue(&self, name: &str, directory: &Path, lifetime: Option<Duration>) -> Result<()> {
        let mut parameters = CertificateParams::new(["127.0.0.1".to_owned()])?;
        parameters.distinguished_name.push(DnType::CommonName, name);
        if let Some(lifetime) = lifetime {
            parameters.not_after = (SystemTime::now() + lifetime).into();
        }
        let key = KeyPair::generate()?;
        fs::create_dir_all(directory)?;
        write(directory, "tls.crt", parameters.signed_by(&key, &self.0)?.pem())?;
        write(directory, "tls.key", key.serialize_pem()).map(drop)
    }
}
