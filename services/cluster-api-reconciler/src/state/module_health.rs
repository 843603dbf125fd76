//! How each cluster's anti-affinity modules stand, for the controllers that use or report them.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Key;

/// By VSphereCluster.
#[derive(Default)]
pub struct ModuleHealth(Mutex<BTreeMap<Key, Health>>);

#[derive(Default)]
struct Health {
    verified: bool,
    trouble: Option<String>,
}

impl ModuleHealth {
    /// Whether the spec's modules have been seen to exist, and no VM has missed one since.
    pub fn is_verified(&self, cluster: &Key) -> bool {
        self.0.lock().get(cluster).is_some_and(|health| health.verified)
    }

    pub fn set_verified(&self, cluster: &Key, verified: bool) {
        self.0.lock().entry(cluster.clone()).or_default().verified = verified;
    }

    pub fn trouble(&self, cluster: &Key) -> Option<String> {
        self.0.lock().get(cluster)?.trouble.clone()
    }

    pub fn set_trouble(&self, cluster: &Key, trouble: Option<String>) {
        self.0.lock().entry(cluster.clone()).or_default().trouble = trouble;
    }

    pub fn forget(&self, cluster: &Key) {
        self.0.lock().remove(cluster);
    }
}
