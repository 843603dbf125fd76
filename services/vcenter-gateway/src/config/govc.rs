//! A connection from the variables that govc reads.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use mooring_vsphere::{Address, Trust};
use percent_encoding::percent_decode_str;

use super::read_text;
use crate::connection::Settings;

/// The name of the connection.
pub const NAME: &str = "govc";

pub fn settings(environment: impl Fn(&str) -> Option<String>) -> Result<Settings> {
    let variable = |name| {
        let value = environment(name)?.trim_end_matches(['\r', '\n']).to_owned();
        Some(value).filter(|value| !value.is_empty())
    };
    let url = variable("GOVC_URL").context("GOVC_URL is not set")?;
    let (server, login) = without_login(url.trim());
    let address: Address = server.parse().map_err(|error| anyhow!("GOVC_URL: {error}"))?;
    let mut in_url = login.into_iter().flat_map(|login| login.splitn(2, ':'));
    let mut part = |name| {
        let in_url = in_url.next().map(|part| percent_decode_str(part).decode_utf8_lossy());
        match variable(name) {
            // So govc has it, for secrets that are mounted as files.
            Some(path) if path.starts_with('/') && Path::new(&path).is_file() => {
                let text = read_text(Path::new(&path)).with_context(|| name.to_owned())?;
                Ok(text.trim_end_matches(['\r', '\n']).to_owned())
            }
            value => value.or(in_url.map(String::from)).with_context(|| {
                format!("{name} is not set, and is not in GOVC_URL; only password logins work")
            }),
        }
    };
    let (username, password) = (part("GOVC_USERNAME")?, part("GOVC_PASSWORD")?);

    let insecure =
        match variable("GOVC_INSECURE").unwrap_or_default().trim().to_lowercase().as_str() {
            "1" | "true" => true,
            "" | "0" | "false" => false,
            _ => bail!("GOVC_INSECURE must be true, false, 1 or 0"),
        };
    let trust = if insecure {
        Trust::new(None, &[], true)?
    } else {
        let bundle = variable("GOVC_TLS_CA_CERTS").map(|files| {
            let texts = std::env::split_paths(&files).map(|file| read_text(&file));
            texts.collect::<Result<Vec<_>>>().map(|texts| texts.join("\n"))
        });
        let bundle = bundle.transpose().context("GOVC_TLS_CA_CERTS")?;
        // govc makes that file when it has something to put in it.
        let known = variable("GOVC_TLS_KNOWN_HOSTS").filter(|file| Path::new(file).exists());
        let known = known.map(|file| read_text(Path::new(&file))).transpose();
        let pins = pins(&known.context("GOVC_TLS_KNOWN_HOSTS")?.unwrap_or_default(), &address);
        Trust::new(bundle.as_deref(), &pins, false)
            .context("GOVC_TLS_CA_CERTS or GOVC_TLS_KNOWN_HOSTS")?
    };
    Ok(Settings::new(&server, trust, &username, password.into())?)
}

/// A user name such as `me@vsphere.local` has an `@` of its own, so the last one counts.
fn without_login(url: &str) -> (String, Option<&str>) {
    let scheme = url.find("://").filter(|&at| url[..at].chars().all(|c| c.is_ascii_alphabetic()));
    let (scheme, rest) = url.split_at(scheme.map_or(0, |at| at + "://".len()));
    match rest.rsplit_once('@') {
        Some((login, server)) => (format!("{scheme}{server}"), Some(login)),
        None => (url.to_owned(), None),
    }
}

/// Each line is a host, with its port unless that is 443, and a thumbprint.
fn pins(known_hosts: &str, address: &Address) -> Vec<String> {
    let lines = known_hosts.lines().filter_map(|line| line.trim().split_once([' ', '\t']));
    let own = lines.filter(|(host, _)| {
        host.parse().is_ok_and(|listed: Address| {
            (listed.host(), listed.port()) == (address.host(), address.port())
        })
    });
    own.map(|(_, thumbprint)| thumbprint.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn from(variables: &[(&str, &str)]) -> Result<Settings> {
        settings(|name| variables.iter().find(|(own, _)| *own == name).map(|(_, v)| v.to_string()))
    }

    #[test]
    fn a_login_is_in_the_url_or_beside_it() {
        let beside = [("GOVC_USERNAME", "me@sso"), ("GOVC_PASSWORD", "p@:/ss\r\n")];
        for (url, others) in [
            ("vc.example", &beside[..]),
            ("https://old:old@vc.example/sdk\n", &beside),
            ("me@sso:p@:/ss@vc.example", &[]),
            ("HTTPS://me%40sso:p%40%3A%2Fss@vc.example", &[]),
            ("me@sso@vc.example", &beside[1..]),
        ] {
            let found = from(&[&[("GOVC_URL", url)], others].concat()).unwrap();
            assert_eq!(found.address.to_string(), "https://vc.example/sdk", "{url}");
            assert_eq!((&*found.username, found.password.expose_secret()), ("me@sso", "p@:/ss"));
        }
    }

    #[test]
    fn a_mistake_names_its_variable_and_not_the_password() {
        let url = ("GOVC_URL", "me:hunter2@vc.example");
        for (variables, expected) in [
            (&[][..], "GOVC_URL is not set"),
            (&[("GOVC_URL", "me@vc.example")], "GOVC_PASSWORD is not set"),
            (&[("GOVC_URL", "http://me:hunter2@vc.example")], "GOVC_URL: only https"),
            (&[url, ("GOVC_INSECURE", "maybe")], "GOVC_INSECURE"),
            (&[url, ("GOVC_TLS_CA_CERTS", "/nowhere")], "GOVC_TLS_CA_CERTS: cannot read"),
        ] {
            let error = format!("{:#}", from(variables).unwrap_err());
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn only_the_host_s_own_pins_count() {
        let file = "vc.example AA\r\nvc.example:8443 BB\nother.example CC\n\nVC.example:443\tDD\n";
        assert_eq!(pins(file, &"vc.example".parse().unwrap()), ["AA", "DD"]);
    }
}
