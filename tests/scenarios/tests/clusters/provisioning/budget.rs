//! What a machine costs vCenter and the management API.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mooring_lab::{Site, eventually, kubernetes::kind, throughout};

use crate::support::changes;

/// For creating and deleting one machine.
const WRITES: u64 = 16;
const CALLS: u64 = 12;
const CHANGES: [&str; 5] =
    ["CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task", "ShutdownGuest", "Destroy_Task"];
/// A wait is written only once it has lasted this long.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn a_machine_stays_within_its_budget_and_an_idle_one_is_free(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    // The first clone also reads the template's snapshot, and the cluster is being set up.
    cluster.provision("idle").await?;
    site.kube.event("idle", "Provisioned", &[]).await?;
    nothing_is_spent_on_idle_objects(site).await?;

    for name in ["a", "b", "c"] {
        let (before, start) = (Spent::so_far(site).await?, Instant::now());
        cluster.provision(name).await?;
        cluster.delete_machine(name).await?;
        let (after, took) = (Spent::so_far(site).await?, start.elapsed());

        let (writes, calls) = (after.writes - before.writes, after.calls - before.calls);
        let conflicts = after.conflicts - before.conflicts;
        eprintln!("machine {name}: {writes} writes, {conflicts} conflicts, {calls} vCenter calls");
        assert_eq!(changes(site).await?[before.changes..], CHANGES);
        // A slow machine has waits written, on both objects, and has tasks read: once a second at most.
        let waits = 2 * (took.as_secs() / PATIENCE.as_secs());
        assert!(writes <= WRITES + conflicts + waits, "{writes} writes in {took:?}");
        assert!(calls <= CALLS + after.task_reads - before.task_reads, "{calls} calls");
    }
    Ok(())
}

/// Passes over objects that need nothing write nothing, even once a wait would be due.
async fn nothing_is_spent_on_idle_objects(site: &Site) -> Result<()> {
    let spent = async || -> Result<_> {
        Ok((site.reconciler_network.writes().await?, Spent::so_far(site).await?.calls))
    };
    let before = spent().await?;
    let objects = [
        ("cluster", kind::VSPHERE_CLUSTER, "c"),
        ("machine", kind::VSPHERE_MACHINE, "idle"),
        ("vm", kind::VSPHERE_VM, "idle"),
    ];
    for (controller, kind, name) in objects {
        let earlier = passes(site, controller, "ok").await?;
        site.kube.annotate(kind, name, "nudge", Some("1")).await?;
        eventually(&format!("a pass of the {controller} controller"), async || {
            ensure!(passes(site, controller, "ok").await? > earlier, "{earlier} passes");
            Ok(())
        })
        .await?;
    }
    throughout(PATIENCE + Duration::from_secs(1), "nothing is spent", async || {
        let now = spent().await?;
        ensure!(now == before, "{now:#?} after {before:#?}");
        Ok(())
    })
    .await
}

async fn passes(site: &Site, controller: &str, outcome: &str) -> Result<u64> {
    let sample =
        format!(r#"mooring_reconciles_total{{controller="{controller}",outcome="{outcome}"}}"#);
    Ok(site.reconciler.metric(&sample).await? as u64)
}

struct Spent {
    /// To Mooring's kinds, whether or not they succeeded.
    writes: u64,
    /// Passes that met a newer version than they had read, and were repeated.
    conflicts: u64,
    /// But for the long poll, which is the connection's and not a machine's.
    calls: u64,
    changes: usize,
    /// Of tasks that the long poll was late to report.
    task_reads: u64,
}

impl Spent {
    async fn so_far(site: &Site) -> Result<Self> {
        let mut writes = site.reconciler_network.writes().await?;
        writes.retain(|write| write.contains("/infrastructure.cluster.x-k8s.io/"));
        let mut calls = site.vcenter.requests("").await?;
        calls.retain(|call| call.method != "WaitForUpdatesEx");
        let task_reads = calls.iter().filter(|call| call.body.contains(r#"type="Task""#)).count();
        Ok(Self {
            writes: writes.len() as u64,
            conflicts: passes(site, "machine", "stale").await?
                + passes(site, "vm", "stale").await?,
            calls: calls.len() as u64,
            changes: changes(site).await?.len(),
            task_reads: task_reads as u64,
        })
    }
}
