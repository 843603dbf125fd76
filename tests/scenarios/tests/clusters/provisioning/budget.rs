//! What a machine costs vCenter and the management API.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind, throughout};

use crate::support::changes;

/// For creating and deleting one machine.
const WRITES: u64 = 11;
/// The five changes, a read of the template, and the two reads before a destroy.
const CALLS: u64 = 8;
/// What a machine may cost beyond those, when events reach Mooring in an unlucky order.
const SLACK: u64 = 2;
const CHANGES: [&str; 5] =
    ["CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task", "ShutdownGuest", "Destroy_Task"];
/// A wait is written only once it has lasted this long.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn a_machine_stays_within_its_budget_and_an_idle_one_is_free(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    // The first clone also reads the template's snapshot, and the cluster is being set up.
    cluster.provision("idle").await?;
    env.kube.event("idle", "Provisioned", &[]).await?;
    nothing_is_spent_on_idle_objects(env).await?;

    let (mut fewest_writes, mut fewest_calls) = (u64::MAX, u64::MAX);
    for name in ["a", "b", "c"] {
        let (before, start) = (Spent::so_far(env).await?, Instant::now());
        cluster.provision(name).await?;
        cluster.delete_machine(name).await?;
        let (after, took) = (Spent::so_far(env).await?, start.elapsed());

        let (writes, calls) = (after.writes - before.writes, after.calls - before.calls);
        let conflicts = after.conflicts - before.conflicts;
        eprintln!("machine {name}: {writes} writes, {conflicts} conflicts, {calls} vCenter calls");
        assert_eq!(changes(env).await?[before.changes..], CHANGES);
        // A slow machine has waits written, on both objects, and has tasks read: once a second at most.
        let waits = 2 * (took.as_secs() / PATIENCE.as_secs());
        let writes = writes.saturating_sub(conflicts + waits);
        // It may also need a second read of its template.
        let reads = after.task_reads - before.task_reads + u64::from(took.as_secs() >= 2);
        let calls = calls.saturating_sub(reads);
        assert!(
            writes <= WRITES + SLACK && calls <= CALLS + SLACK,
            "{writes} writes and {calls} calls"
        );
        (fewest_writes, fewest_calls) = (fewest_writes.min(writes), fewest_calls.min(calls));
    }
    assert!(
        fewest_writes <= WRITES && fewest_calls <= CALLS,
        "{fewest_writes} writes and {fewest_calls} calls"
    );
    Ok(())
}

/// Passes over objects that need nothing write nothing, even once a wait would be due.
async fn nothing_is_spent_on_idle_objects(env: &ClusterEnv) -> Result<()> {
    let spent = async || -> Result<_> {
        Ok((env.reconciler_network.writes().await?, Spent::so_far(env).await?.calls))
    };
    let before = spent().await?;
    let objects = [
        ("cluster", kind::VSPHERE_CLUSTER, "c"),
        ("machine", kind::VSPHERE_MACHINE, "idle"),
        ("vm", kind::VSPHERE_VM, "idle"),
    ];
    for (controller, kind, name) in objects {
        let earlier = passes(env, controller, "ok").await?;
        env.kube.annotate(kind, name, "nudge", Some("1")).await?;
        eventually(&format!("a pass of the {controller} controller"), async || {
            ensure!(passes(env, controller, "ok").await? > earlier, "{earlier} passes");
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

async fn passes(env: &ClusterEnv, controller: &str, outcome: &str) -> Result<u64> {
    let sample =
        format!(r#"mooring_reconciles_total{{controller="{controller}",outcome="{outcome}"}}"#);
    Ok(env.reconciler.metric(&sample).await? as u64)
}

struct Spent {
    /// To Mooring's kinds, whether or not they succeeded.
    writes: u64,
    /// Passes that met a newer version than they had read, and were repeated.
    conflicts: u64,
    /// But for the long poll, and those that register a task with it.
    calls: u64,
    changes: usize,
    /// Of tasks that the long poll was late to report.
    task_reads: u64,
}

impl Spent {
    async fn so_far(env: &ClusterEnv) -> Result<Self> {
        let mut writes = env.reconciler_network.writes().await?;
        writes.retain(|write| write.contains("/infrastructure.cluster.x-k8s.io/"));
        let mut calls = env.vcenter.requests("").await?;
        calls
            .retain(|call| !["WaitForUpdatesEx", "ModifyListView"].contains(&call.method.as_str()));
        let task_reads = calls.iter().filter(|call| call.body.contains(r#"type="Task""#)).count();
        Ok(Self {
            writes: writes.len() as u64,
            conflicts: passes(env, "machine", "stale").await? + passes(env, "vm", "stale").await?,
            calls: calls.len() as u64,
            changes: changes(env).await?.len(),
            task_reads: task_reads as u64,
        })
    }
}
