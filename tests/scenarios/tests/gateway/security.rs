//! Who is let in, and what each may do.

use std::{fs, time::Duration};

use anyhow::{Result, ensure};
use mooring_lab::{
    Authority, GatewayEnv, eventually,
    vcenter::{CLUSTER_USER, Fault, FaultKind},
};
use mooring_proto::v1::{ErrorReason::*, caller::Role, *};
use serde_json::{Value, json};

use crate::client::{Client, about, clone_of, count, govc, refused, to_be};

pub async fn grant(env: &GatewayEnv, clients: Value) -> Result<()> {
    env.configure_gateway(&json!({"connections": [env.connection()], "clients": clients})).await
}

pub fn registration(env: &GatewayEnv) -> RegisterConnectionRequest {
    RegisterConnectionRequest {
        address: env.vcenter.address.clone(),
        trust: Some(Trust { ca_bundle: env.vcenter.trust.ca.clone(), ..Trust::default() }),
        credential: Some(Credential {
            username: CLUSTER_USER.name.into(),
            password: CLUSTER_USER.password.into(),
        }),
    }
}

fn owned_by(owner: &str, name: &str) -> CloneVirtualMachineRequest {
    CloneVirtualMachineRequest { owner: owner.to_owned(), ..clone_of(name) }
}

pub async fn only_a_certificate_of_the_right_issuer_gets_in(env: &GatewayEnv) -> Result<()> {
    let plain = Client::over(mooring_proto::endpoint(&env.gateway_address())?.connect_lazy());
    assert_eq!(plain.caller().await.unwrap_err().reason(), GatewayUnavailable);

    let forged = env.certify("forged")?;
    Authority::new()?.issue("admin", &forged, None)?;
    let impostor = Client::over(env.channel_with(&forged).await?);
    assert_eq!(impostor.caller().await.unwrap_err().reason(), GatewayUnavailable);

    let mut bare = mooring_lab::tools::command("grpcurl").await?;
    bare.arg("-cacert").arg(forged.join("ca.crt")).args([
        "-connect-timeout=2",
        &env.gateway_address(),
        "list",
    ]);
    assert!(mooring_lab::output(&mut bare).await.is_err(), "no certificate was asked for");

    let stranger = Client::named(env, "stranger").await?;
    assert_eq!(stranger.caller().await?.role(), Role::Unspecified);
    let listed = stranger.vms().list_virtual_machines(ListVirtualMachinesRequest::default()).await;
    assert!(refused(listed, AccessDenied).message.contains("lists no client \"stranger\""));
    assert!(env.vcenter.calls().await?.is_empty());
    Ok(())
}

pub async fn certificates_and_their_issuer_change_with_no_restart(env: &GatewayEnv) -> Result<()> {
    let (before, next) = (Client::of(env), Authority::new()?);
    before.caller().await?;
    let (own, theirs) = (env.gateway_certificates(), env.certify("renewed")?);
    let after = Client::over(env.channel_with(&theirs).await?);
    for (name, directory) in [("gateway", &own), ("admin", &theirs)] {
        next.issue(name, directory, None)?;
        fs::write(directory.join("ca.crt"), next.pem())?;
    }
    assert_eq!(after.caller().await?.name, "admin");
    assert!(Client::of(env).caller().await.is_err(), "the old issuer still counts");
    assert!(before.caller().await.is_ok(), "an open connection was cut");
    Ok(())
}

pub async fn a_connection_ends_when_its_certificate_expires(env: &GatewayEnv) -> Result<()> {
    let directory = env.certify("short-lived")?;
    // On a busy machine the certificate can expire before its first use.
    let client = eventually("a first call", async || {
        env.authority.issue("admin", &directory, Some(Duration::from_secs(4)))?;
        let client = Client::over(env.channel_with(&directory).await?);
        Ok(client.caller().await.map(|_| client)?)
    })
    .await?;
    eventually("the client to be shut out", async || {
        ensure!(client.caller().await.is_err());
        Ok(())
    })
    .await?;
    env.authority.issue("admin", &directory, None)?;
    eventually("its renewal to let it in", async || Ok(client.caller().await?)).await.map(drop)
}

pub async fn a_role_and_a_list_of_connections_bound_a_client(env: &GatewayEnv) -> Result<()> {
    let mut second = env.connection();
    second["name"] = "second".into();
    let clients = json!([
        {"name": "reader", "role": "read", "connections": ["lab"]},
        {"name": "operator", "role": "operate", "connections": ["second"]},
    ]);
    env.configure_gateway(&json!({"connections": [env.connection(), second], "clients": clients}))
        .await?;
    let (reader, mut operator) =
        (Client::named(env, "reader").await?, Client::named(env, "operator").await?);

    let made =
        operator.succeeds(operator.start_clone(&owned_by("operator", "web-1")).await).await?;
    let vm = made.vm.unwrap();
    reader.await_verdict(&about(&vm), "present").await?;
    refused(reader.destroy(&vm).await, AccessDenied);
    refused(reader.start_clone(&owned_by("reader", "web-2")).await, AccessDenied);
    refused(
        reader.operations().get_operation(GetOperationRequest { name: made.name }).await,
        OperationNotFound,
    );
    refused(operator.connections().register_connection(registration(env)).await, AccessDenied);
    operator.parent = "connections/lab".into();
    refused(operator.destroy(&vm).await, ConnectionNotFound);

    let listed = reader.connections().list_connections(ListConnectionsRequest::default()).await?;
    assert_eq!(
        listed.get_ref().connections.iter().map(|c| &c.name).collect::<Vec<_>>(),
        ["connections/lab"]
    );
    assert_eq!(env.vcenter.vm_names().await?, ["web-1"]);
    Ok(())
}

pub async fn an_operator_changes_and_copies_only_its_own_vms(env: &GatewayEnv) -> Result<()> {
    grant(env, json!([{"name": "backup", "role": "operate", "connections": ["lab"]}])).await?;
    let (admin, backup) = (Client::of(env), Client::named(env, "backup").await?);
    let theirs = admin.create("theirs").await?;
    let own = backup.make(&owned_by("backup", "own")).await?;
    govc(env, "vm.clone -on=false -vm=node-template -host=DC0_C0_H0 unmarked").await?;
    govc(env, "vm.clone -on=false -vm=node-template -host=DC0_C0_H0 copy").await?;
    govc(env, &format!("vm.change -vm=copy -e=mooring.mark=v1;{};backup", own.instance_uuid))
        .await?;
    let by_name = async |name| {
        let reference = env.vcenter.vm(name).await?.reference;
        anyhow::Ok(VmIdentity { reference, ..Default::default() })
    };
    let (unmarked, copy) = (by_name("unmarked").await?, by_name("copy").await?);
    admin.await_vm(&copy, |vm| vm.mark.is_some()).await?;
    let changes = env.vcenter.changes().await?;

    for (vm, why) in [(&theirs, "mark of \"scenarios\""), (&unmarked, "no mark"), (&copy, "a copy")]
    {
        assert!(refused(backup.destroy(vm).await, AccessDenied).message.contains(why), "{why}");
        refused(backup.power_on(vm).await, AccessDenied);
        refused(backup.set(vm, "a", "b").await, AccessDenied);
        let join = AddVmGroupMemberRequest {
            identity: Some(vm.clone()),
            vm_group: "g".into(),
            ..Default::default()
        };
        refused(backup.placement().add_vm_group_member(join).await, AccessDenied);
        let stolen = CloneVirtualMachineRequest {
            template: vm.reference.clone(),
            ..owned_by("backup", "stolen")
        };
        refused(backup.start_clone(&stolen).await, AccessDenied);
    }
    refused(backup.start_clone(&owned_by("scenarios", "disguised")).await, AccessDenied);
    let repeat = CloneVirtualMachineRequest {
        instance_uuid: theirs.instance_uuid,
        ..owned_by("backup", "theirs")
    };
    refused(backup.start_clone(&repeat).await, AccessDenied);
    let module = DeleteClusterModuleRequest { module_id: "m".into(), ..Default::default() };
    refused(backup.modules().delete_cluster_module(module).await, AccessDenied);
    assert_eq!(env.vcenter.changes().await?, changes);

    backup.succeeds(backup.power_on(&own).await).await?;
    backup.succeeds(backup.destroy(&own).await).await.map(drop)
}

pub async fn clients_share_neither_request_ids_nor_operations(env: &GatewayEnv) -> Result<()> {
    grant(env, json!([{"name": "backup", "role": "operate", "connections": ["lab"]}])).await?;
    let (admin, backup) = (Client::of(env), Client::named(env, "backup").await?);
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let first = |request| CloneVirtualMachineRequest { request_id: "1".into(), ..request };
    let (theirs, own) = (first(clone_of("theirs")), first(owned_by("backup", "own")));
    let started = (admin.start_clone(&theirs).await?, backup.start_clone(&own).await);

    let cancel = CancelOperationRequest { name: started.0.get_ref().name.clone() };
    refused(backup.operations().cancel_operation(cancel).await, AccessDenied);
    let same = CloneVirtualMachineRequest {
        instance_uuid: to_be(&theirs).instance_uuid,
        ..owned_by("backup", "x")
    };
    refused(backup.start_clone(&same).await, OperationInProgress);
    env.vcenter.clear(slow).await?;
    assert_eq!(admin.succeeds(Ok(started.0)).await?.client, "admin");
    assert_eq!(backup.succeeds(started.1).await?.client, "backup");
    Ok(())
}

pub async fn a_registered_connection_is_its_client_s_alone(env: &GatewayEnv) -> Result<()> {
    grant(env, json!([{"name": "other", "role": "register"}])).await?;
    let (admin, other) = (Client::of(env), Client::named(env, "other").await?);
    let theirs = other.connections().register_connection(registration(env)).await?.into_inner();
    let own = admin.connections().register_connection(registration(env)).await?.into_inner();
    assert_ne!(own.name, theirs.name);

    refused(admin.through(&theirs).start_clone(&clone_of("web-1")).await, ConnectionNotFound);
    admin
        .connections()
        .delete_connection(DeleteConnectionRequest { name: theirs.name.clone() })
        .await?;
    let listed = other.connections().list_connections(ListConnectionsRequest::default()).await?;
    assert_eq!(listed.into_inner().connections, [theirs]);
    Ok(())
}

pub async fn a_password_goes_only_to_an_allowed_address_and_follows_no_redirect(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    env.configure_gateway(&json!({"allowedAddresses": ["*.example.com", "127.0.0.1"]})).await?;
    let problem =
        refused(client.connections().register_connection(registration(env)).await, AccessDenied);
    assert!(problem.message.contains("allowedAddresses") && env.vcenter.calls().await?.is_empty());

    env.configure_gateway(&json!({"allowedAddresses": [env.vcenter.address]})).await?;
    env.vcenter.inject(Fault::new(FaultKind::Redirect).on("Login").times(1)).await?;
    Client::of(env).connections().register_connection(registration(env)).await?;
    eventually("the next attempt to succeed", async || {
        ensure!(env.vcenter.sessions().await? == [CLUSTER_USER.name]);
        Ok(())
    })
    .await?;
    // A redirect that was followed would be a second Login of the first attempt.
    assert_eq!(count(env, "Login").await?, count(env, "RetrieveServiceContent").await?);
    assert!(env.gateway.log()?.contains("redirects are not followed"));
    Ok(())
}

pub async fn every_change_and_refusal_is_audited_at_any_log_level(env: &GatewayEnv) -> Result<()> {
    env.gateway.restart_with(&["--log-level=error"]).await?;
    let clients = json!([
        {"name": "backup", "role": "operate", "connections": ["lab"]},
        {"name": "reader", "role": "read", "connections": ["lab"]},
    ]);
    grant(env, clients).await?;
    let (admin, backup) = (Client::of(env), Client::named(env, "backup").await?);
    let vm = admin.create("web-1").await?;
    refused(backup.destroy(&vm).await, AccessDenied);
    refused(Client::named(env, "reader").await?.destroy(&vm).await, AccessDenied);
    env.vcenter.inject(Fault::task("InvalidState").on("PowerOnVM_Task")).await?;
    admin.fails(admin.power_on(&vm).await, VcenterFault).await?;
    admin.present(&vm).await?;

    let log = env.gateway.log()?;
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let audit: Vec<_> = lines.filter(|line| line["target"] == "audit").collect();
    let text = |line: &Value, key: &str| line[key].as_str().unwrap_or("-").to_owned();
    let brief = audit
        .iter()
        .map(|line| ["client", "action", "vm", "result"].map(|key| text(line, key)).join(" "));
    assert_eq!(
        brief.collect::<Vec<_>>(),
        [
            "admin CloneVirtualMachine web-1 STARTED",
            "admin CloneVirtualMachine web-1 OK",
            "backup DestroyVirtualMachine web-1 ACCESS_DENIED",
            "reader DestroyVirtualMachine - ACCESS_DENIED",
            "admin PowerOnVirtualMachine web-1 STARTED",
            "admin PowerOnVirtualMachine web-1 VCENTER_FAULT",
        ]
    );
    let seen_by_vcenter = env.vcenter.requests("CloneVM_Task").await?.remove(0).operation_id;
    assert_eq!(
        [text(&audit[1], "trace_id"), text(&audit[1], "bios_uuid")],
        [seen_by_vcenter, vm.bios_uuid]
    );
    Ok(())
}
