//! Every way to delete on purpose ends by itself, and leaves nothing.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv,
    kubernetes::{AddressPool, kind},
    vcenter::NETWORK,
};
use serde_json::json;

use crate::support::{changes_to, govc, left};

pub async fn a_machine_goes_however_it_is_deleted(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let names = ["machine", "infra-background", "infra-foreground", "suspended"];
    crate::support::provision_all(&cluster, &names).await?;
    govc(env, "vm.power -suspend suspended").await?;
    let suspended = env.vcenter.vm("suspended").await?;
    env.kube.condition(kind::VSPHERE_MACHINE, "suspended", "Ready", "False").await?;

    env.kube.delete_in_foreground(kind::MACHINE, "machine").await?;
    env.kube.delete(kind::VSPHERE_MACHINE, "infra-background").await?;
    env.kube.delete_in_foreground(kind::VSPHERE_MACHINE, "infra-foreground").await?;
    env.kube.delete(kind::MACHINE, "suspended").await?;
    for name in names {
        env.kube.gone(kind::VSPHERE_MACHINE, name).await?;
    }
    assert_eq!(env.vcenter.vm_names().await?, [""; 0]);
    assert!(
        changes_to(env, &suspended)
            .await?
            .ends_with(&["PowerOffVM_Task".into(), "Destroy_Task".into()])
    );

    // Each is deleted at another moment of its first second.
    for tenths in [0, 1, 3, 6, 10] {
        let name = format!("brief-{tenths}");
        cluster.add_machine(&name, json!({})).await?;
        tokio::time::sleep(Duration::from_millis(100 * tenths)).await;
        env.kube.delete(kind::MACHINE, &name).await?;
        env.kube.gone(kind::MACHINE, &name).await?;
        // Cluster API owns the VSphereMachine only from its first reconcile.
        if env.kube.delete(kind::VSPHERE_MACHINE, &name).await.is_ok() {
            env.kube.gone(kind::VSPHERE_MACHINE, &name).await?;
        }
    }
    cluster.delete().await?;
    nothing_is_left(env).await
}

pub async fn a_cluster_goes_in_the_foreground(env: &ClusterEnv) -> Result<()> {
    let _running = running(env).await?;
    env.kube.delete_in_foreground(kind::CLUSTER, "c").await?;
    nothing_is_left(env).await
}

pub async fn a_namespace_goes_with_all_that_is_in_it(env: &ClusterEnv) -> Result<()> {
    let _running = running(env).await?;
    env.kube.delete(kind::NAMESPACE, &env.kube.namespace).await?;
    env.kube.gone(kind::NAMESPACE, &env.kube.namespace).await?;
    nothing_is_left(env).await
}

pub async fn a_whole_manifest_goes_in_the_foreground(env: &ClusterEnv) -> Result<()> {
    a_whole_manifest_goes(env, true).await
}

pub async fn a_whole_manifest_goes_in_the_background(env: &ClusterEnv) -> Result<()> {
    a_whole_manifest_goes(env, false).await
}

/// As `kubectl delete -f` does.
async fn a_whole_manifest_goes(env: &ClusterEnv, in_foreground: bool) -> Result<()> {
    let _running = running(env).await?;
    let kinds = [
        kind::CLUSTER,
        kind::VSPHERE_CLUSTER,
        kind::VSPHERE_MACHINE_TEMPLATE,
        kind::KUBEADM_CONTROL_PLANE,
        kind::KUBEADM_CONFIG_TEMPLATE,
        kind::MACHINE_DEPLOYMENT,
    ];
    let secret =
        env.kube.get(kind::VSPHERE_CLUSTER, "c").await?.text("/spec/identityRef/name").to_owned();
    let mut manifest = vec![];
    for kind in kinds {
        manifest.extend(env.kube.names(kind).await?.into_iter().map(|name| (kind, name)));
    }
    for (kind, name) in manifest.into_iter().chain([(kind::SECRET, secret)]) {
        let deleted = if in_foreground {
            env.kube.delete_in_foreground(kind, &name).await
        } else {
            env.kube.delete(kind, &name).await
        };
        // The garbage collector may have been quicker.
        if let Err(error) = deleted {
            ensure!(error.to_string().contains("404"), error);
        }
    }
    nothing_is_left(env).await
}

async fn running(env: &ClusterEnv) -> Result<(Cluster<'_>, AddressPool)> {
    let device = json!({"networkName": NETWORK, "addressesFromPools": [AddressPool::reference()]});
    let pooled = json!({"spec": {"template": {"spec": {"network": {"devices": [device]}}}}});
    let pool = AddressPool::start(&env.kube);
    let cluster =
        env.cluster("c").workers(1).patch(kind::VSPHERE_MACHINE_TEMPLATE, pooled).create().await?;
    cluster.running(1, 1).await?;
    Ok((cluster, pool))
}

async fn nothing_is_left(env: &ClusterEnv) -> Result<()> {
    env.nothing_left().await?;
    assert_eq!(env.kube.names(kind::IP_ADDRESS_CLAIM).await?, [""; 0]);
    left(env, &[]).await
}
