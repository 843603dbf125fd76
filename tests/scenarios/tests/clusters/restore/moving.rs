//! `clusterctl move` itself, to a second management cluster with its own reconciler and gateway.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, Fixture, eventually,
    kubernetes::{AddressPool, Kind, Object, kind},
    vcenter::{Fault, FaultKind, NETWORK, Vm},
};
use serde_json::{Value, json};

use crate::support::{changes_but_labels, vms_but_labels};

const CLONING: (&str, &str) = ("VirtualMachineProvisioned", "WaitingForClone");

pub async fn clusterctl_move_keeps_every_vm_and_address(env: &ClusterEnv) -> Result<()> {
    let device = json!({"networkName": NETWORK, "addressesFromPools": [AddressPool::reference()]});
    let pooled = json!({"spec": {"template": {"spec": {"network": {"devices": [device]}}}}});
    let plan = env.cluster("c").workers(1).patch(kind::VSPHERE_MACHINE_TEMPLATE, pooled);
    let (cluster, target) = tokio::try_join!(plan.create(), env.second_env())?;
    target.reconciler.restart_with(&["--keeper-probation=5s"]).await?;
    let _pools = [env, &target].map(|env| AddressPool::start(&env.kube));
    cluster.running(1, 1).await?;
    let settled = env.kube.names(kind::MACHINE).await?;
    let identities_before = identities(env, &settled).await?;
    let vms = eventually("the last change to the settled VMs", async || {
        let vms = vms_but_labels(env).await?;
        let has_data = |vm: &Vm| {
            vm.extra_config.get("guestinfo.userdata").is_some_and(|data| !data.is_empty())
        };
        ensure!(!vms.iter().any(has_data), "bootstrap data");
        Ok(vms)
    })
    .await?;

    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    cluster.scale_workers(2).await?;
    env.vcenter.struck(slow).await?;
    let late = cluster.workers().await?.into_iter().find(|worker| !settled.contains(worker));
    let late = late.context("no new worker")?;
    let reserved = eventually("an address for each machine", async || {
        let reserved = reservations(env).await?;
        ensure!(reserved.len() == 3, "{reserved:?}");
        Ok(reserved)
    })
    .await?;
    let changes = changes_but_labels(env).await?;

    // clusterctl refuses a Machine with no Node, so this does what a person in a hurry would.
    // No status is moved, so the target never sees it.
    let refusal = env.move_to(&target).await.err().map(|error| error.to_string());
    ensure!(
        refusal.as_ref().is_some_and(|why| why.contains("provisioning the node")),
        "{refusal:?}"
    );
    let pretence = json!({"status": {"nodeRef": {"name": late}}});
    env.kube.patch(kind::MACHINE, &format!("{late}/status"), pretence).await?;
    env.move_to(&target).await?;
    for kind in kind::OF_A_CLUSTER.into_iter().chain([kind::IP_ADDRESS_CLAIM]) {
        assert_eq!(env.kube.names(kind).await?, [""; 0], "{kind}");
    }

    let cluster = cluster.at(&target);
    let story = async {
        eventually("the machines to be as they were", async || {
            let now = identities(&target, &settled).await?;
            ensure!(now == identities_before, "{now:?}");
            Ok(())
        })
        .await?;
        target.kube.reason(kind::VSPHERE_VM, &late, CLONING, &[]).await?;
        assert_eq!(changes_but_labels(env).await?, changes);
        assert_eq!(vms_but_labels(env).await?, vms);

        env.vcenter.clear(slow).await?;
        cluster.running(1, 2).await?;
        assert_eq!(reservations(&target).await?, reserved);
        for vm in env.vcenter.vms().await? {
            assert_eq!(vm.address, reserved[&format!("{}-0-0", vm.name)]);
        }
        let late = env.vcenter.vm(&late).await?.reference;
        // Its metadata, its power, and the removal of its bootstrap data.
        let start = ["ReconfigVM_Task", "PowerOnVM_Task", "ReconfigVM_Task"];
        eventually("the late machine's start to be all that changed", async || {
            let since = changes_but_labels(env).await?.split_off(changes.len());
            ensure!(since == start.map(|call| (call.into(), late.clone())), "{since:?}");
            Ok(())
        })
        .await?;

        cluster.delete().await?;
        assert_eq!((env.left().await?, target.left().await?), (vec![], vec![]));
        target.nothing_left().await?;
        a_move_needs_capv_off_the_inventory(&target, env).await
    };
    let outcome = target.unless_broken(story).await;
    let finished = target.finish(outcome.is_ok()).await;
    outcome.and(finished)
}

/// The source has taken over from CAPV, as `docs/capv.md` says.
async fn a_move_needs_capv_off_the_inventory(
    source: &ClusterEnv,
    target: &ClusterEnv,
) -> Result<()> {
    let provider = Kind::new("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider");
    let capv =
        json!({"providerName": "vsphere", "type": "InfrastructureProvider", "version": "v1.16.1"});
    source.kube.create(&provider.object("infrastructure-vsphere", capv)).await?;
    let refusal = source.move_to(target).await.unwrap_err().to_string();
    assert!(refusal.contains("infrastructure-vsphere not found"), "{refusal}");
    source.kube.delete(provider, "infrastructure-vsphere").await?;
    source.move_to(target).await
}

/// The pool's addresses, by the claim that holds each.
async fn reservations(env: &ClusterEnv) -> Result<BTreeMap<String, String>> {
    let all = env.kube.list(kind::IP_ADDRESS).await?;
    let entry =
        |it: &Object| (it.text("/spec/claimRef/name").into(), it.text("/spec/address").into());
    Ok(all.iter().map(entry).collect())
}

/// The provider id and addresses that Cluster API has for each of these Machines.
async fn identities(env: &ClusterEnv, machines: &[String]) -> Result<Vec<Value>> {
    let mut all = vec![];
    for name in machines {
        let machine = env.kube.get(kind::MACHINE, name).await?;
        all.push(json!([machine["spec"]["providerID"], machine["status"]["addresses"]]));
    }
    Ok(all)
}
