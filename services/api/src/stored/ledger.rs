//! What has been done to a cluster, and what is owed to it, kept on its VSphereCluster.
//!
//! Each entry is an annotation of its own, so that many writers can add entries
//! at once without conflicts.

use jiff::Timestamp;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};
use uuid::Uuid;

use super::annotations::LEDGER_PREFIX;
use crate::v1beta2::VSphereCluster;

pub const MAX_ENTRIES_OF_A_KIND: usize = 250;
/// The key, the time and the vCenter.
const ENTRY_BYTES: usize = 190;
/// With the longest name that Kubernetes allows.
const MAX_ENTRY_BYTES: usize = ENTRY_BYTES + 253;
/// In the year 3000, so that a deadline can be added to any entry's time.
const LATEST: Timestamp = Timestamp::constant(32_503_680_000, 0);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, EnumString, VariantArray)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// The VM is gone, and its Node must follow.
    OwedNode,
    /// The VM was let go as missing. Its Node follows once it shows no sign of life.
    DoubtedNode,
    /// The VM was missing, or its Machine a ghost; or this names a dead host. It counts towards the brake for an hour.
    Loss,
    /// A health check had the VM restarted or replaced. It counts towards the brake for an hour.
    Remediated,
    /// The Machine was let go undrained, and its successor is not ready yet.
    Released,
    /// The VM was restarted during the current outage of the workload API.
    Restarted,
    /// The VM was abandoned, and may still exist. It stays until a person removes it.
    Abandoned,
    /// A health check was asked to replace the Machine, and has only so long to do it.
    Requested,
    /// The VM was the first of a control plane that never came up, and was replaced.
    FalseStart,
    /// The Machine was deleted for its host's maintenance or for drift, and its successor is not ready yet.
    Evacuated,
    /// The Machine was replaced for drift. For eight days, a later Machine that drifts needs a person.
    Drifted,
}

impl Kind {
    /// The size of the whole ledger past which no such entry is added. An object's annotations may take
    /// 256 KiB, and the kinds that hold a repair back get the last of that.
    fn ceiling(self) -> usize {
        match self {
            Self::OwedNode | Self::DoubtedNode => 96 << 10,
            Self::Loss | Self::Requested | Self::Abandoned => 160 << 10,
            Self::Remediated | Self::Released | Self::Drifted => 200 << 10,
            Self::Restarted | Self::FalseStart | Self::Evacuated => 208 << 10,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Entry {
    pub kind: Kind,
    /// The VM's BIOS UUID or, if that was never learnt, its instance UUID.
    pub vm: Uuid,
    /// The Machine's name, or the Node's if it has no Machine.
    pub name: String,
    pub time: Timestamp,
    /// The VM's vCenter, if that is not the cluster's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vcenter: Option<Uuid>,
}

#[derive(Serialize, Deserialize)]
struct Value {
    name: String,
    time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    vcenter: Option<Uuid>,
}

impl Entry {
    pub fn key(&self) -> String {
        format!("{LEDGER_PREFIX}{}.{}", self.kind, self.vm)
    }

    pub fn value(&self) -> String {
        let time = crate::status::conditions::whole_seconds(self.time).0;
        serde_json::to_string(&Value { name: self.name.clone(), time, vcenter: self.vcenter })
            .expect("plain data")
    }

    fn parse(key: &str, value: &str) -> Option<Self> {
        let (slug, vm) = key.strip_prefix(LEDGER_PREFIX)?.split_once('.')?;
        let kind = slug.parse().ok()?;
        let Value { name, time, vcenter } = serde_json::from_str(value).ok()?;
        Some(Self { kind, vm: vm.parse().ok()?, name, time: time.min(LATEST), vcenter })
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger(Vec<Entry>);

impl Ledger {
    pub fn of(cluster: &VSphereCluster) -> Self {
        Self(
            cluster
                .annotations()
                .iter()
                .filter_map(|(key, value)| Entry::parse(key, value))
                .collect(),
        )
    }

    pub fn all(&self) -> &[Entry] {
        &self.0
    }

    pub fn entries(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.kind == kind)
    }

    pub fn owed_nodes(&self) -> impl Iterator<Item = &Entry> {
        self.entries(Kind::OwedNode).chain(self.entries(Kind::DoubtedNode))
    }

    pub fn get(&self, kind: Kind, vm: Uuid) -> Option<&Entry> {
        self.entries(kind).find(|entry| entry.vm == vm)
    }

    /// Whether such an entry is not there yet, and there is room for it.
    pub fn can_add(&self, kind: Kind, vm: Uuid) -> bool {
        self.get(kind, vm).is_none() && self.room_for(kind) > 0
    }

    /// How many more entries of a kind fit.
    pub fn room_for(&self, kind: Kind) -> usize {
        let bytes: usize = self.0.iter().map(|entry| ENTRY_BYTES + entry.name.len()).sum();
        let by_size = kind.ceiling().saturating_sub(bytes) / MAX_ENTRY_BYTES;
        by_size.min(MAX_ENTRIES_OF_A_KIND.saturating_sub(self.entries(kind).count()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::annotations;

    fn entry(kind: Kind, number: u128) -> Entry {
        let time = "2026-01-02T03:04:05Z".parse().unwrap();
        Entry { kind, vm: Uuid::from_u128(number), name: "web-1".into(), time, vcenter: None }
    }

    #[test]
    fn the_stored_form_is_stable() {
        let entry = entry(Kind::OwedNode, 1);
        assert_eq!(
            entry.key(),
            "mooring.infrastructure.cluster.x-k8s.io/ledger.owed-node.00000000-0000-0000-0000-000000000001"
        );
        assert_eq!(entry.value(), r#"{"name":"web-1","time":"2026-01-02T03:04:05Z"}"#);
    }

    #[test]
    fn every_kind_reads_back_under_a_legal_key() {
        for &kind in Kind::VARIANTS {
            let (entry, mut cluster) = (entry(kind, 7), VSphereCluster::default());
            annotations::set(&mut cluster, &entry.key(), entry.value());
            assert!(entry.key().split_once('/').unwrap().1.len() <= 63);
            assert_eq!(Ledger::of(&cluster).get(kind, entry.vm), Some(&entry));
            assert!(!Ledger::of(&cluster).can_add(kind, entry.vm));
        }
    }

    #[test]
    fn all_kinds_together_leave_room_for_other_annotations() {
        let (mut ledger, mut bytes) = (Ledger::default(), 0);
        for &kind in Kind::VARIANTS {
            for number in 0..ledger.room_for(kind) {
                let entry = Entry {
                    name: "n".repeat(253),
                    vm: Uuid::from_u128(number as u128),
                    vcenter: Some(Uuid::nil()),
                    ..entry(kind, 0)
                };
                bytes += entry.key().len() + entry.value().len();
                ledger.0.push(entry);
            }
        }
        assert!((200 << 10..=208 << 10).contains(&bytes), "{bytes}");
        assert!(ledger.entries(Kind::Restarted).count() > 10);
    }
}
