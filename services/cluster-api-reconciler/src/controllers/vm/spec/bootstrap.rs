//! Turns a bootstrap Secret into the guestinfo keys that the guest reads.

use std::{collections::BTreeMap, fmt, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::MultiGzDecoder;
use k8s_openapi::api::core::v1::Secret;
use mooring_syntax::strip_bom_bytes;

use super::every_boot;

const CLOUD_INIT_KEY: &str = "guestinfo.userdata";
const IGNITION_KEY: &str = "guestinfo.ignition.config.data";
pub const METADATA_KEY: &str = "guestinfo.metadata";
/// EKS Anywhere's format: TOML, which is read at the first boot alone.
const BOTTLEROCKET: &str = "bottlerocket";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_UNZIPPED_BYTES: u64 = 4 << 20;

/// Control plane machines' data holds the cluster's CA keys, so it is never printed.
#[derive(Clone)]
pub struct Bootstrap {
    key: &'static str,
    encoded: String,
    is_gzipped: bool,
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
            "" | "cloud-config" | BOTTLEROCKET => CLOUD_INIT_KEY,
            "ignition" => IGNITION_KEY,
            _ => {
                return Err(
                    "has a format that is not cloud-config, ignition or bottlerocket".into()
                );
            }
        };
        let value =
            field("value").filter(|value| !value.trim_ascii().is_empty()).ok_or("has no value")?;
        let data = plain(value);
        let is_gzipped = data.starts_with(&GZIP_MAGIC);
        let text = if is_gzipped { unzipped(&data)? } else { data.clone() };
        let is_cloud_init = key == CLOUD_INIT_KEY && format != BOTTLEROCKET;
        let for_every_boot = every_boot::part_of(&text).filter(|_| is_cloud_init);
        Ok(Self { key, encoded: BASE64_STANDARD.encode(data), is_gzipped, for_every_boot })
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
        let mut entries = guestinfo(self.key, self.encoded.clone());
        if self.is_gzipped {
            entries.insert(format!("{}.encoding", self.key), "gzip+base64".into());
        }
        entries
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

fn unzipped(data: &[u8]) -> Result<Vec<u8>, String> {
    let mut text = Vec::new();
    match MultiGzDecoder::new(data).take(MAX_UNZIPPED_BYTES + 1).read_to_end(&mut text) {
        Ok(length) if length as u64 <= MAX_UNZIPPED_BYTES => Ok(text),
        Ok(_) => {
            Err(format!("has a value that unpacks to more than {} MiB", MAX_UNZIPPED_BYTES >> 20))
        }
        Err(_) => Err("has a value that starts as gzip, and cannot be unpacked".into()),
    }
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
    fn gzip_is_labelled_as_such_and_searched_for_commands() {
        let zipped = |text: &[u8]| {
            let mut bytes = vec![];
            flate2::read::GzEncoder::new(text, flate2::Compression::fast())
                .read_to_end(&mut bytes)
                .unwrap();
            BASE64_STANDARD.encode(bytes)
        };
        let value = zipped(b"#cloud-config\ngrowpart: {}\nruncmd: [a]\n");
        let data = Some([("value".to_owned(), ByteString(value.clone().into()))].into());
        let bootstrap =
            Bootstrap::from_secret(Some(&Secret { data, ..Secret::default() })).unwrap();
        assert_eq!(Vec::from_iter(bootstrap.extra_config().into_values()), [&value, "gzip+base64"]);
        let kept = BASE64_STANDARD.encode("#cloud-config\ngrowpart: {}\n");
        assert_eq!(Vec::from_iter(bootstrap.trimmed().unwrap().into_values()), [&kept, "base64"]);

        assert!(read(&[("value", &value[..16])]).unwrap_err().contains("cannot be unpacked"));
        assert!(read(&[("value", &zipped(&vec![b'#'; 5 << 20]))]).unwrap_err().contains("4 MiB"));
    }

    #[test]
    fn bottlerocket_reads_the_key_of_cloud_init() {
        let config = read(&[("value", "[settings]"), ("format", "bottlerocket")]).unwrap();
        assert_eq!(config[0], ("guestinfo.userdata".into(), BASE64_STANDARD.encode("[settings]")));
    }

    #[test]
    fn a_secret_that_would_boot_nothing_is_refused() {
        assert!(read(&[("value", "#x"), ("format", "talos")]).unwrap_err().contains("format"));
        assert!(read(&[("value", " \n")]).unwrap_err().contains("no value"));
    }
}
