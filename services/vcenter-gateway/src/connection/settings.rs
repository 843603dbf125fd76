//! What a connection is made from.

use mooring_proto::sha256_hex;
use mooring_vsphere::{Address, InvalidTrust, Trust, is_xml_text};
use secrecy::{ExposeSecret, SecretString};

const MAX_LOGIN_BYTES: usize = 1024;

#[derive(Debug, Clone)]
pub struct Settings {
    pub address: Address,
    pub trust: Trust,
    pub username: String,
    pub password: SecretString,
}

/// A setting that cannot be used. A file and a request have their own names for it.
#[derive(Debug, thiserror::Error)]
pub enum InvalidSetting {
    #[error(transparent)]
    Address(#[from] mooring_vsphere::InvalidAddress),
    #[error(transparent)]
    Trust(#[from] InvalidTrust),
    #[error(
        "the user name is empty, longer than {MAX_LOGIN_BYTES} bytes or holds a control character"
    )]
    Username,
    #[error(
        "the password is empty, longer than {MAX_LOGIN_BYTES} bytes or holds a control character"
    )]
    Password,
}

impl Settings {
    pub fn new(
        address: &str,
        trust: Trust,
        username: &str,
        password: SecretString,
    ) -> Result<Self, InvalidSetting> {
        let address = address.parse()?;
        let usable = |text: &str| (1..=MAX_LOGIN_BYTES).contains(&text.len()) && is_xml_text(text);
        if !usable(username) {
            return Err(InvalidSetting::Username);
        } else if !usable(password.expose_secret()) {
            return Err(InvalidSetting::Password);
        }
        Ok(Self { address, trust, username: username.to_owned(), password })
    }

    /// Equal for the same login at the same address, whatever is trusted.
    pub(super) fn login_key(&self) -> String {
        let password = self.password.expose_secret();
        sha256_hex(&format!("{}\0{}\0{password}", self.address, self.username))
    }

    /// The id of a registered connection, the same on every replica. It is listed
    /// and logged, so it is made slow to test guesses of the password against.
    pub fn derive_id(&self, client: &str) -> String {
        const ROUNDS: std::num::NonZeroU32 = std::num::NonZeroU32::new(20_000).unwrap();
        let salt =
            format!("{client}\0{}\0{}\0{}", self.address, self.username, self.trust.fingerprint());
        let password = self.password.expose_secret().as_bytes();
        let mut id = [0; 16];
        ring::pbkdf2::derive(
            ring::pbkdf2::PBKDF2_HMAC_SHA256,
            ROUNDS,
            salt.as_bytes(),
            password,
            &mut id,
        );
        format!("{:032x}", u128::from_be_bytes(id))
    }
}
