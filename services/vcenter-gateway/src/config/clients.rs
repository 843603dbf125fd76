//! The `clients` of the configuration file.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use mooring_proto::v1::caller::Role;
use serde::Deserialize;

use crate::access::{Grant, Reach};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Entry {
    name: String,
    role: String,
    #[serde(default)]
    connections: Vec<String>,
    #[serde(default)]
    owners: Vec<String>,
    #[serde(default)]
    any_vm: bool,
}

pub(super) fn grants(
    entries: Vec<Entry>,
    is_connection: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, Grant>> {
    let mut grants = BTreeMap::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let name = entry.name.trim().to_owned();
        ensure!(!name.is_empty(), "client {} has an empty name", index + 1);
        let grant =
            grant(&name, entry, &is_connection).with_context(|| format!("client {name:?}"))?;
        ensure!(grants.insert(name.clone(), grant).is_none(), "two clients are named {name:?}");
    }
    Ok(grants)
}

fn grant(name: &str, entry: Entry, is_connection: impl Fn(&str) -> bool) -> Result<Grant> {
    let Entry { connections, mut owners, any_vm, .. } = entry;
    let role = match entry.role.trim().to_ascii_lowercase().as_str() {
        "read" => Role::Read,
        "operate" => Role::Operate,
        "register" => Role::Register,
        _ => bail!("the role must be read, operate or register"),
    };
    ensure!(
        role == Role::Register || !connections.is_empty(),
        "it has no connections, so it could use nothing; list them, or write [\"*\"]"
    );
    if let Some(unknown) = connections.iter().find(|id| *id != "*" && !is_connection(id)) {
        bail!("there is no connection {unknown:?}");
    }
    ensure!(
        role > Role::Read || owners.is_empty() && !any_vm,
        "owners and anyVm need the role operate or register"
    );
    ensure!(!owners.iter().any(|owner| owner == "*"), "owners takes no *; write anyVm: true");
    if role > Role::Read && owners.is_empty() {
        owners.push(name.to_owned());
    }
    let is_all = connections.iter().any(|id| id == "*");
    let connections = if is_all { Reach::All } else { Reach::Only(connections) };
    Ok(Grant { role, connections, owners, any_vm })
}
