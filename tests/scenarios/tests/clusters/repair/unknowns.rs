//! vCenter cannot say what has become of a VM, and nothing is guessed.

use anyhow::Result;
use mooring_lab::{
    Site,
    kubernetes::kind,
    vcenter::{Fault, FaultKind, Place},
};
use serde_json::json;

use crate::support::{HASTY, OURS, calls_of, changes, govc, located, provision_all, unlocated};

const OTHER_VCENTER: &str = "0e7f1c52-6c3b-4f0a-9d55-2b8a4c1d7e90";

pub async fn an_outage_or_a_lost_permission_removes_nothing(site: &Site) -> Result<()> {
    site.gateway.restart_with(&["--login-retry-interval=1s"]).await?;
    site.reconciler.restart_with(&HASTY).await?;
    let cluster = site.bare_cluster("c").create().await?;
    let names = ["serving", "leaving"];
    provision_all(&cluster, &names).await?;
    let changes_before = changes(site).await?;
    // One machine stays ready, and the other's deletion waits.
    let nothing_is_concluded = async |reason: &str, cause: &str| -> Result<()> {
        unlocated(site, "serving", reason).await?;
        site.kube.get(kind::VSPHERE_VM, "serving").await?.has("Ready", "True")?;
        site.kube.complaint(kind::VSPHERE_VM, "leaving", "Ready", &[cause]).await.map(drop)
    };

    // Their datastore is down.
    for name in names {
        site.vcenter.inject(Fault::hide(name, &[Place::Searches])).await?;
        set_connection_state(site, name, "inaccessible").await?;
    }
    unlocated(site, "leaving", "Inaccessible").await?;
    site.kube.delete(kind::MACHINE, "leaving").await?;
    nothing_is_concluded("Inaccessible", "inaccessible").await?;

    // The account may no longer read their folder.
    site.vcenter.inject(Fault::no_permission("System.Read").on("RetrievePropertiesEx")).await?;
    for name in names {
        site.vcenter.inject(Fault::hide(name, &[])).await?;
        set_connection_state(site, name, "connected").await?;
    }
    nothing_is_concluded("NotVisible", "System.Read").await?;

    // It cannot even log in.
    let refused = site.vcenter.inject(Fault::soap("InvalidLogin").on("Login")).await?;
    site.vcenter.end_sessions().await?;
    site.vcenter.struck(refused).await?;
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["password"]).await?;
    site.kube.complaint(kind::VSPHERE_VM, "leaving", "Ready", &["not available"]).await?;
    site.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;
    site.kube.get(kind::VSPHERE_VM, "serving").await?.has("Ready", "True")?;
    assert_eq!(changes(site).await?, changes_before);

    site.vcenter.clear_all().await?;
    site.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    located(site, "serving").await?;
    site.kube.gone(kind::MACHINE, "leaving").await?;
    assert_eq!(site.vcenter.vm_names().await?, ["serving"]);
    Ok(())
}

pub async fn another_vcenter_is_trusted_only_when_a_person_says_so(site: &Site) -> Result<()> {
    site.reconciler.restart_with(&HASTY).await?;
    let cluster = site.bare_cluster("c").create().await?;
    provision_all(&cluster, &["migrated", "left-behind"]).await?;
    let changes_before = changes(site).await?;

    // The same name and password now lead to a vCenter that has only one of the VMs.
    let down = site.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    site.vcenter.inject(Fault::instance_uuid(OTHER_VCENTER)).await?;
    site.vcenter.inject(Fault::hide("left-behind", &[])).await?;
    site.vcenter.clear(down).await?;
    let words = [OTHER_VCENTER, &site.vcenter.instance_uuid, &format!("{OURS}/vcenter")];
    site.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &words).await?;

    cluster.add_machine("new", json!({})).await?;
    site.kube.delete(kind::MACHINE, "left-behind").await?;
    for name in ["new", "left-behind"] {
        site.kube.complaint(kind::VSPHERE_VM, name, "Ready", &[OTHER_VCENTER]).await?;
    }
    assert_eq!(changes(site).await?, changes_before);

    cluster.set("vcenter", Some(OTHER_VCENTER)).await?;
    cluster.provisioned("new").await?;
    cluster.delete_machine("migrated").await?;
    let words =
        [&format!("last seen in vCenter {}", site.vcenter.instance_uuid), "mooring abandon"];
    site.kube.complaint(kind::VSPHERE_VM, "left-behind", "Ready", &words).await?;
    assert_eq!(site.vcenter.vm_names().await?, ["left-behind", "new"]);
    assert_eq!(calls_of(site, "CloneVM_Task").await?, 3);
    Ok(())
}

pub async fn a_deletion_that_cannot_finish_waits_until_its_vm_is_abandoned(
    site: &Site,
) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    provision_all(&cluster, &["orphaned", "unreachable"]).await?;
    let changes_before = changes(site).await?;
    let waits_until_abandoned = async |name: &str, cause: &str| -> Result<()> {
        let command = format!("mooring abandon -n {} {name}", site.kube.namespace);
        site.kube.complaint(kind::VSPHERE_MACHINE, name, "Ready", &[cause, &command]).await?;
        site.kube
            .annotate(kind::MACHINE, name, &format!("{OURS}/abandon-vm"), Some("true"))
            .await?;
        site.kube.gone(kind::MACHINE, name).await?;
        site.kube.event("c", "VMAbandoned", &[name]).await.map(drop)
    };

    set_connection_state(site, "orphaned", "orphaned").await?;
    unlocated(site, "orphaned", "Inaccessible").await?;
    site.kube.delete(kind::MACHINE, "orphaned").await?;
    waits_until_abandoned("orphaned", "lists it as orphaned").await?;
    let annotations = &site.kube.get(kind::VSPHERE_CLUSTER, "c").await?["metadata"]["annotations"];
    assert!(annotations.to_string().contains("ledger.abandoned."), "{annotations}");

    // vCenter is gone for good, and the whole cluster must go.
    site.vcenter.inject(Fault::new(FaultKind::Refuse)).await?;
    site.kube.delete(kind::CLUSTER, "c").await?;
    waits_until_abandoned("unreachable", "vCenter is not available").await?;
    site.kube.gone(kind::CLUSTER, "c").await?;

    site.reconciler.shows("mooring_abandoned_vms_total", 2).await?;
    assert_eq!(site.vcenter.vm_names().await?, ["orphaned", "unreachable"]);
    assert_eq!(changes(site).await?, changes_before);
    Ok(())
}

pub async fn a_vm_that_someone_stops_is_left_off_unless_its_cluster_says_otherwise(
    site: &Site,
) -> Result<()> {
    let cluster = site.bare_cluster("c").create().await?;
    cluster.provision("m").await?;

    govc(site, "vm.power -off m").await?;
    let (left_off, setting) =
        (("VirtualMachineProvisioned", "PoweredOff"), format!("{OURS}/power-on"));
    site.kube.reason(kind::VSPHERE_VM, "m", left_off, &[&setting]).await?;
    site.kube.condition(kind::MACHINE, "m", "InfrastructureReady", "False").await?;
    assert_eq!(calls_of(site, "PowerOnVM_Task").await?, 1);

    cluster.set("power-on", Some("always")).await?;
    cluster.provisioned("m").await?;
    assert_eq!(calls_of(site, "PowerOnVM_Task").await?, 2);
    Ok(())
}

async fn set_connection_state(site: &Site, vm: &str, state: &str) -> Result<()> {
    govc(site, &format!("vm.change -vm {vm} -e SET.runtime.connectionState={state}"))
        .await
        .map(drop)
}
