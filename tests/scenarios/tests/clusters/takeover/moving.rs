//! `clusterctl move` itself, to a second management cluster with its own reconciler and gateway.

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    Site, Stage, eventually,
    kubernetes::kind,
    vcenter::{Fault, FaultKind},
};
use serde_json::{Value, json};

const CLONING: (&str, &str) = ("VirtualMachineProvisioned", "WaitingForClone");

pub async fn clusterctl_move_keeps_every_vm_and_address(site: &Site) -> Result<()> {
    let (cluster, target) =
        tokio::try_join!(site.cluster("c").workers(1).create(), site.second_site())?;
    cluster.running(1, 1).await?;
    let settled = site.kube.names(kind::MACHINE).await?;
    let (identities_before, vms) = (identities(site, &settled).await?, site.vcenter.vms().await?);

    let slow = site.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.scale_workers(2).await?;
    site.vcenter.struck(slow).await?;
    let late = cluster.workers().await?.into_iter().find(|worker| !settled.contains(worker));
    let late = late.context("no new worker")?;
    let changes = site.vcenter.changes().await?;

    // clusterctl refuses a Machine with no Node, so this does what a person in a hurry would.
    // No status is moved, so the target never sees it.
    let refusal = site.move_to(&target).await.err().map(|error| error.to_string());
    ensure!(
        refusal.as_ref().is_some_and(|why| why.contains("provisioning the node")),
        "{refusal:?}"
    );
    let pretence = json!({"status": {"nodeRef": {"name": late}}});
    site.kube.patch(kind::MACHINE, &format!("{late}/status"), pretence).await?;
    site.move_to(&target).await?;
    for kind in kind::OF_A_CLUSTER {
        assert_eq!(site.kube.names(kind).await?, [""; 0], "{kind}");
    }

    let cluster = cluster.at(&target);
    let story = async {
        eventually("the machines to be as they were", async || {
            let now = identities(&target, &settled).await?;
            ensure!(now == identities_before, "{now:?}");
            Ok(())
        })
        .await?;
        target.kube.reason(kind::VSPHERE_VM, &late, CLONING, &[]).await?;
        assert_eq!(site.vcenter.changes().await?, changes);
        assert_eq!(site.vcenter.vms().await?, vms);

        site.vcenter.clear(slow).await?;
        cluster.running(1, 2).await?;
        let late = site.vcenter.vm(&late).await?.reference;
        let start = ["ReconfigVM_Task", "PowerOnVM_Task"].map(|call| (call.into(), late.clone()));
        assert_eq!(site.vcenter.changes().await?[changes.len()..], start);

        cluster.delete().await?;
        target.nothing_left().await
    };
    let outcome = target.unless_broken(story).await;
    let finished = target.finish(outcome.is_ok()).await;
    outcome.and(finished)
}

/// The provider id and addresses that Cluster API has for each of these Machines.
async fn identities(site: &Site, machines: &[String]) -> Result<Vec<Value>> {
    let mut all = vec![];
    for name in machines {
        let machine = site.kube.get(kind::MACHINE, name).await?;
        all.push(json!([machine["spec"]["providerID"], machine["status"]["addresses"]]));
    }
    Ok(all)
}
