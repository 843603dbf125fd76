//! The soak's checks: what is left over after a round, and what was destroyed during it.

use std::{cell::RefCell, collections::BTreeSet, convert::Infallible, time::Duration};

use anyhow::Result;

use super::Report;
use crate::{
    Cluster, ClusterEnv,
    kubernetes::{Object, kind},
    vcenter::CLUSTER_USER,
};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Findings {
    pub stuck: Vec<String>,
    pub leaked_vms: Vec<String>,
    pub leaked_nodes: Vec<String>,
    pub leaked_sessions: Vec<String>,
}

/// Finds all that differs from clusters at rest with so many workers each.
pub(super) async fn take(
    env: &ClusterEnv,
    clusters: &[Cluster<'_>],
    workers: &[usize],
) -> Result<Findings> {
    let mut found = Findings::default();
    let machines = env.kube.list(kind::MACHINE).await?;
    let unclaimed = |name: &String| machines.iter().all(|machine| machine.name() != name);
    let vms = env.vcenter.vm_names().await?;
    let mut nodes = Vec::new();

    for (cluster, wanted) in clusters.iter().zip(workers) {
        let count = machines
            .iter()
            .filter(|machine| machine.text("/spec/clusterName") == cluster.name)
            .count();
        if count != 1 + wanted {
            found.stuck.push(format!(
                "Cluster {} has {count} Machines, not {}",
                cluster.name,
                1 + wanted
            ));
        }
        nodes.extend(cluster.workload()?.kube.names(kind::NODE).await?);
    }
    for machine in &machines {
        found.stuck.extend(unrest(machine, "Ready").map(|why| format!("Machine {why}")));
        for (part, names) in [("VM", &vms), ("Node", &nodes)] {
            if !names.iter().any(|name| name == machine.name()) {
                found.stuck.push(format!("Machine {} has no {part}", machine.name()));
            }
        }
    }
    for kind in [kind::VSPHERE_MACHINE, kind::VSPHERE_VM] {
        for object in env.kube.list(kind).await? {
            let orphaned = unclaimed(&object.name().to_owned())
                .then(|| format!("{} has no Machine", object.name()));
            found
                .stuck
                .extend(orphaned.or(unrest(&object, "Ready")).map(|why| format!("{kind} {why}")));
        }
    }
    for cluster in env.kube.list(kind::VSPHERE_CLUSTER).await? {
        let conditions = ["Ready", "VCenterAvailable", "WorkloadAPIReachable"];
        let unrest = conditions.iter().find_map(|condition| unrest(&cluster, condition));
        found.stuck.extend(unrest.map(|why| format!("VSphereCluster {why}")));
    }
    found.leaked_vms = vms.into_iter().filter(unclaimed).collect();
    found.leaked_nodes = nodes.into_iter().filter(unclaimed).collect();

    // The clusters have equal Secrets, and so share one session.
    let sessions =
        env.vcenter.sessions().await?.into_iter().filter(|user| user == CLUSTER_USER.name);
    found.leaked_sessions = sessions.skip(clusters.len().min(1)).collect();
    Ok(found)
}

fn unrest(object: &Object, condition: &str) -> Option<String> {
    if object.is_deleting() {
        return Some(format!(
            "{} is deleting: {:?}",
            object.name(),
            object.has("Deleting", "True").ok()
        ));
    }
    object.has(condition, "True").err().map(|why| why.to_string())
}

/// Tells the VMs that had to go from those that should have been left alone.
pub(super) struct Witness<'a> {
    env: &'a ClusterEnv,
    report: &'a RefCell<Report>,
    /// The machines whose VM or VSphereMachine the soak itself took away.
    doomed: RefCell<BTreeSet<String>>,
    /// The machines that have ever had a VM. A MachineSet can make a ghost of one that has none yet.
    had_vm: RefCell<BTreeSet<String>>,
}

impl<'a> Witness<'a> {
    pub fn new(env: &'a ClusterEnv, report: &'a RefCell<Report>) -> Self {
        Self { env, report, doomed: RefCell::default(), had_vm: RefCell::default() }
    }

    pub fn doom(&self, machine: &str) {
        self.doomed.borrow_mut().insert(machine.to_owned());
    }

    pub fn is_doomed(&self, machine: &str) -> bool {
        self.doomed.borrow().contains(machine)
    }

    /// Whether a Machine exists, and nobody has asked for its deletion.
    pub async fn is_wanted(&self, name: &str) -> Result<bool> {
        let machines = self.env.kube.list(kind::MACHINE).await?;
        Ok(machines.iter().any(|machine| machine.name() == name && !machine.is_deleting()))
    }

    /// Catches a VM that goes while its Machine is wanted.
    pub async fn watch(&self) -> Result<Infallible> {
        let mut before: Vec<String> = Vec::new();
        loop {
            let now = self.env.vcenter.vm_names().await?;
            for gone in before.iter().filter(|name| !now.contains(name) && !self.is_doomed(name)) {
                if self.is_wanted(gone).await? {
                    self.report.borrow_mut().wrongly_destroyed.insert(gone.clone());
                }
            }
            self.had_vm.borrow_mut().extend(now.iter().cloned());
            before = now;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Catches a VM that goes because Mooring deleted a Machine that had lost nothing.
    pub async fn review_deletions(&self) -> Result<()> {
        let writes = self.env.reconciler_network.writes().await?;
        let deletions = writes.iter().filter(|write| write.starts_with("DELETE "));
        let deleted: BTreeSet<_> =
            deletions.filter_map(|write| Some(write.split_once("/machines/")?.1)).collect();
        let mut report = self.report.borrow_mut();
        report.replaced = deleted.len();
        let lost_a_vm = |name: &&str| self.had_vm.borrow().contains(*name) && !self.is_doomed(name);
        report.wrongly_destroyed.extend(deleted.into_iter().filter(lost_a_vm).map(String::from));
        Ok(())
    }
}
