//! Reads a cluster's Secrets. An error continues the sentence "The Secret ...", and never
//! quotes what the Secret holds.

use k8s_openapi::api::core::v1::Secret;
use kube::config::Kubeconfig;
use mooring_syntax::{strip_bom, yaml};

/// The user name and password for vCenter.
pub fn vcenter_login(secret: &Secret) -> Result<(String, String), String> {
    let field = |key| cleaned(key, text(secret, key)?);
    Ok((field("username")?.trim().to_owned(), field("password")?))
}

/// The same from the controller's own file. An error continues the sentence "The file ...".
pub fn default_login(file: &str) -> Result<(String, String), String> {
    #[derive(serde::Deserialize)]
    struct Login {
        username: Option<String>,
        password: Option<String>,
    }
    yaml::check_logins_are_quoted(file).map_err(|error| format!("has a mistake on {error}"))?;
    let login: Login = serde_saphyr::from_str(strip_bom(file))
        .map_err(|_| "is not YAML with the keys username and password")?;
    let field =
        |key, value: Option<String>| cleaned(key, &value.ok_or(format!("has no key {key}"))?);
    Ok((field("username", login.username)?.trim().to_owned(), field("password", login.password)?))
}

/// `echo` and editors add these characters, and no vCenter account has them.
fn cleaned(key: &str, text: &str) -> Result<String, String> {
    match strip_bom(text).trim_end_matches(['\r', '\n']) {
        "" => Err(format!("has an empty {key}")),
        value => Ok(value.to_owned()),
    }
}

/// The kubeconfig by which Cluster API itself reaches a workload cluster.
pub fn workload_kubeconfig(secret: &Secret) -> Result<Kubeconfig, String> {
    // A parser's message may quote the file, and with it a key.
    let file = Kubeconfig::from_yaml(text(secret, "value")?).map_err(|_| "holds no kubeconfig")?;
    if !is_self_contained(&file) {
        return Err("runs a program or reads a file, which is not allowed".into());
    }
    Ok(file)
}

fn text<'a>(secret: &'a Secret, key: &str) -> Result<&'a str, String> {
    let bytes = secret.data.as_ref().and_then(|data| data.get(key));
    let bytes = bytes.ok_or_else(|| format!("has no key {key}"))?;
    str::from_utf8(&bytes.0).map_err(|_| format!("has a {key} that is not UTF-8"))
}

/// Whoever can write the Secret must not get to run programs as its reader, or read their files.
fn is_self_contained(file: &Kubeconfig) -> bool {
    let mut users = file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref());
    let mut clusters = file.clusters.iter().filter_map(|named| named.cluster.as_ref());
    clusters.all(|cluster| cluster.certificate_authority.is_none())
        && users.all(|user| {
            let files = [&user.token_file, &user.client_certificate, &user.client_key];
            user.exec.is_none()
                && user.auth_provider.is_none()
                && files.iter().all(|file| file.is_none())
        })
}

/// The vCenters that the controller's own file lists under `servers`.
pub fn default_servers(file: &str) -> Result<Vec<String>, String> {
    #[derive(serde::Deserialize)]
    struct Listed {
        servers: Option<Vec<String>>,
    }
    let listed: Listed = serde_saphyr::from_str(strip_bom(file))
        .map_err(|_| "has servers that are not a list, as in servers: [vcenter.example.com]")?;
    Ok(listed.servers.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    fn secret(entries: &[(&str, &str)]) -> Secret {
        let data = entries.iter().map(|&(key, value)| (key.into(), ByteString(value.into())));
        Secret { data: Some(data.collect()), ..Secret::default() }
    }

    #[test]
    fn a_kubeconfig_may_not_reach_outside_itself() {
        let read = |user| {
            let file = format!("users: [{{name: u, user: {user}}}]");
            workload_kubeconfig(&secret(&[("value", &file)]))
        };
        assert!(read("{token: t}").is_ok());
        for user in [
            "{tokenFile: /t}",
            "{client-key: /k}",
            "{exec: {command: c}}",
            "{auth-provider: {name: n}}",
        ] {
            assert!(read(user).unwrap_err().contains("not allowed"), "{user}");
        }
    }

    #[test]
    fn the_default_file_is_read_as_typed_and_never_quoted() {
        let login = default_login("\u{feff}username: me\r\npassword: 0123\r\n");
        assert_eq!(login, Ok(("me".into(), "0123".into())));
        assert_eq!(default_login("username: me"), Err("has no key password".into()));
        assert!(!default_login("password: [hunter2").unwrap_err().contains("hunter2"));
        assert!(
            default_login("username: me\npassword: &Pass word")
                .unwrap_err()
                .contains("single quotes")
        );
        assert_eq!(default_servers("\u{feff}servers:\r\n- a\r\n"), Ok(vec!["a".into()]));
        assert_eq!(default_servers("username: me"), Ok(vec![]));
    }

    #[test]
    fn a_login_loses_only_what_an_editor_added() {
        let login =
            vcenter_login(&secret(&[("username", "\u{feff}me \n"), ("password", " a\r\n")]));
        assert_eq!(login, Ok(("me".into(), " a".into())));
        assert_eq!(
            vcenter_login(&secret(&[("username", "me")])),
            Err("has no key password".into())
        );
    }
}
