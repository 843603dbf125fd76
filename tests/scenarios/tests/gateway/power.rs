//! Stopping, restarting, resizing and diagnosing a VM.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{Behaviour, Fault},
};
use mooring_proto::v1::{
    power_off_virtual_machine_request::Mode, reset_virtual_machine_request::Mode as Reset, *,
};

use crate::client::{Client, count, refused};

const AMPLE: Duration = Duration::from_secs(100);
const BRIEF: Duration = Duration::from_millis(300);

async fn stops(env: &GatewayEnv) -> Result<(u64, u64)> {
    Ok((count(env, "ShutdownGuest").await?, count(env, "PowerOffVM_Task").await?))
}

async fn silence_tools(env: &GatewayEnv, client: &Client, id: &VmIdentity) -> Result<()> {
    env.vcenter.guests_behave("*", Behaviour { tools_silent: true, ..Default::default() }).await?;
    client.await_vm(id, |vm| !vm.tools_running).await.map(drop)
}

pub async fn a_guest_that_obeys_keeps_its_power(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    for (name, mode) in [("a", Mode::Soft), ("b", Mode::SoftThenHard)] {
        let id = client.boot(name).await?;
        refused(
            client.power_off(&id, Mode::Unspecified, AMPLE).await,
            ErrorReason::InvalidArgument,
        );
        client.succeeds(client.power_off(&id, mode, AMPLE).await).await?;
        assert_eq!(env.vcenter.vm(name).await?.power_state, "poweredOff");
        client.succeeds(client.power_off(&id, mode, AMPLE).await).await?;
    }
    assert_eq!(stops(env).await?, (2, 0));
    Ok(())
}

pub async fn a_guest_that_ignores_the_request_is_cut_off_only_if_allowed(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    env.vcenter
        .guests_behave("*", Behaviour { ignore_shutdown: true, ..Default::default() })
        .await?;
    let id = client.boot("web-1").await?;
    client
        .fails(client.power_off(&id, Mode::Soft, BRIEF).await, ErrorReason::GuestShutdownTimeout)
        .await?;

    let waiting = client.power_off(&id, Mode::SoftThenHard, AMPLE).await?;
    eventually("the guest to be asked again", async || {
        ensure!(stops(env).await? == (2, 0));
        Ok(())
    })
    .await?;
    client
        .operations()
        .cancel_operation(CancelOperationRequest { name: waiting.get_ref().name.clone() })
        .await?;
    client.fails(Ok(waiting), ErrorReason::Cancelled).await?;
    assert_eq!(env.vcenter.vm("web-1").await?.power_state, "poweredOn");

    client.succeeds(client.power_off(&id, Mode::SoftThenHard, BRIEF).await).await?;
    assert_eq!(stops(env).await?, (3, 1));
    Ok(())
}

pub async fn a_busy_vm_s_guest_is_asked_again_before_its_power_is_cut(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let id = client.boot("web-1").await?;
    env.vcenter.inject(Fault::soap("InvalidState").on("ShutdownGuest").times(2)).await?;
    client.succeeds(client.power_off(&id, Mode::SoftThenHard, AMPLE).await).await?;
    assert_eq!(stops(env).await?, (3, 0));
    Ok(())
}

pub async fn a_guest_without_tools_is_not_waited_for(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.boot("web-1").await?;
    silence_tools(env, &client, &id).await?;
    let failed = client
        .fails(client.power_off(&id, Mode::Soft, AMPLE).await, ErrorReason::GuestUnavailable)
        .await?;
    assert!(failed.changed_nothing);
    client.succeeds(client.power_off(&id, Mode::SoftThenHard, AMPLE).await).await?;
    assert_eq!(stops(env).await?, (0, 1));
    Ok(())
}

pub async fn a_reset_asks_the_guest_while_it_can(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.boot("web-1").await?;
    let reset = async |mode: Reset| {
        let request = ResetVirtualMachineRequest {
            identity: Some(id.clone()),
            mode: mode.into(),
            ..Default::default()
        };
        client.vms().reset_virtual_machine(request).await
    };
    let restarts =
        async || anyhow::Ok((count(env, "RebootGuest").await?, count(env, "ResetVM_Task").await?));
    refused(reset(Reset::Unspecified).await, ErrorReason::InvalidArgument);
    client.succeeds(reset(Reset::SoftThenHard).await).await?;
    assert_eq!(restarts().await?, (1, 0));

    silence_tools(env, &client, &id).await?;
    client.fails(reset(Reset::Soft).await, ErrorReason::GuestUnavailable).await?;
    client.succeeds(reset(Reset::SoftThenHard).await).await?;
    assert_eq!(restarts().await?, (1, 1));
    Ok(())
}

pub async fn a_vm_is_resized(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let request = ReconfigureVirtualMachineRequest {
        identity: Some(id.clone()),
        cpus: 6,
        memory_mib: 6144,
        ..Default::default()
    };
    client.succeeds(client.vms().reconfigure_virtual_machine(request).await).await?;
    let vm = client.vm(&id).await?;
    assert_eq!((vm.cpus, vm.memory_mib), (6, 6144));
    refused(client.set(&id, "mooring.mark", "").await, ErrorReason::InvalidArgument);
    Ok(())
}

pub async fn a_pegged_cpu_is_diagnosed(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    env.vcenter.guests_behave("*", Behaviour { cpu_pegged: true, ..Default::default() }).await?;
    let identity = Some(client.boot("web-1").await?);
    let request = DiagnoseVirtualMachineRequest { identity, ..Default::default() };
    let diagnosis = client.vms().diagnose_virtual_machine(request).await?.into_inner();
    assert!(diagnosis.cpu_percent >= Some(90), "{diagnosis:?}");
    Ok(())
}
