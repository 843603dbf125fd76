//! Checks of a placement, and DRS groups.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{self, Fault, FaultKind},
};
use mooring_proto::v1::{check_placement_response::Check, tag_requirement::Bearer, *};

use crate::client::{Client, Reply, count, govc, no_rest_login, refused};

const EDIT: &str = "ReconfigureComputeResource_Task";
const CLUSTER: &str = "/DC0/host/DC0_C0";

fn zone() -> CheckPlacementRequest {
    let tag = |category: &str, tag: &str, bearer: Bearer| {
        Some(TagRequirement { category: category.into(), tag: tag.into(), bearer: bearer.into() })
    };
    CheckPlacementRequest {
        parent: String::new(),
        datacenter: vcenter::DATACENTER.into(),
        resource_pool: vcenter::RESOURCE_POOL.into(),
        folder: vcenter::FOLDER.into(),
        region: tag("region", "north", Bearer::Datacenter),
        zone: tag("zone", "a", Bearer::HostGroup),
        compute_cluster: "DC0_C0".into(),
        storage_policy: String::new(),
        template: String::new(),
        datastore: vcenter::DATASTORE.into(),
        networks: vec![vcenter::NETWORK.into()],
        host_group: "rack".into(),
        vm_group: "nodes".into(),
    }
}

async fn finds(
    client: &Client,
    request: CheckPlacementRequest,
    check: Check,
    words: &str,
) -> Result<Vec<String>> {
    let answer = client.placement().check_placement(request).await?.into_inner();
    let message = answer.problem.as_ref().map_or("", |problem| &problem.message);
    ensure!(answer.failed_check() == check && message.contains(words), "not {check:?}: {answer:?}");
    Ok(answer.warnings)
}

pub async fn a_check_names_the_first_thing_that_is_wrong(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let attach = |host| format!("tags.attach -c zone a {CLUSTER}/DC0_C0_H{host}");
    for line in ["region", "zone"].map(|name| format!("tags.category.create {name}")) {
        govc(env, &line).await?;
    }
    for line in ["-c region north", "-c zone north", "-c zone a"] {
        govc(env, &format!("tags.create {line}")).await?;
    }
    let rule = "-name stay -vm-host -vm-group nodes -host-affine-group rack";
    for (check, words, remedy) in [
        (Check::Region, "\"DC0\" has no tag \"north\"", "tags.attach -c zone north /DC0"),
        (Check::Region, "of the category \"region\"", "tags.attach -c region north /DC0"),
        (Check::Zone, "no host group \"rack\"", "cluster.group.create -name rack -host"),
        (Check::Zone, "has no host", "cluster.group.change -name rack DC0_C0_H0 DC0_C0_H1"),
        (Check::Zone, "DC0_C0_H0", &attach(0)),
        (Check::Zone, "DC0_C0_H1", &attach(1)),
        (Check::HostRule, "no VM group \"nodes\"", "cluster.group.create -name nodes -vm"),
        (Check::HostRule, "has no rule", &format!("cluster.rule.create {rule} -enable=false")),
    ] {
        finds(&client, zone(), check, words).await?;
        govc(env, remedy).await?;
    }
    let warnings = finds(&client, zone(), Check::Unspecified, "").await?;
    assert!(warnings[0].contains("disabled"), "{warnings:?}");

    type Mistake = fn(&mut CheckPlacementRequest);
    let mistakes: [(Check, &str, Mistake); 7] = [
        (Check::Datacenter, "typo", |zone| zone.datacenter = "typo".into()),
        (Check::ResourcePool, "typo", |zone| zone.resource_pool = "typo".into()),
        (Check::Folder, "typo", |zone| zone.folder = "typo".into()),
        (Check::ComputeCluster, "typo", |zone| zone.compute_cluster = "typo".into()),
        (Check::Zone, "\"DC0_C0\" has no tag", |zone| {
            zone.zone.as_mut().unwrap().set_bearer(Bearer::ComputeCluster)
        }),
        (Check::Datastore, "typo", |zone| zone.datastore = "typo".into()),
        (Check::Networks, "networks[1]", |zone| zone.networks.push("typo".into())),
    ];
    for (check, words, mistake) in mistakes {
        let mut request = zone();
        mistake(&mut request);
        finds(&client, request, check, words).await?;
    }
    govc(env, "cluster.create other").await?;
    let elsewhere = CheckPlacementRequest { resource_pool: "other/Resources".into(), ..zone() };
    // The simulator's views miss the pool of a new cluster.
    env.gateway.restart().await?;
    let client = Client::of(env);
    finds(&client, elsewhere, Check::PoolOwner, "belongs to \"other\"").await?;

    // Trouble says nothing about a zone.
    let tags = "POST /api/cis/tagging/*";
    env.vcenter.inject(Fault::new(FaultKind::Unavailable).on(tags)).await?;
    refused(client.placement().check_placement(zone()).await, ErrorReason::VcenterUnreachable);
    no_rest_login(env).await
}

async fn join(client: &Client, vm: &VmIdentity, group: &str) -> Reply<AddVmGroupMemberResponse> {
    let (identity, vm_group) = (Some(vm.clone()), group.to_owned());
    let request = AddVmGroupMemberRequest { identity, vm_group, ..Default::default() };
    client.placement().add_vm_group_member(request).await
}

async fn members(env: &GatewayEnv) -> Result<Vec<String>> {
    let listed = govc(env, "cluster.group.ls -name nodes").await?;
    let mut names: Vec<_> = listed.lines().map(str::to_owned).collect();
    names.sort();
    Ok(names)
}

pub async fn a_group_loses_nobody_in_a_burst_or_to_another_writer(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "late", "lost", "theirs"];
    let vms = try_join_all(names.map(|name| client.create(name))).await?;
    refused(join(&client, &vms[0], "nodes").await, ErrorReason::LocatorNotFound);
    govc(env, "cluster.group.create -name nodes -vm").await?;

    let joined = try_join_all(vms[..8].iter().map(|vm| join(&client, vm, "nodes"))).await?;
    assert!(joined.iter().any(|reply| reply.get_ref().added));
    assert_eq!(members(env).await?, names[..8]);
    let edits = count(env, EDIT).await?;
    assert!(!join(&client, &vms[0], "nodes").await?.get_ref().added);
    assert_eq!(count(env, EDIT).await?, edits);

    // A person saves a list that they read before our edit.
    let held = env.vcenter.inject(Fault::new(FaultKind::HoldReply).on(EDIT).times(1)).await?;
    let rival = async {
        env.vcenter.struck(held).await?;
        eventually("our edit", async || {
            ensure!(members(env).await?.contains(&"late".to_owned()));
            Ok(())
        })
        .await?;
        govc(env, "cluster.group.change -name nodes a theirs").await?;
        env.vcenter.clear(held).await
    };
    let (joined, overwritten) = tokio::join!(join(&client, &vms[8], "nodes"), rival);
    overwritten?;
    assert!(joined?.get_ref().added);
    assert_eq!(members(env).await?, ["a", "late", "theirs"]);

    let denied = Fault::no_permission("Host.Inventory.EditCluster").on(EDIT).times(1);
    env.vcenter.inject(denied).await?;
    refused(join(&client, &vms[9], "nodes").await, ErrorReason::PermissionDenied);
    env.vcenter.inject(Fault::new(FaultKind::LoseReply).on(EDIT).times(1)).await?;
    join(&client, &vms[9], "nodes").await?;
    assert_eq!(members(env).await?, ["a", "late", "lost", "theirs"]);
    Ok(())
}
