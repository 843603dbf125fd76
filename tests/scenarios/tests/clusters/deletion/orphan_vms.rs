//! VMs that carry the mark, and seem to have no object.

use anyhow::Result;
use mooring_lab::{
    Site,
    kubernetes::{Cut, kind},
};

use crate::support::{
    backup::{self, Backup},
    changes, located, provision_all,
};

pub async fn a_vm_with_no_object_is_reported_and_no_other_is(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    provision_all(&cluster, &["kept", "stripped"]).await?;
    let changes_before = changes(site).await?;

    // Someone strips a machine's finalizers while the provider is down.
    site.reconciler.stop().await?;
    for kind in [kind::VSPHERE_VM, kind::VSPHERE_MACHINE, kind::MACHINE] {
        backup::force_out(site, kind, "stripped").await?;
    }

    // It starts again with no way to the management API, and waits for that.
    site.reconciler_network.cut(Cut::Everyone).await?;
    site.reconciler.start().await?;
    site.reconciler.shows("mooring_leader", 1).await?;
    site.reconciler_network.heal().await?;

    let report = site.kube.event("c", "OrphanVM", &["stripped"]).await?;
    site.reconciler.shows("mooring_orphan_vms", 1).await?;
    assert!(report.contains("left alone") && report.contains("mooring orphans"), "{report}");

    // It outlives the cluster, too.
    assert_eq!(changes(site).await?, changes_before);
    cluster.delete().await?;
    assert_eq!(site.vcenter.vm_names().await?, ["stripped"]);
    assert_eq!(site.kube.events("c", "OrphanVM").await?, [report]);
    Ok(())
}

pub async fn an_empty_management_api_costs_no_vm(site: &Site) -> Result<()> {
    site.bare_cluster("c").create().await?.provision("m").await?;
    let changes_before = changes(site).await?;
    let backup = Backup::take(site).await?;
    backup::lose_the_management_cluster(site).await?;
    site.reconciler.start().await?;

    // Only a new cluster's credentials let it see the VM at all, and then it only reports.
    site.bare_cluster("fresh").create().await?;
    site.kube.event("fresh", "OrphanVM", &["The VM m "]).await?;
    site.reconciler.shows("mooring_orphan_vms", 1).await?;

    backup.restore_mended(site).await?;
    located(site, "m").await?;
    site.reconciler.shows("mooring_orphan_vms", 0).await?;
    assert_eq!(changes(site).await?, changes_before);
    Ok(())
}
