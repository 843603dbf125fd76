//! Trust, logins, and what happens when vCenter goes away.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    GatewayEnv, eventually, throughout,
    vcenter::{CLUSTER_USER, Fault, FaultKind, VCenter},
};
use mooring_proto::v1::{connection::State, *};
use uuid::Uuid;

use crate::client::{Client, Reply, about, clone_of, count, govc, refused, stall_the_watch, to_be};

fn pinned(thumbprint: &str) -> Trust {
    Trust { thumbprints: vec![thumbprint.to_owned()], ..Default::default() }
}

async fn register(
    client: &Client,
    vcenter: &VCenter,
    trust: Trust,
    password: &str,
) -> Reply<Connection> {
    let credential =
        Some(Credential { username: CLUSTER_USER.name.into(), password: password.into() });
    let request = RegisterConnectionRequest {
        address: vcenter.address.clone(),
        trust: Some(trust),
        credential,
    };
    client.connections().register_connection(request).await
}

pub async fn register_ready(client: &Client, vcenter: &VCenter) -> Result<Connection> {
    let trust = pinned(&vcenter.trust.sha256);
    let connection = register(client, vcenter, trust, CLUSTER_USER.password).await?.into_inner();
    ensure!(connection.state() == State::Ready, "{connection:?}");
    Ok(connection)
}

pub async fn delete(client: &Client, name: &str) -> Reply<()> {
    client.connections().delete_connection(DeleteConnectionRequest { name: name.to_owned() }).await
}

async fn await_sessions(env: &GatewayEnv, expected: &[&str]) -> Result<()> {
    eventually("the sessions", async || {
        let sessions = env.vcenter.sessions().await?;
        ensure!(sessions == expected, "{sessions:?}");
        Ok(())
    })
    .await
}

pub async fn a_bundle_or_either_thumbprint_is_trusted(env: &GatewayEnv) -> Result<()> {
    let (client, vcenter) = (Client::of(env), &env.vcenter);
    let bundle = Trust { ca_bundle: vcenter.trust.ca.clone(), ..Default::default() };
    let insecure = Trust { insecure: true, ..Default::default() };
    for trust in [bundle, pinned(&vcenter.trust.sha1), pinned(&vcenter.trust.sha256), insecure] {
        let connection =
            register(&client, vcenter, trust, CLUSTER_USER.password).await?.into_inner();
        assert_eq!(connection.state(), State::Ready, "{connection:?}");
        assert_eq!(connection.vcenter_instance_uuid, vcenter.instance_uuid);
    }
    // Another spelling of the same settings is the same connection.
    let plain = pinned(&vcenter.trust.sha256.replace(':', "").to_lowercase());
    register(&client, vcenter, plain, CLUSTER_USER.password).await?;
    assert_eq!(count(env, "Login").await?, 4);
    let listed = client.connections().list_connections(ListConnectionsRequest::default()).await?;
    assert_eq!(listed.get_ref().connections.len(), 5);

    let problem = refused(
        register(&client, vcenter, pinned("AB:CD"), "x").await,
        ErrorReason::InvalidArgument,
    );
    assert_eq!(problem.metadata["field"], "trust.thumbprints");
    Ok(())
}

pub async fn an_untrusted_vcenter_is_sent_nothing(env: &GatewayEnv) -> Result<()> {
    let (client, vcenter) = (Client::of(env), &env.vcenter);
    let renewed = vcenter.renew_certificate().await?;
    for (trust, expected) in [
        (pinned(&vcenter.trust.sha256), &*vcenter.trust.sha256),
        (Trust::default(), "no thumbprint"),
    ] {
        let problem = register(&client, vcenter, trust, CLUSTER_USER.password)
            .await?
            .into_inner()
            .problem
            .unwrap();
        assert_eq!(problem.reason(), ErrorReason::CertificateUntrusted);
        assert!(
            problem.message.contains(expected) && problem.message.contains(&renewed.sha256),
            "{problem}"
        );
    }
    assert!(vcenter.calls().await?.is_empty());
    Ok(())
}

pub async fn a_wrong_password_is_tried_once_and_a_new_one_at_once(env: &GatewayEnv) -> Result<()> {
    let (client, vcenter) = (Client::of(env), &env.vcenter);
    throughout(Duration::from_secs(2), "the account is spared", async || {
        let failing = register(&client, vcenter, pinned(&vcenter.trust.sha256), "hunter2")
            .await?
            .into_inner();
        let problem = failing.problem.clone().unwrap_or_default();
        ensure!(problem.reason() == ErrorReason::LoginFailed, "{failing:?}");
        ensure!(problem.message.contains("user name or password of \"cluster\""), "{problem}");
        client
            .through(&failing)
            .expect(&about(&to_be(&clone_of("a"))), "unknown LOGIN_FAILED")
            .await?;
        delete(&client, &failing.name).await?;
        ensure!(count(env, "Login").await? == 1);
        Ok(())
    })
    .await?;
    register_ready(&client, vcenter).await?;
    assert!(!env.gateway.log()?.contains("hunter2"));
    Ok(())
}

pub async fn a_refused_password_works_once_vcenter_accepts_it(env: &GatewayEnv) -> Result<()> {
    env.gateway.restart_with(&["--login-retry-interval=1s"]).await?;
    let (client, vcenter) = (Client::of(env), &env.vcenter);
    let early =
        register(&client, vcenter, pinned(&vcenter.trust.sha256), "next").await?.into_inner();
    assert_eq!(early.state(), State::Failing);
    vcenter.set_password(CLUSTER_USER.name, "next").await?;
    client.through(&early).await_verdict(&about(&to_be(&clone_of("a"))), "missing []").await
}

pub async fn an_expired_session_is_renewed_once_for_everyone(env: &GatewayEnv) -> Result<()> {
    let client = &Client::of(env);
    let id = client.create("first").await?;
    stall_the_watch(env).await?;
    env.vcenter.end_sessions().await?;
    // Reading the template is what finds out, and only from a `missingSet`.
    try_join_all((0..8).map(async |n| client.create(&format!("web-{n}")).await)).await?;
    assert_eq!(count(env, "Login").await?, 2);

    stall_the_watch(env).await?;
    env.vcenter.end_sessions().await?;
    client.succeeds(client.power_on(&id).await).await?;
    assert_eq!(count(env, "Login").await?, 3);
    await_sessions(env, &["gateway"]).await
}

pub async fn changes_made_during_a_restart_of_vcenter_are_seen(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let (kept, destroyed, unregistered) =
        (client.create("a").await?, client.create("b").await?, client.create("c").await?);
    let restart = env.vcenter.inject(Fault::new(FaultKind::Restart)).await?;
    client.await_verdict(&about(&kept), "unknown VCENTER_UNREACHABLE").await?;
    let list = client.vms().list_virtual_machines(ListVirtualMachinesRequest::default()).await;
    refused(list, ErrorReason::VcenterUnreachable);
    for command in ["vm.power -on a", "vm.destroy b", "vm.unregister c"] {
        govc(env, command).await?;
    }
    client.expect(&about(&destroyed), "unknown VCENTER_UNREACHABLE").await?;

    env.vcenter.clear(restart).await?;
    client.await_vm(&kept, |vm| vm.power_state() == virtual_machine::PowerState::On).await?;
    client.expect(&about(&destroyed), "destroyed by admin").await?;
    client.expect(&about(&unregistered), "missing []").await
}

pub async fn another_vcenter_at_the_same_address_is_noticed(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    env.vcenter.inject(Fault::instance_uuid(&Uuid::new_v4().to_string())).await?;
    stall_the_watch(env).await?;
    env.vcenter.end_sessions().await?;
    client.fails(client.destroy(&id).await, ErrorReason::VcenterMismatch).await?;
    client.expect(&about(&id), "unknown VCENTER_MISMATCH").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["web-1"]);
    Ok(())
}

pub async fn an_old_vcenter_is_not_logged_in_to(env: &GatewayEnv) -> Result<()> {
    let old = VCenter::start(&env.directory, &["--api-version=6.7.3"]).await?;
    let connection =
        register(&Client::of(env), &old, pinned(&old.trust.sha1), CLUSTER_USER.password).await?;
    assert_eq!(connection.into_inner().problem.unwrap().reason(), ErrorReason::VcenterUnsupported);
    assert!(!old.calls().await?.contains_key("Login"));
    Ok(())
}

pub async fn encryption_that_a_vcenter_lacks_is_refused(env: &GatewayEnv) -> Result<()> {
    let old = VCenter::start(&env.directory, &["--api-version=7.0.1.1"]).await?;
    let client = Client::of(env);
    let connection =
        register(&client, &old, pinned(&old.trust.sha1), CLUSTER_USER.password).await?;
    let client = client.through(connection.get_ref());
    let required = encryption::Mode::Required.into();
    let mut request = clone_of("web-1");
    request.encryption = Some(Encryption { fault_tolerance: required, ..Default::default() });
    let problem = refused(client.start_clone(&request).await, ErrorReason::VcenterUnsupported);
    assert_eq!(problem.metadata["field"], "encryption.fault_tolerance");

    request.encryption = Some(Encryption { key_provider: "typo".into(), ..Default::default() });
    let failed =
        client.fails(client.start_clone(&request).await, ErrorReason::VcenterFault).await?;
    assert_eq!(failed.problem.unwrap().metadata["field"], "encryption.key_provider");
    assert!(failed.changed_nothing && old.vm_names().await?.is_empty());
    old.check().await
}

pub async fn a_vcenter_that_refuses_keyed_paths_still_shows_the_mark(
    env: &GatewayEnv,
) -> Result<()> {
    env.vcenter
        .inject(Fault::soap("InvalidProperty").on("CreateFilter").from_nth(2).times(1))
        .await?;
    let client = Client::of(env);
    assert!(client.vm(&client.create("web-1").await?).await?.mark.is_some());
    let filters = env.vcenter.requests("CreateFilter").await?;
    let keyed: Vec<_> = filters.iter().map(|filter| filter.body.contains("extraConfig[")).collect();
    // The tasks, the inventory twice, the hosts' events, and the list of the gateway's own tasks.
    assert_eq!(keyed, [false, true, false, false, false]);
    Ok(())
}

pub async fn a_silent_vcenter_is_noticed_and_slows_no_other(env: &GatewayEnv) -> Result<()> {
    env.gateway.restart_with(&["--vcenter-heartbeat=1s", "--vcenter-timeout=4s"]).await?;
    let client = Client::of(env);
    let healthy = VCenter::start(&env.directory, &["--api-version=7.0.0.0"]).await?;
    let other = client.through(&register_ready(&client, &healthy).await?);
    let id = client.create("web-1").await?;

    env.vcenter.inject(Fault::new(FaultKind::Hang)).await?;
    client.await_verdict(&about(&id), "unknown VCENTER_UNREACHABLE").await?;
    let elsewhere = other.boot("web-2").await?;
    other.succeeds(other.destroy(&elsewhere).await).await?;
    env.vcenter.clear_all().await?;
    client.await_verdict(&about(&id), "present").await?;
    await_sessions(env, &["gateway"]).await?;
    healthy.check().await
}

pub async fn a_deleted_connection_logs_out_once_its_clone_has_ended(
    env: &GatewayEnv,
) -> Result<()> {
    let (client, request) = (Client::of(env), clone_of("web-1"));
    let connection = register_ready(&client, &env.vcenter).await?;
    let registered = client.through(&connection);
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let started = registered.start_clone(&request).await;
    env.vcenter.struck(slow).await?;
    for _ in 0..2 {
        delete(&client, &connection.name).await?;
    }
    refused(registered.start_clone(&request).await, ErrorReason::ConnectionNotFound);
    refused(delete(&client, "connections/lab").await, ErrorReason::InvalidArgument);
    // Its successor must not take the VM for missing.
    client.expect(&about(&to_be(&request)), "unknown CLONE_PENDING").await?;
    assert_eq!(env.vcenter.sessions().await?, ["cluster", "gateway"]);

    env.vcenter.clear(slow).await?;
    client.succeeds(started).await?;
    await_sessions(env, &["gateway"]).await
}

pub async fn disuse_and_shutdown_log_out(env: &GatewayEnv) -> Result<()> {
    env.gateway.restart_with(&["--idle-timeout=1s"]).await?;
    let client = Client::of(env);
    let idle = client
        .connections()
        .get_connection(GetConnectionRequest { name: "connections/lab".into() })
        .await?;
    assert_eq!((idle.get_ref().state(), count(env, "Login").await?), (State::Idle, 0));
    let id = client.create("web-1").await?;
    client.succeeds(client.destroy(&id).await).await?;
    await_sessions(env, &[]).await?;

    let _watch =
        client.vms().watch_virtual_machines(WatchVirtualMachinesRequest::default()).await?;
    client.expect(&about(&id), "destroyed by gateway").await?;
    let calls = env.vcenter.calls().await?.values().sum::<u64>();
    throughout(
        Duration::from_secs(2),
        "a watch keeps the session, and costs nothing",
        async || {
            ensure!(env.vcenter.sessions().await? == ["gateway"]);
            // The wait that follows the load may not have been counted yet.
            ensure!(env.vcenter.calls().await?.values().sum::<u64>() <= calls + 1);
            Ok(())
        },
    )
    .await?;
    env.gateway.stop().await?;
    assert!(env.vcenter.sessions().await?.is_empty());
    Ok(())
}
