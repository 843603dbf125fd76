//! Puts a recording's VMs into vCenter, and its objects into the management cluster.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    ClusterEnv, eventually,
    kubernetes::{Kind, Workload, kind},
    manifest::{CONTROL_PLANE_LABEL, merge},
    vcenter::Behaviour,
};

pub(super) const USER_DATA: &str = "guestinfo.userdata";

/// Starts a cluster's API server, with the Secrets that no recording holds.
pub(super) async fn start_workload(env: &ClusterEnv, cluster: &str) -> Result<Workload> {
    env.management.add_certificates(&env.kube, cluster).await?;
    Workload::start(&env.directory, cluster, &env.management, &env.kube, &env.vcenter).await
}

/// No recording holds kubeadm's user data. This much of it leads a machine's guest to its cluster.
pub(super) fn joining_user_data(workload: &Workload, machine: &Value) -> String {
    let mut user_data = format!("#cloud-config\napiServerEndpoint: {}\n", workload.network.port);
    if machine["metadata"]["labels"].get(CONTROL_PLANE_LABEL).is_some() {
        user_data += "controlPlane: {}\n";
    }
    STANDARD.encode(user_data)
}

/// Starts the clone that remakes a VM, whose guest gets this address. Returns the task's id.
pub(super) async fn start_clone(env: &ClusterEnv, clone: &Value, address: &str) -> Result<String> {
    let leased = Behaviour { address: Some(address.to_owned()), ..Behaviour::default() };
    env.vcenter.guests_behave(&text(&clone["name"]), leased).await?;
    env.vcenter.start_foreign_clone(clone).await
}

/// Writes the objects into etcd, with their uids and status, and leaves their clusters paused.
/// Cluster API's caches do not fill at the same instant, and it would replace what is late.
pub(super) async fn restore_paused(env: &ClusterEnv, objects: &[Value]) -> Result<()> {
    let mut objects = objects.to_vec();
    for cluster in objects.iter_mut().filter(|object| object["kind"] == kind::CLUSTER.name) {
        merge(cluster, &json!({"spec": {"paused": true}}));
    }
    env.management.restore(&objects).await?;
    for machine in of_kind(&objects, kind::MACHINE) {
        env.kube.condition(kind::MACHINE, &name(machine), "Paused", "True").await?;
    }
    Ok(())
}

pub(super) async fn resume(cluster: &crate::Cluster<'_>) -> Result<()> {
    eventually("the pause to end", async || cluster.set_paused(false).await).await
}

pub(super) fn of_kind(objects: &[Value], kind: Kind) -> impl Iterator<Item = &Value> {
    objects.iter().filter(move |object| object["kind"] == kind.name)
}

pub(super) fn name(object: &Value) -> String {
    text(&object["metadata"]["name"])
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
