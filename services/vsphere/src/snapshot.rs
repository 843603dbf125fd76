//! A VM's snapshots.

use crate::{Element, ObjectRef, unescape_name};

/// One snapshot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub reference: ObjectRef,
    pub name: String,
    /// Its ancestors' names and its own, joined by `/`.
    pub path: String,
    pub created: Option<jiff::Timestamp>,
}

/// A VM's `snapshot` property, flattened.
#[derive(Debug, Clone, Default)]
pub struct Snapshots {
    pub current: Option<ObjectRef>,
    /// Parents before their children.
    pub all: Vec<Snapshot>,
}

impl From<&Element> for Snapshots {
    fn from(info: &Element) -> Self {
        let mut all = Vec::new();
        for root in info.children_named("rootSnapshotList") {
            flatten(root, "", &mut all);
        }
        Self { current: info.reference_at("currentSnapshot"), all }
    }
}

fn flatten(tree: &Element, prefix: &str, all: &mut Vec<Snapshot>) {
    let name = unescape_name(tree.text_at("name").unwrap_or_default());
    let path = format!("{prefix}{name}");
    let prefix = format!("{path}/");
    let created = tree.value_at("createTime");
    all.extend(tree.reference_at("snapshot").map(|reference| Snapshot {
        reference,
        name,
        path,
        created,
    }));
    for child in tree.children_named("childSnapshotList") {
        flatten(child, &prefix, all);
    }
}
