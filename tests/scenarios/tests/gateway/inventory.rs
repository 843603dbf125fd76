//! What an inventory or backup tool asks of the gateway.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{Fault, HOSTS},
};
use mooring_proto::v1::{inventory_service_client::InventoryServiceClient, resource::Kind, *};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    client::*,
    commands::{json_of, mooring},
    security::grant,
};

fn names(listed: &Value) -> Vec<&str> {
    listed.as_array().into_iter().flatten().filter_map(|it| it["name"].as_str()).collect()
}

pub async fn resources_are_listed_and_watched(env: &GatewayEnv) -> Result<()> {
    let hosts = json_of(env, "host list").await?;
    assert!(HOSTS.iter().all(|host| names(&hosts).contains(host)), "{hosts}");
    assert!(
        hosts[0]["hostStatus"]["connection"] == "connected"
            && hosts[0]["memory"]["capacityBytes"].as_i64() > Some(0),
        "{hosts}"
    );
    assert!(names(&json_of(env, "network list").await?).contains(&"VM Network"));
    assert!(mooring(env, "pool list").await?.1.contains("/DC0/host/DC0_C0/Resources"));

    let request = WatchResourcesRequest { kind: Kind::Datastore.into(), ..Default::default() };
    let mut watch =
        InventoryServiceClient::new(env.channel()?).watch_resources(request).await?.into_inner();
    let mut next = async |name: &str, removed: bool| loop {
        let news =
            timeout(Duration::from_secs(60), watch.message()).await??.context("the watch ended")?;
        if news.removed == removed && news.resource.is_some_and(|it| it.display_name == name) {
            return anyhow::Ok(());
        }
    };
    next("LocalDS_0", false).await?;
    env.vcenter.add_datastore("small", HOSTS[0], 22, json!({})).await?;
    next("small", false).await?;
    eventually("its space", async || {
        let table = mooring(env, "datastore list").await?.1;
        ensure!(
            table.lines().any(|line| line.starts_with("small") && line.contains("22.0 GiB of")),
            "{table}"
        );
        Ok(())
    })
    .await?;
    govc(env, "object.destroy /DC0/datastore/small").await?;
    next("small", true).await
}

pub async fn vms_are_filtered_and_show_what_a_backup_tool_needs(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let labelled = |name, cluster: &str| CloneVirtualMachineRequest {
        labels: [("cluster".into(), cluster.into())].into(),
        ..clone_of(name)
    };
    let vm = client.make(&labelled("a", "demo")).await?;
    client.make(&labelled("b", "other")).await?;
    govc(env, "snapshot.create -vm a nightly").await?;
    env.vcenter.migrate("a", HOSTS[2]).await?;
    client
        .await_vm(&vm, |it| {
            !it.snapshots.is_empty() && it.host.as_ref().is_some_and(|host| host.name == HOSTS[2])
        })
        .await?;

    let listed = json_of(env, "vm list --label cluster=demo --usage").await?;
    let shown = &listed[0];
    assert_eq!((names(&listed), &shown["snapshots"][0]["path"]), (vec!["a"], &json!("nightly")));
    assert!(shown["usedBytes"].is_i64() && shown["createTime"].is_string(), "{shown}");
    assert!(
        ["guestId", "hardwareVersion", "resourcePool"]
            .iter()
            .all(|key| shown[key].as_str().is_some_and(|it| !it.is_empty())),
        "{shown}"
    );
    let on_the_host =
        json_of(env, &format!("vm list --host {} --label cluster=demo", HOSTS[2].to_lowercase()))
            .await?;
    assert_eq!(names(&on_the_host), ["a"]);
    assert_eq!(
        json_of(env, &format!("vm list --host {} --label cluster=demo", HOSTS[1])).await?,
        json!([])
    );
    assert_eq!(
        mooring(env, &format!("vm get a --gateway https://{}", env.gateway_address())).await?.0,
        0
    );
    Ok(())
}

pub async fn roles_bound_operations_events_and_screens(env: &GatewayEnv) -> Result<()> {
    grant(env, json!([{"name": "reader", "role": "read", "connections": ["lab"]}])).await?;
    let (admin, reader) = (Client::of(env), Client::named(env, "reader").await?);
    let vm = admin.boot("web-1").await?;
    let operations = async |client: &Client| {
        anyhow::Ok(
            client
                .operations()
                .list_operations(ListOperationsRequest::default())
                .await?
                .into_inner()
                .operations
                .len(),
        )
    };
    assert_eq!((operations(&admin).await?, operations(&reader).await?), (2, 2));
    let screen = CaptureScreenRequest { identity: Some(vm), ..Default::default() };
    refused(reader.vms().capture_screen(screen.clone()).await, ErrorReason::AccessDenied);
    assert!(admin.vms().capture_screen(screen).await?.get_ref().png.starts_with(b"\x89PNG"));

    govc(env, "vm.destroy web-1").await?;
    let mut inventory =
        InventoryServiceClient::new(env.channel_with(&env.certify("reader")?).await?);
    let events = inventory
        .list_events(ListEventsRequest { vm_names: vec!["web-1".into()], ..Default::default() })
        .await?
        .into_inner()
        .events;
    assert_eq!(
        events.last().map(|it| (&*it.r#type, &*it.user)),
        Some(("VmRemovedEvent", "admin")),
        "{events:?}"
    );
    assert!(events.iter().all(|it| it.vm.as_ref().is_some_and(|vm| vm.name == "web-1")));
    Ok(())
}

pub async fn lack_of_room_has_a_reason_and_figures(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let vm = client.create("web-1").await?;
    env.vcenter.add_datastore("small", HOSTS[0], 22, json!({})).await?;
    let mut request = clone_of("huge");
    request.placement.get_or_insert_default().datastore = "small".into();
    request.data_disks =
        vec![DataDisk { size_gib: 2850, provisioning: data_disk::Provisioning::Thick.into() }];
    let problem = eventually("the refusal", async || {
        let problem = mooring_proto::v1::Problem::from(
            client.start_clone(&request).await.err().context("it was accepted")?,
        );
        ensure!(problem.reason() == ErrorReason::DatastoreFull, "{problem}");
        Ok(problem)
    })
    .await?;
    assert!(problem.message.contains("2850") && problem.message.contains("22"), "{problem}");
    assert_eq!(count(env, "CloneVM_Task").await?, 1);

    env.vcenter
        .inject(Fault::task("InsufficientMemoryResourcesFault").on("PowerOnVM_Task"))
        .await?;
    client.fails(client.power_on(&vm).await, ErrorReason::InsufficientResources).await.map(drop)
}
