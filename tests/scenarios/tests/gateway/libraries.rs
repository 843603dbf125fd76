//! Clones of the items of Content Libraries.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{self, Fault, FaultKind, VCenter},
};
use mooring_proto::v1::{library_service_client::LibraryServiceClient, *};
use serde_json::Value;

use crate::{
    client::{Client, clone_of, count, govc, refused},
    commands::{json_of, mooring},
};

const NODE: &str = "library://images/node";
/// The name under which faults strike an import's task.
const DEPLOY: &str = "LibraryItem.deploy";

fn from(template: &str, name: &str) -> CloneVirtualMachineRequest {
    CloneVirtualMachineRequest { template: template.into(), ..clone_of(name) }
}

async fn add_node_item(vcenter: &VCenter) -> Result<()> {
    vcenter.add_library("images").await?;
    vcenter.add_ovf_item("images", "node").await
}

async fn deployments(vcenter: &VCenter) -> Result<u64> {
    let calls = vcenter.calls().await?;
    Ok(calls.iter().filter(|(call, _)| call.contains("deploy")).map(|(_, count)| count).sum())
}

/// The path of each VM or template that an import has made, finished or not.
async fn copies(env: &GatewayEnv) -> Result<Vec<String>> {
    Ok(govc(env, "find /DC0 -type m -name mooring-import-*")
        .await?
        .lines()
        .map(str::to_owned)
        .collect())
}

pub async fn a_vm_template_item_is_cloned_with_no_import(env: &GatewayEnv) -> Result<()> {
    env.vcenter.add_library("images").await?;
    env.vcenter.add_template_item("images", "node").await?;
    let client = Client::of(env);
    let request = from("Library://images/node", "web-1");
    let id = eventually("the clone", async || client.make(&request).await).await?;
    assert_eq!(client.vm(&id).await?.own_mark().map(|mark| &*mark.owner), Some("scenarios"));
    assert_eq!((count(env, "CloneVM_Task").await?, deployments(&env.vcenter).await?), (1, 0));

    for (template, reason, words) in [
        ("library://images/nod", ErrorReason::LibraryItemUnusable, "names no item"),
        ("library://image/node", ErrorReason::LibraryItemUnusable, "names no library"),
        ("library://images", ErrorReason::InvalidArgument, "LIBRARY/ITEM"),
    ] {
        let problem = refused(client.start_clone(&from(template, "no")).await, reason);
        assert!(problem.message.contains(words), "{problem}");
    }
    Ok(())
}

pub async fn a_burst_through_two_replicas_imports_each_version_once(
    env: &GatewayEnv,
) -> Result<()> {
    add_node_item(&env.vcenter).await?;
    let replica = env.replica().await?;
    let clients = [Client::of(env), Client::of(&replica)];
    let clones = (0..12).map(async |n| clients[n % 2].make(&from(NODE, &format!("web-{n}"))).await);
    try_join_all(clones).await?;
    assert_eq!((copies(env).await?.len(), count(env, "CloneVM_Task").await?), (1, 12));
    assert!(env.vcenter.vms().await?.iter().all(|vm| vm.disks_gib == [20]));

    let before = deployments(&env.vcenter).await?;
    env.gateway.restart().await?;
    clients[0].make(&from(NODE, "later")).await?;
    assert_eq!(deployments(&env.vcenter).await?, before);

    env.vcenter.revise_item("images", "node").await?;
    eventually("the new version to be seen", async || {
        let trial = CloneVirtualMachineRequest { validate_only: true, ..from(NODE, "trial") };
        ensure!(
            clients[0]
                .start_clone(&trial)
                .await?
                .into_inner()
                .clone_plan
                .is_some_and(|it| it.import_pending)
        );
        Ok(())
    })
    .await?;
    assert_eq!(deployments(&env.vcenter).await?, before, "a trial imports nothing");
    clients[0].make(&from(NODE, "newer")).await?;
    assert_eq!(copies(env).await?.len(), 2);
    Ok(())
}

pub async fn a_subscribed_item_is_fetched_first(env: &GatewayEnv) -> Result<()> {
    add_node_item(&env.vcenter).await?;
    env.vcenter.subscribe("mirror", "images").await?;
    Client::of(env).make(&from("library://mirror/node", "web-1")).await?;
    let calls = env.vcenter.calls().await?;
    assert!(calls.keys().any(|call| call.contains("sync")), "{calls:?}");
    assert_eq!((copies(env).await?.len(), deployments(&env.vcenter).await?), (1, 1));
    Ok(())
}

pub async fn an_import_outlives_its_gateway_at_every_step(env: &GatewayEnv) -> Result<()> {
    env.vcenter.add_library("images").await?;
    let client = Client::of(env);
    let steps = [
        Fault::new(FaultKind::SlowClone).on(DEPLOY),
        Fault::new(FaultKind::HoldReply).on("*deploy"),
        Fault::new(FaultKind::Hang).on("ReconfigVM_Task"),
        Fault::new(FaultKind::HoldReply).on("ReconfigVM_Task"),
        Fault::new(FaultKind::Hang).on("MarkAsTemplate"),
        Fault::new(FaultKind::HoldReply).on("MarkAsTemplate"),
    ];
    for (done, step) in steps.into_iter().enumerate() {
        let item = format!("node{done}");
        env.vcenter.add_ovf_item("images", &item).await?;
        let request = from(&format!("library://images/{item}"), &item);
        // The next gateway may repeat the step before the fault is cleared.
        let fault = env.vcenter.inject(step.times(1)).await?;
        client.start_clone(&request).await?;
        env.vcenter.struck(fault).await?;
        env.gateway.kill().await?;
        env.gateway.start().await?;

        let again =
            eventually("the gateway", async || Ok(client.start_clone(&request).await?)).await?;
        env.vcenter.clear(fault).await?;
        client.succeeds(Ok(again)).await?;
        assert_eq!(
            (copies(env).await?.len(), deployments(&env.vcenter).await?),
            (done + 1, done as u64 + 1)
        );
    }
    Ok(())
}

pub async fn a_copy_that_broke_off_is_never_cloned(env: &GatewayEnv) -> Result<()> {
    add_node_item(&env.vcenter).await?;
    let client = Client::of(env);
    env.vcenter.inject(Fault::task("NoDiskSpace").on(DEPLOY).times(1)).await?;
    let failed = client
        .fails(client.start_clone(&from(NODE, "web-1")).await, ErrorReason::LibraryItemUnusable)
        .await?;
    assert!(failed.problem.unwrap().message.contains("NoDiskSpace"));
    assert_eq!((copies(env).await?.len(), count(env, "CloneVM_Task").await?), (0, 0));

    client.make(&from(NODE, "web-1")).await?;
    assert_eq!(copies(env).await?.len(), 1);
    Ok(())
}

pub async fn mooring_lists_imports_and_removes_only_those(env: &GatewayEnv) -> Result<()> {
    add_node_item(&env.vcenter).await?;
    let clone = format!("vm clone web-1 --template {NODE} --folder kubernetes");
    assert!(mooring(env, &clone).await?.2.contains("--network"));
    json_of(env, &format!("{clone} --network DC0_DVPG0")).await?;
    let state = async || -> Result<[Value; 3]> {
        let listed = json_of(env, "imports").await?;
        Ok(["source", "state", "clones"].map(|key| listed[0][key].clone()))
    };
    assert_eq!(state().await?, [NODE.into(), "used".into(), Value::from(1)]);
    assert!(mooring(env, "imports --remove-unused --yes").await?.1.contains("No import is unused"));

    // A clone inherits the import's stamp, and a template can be given its name.
    govc(env, "vm.markastemplate web-1").await?;
    let mut libraries = LibraryServiceClient::new(env.channel()?);
    for name in ["web-1", vcenter::TEMPLATE] {
        let reference = govc(env, &format!("find -i /DC0 -type m -name {name}")).await?;
        let reference = reference.trim().trim_start_matches("VirtualMachine:").to_owned();
        let request = DeleteLibraryImportRequest { parent: String::new(), reference };
        refused(libraries.delete_library_import(request).await, ErrorReason::VmProtected);
    }

    govc(env, "vm.destroy web-1").await?;
    eventually("the import to be unused", async || {
        ensure!(state().await?[1] == "unused");
        Ok(())
    })
    .await?;
    assert!(mooring(env, "imports --remove-unused").await?.2.contains("--yes"));
    assert_eq!(copies(env).await?.len(), 1);
    assert_eq!(mooring(env, "imports --remove-unused --yes").await?.0, 0);
    assert!(copies(env).await?.is_empty());
    Ok(())
}

pub async fn a_vcenter_that_has_only_the_older_api_imports_too(env: &GatewayEnv) -> Result<()> {
    let old = VCenter::start(&env.directory, &["--api-version=7.0.1.1"]).await?;
    add_node_item(&old).await?;
    env.serve_only(&old).await?;
    Client::of(env).make(&from(NODE, "web-1")).await?;
    let calls = old.calls().await?;
    assert!(calls.keys().all(|call| !call.contains("/api/")), "{calls:?}");
    assert_eq!(deployments(&old).await?, 1);
    old.check().await
}
