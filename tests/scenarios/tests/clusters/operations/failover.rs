//! Pausing, failing over and shutting down.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    Balancer, ClusterEnv, eventually,
    kubernetes::kind,
    throughout,
    vcenter::{Fault, FaultKind},
};
use serde_json::json;

use crate::support::ELECTING;

const LEADER_LEASE: &str = "capv-controller-manager-runtime";

/// Many times what a reconciler that is free to act takes to do so.
const RESTRAINT: Duration = Duration::from_secs(4);

pub async fn a_paused_cluster_is_left_alone(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;

    cluster.set_paused(true).await?;
    for (kind, name) in
        [(kind::VSPHERE_CLUSTER, "c"), (kind::VSPHERE_MACHINE, "m"), (kind::VSPHERE_VM, "m")]
    {
        env.kube.condition(kind, name, "Paused", "True").await?;
    }
    // Cluster API is paused too, so the deletion is put to the provider directly.
    env.kube.delete(kind::VSPHERE_MACHINE, "m").await?;
    env.kube.delete(kind::VSPHERE_VM, "m").await?;
    throughout(RESTRAINT, "the VM runs", async || {
        let state = env.vcenter.vm("m").await?.power_state;
        ensure!(state == "poweredOn", "{state}");
        Ok(())
    })
    .await?;

    cluster.set_paused(false).await?;
    env.kube.gone(kind::VSPHERE_MACHINE, "m").await?;
    assert!(env.vcenter.vms().await?.is_empty());
    Ok(())
}

pub async fn one_reconciler_leads_and_the_other_takes_over(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(ELECTING).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    let first = leader(env).await?;
    let standby = env.another_reconciler("standby")?;
    standby.restart_with(ELECTING).await?;

    // The dead leader's Lease holds for a while yet, and the standby must honour it.
    env.reconciler.kill().await?;
    cluster.add_machine("after", json!({})).await?;
    eventually("the standby to lead", async || {
        let cloned = env.vcenter.vm("after").await.is_ok();
        let leading = leader(env).await?;
        assert!(!cloned || leading != first, "the standby acted without the Lease");
        ensure!(leading != first, "{first} still holds the Lease");
        Ok(())
    })
    .await?;

    cluster.provisioned("after").await?;
    assert_eq!(env.vcenter.calls().await?["CloneVM_Task"], 2);
    standby.stop().await
}

pub async fn a_standby_only_reads_while_the_leader_is_silent(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    env.reconciler.stop().await?;
    let held = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}});
    env.kube.create(&kind::LEASE.object(LEADER_LEASE, held)).await?;
    cluster.add_machine("m", json!({})).await?;

    let flags =
        ["--leader-elect=true", "--leader-elect-lease-duration=1h", "--stale-cache-timeout=1s"];
    env.reconciler.restart_with(&flags).await?;
    env.reconciler.logs(&["the leader has fallen silent"]).await?;
    throughout(RESTRAINT, "nothing is made", async || {
        ensure!(env.kube.names(kind::VSPHERE_VM).await?.is_empty());
        Ok(())
    })
    .await?;

    // Another leader may write, so what was read no longer counts, and nor does what could not be.
    let held_by = async |holder: &str| {
        env.kube.patch(kind::LEASE, LEADER_LEASE, json!({"spec": {"holderIdentity": holder}})).await
    };
    env.reconciler_network.stall("machinehealthchecks").await?;
    env.reconciler.logs(&["the watch broke"]).await?;
    held_by("a third").await?;
    env.reconciler.logs(&["dropping the caches"]).await?;
    env.reconciler_network.heal().await?;
    held_by("").await?;
    cluster.provisioned("m").await.map(drop)
}

pub async fn both_services_shut_down_cleanly_and_resume(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(ELECTING).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("before").await?;
    env.mooring(&["vm", "list"]).await?;
    assert_eq!(env.vcenter.sessions().await?, ["cluster", "gateway"]);

    env.reconciler.stop().await?;
    let lease = env.kube.get(kind::LEASE, LEADER_LEASE).await?;
    assert_eq!(lease.text("/spec/holderIdentity"), "", "a successor need not wait for the Lease");
    env.gateway.stop().await?;
    assert_eq!(env.vcenter.sessions().await?, [""; 0]);

    cluster.add_machine("after", json!({})).await?;
    env.gateway.start().await?;
    env.reconciler.start().await?;
    cluster.provisioned("after").await?;
    cluster.delete_machine("before").await?;
    assert_eq!(env.vcenter.vm_names().await?, ["after"]);
    Ok(())
}

async fn leader(env: &ClusterEnv) -> Result<String> {
    let lease = env.kube.get(kind::LEASE, LEADER_LEASE).await?;
    let holder = lease.text("/spec/holderIdentity");
    ensure!(!holder.is_empty(), "nobody holds the Lease");
    Ok(holder.to_owned())
}

pub async fn a_gateway_that_is_throttled_or_killed_amid_clones_costs_nothing(
    env: &ClusterEnv,
) -> Result<()> {
    let count = if mooring_lab::is_full() { 50 } else { 4 };
    env.gateway.restart_with(&[&format!("--max-operations-per-client={}", count / 2)]).await?;
    let second = env.replica().await?;
    let service = Balancer::start(vec![env.gateway_address(), second.gateway_address()]).await?;
    env.reconciler
        .restart_with(&[&format!("--gateway={}", service.address), "--missing-vm-grace=5s"])
        .await?;
    let cluster = env.bare_cluster("c").create().await?;

    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone)).await?;
    let names: Vec<_> = (0..count).map(|number| format!("m{number:02}")).collect();
    for name in &names {
        cluster.add_machine(name, json!({})).await?;
    }
    eventually("a machine to wait for the limit", async || {
        let machines = env.kube.list(kind::VSPHERE_MACHINE).await?;
        let waits: Vec<_> = machines
            .iter()
            .filter_map(|it| it.has("VirtualMachineProvisioned", "False").ok())
            .collect();
        assert!(waits.iter().all(|wait| wait.reason.starts_with("Waiting")), "{waits:?}");
        ensure!(waits.iter().any(|wait| wait.message.contains("--max-operations-per-client")));
        Ok(())
    })
    .await?;
    env.gateway.kill().await?;
    env.vcenter.clear(slow).await?;
    for name in &names {
        cluster.provisioned(name).await?;
    }
    assert_eq!(env.vcenter.vm_names().await?, names);
    second.gateway.stop().await
}

pub async fn one_with_a_lease_in_another_namespace_waits_too(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(ELECTING).await?;
    env.reconciler.shows("mooring_leader", 1).await?;
    let elsewhere = format!("{}-2", env.kube.namespace);
    env.kube.create(&kind::NAMESPACE.object(&elsewhere, json!({}))).await?;
    // As under Compose.
    let kubeconfig = format!("--kubeconfig={}", env.management.kubeconfig);
    let namespace = format!("--leader-election-namespace={elsewhere}");
    let outside = env.another_reconciler("outside")?;
    outside.restart_with(&[ELECTING, &[&kubeconfig, &namespace]].concat()).await?;
    outside.logs(&["does not lead", &env.kube.namespace]).await?;
    assert!(env.kube.in_namespace(&elsewhere).names(kind::LEASE).await?.is_empty());

    env.reconciler.stop().await?;
    outside.shows("mooring_leader", 1).await?;
    outside.stop().await
}

pub async fn one_renewal_that_hangs_costs_no_lease(env: &ClusterEnv) -> Result<()> {
    env.reconciler.restart_with(ELECTING).await?;
    env.reconciler.shows("mooring_leader", 1).await?;
    let first = leader(env).await?;
    env.reconciler_network.swallow(LEADER_LEASE).await?;
    env.reconciler.logs(&["the Lease cannot be reached", "no answer in time"]).await?;
    let renewed = async || {
        anyhow::Ok(env.kube.get(kind::LEASE, LEADER_LEASE).await?["spec"]["renewTime"].clone())
    };
    let before = renewed().await?;
    eventually("the next renewal", async || {
        ensure!(renewed().await? != before);
        Ok(())
    })
    .await?;
    assert_eq!(leader(env).await?, first);
    Ok(())
}
