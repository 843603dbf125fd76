//! The record of something that a deletion left in vCenter, or could not show to be gone.
//!
//! Each is a ConfigMap in Mooring's own namespace, so it outlives the cluster and its namespace.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::Display;
use uuid::Uuid;

/// Its value is the [`Kind`].
pub const LABEL: &str = "mooring.infrastructure.cluster.x-k8s.io/left";
const DATA_KEY: &str = "record";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// A VM that was not destroyed.
    Vm,
    /// A VM that could not be found, and that nobody was seen to destroy.
    MissingVm,
    /// Disks that were detached before their VM was destroyed.
    Disks,
    /// An address that went back to its pool while its VM may still have had it.
    Address,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Left {
    pub kind: Kind,
    pub time: Timestamp,
    pub why: String,
    pub namespace: String,
    pub cluster: String,
    /// The VM's name, or for an address that of its IPAddressClaim.
    pub name: String,
    /// The VM's instance UUID or, if that was never learnt, its BIOS UUID. For an address, the
    /// uid of its claim.
    pub id: Uuid,
    pub bios_uuid: Option<Uuid>,
    pub vcenter: Option<String>,
    /// The files of the disks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

/// A record with no contents, by which one is deleted. The same thing always has the same name.
pub fn named(kind: Kind, id: Uuid, own_namespace: &str) -> ConfigMap {
    let metadata = ObjectMeta {
        name: Some(format!("left-{kind}-{id}")),
        namespace: Some(own_namespace.to_owned()),
        labels: Some([(LABEL.to_owned(), kind.to_string())].into()),
        ..ObjectMeta::default()
    };
    ConfigMap { metadata, ..ConfigMap::default() }
}

impl Left {
    pub fn to_config_map(&self, own_namespace: &str) -> ConfigMap {
        let json = serde_json::to_string_pretty(self).expect("a record is plain data");
        let data = Some([(DATA_KEY.to_owned(), json)].into());
        ConfigMap { data, ..named(self.kind, self.id, own_namespace) }
    }

    pub fn of(stored: &ConfigMap) -> serde_json::Result<Self> {
        let json = stored.data.as_ref().and_then(|data| data.get(DATA_KEY));
        serde_json::from_str(json.map_or("", String::as_str))
    }
}
