//! A VM from clone to destroy, and what that costs.

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use mooring_lab::{GatewayEnv, vcenter};
use mooring_proto::v1::{
    CloneVirtualMachineRequest, ErrorReason, operation::Kind,
    power_off_virtual_machine_request::Mode, virtual_machine::PowerState,
};

use crate::client::{Client, about, clone_of, count, refused, stall_the_watch};

/// The SHA-256 of "abc".
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

pub async fn each_step_shows_as_soon_as_it_has_succeeded(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let (vm, truth) = (client.vm(&id).await?, env.vcenter.vm("web-1").await?);
    assert_eq!((&vm.bios_uuid, &vm.reference), (&truth.bios_uuid, &truth.reference));
    assert_eq!(vm.name, format!("connections/lab/virtualMachines/{}", truth.reference));
    assert_eq!(vm.folder.as_ref().unwrap().name, vcenter::FOLDER);
    assert_eq!(vm.mark.as_ref().unwrap().instance_uuid, truth.instance_uuid);
    assert_eq!(vm.nics[0].network_name, vcenter::NETWORK);
    assert!(vm.host_connected && !vm.disks[0].foreign && vm.power_state() == PowerState::Off);

    client.succeeds(client.set(&id, "guestinfo.metadata", "abc").await).await?;
    assert_eq!(client.vm(&id).await?.metadata_sha256, ABC);
    client.succeeds(client.set(&id, "guestinfo.metadata", "").await).await?;
    assert_eq!(client.vm(&id).await?.metadata_sha256, "");

    client.succeeds(client.power_on(&id).await).await?;
    assert_eq!(client.vm(&id).await?.power_state(), PowerState::On);
    let vm = client.await_vm(&id, |vm| !vm.nics[0].ip_addresses.is_empty()).await?;
    assert!(vm.nics[0].ip_addresses.contains(&env.vcenter.vm("web-1").await?.address));

    client.succeeds(client.power_off(&id, Mode::Hard, Duration::ZERO).await).await?;
    let vm = client.vm(&id).await?;
    assert!(vm.power_state() == PowerState::Off && vm.nics[0].ip_addresses.is_empty());

    client.succeeds(client.destroy(&id).await).await?;
    client.expect(&about(&id), "destroyed by gateway").await?;
    assert_eq!(client.ask(about(&id)).await?.latest_operation.unwrap().kind(), Kind::Destroy);
    assert!(env.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn new_metadata_shows_even_if_the_watch_does_not_report_it(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    stall_the_watch(env).await?;
    client.succeeds(client.set(&id, "guestinfo.metadata", "abc").await).await?;
    assert_eq!(client.vm(&id).await?.metadata_sha256, ABC);
    assert_eq!(count(env, "Login").await?, 1);
    Ok(())
}

pub async fn what_is_done_already_is_not_done_again(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let request = clone_of("web-1");
    let id = client.make(&request).await?;
    assert_eq!(client.make(&request).await?, id);
    for _ in 0..2 {
        client.succeeds(client.set(&id, "guestinfo.metadata", "abc").await).await?;
        client.succeeds(client.set(&id, "tools.other", "value").await).await?;
        client.succeeds(client.power_on(&id).await).await?;
    }
    for _ in 0..2 {
        client.succeeds(client.destroy(&id).await).await?;
    }
    refused(client.power_on(&id).await, ErrorReason::VmNotFound);
    for (method, times) in [("CloneVM", 1), ("ReconfigVM", 2), ("PowerOnVM", 1), ("Destroy", 1)] {
        assert_eq!(count(env, &format!("{method}_Task")).await?, times, "{method}");
    }
    Ok(())
}

pub async fn a_burst_costs_at_most_twelve_calls_a_machine(env: &GatewayEnv) -> Result<()> {
    const MACHINES: u64 = 30;
    let client = &Client::of(env);
    let life = async |name: String| {
        let id = client.create(&name).await?;
        client.succeeds(client.set(&id, "guestinfo.metadata", "abc").await).await?;
        client.succeeds(client.power_on(&id).await).await?;
        client.succeeds(client.destroy(&id).await).await
    };
    life("first".to_owned()).await?;
    let total = async || anyhow::Ok(env.vcenter.calls_but_waits().await?.values().sum::<u64>());
    let (calls, waits) = (total().await?, count(env, "WaitForUpdatesEx").await?);

    try_join_all((0..MACHINES).map(|n| life(format!("web-{n}")))).await?;
    let calls = total().await? - calls;
    let waits = count(env, "WaitForUpdatesEx").await? - waits;
    println!("{MACHINES} machines: {calls} calls and {waits} waits");
    assert!(calls + waits <= 12 * MACHINES, "{:?}", env.vcenter.calls().await?);
    assert_eq!(count(env, "Login").await?, 1);
    assert!(env.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn a_first_attempt_needs_no_search_and_still_makes_one_vm(
    env: &GatewayEnv,
) -> Result<()> {
    let replica = env.replica().await?;
    let request = CloneVirtualMachineRequest { first_attempt: true, ..clone_of("web") };
    let (one, other) = (Client::of(env), Client::of(&replica));
    let (made, same) = tokio::try_join!(one.make(&request), other.make(&request))?;
    assert_eq!(made, same);
    assert_eq!(env.vcenter.vm_names().await?, ["web"]);
    assert_eq!(count(env, "FindAllByUuid").await?, 0);
    Ok(())
}
