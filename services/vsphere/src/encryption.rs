//! Keys for encrypted VMs.

use crate::{Element, Error, Fault, Session, session::method};

/// Names a key. The key itself stays with its provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyId {
    id: String,
    provider: String,
}

impl KeyId {
    pub(crate) fn to_crypto_spec(&self) -> Element {
        let provider = Element::new("providerId").field("id", &self.provider);
        let key = Element::new("cryptoKeyId").field("keyId", &self.id).with(provider);
        Element::new("crypto").typed("CryptoSpecEncrypt").with(key)
    }
}

impl Session {
    /// Has a key provider make a new key.
    pub async fn generate_key(&self, provider: &str) -> Result<KeyId, Error> {
        let manager = self.content().crypto_manager.as_ref();
        let request = method("GenerateKey", manager.ok_or_else(|| Error::lacking("key manager"))?)
            .with(Element::new("keyProvider").field("id", provider));
        let reply = self.call(request).await?;
        let result = reply.at("returnval").ok_or_else(|| Error::lacking("result"))?;
        match result.text_at("keyId.keyId") {
            Some(id) if result.at("success").is_some_and(Element::is_true) => {
                Ok(KeyId { id: id.to_owned(), provider: provider.to_owned() })
            }
            _ => {
                let reason = result.text_at("reason").unwrap_or_default();
                Err(Fault::plain("KeyNotGenerated", reason.to_owned()).into())
            }
        }
    }
}
