//! VMs that carry the mark, and seem to have no object.

use anyhow::Result;
use mooring_lab::{
    ClusterEnv,
    kubernetes::{Cut, kind},
};

use crate::support::{
    backup::{self, Backup},
    changes, located, provision_all,
};

pub async fn a_vm_with_no_object_is_reported_and_no_other_is(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    provision_all(&cluster, &["kept", "stripped"]).await?;
    let changes_before = changes(env).await?;

    // Someone strips a machine's finalizers while the provider is down.
    env.reconciler.stop().await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE, kind::MACHINE] {
        backup::force_out(env, kind, "stripped").await?;
    }

    // It starts again with no way to the management API, and waits for that.
    env.reconciler_network.cut(Cut::Everyone).await?;
    env.reconciler.start().await?;
    env.reconciler.shows("mooring_leader", 1).await?;
    env.reconciler_network.heal().await?;

    let report = env.kube.event("c", "OrphanVM", &["stripped"]).await?;
    env.reconciler.shows("mooring_orphan_vms", 1).await?;
    assert!(report.contains("left alone") && report.contains("mooring orphans"), "{report}");

    // It outlives the cluster, too.
    assert_eq!(changes(env).await?, changes_before);
    cluster.delete().await?;
    assert_eq!(env.vcenter.vm_names().await?, ["stripped"]);
    assert_eq!(env.kube.events("c", "OrphanVM").await?, [report]);
    Ok(())
}

pub async fn an_empty_management_api_costs_no_vm(env: &ClusterEnv) -> Result<()> {
    env.bare_cluster("c").create().await?.provision("m").await?;
    let changes_before = changes(env).await?;
    let backup = Backup::take(env).await?;
    backup::lose_the_management_cluster(env).await?;
    env.reconciler.start().await?;

    // Only a new cluster's credentials let it see the VM at all, and then it only reports.
    env.bare_cluster("fresh").create().await?;
    env.kube.event("fresh", "OrphanVM", &["The VM m "]).await?;
    env.reconciler.shows("mooring_orphan_vms", 1).await?;

    backup.restore_mended(env).await?;
    located(env, "m").await?;
    env.reconciler.shows("mooring_orphan_vms", 0).await?;
    assert_eq!(changes(env).await?, changes_before);
    Ok(())
}
