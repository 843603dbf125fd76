//! The configuration file.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mooring_vsphere::Trust;
use secrecy::SecretString;
use serde::Deserialize;

use crate::connection::Settings;

const KEYS: &str =
    "name, address, username, password, passwordFile, thumbprints, caFile and insecure";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    connections: Vec<Entry>,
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

/// Reads the configured connections, by name.
pub fn load(path: &Path) -> Result<BTreeMap<String, Settings>> {
    let directory = path.parent().unwrap_or(Path::new(""));
    let text = read_text(path)?;
    parse(&text, directory).with_context(|| path.display().to_string())
}

fn parse(text: &str, directory: &Path) -> Result<BTreeMap<String, Settings>> {
    let file: Option<File> = serde_saphyr::from_str(text).map_err(|error| explain(&error))?;
    let mut connections = BTreeMap::new();
    for (index, entry) in file.unwrap_or_default().connections.into_iter().enumerate() {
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
    Ok(connections)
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
        crate::connection::InvalidSetting::Address(error) => anyhow!("address: {error}"),
        other => other.into(),
    })
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    Ok(text.trim_start_matches('\u{FEFF}').to_owned())
}

/// The parser's own messages quote the file, and any part of that may be a password:
/// one with a comma or a colon can even turn into a key. So they are never passed on.
fn explain(error: &serde_saphyr::Error) -> anyhow::Error {
    let own = error.without_snippet().to_string();
    let missing = ["name", "address", "username"]
        .into_iter()
        .find(|key| own.contains(&format!("missing field `{key}`")));
    let complaint = if let Some(key) = missing {
        format!("a connection has no {key}")
    } else if own.contains("unknown field") {
        format!("unknown key; the file has only connections, and each of those has {KEYS}")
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

    fn complaint(rest: &str) -> String {
        format!("{:#}", parse(&format!("{START}{rest}"), Path::new("/nowhere")).unwrap_err())
    }

    #[test]
    fn files_saved_on_windows_work() {
        let directory = tempfile::tempdir().unwrap();
        let config = format!("\u{FEFF}{START}  passwordFile: secret\n").replace('\n', "\r\n");
        fs::write(directory.path().join("config.yaml"), config).unwrap();
        fs::write(directory.path().join("secret"), "\u{FEFF} pass word \r\n").unwrap();
        let connections = load(&directory.path().join("config.yaml")).unwrap();
        assert_eq!(connections["a"].password.expose_secret(), " pass word ");
    }

    #[test]
    fn a_password_that_looks_like_a_number_is_kept_as_written() {
        let connections = parse(&format!("{START}  password: 0123\n"), Path::new("")).unwrap();
        assert_eq!(connections["a"].password.expose_secret(), "0123");
    }

    #[test]
    fn an_empty_file_has_no_connections() {
        assert!(parse("# none yet\n", Path::new("")).unwrap().is_empty());
    }

    #[test]
    fn each_mistake_is_named() {
        for (rest, expected) in [
            ("", "exactly one of password and passwordFile"),
            ("  password: x\n  passwordFile: y\n", "exactly one of"),
            ("  passwordFile: y\n", "cannot read /nowhere/y"),
            ("  password: x\n  thumbprint: y\n", "line 6, column 3: unknown key"),
            ("  password: x\n  password: y\n", "given twice"),
            ("  password: x\n  thumbprints: [y]\n", "\"y\" is not a thumbprint"),
            ("  password: x\n- name: b\n", "a connection has no address"),
            (
                "  password: x\n- {name: a, address: b, username: c, password: d}\n",
                "two connections",
            ),
        ] {
            assert!(complaint(rest).contains(expected), "{rest:?}: {}", complaint(rest));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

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
