//! What a soak has done and found so far.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::Duration,
};

use anyhow::Result;

use super::survey::Findings;
use crate::{ClusterEnv, service::Usage};

#[derive(Default)]
pub struct Report {
    pub(super) faults: BTreeMap<&'static str, usize>,
    /// How many Machines Mooring deleted.
    pub(super) replaced: usize,
    pub(super) findings: Findings,
    pub(super) wrongly_destroyed: BTreeSet<String>,
    recoveries: Vec<Duration>,
    /// Of the gateway and the reconciler: before the first fault, and after each round.
    usage: Vec<[Usage; 2]>,
}

impl Report {
    pub(super) fn fault_count(&self) -> usize {
        self.faults.values().sum()
    }

    pub(super) fn measure(&mut self, env: &ClusterEnv) -> Result<()> {
        self.usage.push([env.gateway.usage()?, env.reconciler.usage()?]);
        Ok(())
    }

    pub(super) fn end_round(&mut self, env: &ClusterEnv, recovery: Duration) -> Result<()> {
        self.recoveries.push(recovery);
        self.measure(env)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Faults                        {}", self.fault_count())?;
        for (fault, count) in &self.faults {
            writeln!(f, "  {fault:<28}{count}")?;
        }
        writeln!(f, "Rounds completed              {}", self.recoveries.len())?;
        writeln!(
            f,
            "Longest recovery              {} s",
            self.recoveries.iter().max().map_or(0, Duration::as_secs)
        )?;
        writeln!(f, "Machines replaced by Mooring  {}", self.replaced)?;
        for (what, found) in [
            ("Stuck objects", &self.findings.stuck),
            ("Leaked VMs", &self.findings.leaked_vms),
            ("Leaked Nodes", &self.findings.leaked_nodes),
            ("Leaked sessions", &self.findings.leaked_sessions),
            ("Wrongly destroyed VMs", &self.wrongly_destroyed.iter().cloned().collect()),
        ] {
            writeln!(f, "{what:<30}{}", found.len())?;
            found.iter().try_for_each(|finding| writeln!(f, "  {finding}"))?;
        }
        let (Some(first), Some(last)) = (self.usage.first(), self.usage.last()) else {
            return Ok(());
        };
        for (n, service) in ["Gateway", "Reconciler"].into_iter().enumerate() {
            let halfway = &self.usage[self.usage.len() / 2];
            writeln!(f, "{service:<14}at the start    {}", first[n])?;
            writeln!(f, "{:<14}halfway         {}", "", halfway[n])?;
            writeln!(f, "{:<14}at the end      {}", "", last[n])?;
        }
        Ok(())
    }
}
