//! What the leading reconciler says of itself on its Lease, for its rivals and for `mooring doctor`.

use k8s_openapi::api::coordination::v1::Lease;
use serde::{Deserialize, Serialize};

use super::annotations;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Leader {
    /// Its identity. CAPV shares the Lease, and would leave the rest as it finds it.
    pub holder: String,
    /// Its `--namespace` and `--watch-filter`, or empty.
    pub namespace: String,
    pub watch_filter: String,
    /// Whether it runs outside the cluster, and so yields to a reconciler inside.
    pub is_outside: bool,
    /// The kinds that it cannot list or watch.
    pub stale_caches: Vec<String>,
}

impl Leader {
    /// `None` if the Lease's holder has not described itself.
    pub fn of(lease: &Lease) -> Option<Self> {
        let leader: Self =
            serde_json::from_str(annotations::get(lease, annotations::LEADER)?).ok()?;
        (lease.spec.as_ref()?.holder_identity.as_ref() == Some(&leader.holder)).then_some(leader)
    }

    pub fn store(&self, lease: &mut Lease) {
        annotations::set(lease, annotations::LEADER, serde_json::json!(self).to_string());
    }
}
