//! Clusters that kubeadm's control plane provider does not run.

use anyhow::{Result, ensure};
use mooring_lab::{ClusterEnv, eventually, kubernetes::kind};
use serde_json::json;

use crate::support::{
    left,
    repairs::{
        add_health_check, add_node, destroy, exactly, held_back, keep_renewing, reconcile_with,
        vanish,
    },
};

const RKE2: kind::Kind =
    kind::Kind::new("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane");

/// The lab has no RKE2, so kubeadm's provider builds the machines, and an object of that kind
/// then takes them over. No controller stands behind it.
pub async fn another_providers_control_plane_is_asked_through_its_health_check(
    env: &ClusterEnv,
) -> Result<()> {
    let cluster = env.cluster("c").control_planes(2).create().await?;
    cluster.running(2, 0).await?;
    env.kube
        .annotate(kind::KUBEADM_CONTROL_PLANE, "c", "cluster.x-k8s.io/paused", Some(""))
        .await?;
    env.kube.condition(kind::KUBEADM_CONTROL_PLANE, "c", "Paused", "True").await?;

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "metadata": {"labels": {"cluster.x-k8s.io/v1beta2": "v1beta2"}},
        "spec": {
            "group": "controlplane.cluster.x-k8s.io",
            "scope": "Namespaced",
            "names": {"kind": RKE2.name, "plural": "rke2controlplanes"},
            "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": schema}],
        },
    });
    env.kube
        .create(&kind::CRD.object("rke2controlplanes.controlplane.cluster.x-k8s.io", definition))
        .await?;
    let initialized = json!({"status": {"initialization": {"controlPlaneInitialized": true}}});
    eventually("the kind to be served", async || cluster.add(RKE2, "c", initialized.clone()).await)
        .await?;
    env.kube
        .patch(kind::CLUSTER, "c", json!({"spec": {"controlPlaneRef": {"kind": RKE2.name}}}))
        .await?;
    let uid = env.kube.get(RKE2, "c").await?["metadata"]["uid"].clone();
    let owner = json!({"apiVersion": RKE2.api_version, "kind": RKE2.name, "name": "c", "uid": uid, "controller": true});
    let [lost, other] = exactly(cluster.control_planes().await?)?;
    for machine in [&lost, &other] {
        env.kube.patch(kind::MACHINE, machine, json!({"metadata": {"ownerReferences": [owner], "annotations": {"pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup": null}}})).await?;
    }

    destroy(env, &lost).await?;
    held_back(env, &lost, "NoHealthCheck", &[RKE2.name]).await?;
    add_health_check(&cluster, json!({"nodeStartupTimeoutSeconds": 600}), json!(null)).await?;
    env.kube.event(&lost, "ReplacingMachine", &["is asked to replace it"]).await?;
    env.kube.condition(kind::MACHINE, &lost, "OwnerRemediated", "False").await?;

    // Its chain of owners is read like any other.
    cluster.delete_machine(&other).await?;
    env.kube.event(&other, "DestroyingVM", &["all its owners exist"]).await.map(drop)
}

pub async fn leases_are_followed_with_no_control_plane_provider(env: &ClusterEnv) -> Result<()> {
    reconcile_with(env, &["--node-lease-timeout=20s"]).await?;
    let cluster = env
        .cluster("c")
        .patch(kind::CLUSTER, json!({"spec": {"controlPlaneRef": null}}))
        .create()
        .await?;
    let data = json!({"stringData": {"format": "cloud-config", "value": "#cloud-config\n"}});
    cluster.add(kind::SECRET, "c-bootstrap", data).await?;
    let vm = cluster.provision("m").await?;
    let workload = &cluster.workload()?.kube;
    add_node(workload, "m", &format!("vsphere://{}", vm.bios_uuid), "").await?;
    let story = async {
        // Cluster API watches no Nodes here, and finds this one only when its Machine changes.
        eventually("the Machine to have its Node", async || {
            let now = format!("{:?}", std::time::SystemTime::now());
            env.kube.annotate(kind::MACHINE, "m", "lab.example/woken", Some(&now)).await?;
            ensure!(
                env.kube.get(kind::MACHINE, "m").await?["status"]["nodeRef"].is_object(),
                "it has none"
            );
            Ok(())
        })
        .await?;
        env.kube.condition(kind::VSPHERE_CLUSTER, "c", "WorkloadAPIReachable", "True").await?;
        vanish(env, &["m"]).await?;
        env.kube.delete(kind::CLUSTER, "c").await?;
        let waiting = ("VirtualMachineProvisioned", "Deleting");
        env.kube.reason(kind::VSPHERE_VM, "m", waiting, &["still renewing its Lease"]).await
    };
    tokio::select! {
        told = story => told?,
        Err(failure) = keep_renewing(workload, "m") => return Err(failure),
    };
    env.kube.gone(kind::CLUSTER, "c").await?;
    left(env, &["missing-vm m"]).await
}
