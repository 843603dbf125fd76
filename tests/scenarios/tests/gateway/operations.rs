//! Repeats, lost replies, the clone queue, and a second replica.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, eventually, throughout,
    vcenter::{Fault, FaultKind, TEMPLATE},
};
use mooring_proto::v1::{operation::State, *};

use crate::client::{Client, about, clone_of, count, refused, stall_the_watch, to_be};

fn lose_reply(method: &str) -> Fault {
    Fault::new(FaultKind::LoseReply).on(method).times(1)
}

pub async fn a_request_id_returns_the_earlier_operation(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.boot("web-1").await?;
    let request = ResetVirtualMachineRequest {
        request_id: "once".into(),
        identity: Some(id.clone()),
        mode: reset_virtual_machine_request::Mode::Hard.into(),
        ..Default::default()
    };
    let first = client.succeeds(client.vms().reset_virtual_machine(request.clone()).await).await?;
    assert_eq!(client.vms().reset_virtual_machine(request).await?.into_inner(), first);
    assert_eq!(count(env, "ResetVM_Task").await?, 1);

    let misuse =
        DestroyVirtualMachineRequest { request_id: "once".into(), ..client.destroy_request(&id) };
    refused(client.vms().destroy_virtual_machine(misuse).await, ErrorReason::InvalidArgument);
    let name = "connections/lab/operations/unheard-of".to_owned();
    refused(
        client.operations().get_operation(GetOperationRequest { name }).await,
        ErrorReason::OperationNotFound,
    );
    Ok(())
}

pub async fn one_change_is_in_flight_per_vm(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let delay = env.vcenter.inject(Fault::new(FaultKind::Delay).on("PowerOnVM_Task")).await?;
    let first = client.power_on(&id).await?;
    assert_eq!(client.power_on(&id).await?.get_ref().name, first.get_ref().name);
    refused(client.destroy(&id).await, ErrorReason::OperationInProgress);
    env.vcenter.clear(delay).await?;
    client.succeeds(Ok(first)).await.map(drop)
}

pub async fn a_change_whose_reply_is_lost_finds_out_that_it_was_made(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    for method in ["CloneVM_Task", "PowerOnVM_Task", "PowerOffVM_Task", "Destroy_Task"] {
        env.vcenter.inject(lose_reply(method)).await?;
    }
    env.vcenter.inject(lose_reply("ReconfigVM_Task").times(2)).await?;
    let id = client.create("web-1").await?;
    client.succeeds(client.set(&id, "guestinfo.metadata", "watched").await).await?;
    client.succeeds(client.set(&id, "other.key", "not watched").await).await?;
    client.succeeds(client.power_on(&id).await).await?;
    client.succeeds(client.destroy(&id).await).await?;
    client.expect(&about(&id), "destroyed by gateway").await?;

    let lost = env.gateway.metrics().await?;
    assert_eq!(
        lost.lines().filter(|line| line.contains("_Task\",outcome=\"no_answer\"")).count(),
        5
    );
    assert_eq!(count(env, "CloneVM_Task").await?, 1);
    Ok(())
}

pub async fn a_request_that_may_not_have_arrived_has_an_unknown_outcome(
    env: &GatewayEnv,
) -> Result<()> {
    let (client, request) = (Client::of(env), clone_of("web-1"));
    env.vcenter.inject(Fault::new(FaultKind::DropRequest).on("CloneVM_Task").times(1)).await?;
    let failed =
        client.fails(client.start_clone(&request).await, ErrorReason::OutcomeUnknown).await?;
    assert!(!failed.changed_nothing);
    client.make(&request).await?;
    assert_eq!(env.vcenter.vm_names().await?, ["web-1"]);
    Ok(())
}

pub async fn a_clone_that_outlives_its_gateway_is_pending_then_present(
    env: &GatewayEnv,
) -> Result<()> {
    let request = clone_of("web-1");
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    Client::of(env).start_clone(&request).await?;
    env.vcenter.struck(slow).await?;
    env.gateway.kill().await?;
    env.gateway.start().await?;

    let client = Client::of(env);
    let question = |template: &str| LookupVirtualMachineRequest {
        pending_clone_template: template.into(),
        ..about(&to_be(&request))
    };
    client.expect(&question(TEMPLATE), "unknown CLONE_PENDING").await?;
    client.expect(&question("since renamed"), "unknown CLONE_PENDING").await?;
    env.vcenter.clear(slow).await?;
    client.await_verdict(&question(TEMPLATE), "present").await
}

pub async fn a_wait_for_another_s_clone_can_be_cancelled(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    env.vcenter.inject(lose_reply("CloneVM_Task")).await?;
    let started = client.start_clone(&clone_of("web-1")).await?;
    env.vcenter.struck(slow).await?;
    let name = started.get_ref().name.clone();
    client.operations().cancel_operation(CancelOperationRequest { name }).await?;
    assert!(!client.fails(Ok(started), ErrorReason::Cancelled).await?.changed_nothing);
    Ok(())
}

pub async fn a_clone_is_followed_across_a_renewed_session(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let started = client.start_clone(&clone_of("web-1")).await;
    env.vcenter.struck(slow).await?;
    env.vcenter.end_sessions().await?;
    // This clone is known to be for another VM, so it does not hold the answer up.
    let other = LookupVirtualMachineRequest {
        pending_clone_template: TEMPLATE.into(),
        ..about(&to_be(&clone_of("other")))
    };
    client.await_verdict(&other, "missing []").await?;
    assert_eq!(count(env, "Login").await?, 2);
    env.vcenter.clear(slow).await?;
    client.succeeds(started).await.map(drop)
}

pub async fn a_task_that_the_watch_never_reports_is_followed_to_its_end(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    stall_the_watch(env).await?;
    client.succeeds(client.destroy(&id).await).await?;
    client.expect(&about(&id), "destroyed by gateway").await?;
    assert_eq!(count(env, "Login").await?, 1);
    Ok(())
}

pub async fn two_replicas_that_race_make_one_vm_and_both_succeed(env: &GatewayEnv) -> Result<()> {
    let second = env.replica().await?;
    let (one, other, request) = (Client::of(env), Client::of(&second), clone_of("web-1"));

    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let started = (one.start_clone(&request).await, other.start_clone(&request).await);
    eventually("both clones to be sent", async || {
        ensure!(count(env, "CloneVM_Task").await? == 2);
        Ok(())
    })
    .await?;
    env.vcenter.clear(slow).await?;
    assert_eq!(one.succeeds(started.0).await?.vm, other.succeeds(started.1).await?.vm);
    assert_eq!(env.vcenter.vm_names().await?, ["web-1"]);
    second.gateway.stop().await
}

pub async fn clones_queue_and_can_be_dropped_while_a_destroy_goes_ahead(
    env: &GatewayEnv,
) -> Result<()> {
    env.gateway.restart_with(&["--max-concurrent-clones=1"]).await?;
    let client = Client::of(env);
    let old = client.create("old").await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let listed = count(env, "ModifyListView").await?;
    let running = client.start_clone(&clone_of("running")).await;
    env.vcenter.struck(slow).await?;
    // That call comes a moment after the clone's, and would be counted against the lookups below.
    eventually("the running clone's task to join the list view", async || {
        ensure!(count(env, "ModifyListView").await? > listed);
        Ok(())
    })
    .await?;

    let leased = |name, seconds| CloneVirtualMachineRequest {
        queue_lease: Duration::from_secs(seconds).try_into().ok(),
        ..clone_of(name)
    };
    let (cancelled, attended, neglected) =
        (clone_of("cancelled"), leased("attended", 3), leased("neglected", 4));
    let queued = client.start_clone(&cancelled).await?.into_inner();
    assert_eq!(queued.state(), State::Queued);
    let calls = env.vcenter.calls_but_waits().await?;
    throughout(
        Duration::from_millis(500),
        "lookups of a queued clone to cost nothing",
        async || {
            client.expect(&about(&to_be(&cancelled)), "unknown CLONE_PENDING").await?;
            assert_eq!(env.vcenter.calls_but_waits().await?, calls);
            Ok(())
        },
    )
    .await?;
    client
        .operations()
        .cancel_operation(CancelOperationRequest { name: queued.name.clone() })
        .await?;
    assert!(client.fails(Ok(queued.into()), ErrorReason::Cancelled).await?.changed_nothing);

    let waiter = client.clone();
    let attended = tokio::spawn(async move { waiter.make(&attended).await });
    client.start_clone(&neglected).await?;
    client.succeeds(client.destroy(&old).await).await?;
    // A lookup does not renew the lease.
    client.await_verdict(&about(&to_be(&neglected)), "missing []").await?;
    assert_eq!(count(env, "CloneVM_Task").await?, 2);

    env.vcenter.clear(slow).await?;
    client.succeeds(running).await?;
    attended.await??;
    assert_eq!(env.vcenter.vm_names().await?, ["attended", "running"]);
    Ok(())
}
