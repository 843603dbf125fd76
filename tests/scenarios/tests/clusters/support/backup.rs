//! Copies of an environment's objects, as `clusterctl move` and backup tools make them.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::{Kind, Object, kind},
};
use serde_json::{Value, json};
use uuid::Uuid;

/// In the order of a backup tool: Secrets, and then by the name of the resource.
pub const KINDS: [Kind; 12] = [
    kind::SECRET,
    kind::CLUSTER,
    kind::KUBEADM_CONFIG,
    kind::KUBEADM_CONFIG_TEMPLATE,
    kind::KUBEADM_CONTROL_PLANE,
    kind::MACHINE_DEPLOYMENT,
    kind::MACHINE,
    kind::MACHINE_SET,
    kind::VSPHERE_CLUSTER,
    kind::VSPHERE_MACHINE,
    kind::VSPHERE_MACHINE_TEMPLATE,
    kind::VSPHERE_VM,
];

/// What a copy's owner references hold.
#[derive(Clone, Copy)]
pub enum Owners {
    Stripped,
    /// The old uids, so the garbage collector deletes the copy.
    Stale,
}

pub struct Backup(Vec<(Kind, Object)>);

impl Backup {
    pub async fn take(env: &ClusterEnv) -> Result<Self> {
        Ok(Self(objects(env).await?))
    }

    pub async fn restore(&self, env: &ClusterEnv, kinds: &[Kind], owners: Owners) -> Result<()> {
        for wanted in kinds {
            for (kind, original) in self.0.iter().filter(|(kind, _)| kind.name == wanted.name) {
                let mut copy = copy_of(*kind, original);
                if let Owners::Stripped = owners {
                    copy["metadata"]["ownerReferences"] = Value::Null;
                }
                // A restore tool skips what exists, and Mooring may have made the VSphereVM anew.
                if let Err(error) = env.kube.create(&copy).await {
                    let exists = error.to_string().contains("already exists");
                    ensure!(exists && kind.name == kind::VSPHERE_VM.name, error);
                }
            }
        }
        Ok(())
    }

    /// Restores everything, owners first, with their new uids in the references to them. Clusters
    /// are paused meanwhile, or a MachineSet would make a Machine before its own is back.
    pub async fn restore_mended(&self, env: &ClusterEnv) -> Result<()> {
        let mut new_uids = BTreeMap::<String, Value>::new();
        let mut waiting: Vec<_> = self.0.iter().collect();
        while !waiting.is_empty() {
            let is_restored = |owner: &Value| new_uids.contains_key(&owner["uid"].to_string());
            let (ready, rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(|(_, object)| {
                let owners = object["metadata"]["ownerReferences"].as_array();
                owners.into_iter().flatten().all(is_restored)
            });
            ensure!(!ready.is_empty(), "the backup lacks the owners of {rest:?}");
            for (kind, original) in ready {
                let mut copy = copy_of(*kind, original);
                let owners = copy["metadata"]["ownerReferences"].as_array_mut();
                for owner in owners.into_iter().flatten() {
                    owner["uid"] = new_uids[&owner["uid"].to_string()].clone();
                }
                if kind.name == kind::CLUSTER.name {
                    copy["spec"]["paused"] = json!(true);
                }
                env.kube.create(&copy).await?;
                let created = env.kube.get(*kind, original.name()).await?;
                let uid = |object: &Object| object["metadata"]["uid"].clone();
                new_uids.insert(uid(original).to_string(), uid(&created));
            }
            waiting = rest;
        }
        for (_, cluster) in self.0.iter().filter(|(kind, _)| kind.name == kind::CLUSTER.name) {
            let paused = cluster["spec"]["paused"] == true;
            env.kube
                .patch(kind::CLUSTER, cluster.name(), json!({"spec": {"paused": paused}}))
                .await?;
        }
        Ok(())
    }
}

/// With no uid and no status.
fn copy_of(kind: Kind, original: &Object) -> Value {
    let mut copy = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {}});
    for field in ["name", "labels", "annotations", "finalizers", "ownerReferences"] {
        copy["metadata"][field] = original["metadata"][field].clone();
    }
    for field in ["spec", "type", "data"] {
        if let Some(value) = original.get(field) {
            copy[field] = value.clone();
        }
    }
    copy
}

async fn objects(env: &ClusterEnv) -> Result<Vec<(Kind, Object)>> {
    let mut all = vec![];
    for kind in KINDS {
        all.extend(env.kube.list(kind).await?.into_iter().map(|object| (kind, object)));
    }
    Ok(all)
}

/// Pauses every cluster, and waits until Cluster API has noticed.
pub async fn pause_everything(env: &ClusterEnv) -> Result<()> {
    for cluster in env.kube.names(kind::CLUSTER).await? {
        env.kube.patch(kind::CLUSTER, &cluster, json!({"spec": {"paused": true}})).await?;
    }
    for (kind, object) in objects(env).await? {
        let has_controller = !kind.name.ends_with("Template") && kind.name != kind::SECRET.name;
        if has_controller && !kind.name.starts_with("VSphere") {
            env.kube.condition(kind, object.name(), "Paused", "True").await?;
        }
    }
    Ok(())
}

/// Waits until Cluster API has given an unpaused cluster's restored Machines their owner. The end
/// of a pause does not wake a Machine that has no owner and no workload cluster, so this does.
pub async fn machines_are_adopted(env: &ClusterEnv, cluster: &str) -> Result<()> {
    eventually(&format!("the Machines of {cluster} to have owners"), async || {
        let mut machines = env.kube.list(kind::MACHINE).await?;
        machines.retain(|machine| {
            machine.text("/spec/clusterName") == cluster
                && machine["metadata"]["ownerReferences"].is_null()
        });
        let change = Uuid::new_v4().to_string();
        for machine in &machines {
            env.kube.annotate(kind::MACHINE, machine.name(), "woken", Some(&change)).await?;
        }
        ensure!(machines.is_empty(), "{} have none", machines.len());
        Ok(())
    })
    .await
}

/// Removes paused objects from the source of a move, the way `clusterctl move` does.
pub async fn delete_for_move(env: &ClusterEnv) -> Result<()> {
    for (kind, object) in objects(env).await? {
        // Its one annotation takes the place of all the others.
        let mut mark = json!({"clusterctl.cluster.x-k8s.io/delete-for-move": ""});
        for key in
            object["metadata"]["annotations"].as_object().into_iter().flat_map(|all| all.keys())
        {
            mark[key] = Value::Null;
        }
        env.kube.patch(kind, object.name(), json!({"metadata": {"annotations": mark}})).await?;
    }
    wipe(env).await
}

/// Leaves the reconciler stopped and the API empty, as if etcd had been lost.
pub async fn lose_the_management_cluster(env: &ClusterEnv) -> Result<()> {
    env.reconciler.stop().await?;
    pause_everything(env).await?;
    wipe(env).await
}

async fn wipe(env: &ClusterEnv) -> Result<()> {
    for kind in KINDS.into_iter().rev() {
        for name in env.kube.names(kind).await? {
            force_out(env, kind, &name).await?;
        }
    }
    Ok(())
}

/// Makes an object vanish with no controller having a say.
pub async fn force_out(env: &ClusterEnv, kind: Kind, name: &str) -> Result<()> {
    // The garbage collector may get there first, so only the outcome counts.
    eventually(&format!("{kind} {name} to be forced out"), async || {
        while env.kube.names(kind).await?.iter().any(|other| other == name) {
            env.kube.delete(kind, name).await?;
            env.kube.patch(kind, name, json!({"metadata": {"finalizers": null}})).await?;
        }
        Ok(())
    })
    .await
}
