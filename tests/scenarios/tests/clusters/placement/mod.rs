//! Zones, VM groups, anti-affinity modules, and what the scheduler and the autoscaler are told.

mod vcenters;

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv, Scenario, eventually,
    kubernetes::kind,
    vcenter::{DATACENTER, RESOURCE_POOL, TEMPLATE, VCenter},
};
use serde_json::{Value, json};

use crate::support::{cli::follow_the_advice, govc};

pub fn scenarios() -> Vec<Scenario> {
    mooring_lab::scenarios![
        vcenters::a_control_plane_over_three_vcenters_outlasts_one,
        vcenters::a_zone_is_offered_once_its_identity_and_trust_are_right,
        vcenters::the_doctor_follows_a_cluster_s_own_login_into_a_zone,
        machines_go_to_their_zone_and_all_join_its_group,
        a_password_reaches_another_vcenter_only_for_a_selected_zone_and_a_listed_server,
        a_deployment_shares_a_module_that_goes_with_it,
    ]
}

const ZONE: kind::Kind = kind::VSPHERE_DEPLOYMENT_ZONE;

/// Adds a zone and its failure domain. Like every cluster-scoped object of a scenario, they are
/// named after its namespace.
async fn add_zone(env: &ClusterEnv, server: &str, mut domain: Value, pool: &str) -> Result<()> {
    let name = &env.kube.namespace;
    domain["region"] = json!({"name": "west", "tagCategory": "region", "type": "Datacenter"});
    domain["topology"]["datacenter"] = DATACENTER.into();
    domain["topology"]["computeCluster"] = "DC0_C0".into();
    env.kube.create(&kind::VSPHERE_FAILURE_DOMAIN.object(name, json!({"spec": domain}))).await?;
    let constraint = json!({"resourcePool": pool});
    let spec = json!({"server": server, "failureDomain": name, "placementConstraint": constraint});
    env.kube
        .create(&ZONE.object(name, json!({"metadata": {"labels": {"site": name}}, "spec": spec})))
        .await
}

fn selecting(env: &ClusterEnv) -> Value {
    json!({"spec": {"failureDomainSelector": {"matchLabels": {"site": env.kube.namespace}}}})
}

/// Adds Machines in the zone. They wait for it, so it need not exist yet.
async fn add_zoned(
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
    names: &[&str],
    changes: Value,
) -> Result<()> {
    for name in names {
        let zoned = json!({"spec": {"failureDomain": env.kube.namespace}});
        cluster.add_machine_with(name, zoned, changes.clone()).await?;
    }
    Ok(())
}

pub async fn machines_go_to_their_zone_and_all_join_its_group(env: &ClusterEnv) -> Result<()> {
    let (zone, pool) = (&env.kube.namespace, format!("{RESOURCE_POOL}/rack"));
    for line in [
        &format!("pool.create {pool}"),
        "tags.category.create region",
        "tags.category.create zone",
        "tags.create -c region west",
        "tags.create -c zone rack",
        "tags.attach -c region west /DC0",
        "cluster.group.create -cluster DC0_C0 -name hosts -host DC0_C0_H1",
        "cluster.group.create -cluster DC0_C0 -name vms -vm",
        "cluster.rule.create -cluster DC0_C0 -name rack -enable -vm-host -vm-group vms -host-affine-group hosts",
    ] {
        govc(env, line).await?;
    }
    let cluster =
        env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, selecting(env)).create().await?;
    let names = ["a", "b", "c", "d"];
    add_zoned(env, &cluster, &names, json!({})).await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "a", "Ready", &["failureDomain", zone]).await?;

    let domain = json!({
        "zone": {"name": "rack", "tagCategory": "zone", "type": "HostGroup"},
        "topology": {"hosts": {"vmGroupName": "vms", "hostGroupName": "hosts"}, "networks": ["DC0_DVPG0"]},
    });
    add_zone(env, &env.vcenter.address, domain, &pool).await?;
    env.kube
        .reason(ZONE, zone, ("FailureDomainValidated", "ZoneMisconfigured"), &["DC0_C0_H1"])
        .await?;
    env.kube
        .complaint(kind::VSPHERE_CLUSTER, "c", "FailureDomainsReady", &["left out", zone])
        .await?;
    govc(env, "tags.attach -c zone rack /DC0/host/DC0_C0/DC0_C0_H1").await?;
    eventually("Cluster API to be offered the zone", async || {
        let offered = &env.kube.get(kind::CLUSTER, "c").await?["status"]["failureDomains"];
        ensure!(*offered == json!([{"name": zone, "controlPlane": true}]), "{offered}");
        env.kube.get(ZONE, zone).await?.has("Ready", "True")
    })
    .await?;

    for name in names {
        cluster.provisioned(name).await?;
    }
    let in_pool = govc(env, &format!("object.collect -s {pool} vm")).await?;
    assert_eq!(in_pool.trim().split(',').count(), names.len(), "{in_pool}");
    // As OpenShift's installer writes a machine.
    let older =
        kind::Kind::new("infrastructure.cluster.x-k8s.io/v1beta1", kind::VSPHERE_MACHINE.name);
    cluster.add_machine("own", json!({"template": "not yet"})).await?;
    env.kube
        .patch(older, "own", json!({"spec": {"failureDomain": zone, "template": TEMPLATE}}))
        .await?;
    cluster.provisioned("own").await?;
    assert_eq!(env.kube.get(older, "own").await?.text("/spec/failureDomain"), zone);
    let domain = kind::Kind::new(older.api_version, kind::VSPHERE_FAILURE_DOMAIN.name);
    let refusal = env
        .kube
        .patch(domain, zone, json!({"spec": {"zone": {"autoConfigure": true}}}))
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("spec.zone.autoConfigure"), "{refusal}");

    let members = govc(env, "cluster.group.ls -cluster DC0_C0 -name vms").await?;
    let mut members: Vec<_> = members.lines().collect();
    members.sort_unstable();
    assert_eq!(members, [&names[..], &["own"]].concat());
    let vm = env.kube.get(kind::VSPHERE_VM, "a").await?;
    assert_eq!(vm.text("/status/network/0/networkName"), "DC0_DVPG0");
    eventually("the Machine to name its host", async || {
        let labels = &env.kube.get(kind::MACHINE, "a").await?["metadata"]["labels"];
        ensure!(labels["node.cluster.x-k8s.io/esxi-host"] == vm.text("/status/host"), "{labels}");
        Ok(())
    })
    .await?;

    env.kube.delete(ZONE, zone).await?;
    env.kube.complaint(ZONE, zone, "Ready", &["Machines still need this zone"]).await?;
    cluster.delete().await?;
    env.kube.gone(kind::VSPHERE_FAILURE_DOMAIN, zone).await?;
    env.nothing_left().await
}

pub async fn a_password_reaches_another_vcenter_only_for_a_selected_zone_and_a_listed_server(
    env: &ClusterEnv,
) -> Result<()> {
    let other =
        VCenter::start(&mooring_lab::fresh_directory(env.directory.join("other"))?, &[]).await?;
    let domain = json!({"zone": {"name": "far", "tagCategory": "zone", "type": "ComputeCluster"}});
    add_zone(env, &other.address, domain, RESOURCE_POOL).await?;
    let cluster = env.bare_cluster("c").create().await?;
    add_zoned(env, &cluster, &["m"], json!({"thumbprint": other.trust.sha256})).await?;
    env.kube.complaint(kind::VSPHERE_MACHINE, "m", "Ready", &["failureDomainSelector"]).await?;
    assert!(other.calls().await?.is_empty());

    env.kube.patch(kind::VSPHERE_CLUSTER, "c", selecting(env)).await?;
    let refusal = env
        .kube
        .complaint(
            kind::VSPHERE_CLUSTER,
            "c",
            "VCenterAvailable",
            &["is not sent to", &other.address],
        )
        .await?;
    assert!(other.calls().await?.is_empty());

    follow_the_advice(env, &refusal).await?;
    env.kube.condition(kind::MACHINE, "m", "InfrastructureReady", "True").await?;
    assert_eq!((other.vm_names().await?, env.vcenter.vms().await?.len()), (vec!["m".into()], 0));
    cluster.delete_machine("m").await?;
    assert!(other.vms().await?.is_empty());
    other.check().await
}

pub async fn a_deployment_shares_a_module_that_goes_with_it(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(&["--feature-gates=NodeAntiAffinity=true"]).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let mut workers = cluster.deploy(2).await?;
    let first = shared_module(env, &workers).await?;
    let capacity =
        &env.kube.get(kind::VSPHERE_MACHINE_TEMPLATE, "c-md-0").await?["status"]["capacity"];
    assert_eq!(*capacity, json!({"cpu": "2", "memory": "4096Mi"}));

    // A module that someone removed is made again, for the old VMs too.
    govc(env, &format!("cluster.module.rm {first}")).await?;
    cluster.scale_workers(3).await?;
    workers = cluster.deployed(3).await?;
    assert_ne!(shared_module(env, &workers).await?, first);

    cluster.delete().await?;
    assert_eq!(govc(env, "cluster.module.ls").await?.trim(), "");
    env.nothing_left().await
}

/// Waits until vCenter has one module, with just these VMs, which their objects all name.
async fn shared_module(env: &ClusterEnv, vms: &[String]) -> Result<String> {
    eventually("the VMs to share a module", async || {
        let own = env.kube.get(kind::VSPHERE_CLUSTER, "c").await?;
        let id = own.text("/spec/clusterModules/0/moduleUUID");
        ensure!(own.text("/spec/clusterModules/0/targetObjectName") == "c-md-0", "{}", own["spec"]);
        for vm in vms {
            let joined = env.kube.get(kind::VSPHERE_VM, vm).await?;
            ensure!(joined.text("/status/moduleUUID") == id, "{vm} has {}", joined["status"]);
        }
        let all = govc(env, "cluster.module.ls").await?;
        let members = govc(env, &format!("cluster.module.ls -id {id}")).await?;
        ensure!(
            (all.lines().count(), members.lines().count()) == (1, vms.len()),
            "{all} {members}"
        );
        own.has("ClusterModulesReady", "True").map(|_| id.to_owned())
    })
    .await
}
