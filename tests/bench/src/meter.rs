//! Counts vCenter calls at the proxy, and writes at the API server.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::bench_env::BenchEnv;

#[derive(Clone, Debug, Serialize)]
pub struct Traffic {
    /// By method.
    calls: BTreeMap<String, u64>,
    /// By `GROUP/RESOURCE`.
    writes: BTreeMap<String, u64>,
}

impl Traffic {
    pub async fn so_far(env: &BenchEnv) -> Result<Self> {
        Ok(Self { calls: env.vcenter.calls().await?, writes: env.api.writes().await? })
    }

    /// What has been added since this was read.
    pub async fn until_now(&self, env: &BenchEnv) -> Result<Self> {
        let mut now = Self::so_far(env).await?;
        for (counts, before) in [(&mut now.calls, &self.calls), (&mut now.writes, &self.writes)] {
            counts.retain(|key, count| {
                *count -= before.get(key).unwrap_or(&0);
                *count > 0
            });
        }
        Ok(now)
    }

    pub fn calls(&self) -> f64 {
        self.calls.values().sum::<u64>() as f64
    }

    /// Those that only register a task for watching.
    pub fn task_registrations(&self) -> f64 {
        ["CreateListView", "ModifyListView"]
            .iter()
            .filter_map(|method| self.calls.get(*method))
            .sum::<u64>() as f64
    }

    pub fn writes_to_vsphere_kinds(&self) -> f64 {
        self.writes_where(|resource| resource.starts_with("infrastructure.cluster.x-k8s.io/"))
    }

    pub fn writes_but_to_leases(&self) -> f64 {
        self.writes_where(|resource| resource != "coordination.k8s.io/leases")
    }

    fn writes_where(&self, chosen: impl Fn(&str) -> bool) -> f64 {
        let counts = self.writes.iter().filter(|(resource, _)| chosen(resource));
        counts.map(|(_, count)| count).sum::<u64>() as f64
    }
}
