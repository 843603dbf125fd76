//! Finds a library's item by its name.

use std::sync::Arc;

use mooring_proto::{
    sha256_hex,
    v1::{ErrorReason, Problem},
};
use mooring_syntax::LibraryItem;
use mooring_vsphere::LibraryItemInfo;

use crate::{connection::Connection, inventory::Vm, stamp::NAME_PREFIX};

#[derive(Clone)]
pub enum Item {
    /// The id of the template behind it.
    Template(String),
    Ovf(OvfItem),
}

#[derive(Debug, Clone)]
pub struct OvfItem {
    pub name: LibraryItem,
    pub info: LibraryItemInfo,
}

impl OvfItem {
    /// How the token of each attempt to import this version starts.
    pub fn token_prefix(&self) -> String {
        format!("{NAME_PREFIX}{:.16}-", self.digest())
    }

    /// It is the same on every replica, so vCenter refuses a second import into one folder.
    pub fn import_name(&self) -> String {
        let plain = self.name.item.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        format!("{NAME_PREFIX}{plain:.50}-{:.8}", self.digest())
    }

    fn digest(&self) -> String {
        sha256_hex(&format!("{};{}", self.info.id, self.info.content_version))
    }

    pub fn is_imported_as(&self, vm: &Vm) -> bool {
        vm.as_import().is_some_and(|stamp| {
            stamp.item == self.info.id && stamp.version == self.info.content_version
        })
    }

    pub fn not_imported(&self) -> Problem {
        let message = format!("{} is an OVF item, which its first clone will import", self.name);
        Problem::new(ErrorReason::NotImported, message).with("field", "template")
    }
}

/// `why` continues a sentence that starts with the item's name.
pub fn unusable(name: &LibraryItem, why: impl std::fmt::Display) -> Problem {
    let problem = Problem::new(ErrorReason::LibraryItemUnusable, format!("{name} {why}"));
    problem.with("field", "template").with("value", name.to_string())
}

pub async fn find(connection: &Arc<Connection>, name: LibraryItem) -> Result<Item, Problem> {
    let rest = connection.rest().await?;
    let trouble = |error| connection.problem(&error).with("field", "template");
    let only = |ids: Vec<String>, what: &str| match &ids[..] {
        [one] => Ok(one.clone()),
        [] => Err(unusable(&name, format!("names no {what} that the vCenter account can see"))),
        _ => {
            Err(unusable(&name, format!("is ambiguous, since more than one {what} has that name")))
        }
    };
    let library = only(rest.find_libraries(&name.library).await.map_err(trouble)?, "library")?;
    let id = only(
        rest.find_library_items(&library, &name.item).await.map_err(trouble)?,
        "item of that library",
    )?;
    let info = rest.library_item(&id).await.map_err(trouble)?;
    match info.kind.to_ascii_lowercase().as_str() {
        "ovf" => Ok(Item::Ovf(OvfItem { name, info })),
        "vm-template" => match rest.backing_template(&id).await.map_err(trouble)? {
            Some(template) => Ok(Item::Template(template.id)),
            None => Err(unusable(
                &name,
                "has no template in this vCenter yet. Publish it from the library that this one subscribes to",
            )),
        },
        other => Err(unusable(
            &name,
            format!("is of the type {other:?}, and not a VM template or an OVF template"),
        )),
    }
}
