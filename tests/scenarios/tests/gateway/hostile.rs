//! A vCenter that says too much, too fast or the wrong thing harms neither the gateway nor its users.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use futures::{StreamExt, stream::FuturesUnordered};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{CLUSTER_USER, Fault, FaultKind, VCenter},
};
use mooring_proto::v1::*;

use crate::{
    client::{Client, about, clone_of, count, govc},
    connections::register_ready,
    security::registration,
};

/// The chart's.
const MEMORY_LIMIT_MIB: u32 = 1024;
const WAIT: &str = "WaitForUpdatesEx";

fn stayed_within_its_memory(env: &GatewayEnv) -> Result<()> {
    let peak = env.gateway.usage()?.peak_mib;
    eprintln!("the gateway's peak was {peak} MiB");
    ensure!(peak < MEMORY_LIMIT_MIB, "{peak} MiB");
    Ok(())
}

/// Ends the wait that is in flight, so that the next one meets the fault.
async fn answer_waits(env: &GatewayEnv, kind: FaultKind) -> Result<()> {
    let fault = env.vcenter.inject(Fault::new(kind).on(WAIT)).await?;
    govc(env, "folder.create /DC0/vm/news").await?;
    env.vcenter.struck(fault).await
}

pub async fn replies_that_stall_are_bounded_in_sum_and_spare_another_vcenter(
    env: &GatewayEnv,
) -> Result<()> {
    const CALLS: usize = 300;
    /// As many replies of 60 MiB as one vCenter's share holds.
    const HELD: usize = 4;
    let flags = ["--max-calls-per-client=1000", "--max-calls-per-connection=1000"];
    env.gateway.restart_with(&flags).await?;
    let client = Client::of(env);
    let healthy = VCenter::start(&env.directory, &[]).await?;
    let other = client.through(&register_ready(&client, &healthy).await?);
    let identity = Some(client.create("web-1").await?);

    env.vcenter.inject(Fault::new(FaultKind::StallReply).on("RetrievePropertiesEx")).await?;
    let request = DiagnoseVirtualMachineRequest { identity, ..Default::default() };
    let call = async || client.vms().diagnose_virtual_machine(request.clone()).await;
    let mut calls: FuturesUnordered<_> = (0..CALLS).map(|_| call()).collect();
    let ended: Vec<_> = calls.by_ref().take(CALLS - HELD).collect().await;
    let refusals: Vec<_> = ended.into_iter().filter_map(Result::err).collect();
    assert!(refusals.iter().any(|it| it.message().contains("--memory-limit")), "{refusals:?}");

    other.create("web-2").await?;
    stayed_within_its_memory(env)?;
    healthy.check().await
}

pub async fn a_vcenter_that_never_pauses_is_paced(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let vm = client.create("web-1").await?;
    let (before, start) = (count(env, WAIT).await?, Instant::now());
    answer_waits(env, FaultKind::NoNews).await?;
    env.gateway.logs(&["WARN", "asked less often"]).await?;
    let calls = count(env, WAIT).await? - before;
    assert!(calls <= 12 + start.elapsed().as_secs() / 5, "{calls} calls");

    env.vcenter.clear_all().await?;
    govc(env, "vm.destroy web-1").await?;
    client.await_verdict(&about(&vm), "destroyed by admin").await
}

pub async fn pages_without_end_are_cut_off(env: &GatewayEnv) -> Result<()> {
    env.gateway.restart_with(&["--memory-limit=256Mi"]).await?;
    let client = Client::of(env);
    let vm = client.create("web-1").await?;
    answer_waits(env, FaultKind::EndlessPages).await?;
    env.gateway.logs(&["WARN", "inventories", "--memory-limit"]).await?;
    assert!(client.verdict(&about(&vm)).await?.starts_with("unknown"));
    let peak = env.gateway.usage()?.peak_mib;
    assert!(peak < 256, "{peak} MiB");

    env.vcenter.clear_all().await?;
    client.await_verdict(&about(&vm), "present").await
}

pub async fn a_vcenter_that_asks_for_a_pause_gets_it(env: &GatewayEnv) -> Result<()> {
    const PAUSE: Duration = Duration::from_secs(8);
    let client = Client::of(env);
    let vm = client.create("web-1").await?;
    let request = DiagnoseVirtualMachineRequest { identity: Some(vm), ..Default::default() };
    let busy = Fault::new(FaultKind::Unavailable).on("RetrievePropertiesEx").times(1);
    env.vcenter.inject(busy.lasting(PAUSE)).await?;

    let start = Instant::now();
    eventually("vCenter to be read again", async || {
        Ok(client.vms().diagnose_virtual_machine(request.clone()).await?)
    })
    .await?;
    assert!(start.elapsed() >= PAUSE);
    Ok(())
}

pub async fn a_fault_is_masked_and_clipped(env: &GatewayEnv) -> Result<()> {
    const TOKEN: &str = "abcdef.0123456789abcdef";
    let client = Client::of(env);
    client.create("first").await?;
    let mut said = vec![];

    let quoting = Fault::soap("SystemError").saying("bad request {request}").on("Login");
    env.vcenter.inject(quoting).await?;
    let connection = client.connections().register_connection(registration(env)).await?;
    said.push(format!("{:?}", connection.into_inner()));
    assert!(said[0].contains("bad request") && said[0].contains("[hidden]"), "{}", said[0]);

    let data = STANDARD.encode(format!("#cloud-config\nruncmd: [kubeadm join --token {TOKEN}]\n"));
    let (piece, long) = (&data[20..36], "long ".repeat(1 << 20));
    for text in [format!("bad token {TOKEN}"), format!("bad {piece}"), format!("bad {long}")] {
        env.vcenter.inject(Fault::task("SystemError").saying(&text).times(1)).await?;
        let mut request = clone_of("web-1");
        request.extra_config.insert("guestinfo.userdata".into(), data.clone());
        let ended = client.ended(&client.start_clone(&request).await?.get_ref().name).await?;
        let message = ended.problem.context("it succeeded")?.message;
        assert!(message.contains("bad ") && message.len() < 2000, "{message:.2000}");
        said.push(message);
    }
    let log = env.gateway.log()?;
    assert!(log.len() < 50_000, "{} bytes of log", log.len());
    for text in said.iter().chain([&log]) {
        let secrets = [CLUSTER_USER.password, TOKEN, piece];
        assert!(!secrets.iter().any(|secret| text.contains(secret)), "{text}");
    }
    Ok(())
}

pub async fn a_name_cannot_steer_a_terminal(env: &GatewayEnv) -> Result<()> {
    let (client, name) = (Client::of(env), "a\u{9b}2J\u{202e}b");
    let vm = client.create("plain").await?;
    env.vcenter.govc(&["object.rename", "/DC0/vm/kubernetes/plain", name]).await?;
    client.await_vm(&vm, |vm| vm.display_name == name).await?;
    for format in ["table", "json"] {
        for command in [&["vm", "list"][..], &["vm", "get", &vm.bios_uuid]] {
            let printed = env.mooring(&[command, &["-o", format]].concat()).await?;
            assert!(printed.contains(r"a\u009b2J\u202eb"), "{printed:?}");
            assert!(!printed.contains(['\u{9b}', '\u{202e}']), "{printed:?}");
        }
    }
    Ok(())
}
