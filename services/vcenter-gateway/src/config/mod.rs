//! The configuration file.

mod clients;
pub mod govc;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mooring_syntax::{strip_bom, yaml};
use mooring_vsphere::Trust;
use secrecy::SecretString;
use serde::Deserialize;

use crate::{
    access::{AllowedAddresses, Grant},
    connection::{InvalidSetting, Settings},
};

const KEYS: &str = "the file has connections, clients and allowedAddresses; a connection has name, \
    address, username, password, passwordFile, thumbprints, caFile and insecure; a client has name, \
    role, connections, owners and anyVm";

#[derive(Debug, Default)]
pub struct Config {
    /// By name.
    pub connections: BTreeMap<String, Settings>,
    /// By name.
    pub clients: BTreeMap<String, Grant>,
    pub allowed_addresses: AllowedAddresses,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    #[serde(default)]
    connections: Vec<Entry>,
    #[serde(default)]
    clients: Vec<clients::Entry>,
    /// A key with no entries allows nothing, so it must differ from no key.
    #[serde(default, deserialize_with = "present")]
    allowed_addresses: Option<Vec<String>>,
}

fn present<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Some(Option::deserialize(list)?.unwrap_or_default()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    name: String,
    address: String,
    username: String,
    password: Option<SecretString>,
    password_file: Option<String>,
    #[serde(default)]
    thumbprints: Vec<String>,
    ca_file: Option<String>,
    #[serde(default)]
    insecure: bool,
}

/// `connections` are those from elsewhere, which the file's join.
pub fn load(path: &Path, connections: BTreeMap<String, Settings>) -> Result<Config> {
    let directory = path.parent().unwrap_or(Path::new(""));
    let text = read_text(path)?;
    parse(&text, directory, connections).with_context(|| path.display().to_string())
}

fn parse(
    text: &str,
    directory: &Path,
    mut connections: BTreeMap<String, Settings>,
) -> Result<Config> {
    yaml::check_logins_are_quoted(text)?;
    let file: Option<File> = serde_saphyr::from_str(text).map_err(|error| explain(&error))?;
    let file = file.unwrap_or_default();
    for (index, entry) in file.connections.into_iter().enumerate() {
        let name = entry.name.clone();
        let is_id = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
        ensure!(
            !name.is_empty() && name.chars().all(is_id),
            "connection {}: a name has only ASCII letters, digits, '-', '_' and '.'",
            index + 1
        );
        let settings =
            settings(entry, directory).with_context(|| format!("connection {name:?}"))?;
        ensure!(
            connections.insert(name.clone(), settings).is_none(),
            "two connections are named {name:?}"
        );
    }
    let clients = clients::grants(file.clients, |name| connections.contains_key(name))?;
    let allowed = file.allowed_addresses.as_deref().map(AllowedAddresses::parse).transpose();
    let allowed_addresses = allowed.context("allowedAddresses")?.unwrap_or_default();
    Ok(Config { connections, clients, allowed_addresses })
}

fn settings(entry: Entry, directory: &Path) -> Result<Settings> {
    let password = match (entry.password, entry.password_file) {
        (Some(password), None) => password,
        (None, Some(file)) => {
            let text = read_text(&directory.join(file)).context("passwordFile")?;
            text.trim_end_matches(['\r', '\n']).into()
        }
        _ => bail!("give exactly one of password and passwordFile"),
    };
    let bundle =
        entry.ca_file.map(|file| read_text(&directory.join(file)).context("caFile")).transpose()?;
    let trust = Trust::new(bundle.as_deref(), &entry.thumbprints, entry.insecure)?;
    Settings::new(&entry.address, trust, &entry.username, password).map_err(|error| match error {
        InvalidSetting::Address(error) => anyhow!("address: {error}"),
        other => other.into(),
    })
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    Ok(strip_bom(&text).to_owned())
}

/// A part of a password can be taken for a key, so only what resembles a known one is quoted.
fn misspelt_key(error: &str) -> Option<&str> {
    let key = error.split_once("unknown field `")?.1.split('`').next()?;
    let typed = key.to_ascii_lowercase().replace(['_', '-'], "");
    let mut known = KEYS.split([' ', ',', ';']).map(str::to_ascii_lowercase);
    known
        .any(|known| typed.len() > 3 && known.starts_with(typed.trim_end_matches('s')))
        .then_some(key)
}

/// The parser's own messages quote the file, and any part of that may be a password:
/// one with a comma or a colon can even turn into a key. So they are never passed on.
fn explain(error: &serde_saphyr::Error) -> anyhow::Error {
    let own = error.without_snippet().to_string();
    let missing = ["name", "address", "username", "role"]
        .into_iter()
        .find(|key| own.contains(&format!("missing field `{key}`")));
    let complaint = if let Some(key) = missing {
        format!("an entry has no {key}")
    } else if own.contains("unknown field") {
        format!(
            "unknown key{}; {KEYS}",
            misspelt_key(&own).map(|key| format!(" {key:?}")).unwrap_or_default()
        )
    } else if own.contains("duplicate") {
        "a key is given twice".to_owned()
    } else {
        let usual = "tabs, non-breaking spaces and special characters that need quotes";
        format!("a value is empty or of the wrong type, or this is not YAML; look for {usual}")
    };
    match error.location() {
        Some(at) => anyhow!("line {}, column {}: {complaint}", at.line(), at.column()),
        None => anyhow!(complaint),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use secrecy::ExposeSecret;

    use super::*;

    const START: &str = "connections:\n- name: a\n  address: vc.example\n  username: me\n";

    fn parse(text: &str, directory: &Path) -> Result<Config> {
        super::parse(text, directory, BTreeMap::new())
    }

    fn complaint(rest: &str) -> String {
        format!("{:#}", parse(&format!("{START}{rest}"), Path::new("/nowhere")).unwrap_err())
    }

    #[test]
    fn files_saved_on_windows_work() {
        let directory = tempfile::tempdir().unwrap();
        let config = format!("\u{FEFF}{START}  passwordFile: secret\n").replace('\n', "\r\n");
        fs::write(directory.path().join("config.yaml"), config).unwrap();
        fs::write(directory.path().join("secret"), "\u{FEFF} pass word \r\n").unwrap();
        let connections =
            load(&directory.path().join("config.yaml"), BTreeMap::new()).unwrap().connections;
        assert_eq!(connections["a"].password.expose_secret(), " pass word ");
    }

    #[test]
    fn a_password_that_looks_like_a_number_is_kept_as_written() {
        let connections =
            parse(&format!("{START}  password: 0123\n"), Path::new("")).unwrap().connections;
        assert_eq!(connections["a"].password.expose_secret(), "0123");
    }

    #[test]
    fn an_empty_file_has_no_connections() {
        assert!(parse("# none yet\n", Path::new("")).unwrap().connections.is_empty());
    }

    #[test]
    fn a_list_of_addresses_whose_entries_were_removed_allows_none() {
        let allows = |text| {
            let config = parse(text, Path::new("")).unwrap();
            config.allowed_addresses.check(&"vc.example".parse().unwrap()).is_ok()
        };
        assert!(allows("clients: []\n"));
        assert!(!allows("allowedAddresses:\n# - vc.example\n"));
    }

    #[test]
    fn each_mistake_is_named() {
        for (rest, expected) in [
            ("", "exactly one of password and passwordFile"),
            ("  password: x\n  passwordFile: y\n", "exactly one of"),
            ("  passwordFile: y\n", "cannot read /nowhere/y"),
            ("  password: x\n  thumbprint: y\n", "line 6, column 3: unknown key \"thumbprint\";"),
            ("  password: x\n  password: y\n", "given twice"),
            ("  password: x\n  thumbprints: [y]\n", "\"y\" is not a thumbprint"),
            ("  password: x\nclients: [{name: c}]\n", "an entry has no role"),
            ("  password: x\nclients: [{name: c, role: admin}]\n", "read, operate or register"),
            (
                "  password: x\nclients: [{name: c, role: read, connections: [b]}]\n",
                "no connection \"b\"",
            ),
            ("  password: x\nclients: [{name: c, role: read}]\n", "could use nothing"),
            (
                "  password: x\nclients: [{name: c, role: Read, connections: [a], anyVm: true}]\n",
                "the role operate",
            ),
            (
                "  password: x\nclients: [{name: c, role: register}, {name: c, role: register}]\n",
                "two clients",
            ),
            ("  password: x\nclients: [{name: c, role: register, owners: ['*']}]\n", "anyVm"),
            ("  password: x\nallowedAddresses: [a, 'b*']\n", "allowedAddresses: entry 2"),
            ("  password: x\n- name: b\n", "an entry has no address"),
            (
                "  password: x\n- {name: a, address: b, username: c, password: d}\n",
                "two connections",
            ),
        ] {
            assert!(complaint(rest).contains(expected), "{rest:?}: {}", complaint(rest));
        }
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn no_error_quotes_a_password(
            before in r#"[*&!|>%@`"'\[{,:# -]{0,3}"#,
            after in r#"[\]}"':,\n ]{0,3}"#,
        ) {
            let complaint = complaint(&format!("  password: {before}hunter2{after}\n  oops: 1\n"));
            prop_assert!(!complaint.contains("hunter2"), "{complaint}");
        }
    }
}
