//! One cluster over several vCenters.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv, eventually, fresh_directory,
    kubernetes::kind,
    throughout,
    vcenter::{CLUSTER_USER, DATACENTER, Fault, FaultKind, RESOURCE_POOL, VCenter},
};
use serde_json::{Value, json};

use super::{ZONE, selecting};
use crate::support::{
    HASTY, OURS,
    cli::{follow_the_advice, json_of},
    repairs::{reconcile_with, replaced},
};

const POLICY: &str = "vSAN Default Storage Policy";

/// A vCenter whose account has a password of its own, and an identity and a zone for it.
struct Site {
    name: String,
    vcenter: VCenter,
}

impl Site {
    async fn start(env: &ClusterEnv, word: &str) -> Result<Self> {
        let name = format!("{}-{word}", env.kube.namespace);
        let vcenter = VCenter::start(&fresh_directory(env.directory.join(word))?, &[]).await?;
        let password = format!("password-of-{word}");
        vcenter.set_password(CLUSTER_USER.name, &password).await?;
        let login = json!({"stringData": {"username": CLUSTER_USER.name, "password": password}});
        env.kube.in_namespace("default").create(&kind::SECRET.object(&name, login)).await?;
        let allowed = json!({"matchLabels": {"kubernetes.io/metadata.name": env.kube.namespace}});
        let spec = json!({"secretName": name, "allowedNamespaces": {"selector": allowed}});
        env.kube
            .create(&kind::VSPHERE_CLUSTER_IDENTITY.object(&name, json!({"spec": spec})))
            .await?;
        add_zone(env, &name, &vcenter).await?;
        Ok(Self { name, vcenter })
    }

    async fn set(&self, env: &ClusterEnv, setting: &str, value: &str) -> Result<()> {
        env.kube.annotate(ZONE, &self.name, &format!("{OURS}/{setting}"), Some(value)).await
    }

    async fn open(&self, env: &ClusterEnv) -> Result<()> {
        let (servers, address) = (format!("{OURS}/servers"), Some(&*self.vcenter.address));
        env.kube.annotate(kind::VSPHERE_CLUSTER_IDENTITY, &self.name, &servers, address).await?;
        self.set(env, "thumbprints", &self.vcenter.trust.sha256).await?;
        self.set(env, "identity", &self.name).await
    }
}

async fn add_zone(env: &ClusterEnv, name: &str, vcenter: &VCenter) -> Result<()> {
    for line in [
        "tags.category.create region",
        "tags.category.create zone",
        "tags.create -c region west",
        "tags.create -c zone site",
        "tags.attach -c region west /DC0",
        "tags.attach -c zone site /DC0/host/DC0_C0",
    ] {
        vcenter.govc(&line.split(' ').collect::<Vec<_>>()).await?;
    }
    let domain = json!({
        "region": {"name": "west", "tagCategory": "region", "type": "Datacenter"},
        "zone": {"name": "site", "tagCategory": "zone", "type": "ComputeCluster"},
        "topology": {"datacenter": DATACENTER, "computeCluster": "DC0_C0"},
    });
    env.kube.create(&kind::VSPHERE_FAILURE_DOMAIN.object(name, json!({"spec": domain}))).await?;
    let spec = json!({"server": vcenter.address, "failureDomain": name, "placementConstraint": {"resourcePool": RESOURCE_POOL}});
    let labels = json!({"site": env.kube.namespace});
    env.kube.create(&ZONE.object(name, json!({"metadata": {"labels": labels}, "spec": spec}))).await
}

async fn offered(env: &ClusterEnv, count: usize) -> Result<()> {
    eventually(&format!("Cluster API to be offered {count} zones"), async || {
        let zones = &env.kube.get(kind::CLUSTER, "c").await?["status"]["failureDomains"];
        ensure!(zones.as_array().map_or(0, Vec::len) == count, "{zones}");
        Ok(())
    })
    .await
}

/// Waits until the cluster has so many Machines, each of them ready.
async fn ready(cluster: &Cluster<'_>, count: usize) -> Result<()> {
    eventually(&format!("{count} Machines to be ready"), async || {
        let machines = cluster.machines().await?;
        ensure!(machines.len() == count, "there are {}", machines.len());
        machines.iter().try_for_each(|machine| machine.has("NodeReady", "True").map(drop))
    })
    .await
}

/// Waits until a vCenter has so many workers, each with a Node, and returns their names.
async fn workers_in(env: &ClusterEnv, vcenter: &VCenter, count: usize) -> Result<Vec<String>> {
    eventually(&format!("{count} workers"), async || {
        let mut names = vcenter.vm_names().await?;
        names.retain(|name| name.contains("-md-"));
        ensure!(names.len() == count, "{names:?}");
        for name in &names {
            env.kube.get(kind::MACHINE, name).await?.has("NodeReady", "True")?;
        }
        Ok(names)
    })
    .await
}

fn in_zone(zone: &str) -> Value {
    json!({"spec": {"failureDomain": zone}})
}

pub async fn a_control_plane_over_three_vcenters_outlasts_one(env: &ClusterEnv) -> Result<()> {
    reconcile_with(env, &[&HASTY[..], &["--identity-namespace=default"]].concat()).await?;
    add_zone(env, &env.kube.namespace, &env.vcenter).await?;
    let (east, west) = (Site::start(env, "east").await?, Site::start(env, "west").await?);
    east.open(env).await?;
    west.open(env).await?;
    let plan = env.cluster("c").patch(kind::VSPHERE_CLUSTER, selecting(env));
    let cluster = plan
        .patch(kind::MACHINE_DEPLOYMENT, json!({"spec": {"template": in_zone(&east.name)}}))
        .create()
        .await?;
    for site in [&east, &west] {
        cluster.workload()?.admit(&site.vcenter).await?;
    }
    offered(env, 3).await?;
    cluster.scale_control_plane(3).await?;
    ready(&cluster, 3).await?;
    for vcenter in [&*env.vcenter, &east.vcenter, &west.vcenter] {
        assert_eq!(vcenter.vms().await?.len(), 1);
    }

    // In the reconciler's pod, the doctor has its connections.
    let mut doctor = env.mooring_in_the_pod()?;
    let report: serde_json::Value = serde_json::from_slice(
        &doctor.args(["doctor", "-o", "json", "-n", &env.kube.namespace]).output().await?.stdout,
    )?;
    assert_eq!(
        [0, 1, 2].map(|row| report["clusters"][0]["machines"][row]["vm"].as_str()),
        [Some("on"); 3],
        "{report}"
    );

    let stranded = west.vcenter.vms().await?.pop().context("no VM")?;
    let outage = west.vcenter.inject(Fault::new(FaultKind::Refuse)).await?;
    let told = env
        .kube
        .complaint(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", &[&west.vcenter.address])
        .await?;
    assert!(!told.message.contains(&east.vcenter.address), "{told}");
    // Not even a Node that falls silent makes it gone.
    west.vcenter.govc(&["vm.power", "-off", &stranded.name]).await?;

    cluster.scale_workers(2).await?;
    let lost = workers_in(env, &east.vcenter, 2).await?.remove(0);
    east.vcenter.govc(&["vm.destroy", &lost]).await?;
    replaced(env, &lost, &["was destroyed"]).await?;
    env.kube.gone(kind::MACHINE, &lost).await?;
    workers_in(env, &east.vcenter, 2).await?;
    throughout(Duration::from_secs(4), "the stranded machine to be kept", async || {
        ensure!(!env.kube.get(kind::MACHINE, &stranded.name).await?.is_deleting());
        cluster.workload()?.kube.get(kind::NODE, &stranded.name).await.map(drop)
    })
    .await?;

    west.vcenter.govc(&["vm.power", "-on", &stranded.name]).await?;
    west.vcenter.clear(outage).await?;
    env.kube.condition(kind::VSPHERE_CLUSTER, "c", "VCenterAvailable", "True").await?;
    assert_eq!(west.vcenter.vm(&stranded.name).await?.reference, stranded.reference);
    cluster.delete().await?;
    for site in [&east, &west] {
        assert!(site.vcenter.vms().await?.is_empty());
        let logins = site.vcenter.requests("Login").await?;
        let word = site.name.rsplit('-').next().unwrap_or_default();
        assert!(logins.iter().all(|login| login.body.contains(&format!("password-of-{word}"))));
        site.vcenter.check().await?;
    }
    assert!(
        env.vcenter
            .requests("Login")
            .await?
            .iter()
            .all(|login| !login.body.contains("password-of-"))
    );
    env.nothing_left().await
}

pub async fn a_zone_is_offered_once_its_identity_and_trust_are_right(
    env: &ClusterEnv,
) -> Result<()> {
    env.reconciler.restart_with(&["--identity-namespace=default"]).await?;
    let east = Site::start(env, "east").await?;
    let cluster =
        env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, selecting(env)).create().await?;
    let complaint = async |condition, words| {
        env.kube.complaint(kind::VSPHERE_CLUSTER, "c", condition, &[words]).await
    };
    complaint("FailureDomainsReady", "lacks the annotation").await?;

    east.set(env, "identity", &east.name).await?;
    follow_the_advice(env, &complaint("VCenterAvailable", "not listed").await?).await?;
    let untrusted = complaint("VCenterAvailable", "vspheredeploymentzone").await?;
    assert!(east.vcenter.requests("Login").await?.is_empty());
    east.set(env, "storage-policy", "Gold").await?;
    follow_the_advice(env, &untrusted).await?;
    env.kube.complaint(ZONE, &east.name, "Ready", &["storage-policy", "Gold"]).await?;

    east.set(env, "storage-policy", POLICY).await?;
    offered(env, 1).await?;
    cluster.add_machine_with("m", in_zone(&east.name), json!({})).await?;
    env.kube.condition(kind::MACHINE, "m", "InfrastructureReady", "True").await?;
    assert_eq!(env.kube.get(kind::VSPHERE_VM, "m").await?.text("/spec/storagePolicyName"), POLICY);

    let (_, report) = json_of(env, "doctor").await?;
    assert!(
        report["clusters"][0]["notChecked"]
            .to_string()
            .contains("The VM of m: the zone has a login of its own"),
        "{report}"
    );

    // Without the identity, the cluster's own password must not follow the VM.
    env.kube.annotate(ZONE, &east.name, &format!("{OURS}/identity"), None).await?;
    complaint("VCenterAvailable", "password is not sent").await?;
    let logins = east.vcenter.requests("Login").await?;
    assert!(logins.iter().all(|login| login.body.contains("password-of-east")));
    east.set(env, "identity", &east.name).await?;

    // A VM with no object is reported from the zone's vCenter too.
    env.kube.annotate(kind::VSPHERE_VM, "m", &format!("{OURS}/abandon-vm"), Some("true")).await?;
    cluster.delete_machine("m").await?;
    env.kube.event("c", "OrphanVM", &["The VM m "]).await?;
    assert_eq!(east.vcenter.vm_names().await?, ["m"]);
    east.vcenter.check().await
}

pub async fn the_doctor_follows_a_cluster_s_own_login_into_a_zone(env: &ClusterEnv) -> Result<()> {
    let east = Site::start(env, "east").await?;
    east.vcenter.set_password(CLUSTER_USER.name, CLUSTER_USER.password).await?;
    east.set(env, "thumbprints", &east.vcenter.trust.sha256).await?;
    let cluster =
        env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, selecting(env)).create().await?;
    cluster.set("servers", Some(&east.vcenter.address)).await?;
    cluster.add_machine_with("m", in_zone(&east.name), json!({})).await?;
    env.kube.condition(kind::MACHINE, "m", "InfrastructureReady", "True").await?;
    let (_, report) = json_of(env, "doctor").await?;
    assert_eq!(report["clusters"][0]["machines"][0]["vm"], "on", "{report}");
    east.vcenter.check().await
}
