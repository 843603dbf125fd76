//! The stream of changes.

use std::time::Duration;

use anyhow::{Context, Result};
use mooring_lab::GatewayEnv;
use mooring_proto::v1::{watch_virtual_machines_response::Event, *};
use tokio::time::timeout;
use tonic::Streaming;

use crate::{
    client::{Client, govc},
    connections::{delete, register_ready},
};

struct Watch {
    stream: Streaming<WatchVirtualMachinesResponse>,
    token: String,
}

impl Watch {
    async fn open(client: &Client, resume_token: &str, skip_snapshot_vms: bool) -> Result<Self> {
        let (parent, token) = (client.parent.clone(), resume_token.to_owned());
        let request =
            WatchVirtualMachinesRequest { parent, resume_token: token.clone(), skip_snapshot_vms };
        Ok(Self { stream: client.vms().watch_virtual_machines(request).await?.into_inner(), token })
    }

    /// The events up to and including `last`, each in a few words. A failure counts as one.
    async fn until(&mut self, last: &str) -> Result<Vec<String>> {
        let mut seen: Vec<String> = Vec::new();
        while seen.last().is_none_or(|event| event != last) {
            let message = timeout(Duration::from_secs(60), self.stream.message()).await;
            let missed = || format!("no {last:?} after {seen:?}");
            let event = match message.with_context(missed)? {
                Err(status) => Problem::from(status).reason().wire_name().to_owned(),
                Ok(response) => {
                    let response = response.with_context(missed)?;
                    self.token = response.resume_token;
                    describe(response.event.context("no event")?)
                }
            };
            seen.push(event);
        }
        Ok(seen)
    }
}

fn describe(event: Event) -> String {
    match event {
        Event::Connection(connection) => format!("{:?}", connection.state()),
        Event::SnapshotStart(_) => "start".to_owned(),
        Event::SnapshotEnd(_) => "end".to_owned(),
        Event::Changed(vm) => format!("{} {:?}", vm.display_name, vm.power_state()),
        Event::Removed(vm) => format!("{} removed", vm.display_name),
        Event::Operation(operation) => format!("{:?} {:?}", operation.kind(), operation.state()),
        Event::SurroundingsChanged(_) => "surroundings".to_owned(),
    }
}

pub async fn a_snapshot_is_followed_by_changes(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let mut watch = Watch::open(&client, "", false).await?;
    let opening = watch.until("end").await?;
    assert_eq!(
        opening[opening.len() - 5..],
        ["Ready", "start", "node-template Off", "left-in-2019 Off", "end"]
    );

    client.create("web-1").await?;
    let cloning = watch.until("Clone Succeeded").await?;
    assert!(cloning[0] == "Clone Running" && cloning.contains(&"web-1 Off".into()), "{cloning:?}");
    assert!(
        !cloning.contains(&"node-template Off".into()),
        "nothing about it changed: {cloning:?}"
    );

    govc(env, "folder.create /DC0/vm/other").await?;
    watch.until("surroundings").await?;
    govc(env, "object.rename /DC0/vm/kubernetes renamed").await?;
    watch.until("web-1 Off").await?;
    // Once on leaving, and once more when it is clear that no destroy task is coming.
    govc(env, "vm.unregister web-1").await?;
    watch.until("web-1 removed").await?;
    watch.until("web-1 removed").await.map(drop)
}

pub async fn a_watch_resumes_where_it_can_and_starts_over_where_not(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let mut watch = Watch::open(&client, "", true).await?;
    assert_eq!(watch.until("end").await?, ["Ready", "start", "end"]);
    let token = watch.token.clone();
    drop(watch);

    client.succeeds(client.power_on(&id).await).await?;
    let mut watch = Watch::open(&client, &token, true).await?;
    let missed = watch.until("PowerOn Succeeded").await?;
    assert!(missed.contains(&"web-1 On".into()) && !missed.contains(&"start".into()), "{missed:?}");

    // The stream outlives the session.
    env.vcenter.end_sessions().await?;
    client.create("web-2").await?;
    watch.until("end").await?;
    env.gateway.stop().await?;
    watch.until("GATEWAY_UNAVAILABLE").await?;

    env.gateway.start().await?;
    let mut watch = Watch::open(&Client::of(env), &token, false).await?;
    assert!(watch.until("end").await?.contains(&"web-2 Off".into()));
    Ok(())
}

pub async fn a_watch_ends_with_its_connection(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let connection = register_ready(&client, &env.vcenter).await?;
    let mut watch = Watch::open(&client.through(&connection), "", true).await?;
    watch.until("end").await?;
    delete(&client, &connection.name).await?;
    watch.until("CONNECTION_NOT_FOUND").await.map(drop)
}
