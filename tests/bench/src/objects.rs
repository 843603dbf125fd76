//! Makes clusters and machines, doing by hand the little that Cluster API would.

use anyhow::Result;
use mooring_lab::{
    eventually,
    kubernetes::{Kind, Object, kind},
    vcenter::{self, CLUSTER_USER, Vm},
};
use serde_json::{Value, json};

use crate::bench_env::BenchEnv;

const GROUP: &str = "infrastructure.cluster.x-k8s.io";
const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";

fn member(kind: Kind, cluster: &str, name: &str, rest: Value) -> Value {
    let mut object = kind.object(name, rest);
    object["metadata"]["labels"] = json!({"cluster.x-k8s.io/cluster-name": cluster});
    object
}

fn owned_by(owner: &Object) -> Value {
    json!({"ownerReferences": [{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner.name(),
        "uid": owner["metadata"]["uid"],
        "controller": true,
    }]})
}

pub fn is_provisioned(object: &Object) -> bool {
    object["status"]["initialization"]["provisioned"] == true
}

/// The provider must be running. With a kubeconfig, the cluster has a workload API there.
pub async fn add_cluster(env: &BenchEnv, name: &str, kubeconfig: Option<&str>) -> Result<()> {
    let (api, vcenter) = (&env.api, &env.vcenter);
    let secrets = [
        ("login", Some(json!({"username": CLUSTER_USER.name, "password": CLUSTER_USER.password}))),
        ("bootstrap", Some(json!({"format": "cloud-config", "value": "#cloud-config\n"}))),
        ("kubeconfig", kubeconfig.map(|value| json!({"value": value}))),
    ];
    for (purpose, data) in secrets.into_iter().filter(|(_, data)| data.is_some()) {
        let secret =
            member(kind::SECRET, name, &format!("{name}-{purpose}"), json!({"stringData": data}));
        api.create(kind::SECRET, &secret).await?;
    }
    let spec =
        json!({"infrastructureRef": {"apiGroup": GROUP, "kind": "VSphereCluster", "name": name}});
    let cluster =
        api.create(kind::CLUSTER, &kind::CLUSTER.object(name, json!({"spec": spec}))).await?;
    let spec = json!({
        "server": vcenter.address,
        "thumbprint": vcenter.trust.sha1,
        "identityRef": {"kind": "Secret", "name": format!("{name}-login")},
        "controlPlaneEndpoint": {"host": "127.0.0.1", "port": 6443},
    });
    let rest = json!({"metadata": owned_by(&cluster), "spec": spec});
    api.create(kind::VSPHERE_CLUSTER, &member(kind::VSPHERE_CLUSTER, name, name, rest)).await?;
    eventually(&format!("VSphereCluster {name} to be provisioned"), async || {
        let found = env.management.kube().get(kind::VSPHERE_CLUSTER, name).await?;
        anyhow::ensure!(is_provisioned(&found), "{}", found["status"]);
        Ok(())
    })
    .await?;
    let reached =
        json!({"infrastructureProvisioned": true, "controlPlaneInitialized": kubeconfig.is_some()});
    api.patch(
        kind::CLUSTER,
        &format!("{name}/status"),
        &json!({"status": {"initialization": reached}}),
    )
    .await
}

/// The provider must be running.
pub async fn remove_cluster(env: &BenchEnv, name: &str) -> Result<()> {
    env.api.delete(kind::VSPHERE_CLUSTER, name).await?;
    env.management.kube().gone(kind::VSPHERE_CLUSTER, name).await?;
    env.api.delete(kind::CLUSTER, name).await
}

/// Creates a Machine and then its VSphereMachine, and returns both.
pub async fn add_machine(env: &BenchEnv, cluster: &str, name: &str) -> Result<[Object; 2]> {
    let spec = json!({
        "clusterName": cluster,
        "bootstrap": {"dataSecretName": format!("{cluster}-bootstrap")},
        "infrastructureRef": {"apiGroup": GROUP, "kind": "VSphereMachine", "name": name},
    });
    let rest = json!({"metadata": {"finalizers": [MACHINE_FINALIZER]}, "spec": spec});
    let machine =
        env.api.create(kind::MACHINE, &member(kind::MACHINE, cluster, name, rest)).await?;
    let spec = json!({
        "server": env.vcenter.address,
        "datacenter": vcenter::DATACENTER,
        "folder": vcenter::FOLDER,
        "resourcePool": vcenter::RESOURCE_POOL,
        "datastore": vcenter::DATASTORE,
        "template": vcenter::TEMPLATE,
        "cloneMode": "linkedClone",
        "numCPUs": 2,
        "memoryMiB": 4096,
        "powerOffMode": "hard",
        "network": {"devices": [{"networkName": vcenter::NETWORK, "dhcp4": true}]},
    });
    let rest = json!({"metadata": owned_by(&machine), "spec": spec});
    let own = member(kind::VSPHERE_MACHINE, cluster, name, rest);
    Ok([machine, env.api.create(kind::VSPHERE_MACHINE, &own).await?])
}

/// Says what Cluster API would once a Machine has its Node, and waits until the bootstrap data is wiped.
pub async fn join(env: &BenchEnv, vm: &Vm) -> Result<()> {
    env.api
        .patch(
            kind::MACHINE,
            &vm.name,
            &json!({"spec": {"providerID": format!("vsphere://{}", vm.bios_uuid)}}),
        )
        .await?;
    env.api
        .patch(
            kind::MACHINE,
            &format!("{}/status", vm.name),
            &json!({"status": {"nodeRef": {"name": vm.name}}}),
        )
        .await?;
    eventually("the bootstrap data to be wiped", async || {
        let keys = env.vcenter.vm(&vm.name).await?.extra_config;
        anyhow::ensure!(keys.get("guestinfo.userdata").is_none_or(String::is_empty));
        Ok(())
    })
    .await
}

/// Says what Cluster API would once a Machine's hooks and drain are over.
pub async fn pass_hooks(env: &BenchEnv, name: &str) -> Result<()> {
    let deleting = json!({
        "type": "Deleting",
        "status": "True",
        "reason": "WaitingForInfrastructureDeletion",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    env.api
        .patch(
            kind::MACHINE,
            &format!("{name}/status"),
            &json!({"status": {"conditions": [deleting]}}),
        )
        .await
}

/// Lets a deleted Machine go.
pub async fn release_machine(env: &BenchEnv, name: &str) -> Result<()> {
    env.api.patch(kind::MACHINE, name, &json!({"metadata": {"finalizers": null}})).await
}
