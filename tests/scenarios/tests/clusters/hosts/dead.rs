//! A host that vCenter cannot reach.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv,
    kubernetes::{AddressPool, kind},
    throughout,
    vcenter::{HOSTS, HostEvent},
};

use super::{TIMEOUT, be_hasty, doctor_finds, lacks, pooled, put_on, seen_on};
use crate::support::{
    calls_of,
    cli::mooring,
    govc, left, located,
    repairs::{exactly, held_back, is_kept, partition, reconcile_with},
};

pub async fn capacity_returns_and_the_vms_are_destroyed_when_the_host_does(
    env: &ClusterEnv,
) -> Result<()> {
    be_hasty(env).await?;
    let _pool = AddressPool::start(&env.kube);
    let cluster = env
        .cluster("c")
        .workers(3)
        .patch(kind::VSPHERE_MACHINE_TEMPLATE, pooled())
        .create()
        .await?;
    cluster.running(1, 3).await?;
    let victims @ [a, b, c] = &exactly(cluster.workers().await?)?;
    put_on(env, HOSTS[1], victims).await?;
    govc(env, "datastore.mkdir volumes").await?;
    govc(env, &format!("vm.disk.create -vm {a} -name volumes/data.vmdk -size 1M")).await?;

    // Under `report`, the trouble stands still to be looked at.
    cluster.set("repair", Some("report")).await?;
    env.vcenter.befall(HOSTS[1], HostEvent::Fail).await?;
    let words = [HOSTS[1], "not responding", "as down", a, b, c, "report"];
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "HostsReachable", &words).await?;
    env.kube.event("c", "HostNotConnected", &[HOSTS[1]]).await?;
    env.reconciler.shows(&format!("mooring_stranded_machines{{host={:?}}}", HOSTS[1]), 3).await?;
    let report = doctor_finds(env, &["HostNotConnected"]).await?;
    assert_eq!(report["machines"].to_string().matches(HOSTS[1]).count(), 3);

    // Three machines of four are far past the brake, but they are one failure.
    cluster.set("repair", Some("replace")).await?;
    for victim in victims {
        env.kube.gone(kind::MACHINE, victim).await?;
    }
    cluster.running(1, 3).await?;
    left(
        env,
        &victims.each_ref().map(|name| format!("owed-vm {name}")).each_ref().map(String::as_str),
    )
    .await?;
    assert_eq!(env.kube.names(kind::IP_ADDRESS).await?.len(), 7);
    doctor_finds(env, &["HostNotConnected"]).await?;

    // One comes back on another host, and running. Nobody watches the others return.
    env.gateway.kill().await?;
    env.reconciler.kill().await?;
    env.vcenter.befall(HOSTS[1], HostEvent::Return).await?;
    env.vcenter.migrate(b, HOSTS[2]).await?;
    govc(env, &format!("vm.power -on {b}")).await?;
    env.gateway.start().await?;
    env.reconciler.start().await?;

    left(env, &[&format!("disks {a}")]).await?;
    for victim in victims {
        env.kube.gone(kind::IP_ADDRESS, &format!("{victim}-0-0")).await?;
    }
    assert_eq!(env.vcenter.vms().await?.len(), 4);
    govc(env, "datastore.ls volumes/data.vmdk").await?;
    cluster.running(1, 3).await?;
    doctor_finds(env, &[]).await.map(drop)
}

pub async fn isolation_an_ha_restart_and_a_partition_replace_nothing(
    env: &ClusterEnv,
) -> Result<()> {
    // A Lease counts as live however the machine stalls.
    reconcile_with(env, &[TIMEOUT, "--node-lease-timeout=2m"]).await?;
    let cluster = env.cluster("c").workers(1).create().await?;
    cluster.running(1, 1).await?;
    let [worker] = &exactly(cluster.workers().await?)?;
    put_on(env, HOSTS[1], &[worker]).await?;
    let stays = async || {
        throughout(Duration::from_secs(5), "the machine is kept", async || {
            is_kept(env, worker).await
        })
        .await
    };

    env.vcenter.befall(HOSTS[1], HostEvent::Isolate).await?;
    held_back(env, worker, "NodeStillAlive", &[HOSTS[1]]).await?;
    env.kube.complaint(kind::VSPHERE_CLUSTER, "c", "HostsReachable", &["isolated"]).await?;
    stays().await?;

    partition(env, &cluster).await?;
    env.vcenter.befall(HOSTS[1], HostEvent::Fail).await?;
    held_back(env, worker, "WaitingForWorkloadAPI", &[]).await?;
    stays().await?;

    env.reconciler.stop().await?;
    cluster.workload()?.network.heal().await?;
    reconcile_with(env, &[]).await?;
    held_back(env, worker, "WaitingToReplace", &["vSphere HA may restart it"]).await?;
    env.vcenter.befall(HOSTS[1], HostEvent::HaRestart).await?;
    seen_on(env, HOSTS[0], worker).await?;
    located(env, worker).await?;
    lacks(env, kind::VSPHERE_CLUSTER, "c", "HostsReachable").await?;
    cluster.running(1, 1).await?;
    assert_eq!(
        (cluster.workers().await?, calls_of(env, "CloneVM_Task").await?),
        (vec![worker.clone()], 2)
    );
    Ok(())
}

pub async fn one_command_gets_out_and_the_records_clear_themselves(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let names = cluster.deploy(3).await?;
    let [a, b, spared] = &exactly(names.clone())?;
    put_on(env, HOSTS[1], &[a, b]).await?;
    let abandon = format!("abandon --yes --host {}", HOSTS[1].to_lowercase());
    for (line, why) in [
        (&*abandon, "vCenter can reach"),
        (&format!("abandon --yes {spared} nobody"), "\"nobody\""),
    ] {
        let refused = mooring(env, line, "").await?;
        ensure!(refused.status == 1 && refused.said.contains(why), "{refused:?}");
    }

    env.vcenter.befall(HOSTS[1], HostEvent::Fail).await?;
    for name in [a, b] {
        env.kube.delete(kind::MACHINE, name).await?;
        env.kube
            .reason(kind::VSPHERE_VM, name, ("VirtualMachineLocated", "HostNotConnected"), &[])
            .await?;
    }
    let done = mooring(env, &abandon, "").await?;
    ensure!(done.status == 0, "{done:?}");
    left(env, &[&format!("vm {a}"), &format!("vm {b}")]).await?;
    assert!(
        !env.kube.get(kind::MACHINE, spared).await?["metadata"].to_string().contains("abandon")
    );

    env.vcenter.befall(HOSTS[1], HostEvent::Return).await?;
    govc(env, &format!("vm.destroy {a} {b}")).await?;
    left(env, &[]).await?;
    let stored =
        env.kube.get(kind::VSPHERE_CLUSTER, "c").await?["metadata"]["annotations"].to_string();
    assert!(!stored.to_lowercase().contains("abandoned"), "{stored}");
    Ok(())
}
