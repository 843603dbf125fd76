//! One issuer, one loopback certificate and one administrator's token for the whole lab.

use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

use super::Kube;
use crate::paths::{fresh_directory, write};

pub(super) struct Pki {
    /// Holds `ca.crt`, `tls.crt`, `tls.key` and `tokens.csv`.
    pub directory: PathBuf,
    pub ca: String,
    pub certificate: String,
    pub key: String,
    pub token: String,
}

impl Pki {
    pub fn create(parent: &Path) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "lab CA");
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let certificate =
            CertificateParams::new(["127.0.0.1", crate::nodes::SWITCH].map(str::to_owned))?
                .signed_by(&key, &issuer)?;
        let pki = Self {
            directory: fresh_directory(parent.join("pki"))?,
            ca: issuer.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
            token: uuid::Uuid::new_v4().to_string(),
        };
        write(&pki.directory, "ca.crt", &pki.ca)?;
        write(&pki.directory, "tls.crt", &pki.certificate)?;
        write(&pki.directory, "tls.key", &pki.key)?;
        write(&pki.directory, "tokens.csv", format!("{},admin,admin,system:masters\n", pki.token))?;
        Ok(pki)
    }

    /// `--FLAG=` with the path of one of the files.
    pub fn flag(&self, flag: &str, file: &str) -> String {
        format!("--{flag}={}", self.directory.join(file).display())
    }

    pub fn ca_base64(&self) -> String {
        STANDARD.encode(&self.ca)
    }

    pub fn client(&self, address: &str) -> Result<Kube> {
        Kube::new(address, &self.ca, &self.token)
    }

    pub fn kubeconfig(&self, address: &str) -> String {
        self.kubeconfig_with(address, &self.token)
    }

    pub fn kubeconfig_with(&self, address: &str, token: &str) -> String {
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": self.ca_base64()});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        });
        format!("{kubeconfig:#}")
    }
}
