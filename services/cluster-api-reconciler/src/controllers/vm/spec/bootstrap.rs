//! Turns a bootstrap Secret into the guestinfo keys that the guest reads.

use std::{collections::BTreeMap, fmt};

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::core::v1::Secret;
use mooring_syntax::strip_bom_bytes;

use super::every_boot;

const CLOUD_INIT_KEY: &str = "guestinfo.userdata";
const IGNITION_KEY: &str = "guestinfo.ignition.config.data";
pub const METADATA_KEY: &str = "guestinfo.metadata";

/// Control plane machines' data holds the cluster's CA keys, so it is never printed.
#[derive(Clone)]
pub struct Bootstrap {
    key: &'static str,
    encoded: String,
    /// What later boots need. Ignition runs only once, but cloud-init reads guestinfo afresh each time.
    for_every_boot: Option<String>,
}

impl fmt::Debug for Bootstrap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bootstrap").field("key", &self.key).finish_non_exhaustive()
    }
}

impl Bootstrap {
    /// The error continues the sentence "The Secret ...".
    pub fn from_secret(secret: Option<&Secret>) -> Result<Self, String> {
        let secret = secret.ok_or("does not exist")?;
        let field = |key| {
            secret.data.as_ref().and_then(|data| data.get(key)).map(|bytes| bytes.0.as_slice())
        };
        let format = String::from_utf8_lossy(field("format").unwrap_or_default())
            .trim()
            .to_ascii_lowercase();
        let key = match format.as_str() {
            "" | "cloud-config" => CLOUD_INIT_KEY,
            "ignition" => IGNITION_KEY,
            _ => return Err("has a format that is neither cloud-config nor ignition".into()),
        };
        let value =
            field("value").filter(|value| !value.trim_ascii().is_empty()).ok_or("has no value")?;
        let data = plain(value);
        let for_every_boot = every_boot::part_of(&data).filter(|_| key == CLOUD_INIT_KEY);
        Ok(Self { key, encoded: BASE64_STANDARD.encode(data), for_every_boot })
    }

    /// Its key, unless later boots need a part of it.
    pub fn disposable_key(&self) -> Option<&'static str> {
        Some(self.key).filter(|_| self.for_every_boot.is_none())
    }

    /// The entries that leave only that part.
    pub fn trimmed(&self) -> Result<BTreeMap<String, String>, &str> {
        match &self.for_every_boot {
            Some(part) if every_boot::stands_alone(part) => {
                Ok(guestinfo(self.key, BASE64_STANDARD.encode(part)))
            }
            Some(_) => Err(
                "what each boot reads depends on the rest, by a Jinja statement or a YAML alias",
            ),
            None => Ok(removal(self.key)),
        }
    }

    pub fn extra_config(&self) -> BTreeMap<String, String> {
        guestinfo(self.key, self.encoded.clone())
    }
}

/// A base64 value, and the key that says so.
pub fn guestinfo(key: &str, encoded: String) -> BTreeMap<String, String> {
    [(key.to_owned(), encoded), (format!("{key}.encoding"), "base64".to_owned())].into()
}

/// The entries that take a value out again.
pub fn removal(key: &str) -> BTreeMap<String, String> {
    guestinfo(key, String::new()).into_keys().map(|key| (key, String::new())).collect()
}

pub fn is_user_data(key: &str) -> bool {
    [CLOUD_INIT_KEY, IGNITION_KEY].contains(&key)
}

/// Whether an extraConfig key is one that Mooring writes for the guest.
pub fn is_reserved(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    [CLOUD_INIT_KEY, IGNITION_KEY, METADATA_KEY].contains(&key.trim_end_matches(".encoding"))
}

/// Undoes base64 that someone applied already. Real data holds `#` or `{`, and so is not base64.
fn plain(value: &[u8]) -> Vec<u8> {
    // cloud-init does not recognise its first line behind a byte order mark.
    let mut data = strip_bom_bytes(value).to_vec();
    loop {
        let unwrapped: Vec<_> =
            data.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
        match BASE64_STANDARD.decode(unwrapped) {
            Ok(decoded) if !decoded.is_empty() => data = decoded,
            _ => return data,
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    fn read(fields: &[(&str, &str)]) -> Result<Vec<(String, String)>, String> {
        let data =
            fields.iter().map(|&(key, value)| (key.to_owned(), ByteString(value.into()))).collect();
        let secret = Secret { data: Some(data), ..Secret::default() };
        Ok(Bootstrap::from_secret(Some(&secret))?.extra_config().into_iter().collect())
    }

    #[test]
    fn cloud_config_is_encoded_exactly_once() {
        let expected = [
            ("guestinfo.userdata", "I2Nsb3VkLWNvbmZpZwo="),
            ("guestinfo.userdata.encoding", "base64"),
        ];
        let expected = expected.map(|(key, value)| (key.to_owned(), value.to_owned()));
        for value in [
            "#cloud-config\n",
            "\u{feff}#cloud-config\n",
            "I2Nsb3Vk\r\nLWNvbmZpZwo=\n",
            "STJOc2IzVmtMV052Ym1acFp3bz0=",
        ] {
            assert_eq!(read(&[("value", value)]).unwrap(), expected, "{value:?}");
        }
    }

    #[test]
    fn ignition_has_keys_of_its_own() {
        let config = read(&[("value", "{}"), ("format", "Ignition\n")]).unwrap();
        assert_eq!(config[0], ("guestinfo.ignition.config.data".into(), "e30=".into()));
    }

    #[test]
    fn data_with_commands_for_every_boot_is_not_disposable() {
        let key = |value: &str| {
            let data = Some([("value".to_owned(), ByteString(value.into()))].into());
            Bootstrap::from_secret(Some(&Secret { data, ..Secret::default() }))
                .unwrap()
                .disposable_key()
        };
        assert_eq!(key("#cloud-config\nruncmd:\n  - echo bootcmd:\n"), Some(CLOUD_INIT_KEY));
        assert_eq!(key("#cloud-config\r\nbootcmd:\r\n  - swapoff -a\r\n"), None);
    }

    #[test]
    fn a_secret_that_would_boot_nothing_is_refused() {
        assert!(read(&[("value", "#x"), ("format", "talos")]).unwrap_err().contains("format"));
        assert!(read(&[("value", " \n")]).unwrap_err().contains("no value"));
    }
}
