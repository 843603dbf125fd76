//! A restore drill in the soak: one worker's objects are copied to another namespace, and deleted.

use anyhow::Result;
use serde_json::json;

use crate::{ClusterEnv, kubernetes::kind, manifest::merge};

/// With `stale_owners`, the garbage collector deletes the copies at once. The cluster's kubeconfig
/// is not copied, or Cluster API would drain the original's Node.
pub(super) async fn restore(
    env: &ClusterEnv,
    cluster: &str,
    worker: &str,
    namespace: &str,
    stale_owners: bool,
) -> Result<()> {
    env.kube.create(&kind::NAMESPACE.object(namespace, json!({}))).await?;
    let secret = env
        .kube
        .get(kind::VSPHERE_CLUSTER, cluster)
        .await?
        .text("/spec/identityRef/name")
        .to_owned();
    let wanted = [
        (kind::SECRET, secret.as_str()),
        (kind::CLUSTER, cluster),
        (kind::VSPHERE_CLUSTER, cluster),
        (kind::VSPHERE_VM, worker),
        (kind::VSPHERE_MACHINE, worker),
        (kind::MACHINE, worker),
    ];
    for (kind, name) in wanted {
        let original = env.kube.get(kind, name).await?;
        let mut copy =
            kind.object(name, json!({"spec": original["spec"], "data": original["data"]}));
        let keeps_owners = stale_owners && name == worker;
        for field in ["labels", "annotations", "finalizers"]
            .into_iter()
            .chain(keeps_owners.then_some("ownerReferences"))
        {
            merge(&mut copy, &json!({"metadata": {field: original["metadata"][field]}}));
        }
        if kind.name == kind::CLUSTER.name {
            merge(&mut copy, &json!({"spec": {"controlPlaneRef": null, "paused": null}}));
        }
        match env.kube.in_namespace(namespace).create(&copy).await {
            Err(error) if error.to_string().contains("already exists") => {}
            created => created?,
        }
    }
    Ok(())
}

/// The deletion must end with no finalizer removed.
pub(super) async fn delete(env: &ClusterEnv, namespace: &str) -> Result<()> {
    // As `doctor` advises: Cluster API cannot delete a Machine whose MachineSet does not exist.
    let copies = env.kube.in_namespace(namespace);
    for name in copies.names(kind::MACHINE).await? {
        copies.patch(kind::MACHINE, &name, json!({"metadata": {"ownerReferences": null}})).await?;
    }
    env.kube.delete(kind::NAMESPACE, namespace).await?;
    env.kube.gone(kind::NAMESPACE, namespace).await
}
