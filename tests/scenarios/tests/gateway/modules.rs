//! Cluster modules, and the login that they need.

use anyhow::{Result, ensure};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{self, Fault, FaultKind, GATEWAY_USER},
};
use mooring_proto::v1::*;

use crate::client::{Client, Reply, clone_of, count, govc, no_rest_login, refused};

const LOGIN: &str = "POST /api/session";

async fn create(client: &Client, request_id: &str, pool: &str) -> Reply<ClusterModule> {
    let (request_id, resource_pool) = (request_id.to_owned(), pool.to_owned());
    let request = CreateClusterModuleRequest { request_id, resource_pool, ..Default::default() };
    client.modules().create_cluster_module(request).await
}

async fn list(client: &Client) -> Reply<ListClusterModulesResponse> {
    client.modules().list_cluster_modules(ListClusterModulesRequest::default()).await
}

async fn delete(client: &Client, id: &str) -> Reply<DeleteClusterModuleResponse> {
    let request = DeleteClusterModuleRequest { module_id: id.into(), ..Default::default() };
    client.modules().delete_cluster_module(request).await
}

async fn add(client: &Client, id: &str, vm: &VmIdentity) -> Reply<AddClusterModuleMemberResponse> {
    let (module_id, identity) = (id.to_owned(), Some(vm.clone()));
    let request = AddClusterModuleMemberRequest { module_id, identity, ..Default::default() };
    client.modules().add_cluster_module_member(request).await
}

pub async fn every_call_about_a_module_can_be_repeated(env: &GatewayEnv) -> Result<()> {
    govc(env, "cluster.create other").await?;
    govc(env, "host.add -hostname alone -username u -password p -noverify").await?;
    let (client, mut request) = (Client::of(env), clone_of("web-1"));
    request.placement.get_or_insert_default().resource_pool = vcenter::RESOURCE_POOL.into();
    let vm = client.make(&request).await?;
    let make = || create(&client, "workers", vcenter::RESOURCE_POOL);
    let (first, repeat) = tokio::try_join!(make(), make())?;
    let module = first.into_inner();
    assert_eq!(module, repeat.into_inner());
    assert_eq!(module.compute_cluster.as_ref().unwrap().name, "/DC0/host/DC0_C0");
    assert_eq!(list(&client).await?.get_ref().cluster_modules, std::slice::from_ref(&module));

    let id = &module.module_id;
    assert!(add(&client, id, &vm).await?.get_ref().added);
    assert!(!add(&client, id, &vm).await?.get_ref().added);
    let members = govc(env, &format!("cluster.module.ls -id {id}")).await?;
    assert!(members.contains(&vm.reference), "{members}");

    refused(delete(&client, "").await, ErrorReason::InvalidArgument);
    delete(&client, id).await?;
    delete(&client, id).await?;
    refused(add(&client, id, &vm).await, ErrorReason::ModuleNotFound);
    assert_ne!(make().await?.get_ref().module_id, *id, "one that is gone is made anew");

    refused(create(&client, "", "alone/Resources").await, ErrorReason::NotInComputeCluster);
    let other = create(&client, "", "other/Resources").await?.into_inner();
    refused(add(&client, &other.module_id, &vm).await, ErrorReason::PlacementMismatch);
    no_rest_login(env).await
}

pub async fn a_rest_login_is_always_ended_and_never_locks_the_account(
    env: &GatewayEnv,
) -> Result<()> {
    let client = Client::of(env);
    let hold = |method| env.vcenter.inject(Fault::new(FaultKind::HoldReply).on(method));
    let held = hold(LOGIN).await?;
    tokio::select! {
        reply = list(&client) => panic!("{reply:?}"),
        struck = env.vcenter.struck(held) => struck?,
    }
    env.vcenter.clear(held).await?;
    eventually("the login of a caller that has left to be ended", async || {
        ensure!(count(env, "DELETE /api/session").await? == 1);
        Ok(())
    })
    .await?;

    let held = hold("GET /rest/vcenter/cluster/modules").await?;
    let stop = async {
        eventually("three calls", async || {
            ensure!(count(env, "GET /rest/vcenter/cluster/modules").await? >= 3);
            Ok(())
        })
        .await?;
        assert_eq!(env.vcenter.sessions().await?, ["gateway", "gateway (REST)"]);
        env.gateway.stop().await
    };
    tokio::join!(stop, list(&client), list(&client), list(&client)).0?;
    assert_eq!(env.vcenter.sessions().await?, [""; 0]);
    env.vcenter.clear(held).await?;

    env.gateway.start().await?;
    let client = Client::of(env);
    list(&client).await?;
    no_rest_login(env).await?;
    env.vcenter.set_password(GATEWAY_USER.name, "rotated").await?;
    let logins = count(env, LOGIN).await?;
    for _ in 0..6 {
        refused(list(&client).await, ErrorReason::LoginFailed);
    }
    assert_eq!(count(env, LOGIN).await?, logins + 1);
    client.create("over-soap").await.map(drop)
}
