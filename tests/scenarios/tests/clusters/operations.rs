//! Pausing, failing over and shutting down.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{Site, eventually, kubernetes::kind, throughout};
use serde_json::json;

const LEADER_LEASE: &str = "capv-controller-manager-runtime";
const ELECTING: &[&str] = &[
    "--leader-elect=true",
    "--leader-elect-lease-duration=40s",
    "--leader-elect-renew-deadline=35s",
];
/// Many times what a reconciler that is free to act takes to do so.
const RESTRAINT: Duration = Duration::from_secs(4);

pub async fn a_paused_cluster_is_left_alone(site: &Site) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("m").await?;

    cluster.set_paused(true).await?;
    for (kind, name) in
        [(kind::VSPHERE_CLUSTER, "c"), (kind::VSPHERE_MACHINE, "m"), (kind::VSPHERE_VM, "m")]
    {
        site.kube.condition(kind, name, "Paused", "True").await?;
    }
    // Cluster API is paused too, so the deletion is put to the provider directly.
    site.kube.delete(kind::VSPHERE_MACHINE, "m").await?;
    site.kube.delete(kind::VSPHERE_VM, "m").await?;
    throughout(RESTRAINT, "the VM runs", async || {
        let state = site.vcenter.vm("m").await?.power_state;
        ensure!(state == "poweredOn", "{state}");
        Ok(())
    })
    .await?;

    cluster.set_paused(false).await?;
    site.kube.gone(kind::VSPHERE_MACHINE, "m").await?;
    assert!(site.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn one_reconciler_leads_and_the_other_takes_over(site: &Site) -> Result<()> {
    site.reconciler.restart_with(ELECTING).await?;
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    let first = leader(site).await?;
    let standby = site.another_reconciler("standby")?;
    standby.restart_with(ELECTING).await?;

    // The dead leader's Lease holds for a while yet, and the standby must honour it.
    site.reconciler.kill().await?;
    cluster.add_machine("after", json!({})).await?;
    eventually("the standby to lead", async || {
        let cloned = site.vcenter.vm("after").await.is_ok();
        let leading = leader(site).await?;
        assert!(!cloned || leading != first, "the standby acted without the Lease");
        ensure!(leading != first, "{first} still holds the Lease");
        Ok(())
    })
    .await?;

    cluster.provisioned("after").await?;
    assert_eq!(site.vcenter.calls().await?["CloneVM_Task"], 2);
    standby.stop().await
}

pub async fn both_services_shut_down_cleanly_and_resume(site: &Site) -> Result<()> {
    site.reconciler.restart_with(ELECTING).await?;
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    site.mooring(&["vm", "list"]).await?;
    assert_eq!(site.vcenter.sessions().await?, ["cluster", "gateway"]);

    site.reconciler.stop().await?;
    let lease = site.kube.get(kind::LEASE, LEADER_LEASE).await?;
    assert_eq!(lease.text("/spec/holderIdentity"), "", "a successor need not wait for the Lease");
    site.gateway.stop().await?;
    assert_eq!(site.vcenter.sessions().await?, [""; 0]);

    cluster.add_machine("after", json!({})).await?;
    site.gateway.start().await?;
    site.reconciler.start().await?;
    cluster.provisioned("after").await?;
    cluster.delete_machine("before").await?;
    assert_eq!(site.vcenter.vm_names().await?, ["after"]);
    Ok(())
}

async fn leader(site: &Site) -> Result<String> {
    let lease = site.kube.get(kind::LEASE, LEADER_LEASE).await?;
    let holder = lease.text("/spec/holderIdentity");
    ensure!(!holder.is_empty(), "nobody holds the Lease");
    Ok(holder.to_owned())
}
