//! What a destroy spares.

use std::time::Duration;

use anyhow::{Context, Result};
use mooring_lab::{
    GatewayEnv, throughout,
    vcenter::{Fault, FaultKind},
};
use mooring_proto::v1::*;

use crate::client::{Client, count, govc, refused};

const VOLUME: &str = "[LocalDS_0] volumes/data.vmdk";

/// A VM with a disk from outside its directory.
async fn with_volume(env: &GatewayEnv, client: &Client) -> Result<VmIdentity> {
    let id = client.create("web-1").await?;
    govc(env, "datastore.mkdir volumes").await?;
    govc(env, "datastore.disk.create -size 1M volumes/data.vmdk").await?;
    govc(env, "vm.disk.attach -vm web-1 -link=false -disk volumes/data.vmdk").await?;
    let vm = client.await_vm(&id, |vm| vm.disks.len() == 2).await?;
    assert_eq!((vm.disks[0].foreign, vm.disks[1].foreign), (false, true));
    Ok(id)
}

pub async fn a_foreign_disk_is_detached_and_its_file_survives(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = with_volume(env, &client).await?;
    client.succeeds(client.power_on(&id).await).await?;
    let destroyed = client.succeeds(client.destroy(&id).await).await?;
    assert_eq!(destroyed.detached_disk_files, [VOLUME]);
    assert!(govc(env, "datastore.ls volumes").await?.contains("data.vmdk"));

    let mut requests = env.vcenter.requests("").await?;
    // The inventory and the tasks are followed beside the work, at no fixed point of it and in no trace.
    requests
        .retain(|request| !request.operation_id.is_empty() && !request.body.contains("recentTask"));
    let steps: Vec<_> = requests.iter().map(|request| request.method.as_str()).collect();
    let read = "RetrievePropertiesEx";
    assert!(
        steps.ends_with(&["PowerOffVM_Task", read, "ReconfigVM_Task", read, "Destroy_Task"]),
        "{steps:?}"
    );
    assert!(!requests[steps.len() - 3].body.contains("fileOperation"));
    Ok(())
}

pub async fn a_disk_that_the_caller_does_not_own_is_detached(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let own_disk_keys = vec![client.vm(&id).await?.disks[0].key];
    govc(env, "vm.disk.create -vm web-1 -name web-1/moved -size 1M").await?;
    let vm = client.await_vm(&id, |vm| vm.disks.len() == 2).await?;
    assert!(!vm.disks[1].foreign);
    let request = DestroyVirtualMachineRequest { own_disk_keys, ..client.destroy_request(&id) };
    let destroyed = client.succeeds(client.vms().destroy_virtual_machine(request).await).await?;
    assert_eq!(destroyed.detached_disk_files, ["[LocalDS_0] web-1/moved.vmdk"]);
    Ok(())
}

pub async fn nothing_is_destroyed_while_a_volume_cannot_be_detached(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let id = with_volume(env, &client).await?;
    env.vcenter.inject(Fault::task("FileLocked").on("ReconfigVM_Task").times(1)).await?;
    let failed = client.fails(client.destroy(&id).await, ErrorReason::DiskDetachFailed).await?;
    assert_eq!(failed.problem.unwrap().metadata["fault"], "FileLocked");

    govc(env, "snapshot.create -vm web-1 nightly").await?;
    let failed = client.fails(client.destroy(&id).await, ErrorReason::DiskDetachFailed).await?;
    let message = failed.problem.unwrap().message;
    assert!(message.contains("nightly") && message.contains(VOLUME), "{message}");
    assert_eq!(count(env, "Destroy_Task").await?, 0);

    govc(env, "snapshot.remove -vm web-1 nightly").await?;
    env.vcenter.inject(Fault::task("FileLocked").on("Destroy_Task").times(1)).await?;
    client.fails(client.destroy(&id).await, ErrorReason::VcenterFault).await?;
    // With nothing left to detach, only the failed destroy can have changed something.
    env.vcenter.inject(Fault::task("FileLocked").on("Destroy_Task").times(1)).await?;
    assert!(
        !client.fails(client.destroy(&id).await, ErrorReason::VcenterFault).await?.changed_nothing
    );
    client.succeeds(client.destroy(&id).await).await.map(drop)
}

pub async fn templates_and_running_vms_are_not_destroyed(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let listed = client.vms().list_virtual_machines(ListVirtualMachinesRequest::default()).await?;
    let template = listed
        .into_inner()
        .virtual_machines
        .into_iter()
        .find(|vm| vm.template)
        .context("no template")?;
    let template = VmIdentity { reference: template.reference, ..Default::default() };
    refused(client.destroy(&template).await, ErrorReason::VmProtected);

    let id = client.boot("web-1").await?;
    let request =
        DestroyVirtualMachineRequest { force_power_off: false, ..client.destroy_request(&id) };
    let failed = client
        .fails(client.vms().destroy_virtual_machine(request).await, ErrorReason::VmPoweredOn)
        .await?;
    assert!(failed.changed_nothing);
    assert_eq!(env.vcenter.vm("web-1").await?.power_state, "poweredOn");
    Ok(())
}

pub async fn the_last_look_before_a_destroy_is_at_vcenter_itself(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    for (name, change, reason) in [
        ("a", "-managed-by com.example.recovery", ErrorReason::VmProtected),
        ("b", "-uuid 42000000-0000-4000-8000-000000000001", ErrorReason::VmAmbiguous),
    ] {
        let id = client.create(name).await?;
        let delay =
            env.vcenter.inject(Fault::new(FaultKind::Delay).on("RetrievePropertiesEx")).await?;
        let started = client.destroy(&id).await;
        env.vcenter.struck(delay).await?;
        govc(env, &format!("vm.change -vm {name} {change}")).await?;
        env.vcenter.clear(delay).await?;
        assert!(client.fails(started, reason).await?.changed_nothing);
    }
    assert_eq!(env.vcenter.vm_names().await?, ["a", "b"]);
    Ok(())
}

pub async fn a_destroy_that_nobody_renews_expires(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let delay = env.vcenter.inject(Fault::new(FaultKind::Delay).on("RetrievePropertiesEx")).await?;
    let lease = Duration::from_secs(3);
    let request = DestroyVirtualMachineRequest {
        lease: lease.try_into().ok(),
        ..client.destroy_request(&id)
    };
    let started = client.vms().destroy_virtual_machine(request).await;
    env.vcenter.struck(delay).await?;
    throughout(lease, "the VM stays", async || env.vcenter.vm("web-1").await.map(drop)).await?;
    env.vcenter.clear(delay).await?;
    // The wait for its end comes too late to renew it.
    assert!(client.fails(started, ErrorReason::Cancelled).await?.changed_nothing);
    assert_eq!(count(env, "Destroy_Task").await?, 0);
    Ok(())
}
