//! The record of something that a deletion left in vCenter, or could not show to be gone.
//!
//! Each is a ConfigMap in Mooring's own namespace, so it outlives the cluster and its namespace.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::Display;
use uuid::Uuid;

use crate::{stored::annotations::OWED_PREFIX, v1beta2::VSphereCluster};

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
    /// A VM on a host that vCenter cannot reach. It is destroyed when it can be.
    OwedVm,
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
    /// Set for an owed VM.
    pub debt: Option<Debt>,
}

/// What the destruction of an owed VM needs, once its objects have gone.
///
/// The VSphereCluster has a copy of the record in an annotation, which a move takes along.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Debt {
    pub host: String,
    pub host_reference: String,
    /// By which a gateway that did not see the VM go finds the task that destroyed it.
    pub reference: String,
    /// The management cluster that was the VM's keeper.
    pub installation: String,
    /// That of its zone, if that is another vCenter than its cluster's.
    pub server: Option<String>,
    pub own_disks: Vec<i32>,
    pub own_disk_uuids: BTreeMap<i32, String>,
    /// Set if the credentials outlast the cluster. The annotation never has it.
    pub login: Option<SharedLogin>,
    /// Whether it came with a moved or restored cluster, which is not yet known to have succeeded its original.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub brought: bool,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SharedLogin {
    pub server: String,
    /// Unset for the default credentials.
    pub identity: Option<String>,
    pub thumbprints: Vec<String>,
    pub ca_bundle: String,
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

/// The owed VMs that a VSphereCluster lists. A copy in another namespace has none.
pub fn owed_by(cluster: &VSphereCluster) -> impl Iterator<Item = Left> {
    let listed = cluster.annotations().iter().filter(|(key, _)| key.starts_with(OWED_PREFIX));
    listed.filter_map(|(key, json)| {
        let mut left: Left = serde_json::from_str(json).ok()?;
        // Whoever writes a cluster has no say in where a shared password goes.
        left.debt.as_mut()?.login = None;
        let is_its_own = left.kind == Kind::OwedVm
            && Some(&left.namespace) == cluster.metadata.namespace.as_ref();
        (is_its_own && *key == left.annotation_key()).then_some(left)
    })
}

impl Left {
    pub fn annotation_key(&self) -> String {
        format!("{OWED_PREFIX}{}", self.id)
    }

    pub fn to_annotation(&self) -> String {
        let debt = self.debt.clone().map(|debt| Debt { login: None, ..debt });
        serde_json::to_string(&Self { debt, ..self.clone() }).expect("a record is plain data")
    }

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
