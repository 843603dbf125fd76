//! vCenter cannot say what has become of a VM, and nothing is guessed.

use anyhow::Result;
use mooring_lab::{
    ClusterEnv,
    kubernetes::kind,
    vcenter::{Fault, FaultKind, Place},
};
use serde_json::json;

use crate::support::{HASTY, OURS, calls_of, changes, govc, located, provision_all, unlocated};

const OTHER_VCENTER: &str = "0e7f1c52-6c3b-4f0a-9d55-2b8a4c1d7e90";

pub async fn an_outage_or_a_lost_permission_removes_nothing(env: &ClusterEnv) -> Result<()> {
    env.gateway.restart_with(&["--login-retry-interval=1s"]).await?;
    env.reconciler.restart_with(&HASTY).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let names = ["serving", "leaving"];
    provision_all(&cluster, &names).await?;
    let changes_before = changes(env).await?;
    // One machine stays ready, and the other's deletion waits.
    let nothing_is_concluded = async |reason: &str, cause: &str| -> Result<()> {
        unlocated(env, "serving", reason).await?;
        env.kube.get(kind::VSPHERE_VM, "serving").await?.has("Ready", "True")?;
        env.kube.complaint(kind::VSPHERE_VM, "leaving", "Ready", &[cause]).await.map(drop)
    };

    // Their datastore is down.
    for name in names {
        env.vcenter.inject(Fault::hide(name, &[Place::Searches])).await?;
        set_connection_state(env, name, "inaccessible").await?;
    }
    unlocated(env, "leaving", "Inaccessible").await?;
    env.kube.delete(kind::MACHINE, "leaving").await?;
    nothing_is_concluded("Inaccessible", "inaccessible").await?;

    // The account may no longer read their folder.
    env.vcenter.inject(Fault::no_permission("System.Read").on("RetrievePropertiesEx")).await?;
    for name in names {
        env.vcenter.inject(Fault::hide(name, &[])).await?;
        set_connection_state(env, name, "connected").await?;
    }
    nothing_is_concluded("NotVisible", "System.Read").await?;

    // It cannot even log in.
    let refused = env.vcenter.inject(Fault::soap("InvalidLogin").on("Login")).await?;
    env.vcenter.end_sessions().await?;
    env.vcenter.struck(refused).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &["password"]).await?;
    env.kube.complaint(kind::VSPHERE_VM, "leaving", "Ready", &["not available"]).await?;
    env.kube.get(kind::VSPHERE_CLUSTER, "c").await?.has("Ready", "True")?;
    env.kube.get(kind::VSPHERE_VM, "serving").await?.has("Ready", "True")?;
    assert_eq!(changes(env).await?, changes_before);

    env.vcenter.clear_all().await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    located(env, "serving").await?;
    env.kube.gone(kind::MACHINE, "leaving").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["serving"]);
    Ok(())
}

pub async fn another_vcenter_is_trusted_only_when_a_person_says_so(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(&HASTY).await?;
    let cluster = env.bare_cluster("c").create().await?;
    provision_all(&cluster, &["migrated", "left-behind"]).await?;
    let changes_before = changes(env).await?;

    // The same name and password now lead to a vCenter that has only one of the VMs.
    let down = env.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    env.vcenter.inject(Fault::instance_uuid(OTHER_VCENTER)).await?;
    env.vcenter.inject(Fault::hide("left-behind", &[])).await?;
    env.vcenter.clear(down).await?;
    let words = [OTHER_VCENTER, &env.vcenter.instance_uuid, &format!("{OURS}/vcenter")];
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &words).await?;

    cluster.add_machine("new", json!({})).await?;
    env.kube.delete(kind::MACHINE, "left-behind").await?;
    for name in ["new", "left-behind"] {
        env.kube.complaint(kind::VSPHERE_VM, name, "Ready", &[OTHER_VCENTER]).await?;
    }
    assert_eq!(changes(env).await?, changes_before);

    cluster.set("vcenter", Some(OTHER_VCENTER)).await?;
    cluster.provisioned("new").await?;
    cluster.delete_machine("migrated").await?;
    let words = [&format!("last seen in vCenter {}", env.vcenter.instance_uuid), "mooring abandon"];
    env.kube.complaint(kind::VSPHERE_VM, "left-behind", "Ready", &words).await?;
    assert_eq!(env.vcenter.vm_names().await?, ["left-behind", "new"]);
    assert_eq!(calls_of(env, "CloneVM_Task").await?, 3);
    Ok(())
}

pub async fn a_deletion_that_cannot_finish_waits_until_its_vm_is_abandoned(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    provision_all(&cluster, &["orphaned", "unreachable"]).await?;
    let changes_before = changes(env).await?;
    let waits_until_abandoned = async |name: &str, cause: &str| -> Result<()> {
        let command = format!("mooring abandon -n {} {name}", env.kube.namespace);
        env.kube.complaint(kind::VSPHERE_MACHINE, name, "Ready", &[cause, &command]).await?;
        env.kube.annotate(kind::MACHINE, name, &format!("{OURS}/abandon-vm"), Some("true")).await?;
        env.kube.gone(kind::MACHINE, name).await?;
        env.kube.event("c", "VMAbandoned", &[name]).await.map(drop)
    };

    set_connection_state(env, "orphaned", "orphaned").await?;
    unlocated(env, "orphaned", "Inaccessible").await?;
    env.kube.delete(kind::MACHINE, "orphaned").await?;
    waits_until_abandoned("orphaned", "lists it as orphaned").await?;
    let annotations = &env.kube.get(kind::VSPHERE_CLUSTER, "c").await?["metadata"]["annotations"];
    assert!(annotations.to_string().contains("ledger.abandoned."), "{annotations}");

    // vCenter is gone for good, and the whole cluster must go.
    env.vcenter.inject(Fault::new(FaultKind::Refuse)).await?;
    env.kube.delete(kind::CLUSTER, "c").await?;
    waits_until_abandoned("unreachable", "vCenter is not available").await?;
    env.kube.gone(kind::CLUSTER, "c").await?;

    env.reconciler.shows("mooring_abandoned_vms_total", 2).await?;
    assert_eq!(env.vcenter.vm_names().await?, ["orphaned", "unreachable"]);
    assert_eq!(changes(env).await?, changes_before);
    Ok(())
}

pub async fn a_vm_that_someone_stops_is_left_off_unless_its_cluster_says_otherwise(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;

    govc(env, "vm.power -off m").await?;
    let (left_off, setting) =
        (("VirtualMachineProvisioned", "PoweredOff"), format!("{OURS}/power-on"));
    env.kube.reason(kind::VSPHERE_VM, "m", left_off, &[&setting]).await?;
    env.kube.condition(kind::MACHINE, "m", "InfrastructureReady", "False").await?;
    assert_eq!(calls_of(env, "PowerOnVM_Task").await?, 1);

    cluster.set("power-on", Some("always")).await?;
    cluster.provisioned("m").await?;
    assert_eq!(calls_of(env, "PowerOnVM_Task").await?, 2);
    Ok(())
}

async fn set_connection_state(env: &ClusterEnv, vm: &str, state: &str) -> Result<()> {
    govc(env, &format!("vm.change -vm {vm} -e SET.runtime.connectionState={state}")).await.map(drop)
}
