//! A client that asks for too much, sends too much or reads too little harms nobody else.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{Fault, FaultKind},
};
use mooring_proto::v1::{ErrorReason::*, watch_virtual_machines_response::Event, *};
use mooring_tls::{Dialer, Files};
use serde_json::json;
use tonic::Code;
use tonic_types::StatusExt;

use crate::{
    client::{Client, Reply, about, clone_of, count, refused, to_be},
    security::{grant, registration},
};

#[track_caller]
fn exhausted<T: std::fmt::Debug>(reply: Reply<T>, limit: &str) {
    let status = reply.as_ref().expect_err("the call should be refused");
    let hint = status.get_details_retry_info().and_then(|info| info.retry_delay);
    assert!(status.code() == Code::ResourceExhausted && hint > Some(Duration::ZERO), "{status:?}");
    assert_eq!(refused(reply, LimitExceeded).metadata["limit"], limit);
}

async fn two_clients(env: &GatewayEnv, flags: &[&str]) -> Result<(Client, Client)> {
    env.gateway.restart_with(flags).await?;
    grant(
        env,
        json!([{"name": "other", "role": "register", "connections": ["lab"], "anyVm": true}]),
    )
    .await?;
    Ok((Client::of(env), Client::named(env, "other").await?))
}

pub async fn calls_past_a_limit_are_refused_with_a_hint(env: &GatewayEnv) -> Result<()> {
    let (greedy, other) =
        two_clients(env, &["--max-calls-per-client=2", "--max-calls-per-connection=3"]).await?;
    let vm = greedy.create("web-1").await?;
    let (reads, diagnose) = (
        "RetrievePropertiesEx",
        DiagnoseVirtualMachineRequest { identity: Some(vm.clone()), ..Default::default() },
    );
    let slow = env.vcenter.inject(Fault::new(FaultKind::Delay).on(reads)).await?;
    let stall = async |client: &Client| {
        let (mut vms, request, before) = (client.vms(), diagnose.clone(), count(env, reads).await?);
        let call = tokio::spawn(async move { vms.diagnose_virtual_machine(request).await });
        eventually("the call to reach vCenter", async || {
            ensure!(count(env, reads).await? > before);
            Ok(())
        })
        .await?;
        anyhow::Ok(call)
    };
    let mut stalled = vec![stall(&greedy).await?, stall(&greedy).await?];
    exhausted(greedy.vms().lookup_virtual_machine(about(&vm)).await, "max-calls-per-client");
    other.present(&vm).await?;
    stalled.push(stall(&other).await?);
    exhausted(other.vms().lookup_virtual_machine(about(&vm)).await, "max-calls-per-connection");

    env.vcenter.clear(slow).await?;
    assert!(try_join_all(stalled).await?.iter().all(Result::is_ok));
    greedy.await_verdict(&about(&vm), "present").await
}

pub async fn clones_at_their_limit_keep_no_destroy_out(env: &GatewayEnv) -> Result<()> {
    let flags = ["--max-operations-per-client=1", "--max-operations-per-connection=2"];
    let (greedy, other) = two_clients(env, &flags).await?;
    let old = greedy.create("old").await?;
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let first = clone_of("first");
    let running = greedy.start_clone(&first).await?;
    exhausted(greedy.start_clone(&clone_of("second")).await, "max-operations-per-client");
    assert_eq!(greedy.start_clone(&first).await?.get_ref().name, running.get_ref().name);
    let beside = other.start_clone(&clone_of("beside")).await;
    greedy.succeeds(greedy.destroy(&old).await).await?;

    env.vcenter.clear(slow).await?;
    other.succeeds(beside).await?;
    greedy.succeeds(Ok(running)).await?;
    greedy.create("second").await.map(drop)
}

pub async fn watches_and_registrations_are_limited_and_can_be_given_back(
    env: &GatewayEnv,
) -> Result<()> {
    let (greedy, other) =
        two_clients(env, &["--max-watches-per-client=1", "--max-connections-per-client=1"]).await?;
    let watch = async |client: &Client| {
        client.vms().watch_virtual_machines(WatchVirtualMachinesRequest::default()).await
    };
    let open = watch(&greedy).await?;
    exhausted(watch(&greedy).await, "max-watches-per-client");
    watch(&other).await?;
    drop(open);
    eventually("the watch's place to be free", async || Ok(watch(&greedy).await?)).await?;

    let unchecked = RegisterConnectionRequest {
        trust: Some(Trust { insecure: true, ..Trust::default() }),
        ..registration(env)
    };
    let name = greedy.connections().register_connection(registration(env)).await?.into_inner().name;
    exhausted(
        greedy.connections().register_connection(unchecked.clone()).await,
        "max-connections-per-client",
    );
    greedy.connections().delete_connection(DeleteConnectionRequest { name }).await?;
    greedy.connections().register_connection(unchecked).await?;
    Ok(())
}

pub async fn a_watcher_that_stops_reading_starts_over_and_delays_nobody(
    env: &GatewayEnv,
) -> Result<()> {
    env.gateway.restart_with(&["--max-watch-backlog=32"]).await?;
    let client = Client::of(env);
    let vm = client.create("web-1").await?;
    let endpoint =
        mooring_proto::endpoint(&env.gateway_address())?.initial_stream_window_size(4096);
    let narrow = Dialer::mutual(Files::mutual_in(&env.certify("admin")?)).await?.channel(&endpoint);
    let watch = async |client: &Client| {
        client.vms().watch_virtual_machines(WatchVirtualMachinesRequest::default()).await
    };
    let (mut slow, mut quick) =
        (watch(&Client::over(narrow)).await?.into_inner(), watch(&client).await?.into_inner());

    // Each changes nothing, and makes two events of some 700 bytes: far more than buffers hold.
    const CHANGES: usize = 500;
    for number in 0..CHANGES {
        let request = PowerOffVirtualMachineRequest {
            identity: Some(vm.clone()),
            request_id: format!("{number:\u{1F6A2}>128}"),
            mode: power_off_virtual_machine_request::Mode::Hard.into(),
            ..Default::default()
        };
        let name = client.vms().power_off_virtual_machine(request).await?.into_inner().name;
        while !matches!(
            quick.message().await?.context("the watch ended")?.event,
            Some(Event::Operation(done)) if done.name == name && done.end_time.is_some()
        ) {}
    }

    let (mut snapshots, mut operations) = (0, 0);
    while snapshots < 2 {
        match slow.message().await?.context("the watch ended")?.event {
            Some(Event::SnapshotEnd(_)) => snapshots += 1,
            Some(Event::Operation(_)) => operations += 1,
            _ => {}
        }
        ensure!(operations < 2 * CHANGES, "every event was kept for it");
    }
    Ok(())
}

pub async fn input_past_a_stated_limit_is_refused(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    type Spoil = fn(&mut CloneVirtualMachineRequest);
    let cases: [(Spoil, &str); 6] = [
        (|r| r.snapshot = "s".repeat(500_000), "longer than 2048 bytes"),
        (|r| drop(r.extra_config.insert("a".into(), "x".repeat(4 << 20))), "4194304"),
        (|r| r.template = "*a".repeat(500_000), "at most 2048 bytes"),
        (|r| r.display_name = "仮".repeat(500_000), "longer than 80 characters"),
        (|r| r.instance_uuid = "\u{1b}".repeat(500_000), "not a UUID"),
        (|r| r.nics = vec![r.nics[0].clone(); 11], "at most 10"),
    ];
    for (spoil, expected) in cases {
        let mut request = clone_of("web-1");
        spoil(&mut request);
        let problem = refused(client.start_clone(&request).await, InvalidArgument);
        assert!(problem.message.contains(expected), "{problem}");
    }
    assert!(env.vcenter.changes().await?.is_empty() && env.gateway.log()?.len() < 20_000);
    Ok(())
}

pub async fn names_and_values_in_any_script_survive(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    for text in ["a<b>&amp;<!--", "\"it's\"  spaced", "仮想 машина 🚢 é"] {
        let request = CloneVirtualMachineRequest {
            owner: format!("{text};"),
            extra_config: [("note".to_owned(), format!(" {text}\r\n"))].into(),
            ..clone_of(text)
        };
        let vm = client.vm(&client.make(&request).await?).await?;
        assert_eq!((&*vm.display_name, vm.mark.unwrap().owner), (text, request.owner.clone()));
        let stored = env.vcenter.vms().await?.into_iter().find(|own| own.reference == vm.reference);
        assert_eq!(stored.unwrap().extra_config["note"], request.extra_config["note"]);
        assert!(env.mooring(&["vm", "get", text]).await?.contains(&vm.bios_uuid));
        client.succeeds(client.destroy(&to_be(&request)).await).await?;
    }

    // The simulator cannot make files for a name that needs escapes, so each way is shown alone.
    let (text, escaped) = ("50% a/b\\c %2f", "50%25 a%2fb%5cc %252f");
    let request = CloneVirtualMachineRequest {
        extra_config: [("note".into(), text.into())].into(),
        ..clone_of("plain")
    };
    let vm = client.make(&request).await?;
    assert_eq!(env.vcenter.vm("plain").await?.extra_config["note"], text);
    env.vcenter.govc(&["object.rename", "/DC0/vm/kubernetes/plain", escaped]).await?;
    client.await_vm(&vm, |vm| vm.display_name == text).await?;
    assert!(env.mooring(&["vm", "get", text]).await?.contains(&vm.bios_uuid));
    client.succeeds(client.destroy(&vm).await).await?;
    client.ended(&client.start_clone(&clone_of(text)).await?.get_ref().name).await?;
    let sent = env.vcenter.requests("CloneVM_Task").await?.pop().context("no clone")?;
    assert_eq!(sent.arguments["name"], escaped, "{}", sent.arguments);
    Ok(())
}

pub async fn queued_requests_are_bounded_in_sum(env: &GatewayEnv) -> Result<()> {
    env.gateway.restart_with(&["--max-concurrent-clones=1", "--memory-limit=256Mi"]).await?;
    let client = Client::of(env);
    let vm = client.create("old").await?;
    env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let start = async |number: usize| {
        let extra_config = [("note".to_owned(), "x ".repeat(1 << 19))].into();
        client
            .start_clone(&CloneVirtualMachineRequest {
                extra_config,
                ..clone_of(&format!("web-{number}"))
            })
            .await
    };
    let mut queued = 0;
    let refusal = loop {
        match start(queued).await {
            Ok(_) if queued < 32 => queued += 1,
            last => break last,
        }
    };
    exhausted(refusal, "memory-limit");
    assert!(queued > 2, "{queued}");
    client.succeeds(client.destroy(&vm).await).await.map(drop)
}
