//! `make demo`: a cluster's life, step by step.

use std::fs;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    Cluster, ClusterEnv, eventually, fresh_directory,
    kubernetes::{Cut, kind},
    output, product, repository, stop_everything, tools,
    vcenter::{HOSTS, HostEvent},
};
use tokio::process::Command;

use crate::{
    environment::TOUR,
    progress::{start_cluster, start_env, step, watched},
};

pub async fn run() -> Result<()> {
    let directory = fresh_directory(repository()?.join(".lab/demo"))?;
    let env = start_env(&directory).await?;
    let cluster = start_cluster(&env).await?;
    watched(&env, tell(&env, &cluster)).await?;
    stop_everything();
    fs::remove_dir_all(directory)?;
    println!("\nTo explore a lab that stays running:\n\n  make lab\n{TOUR}");
    Ok(())
}

async fn tell(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<()> {
    let columns =
        "custom-columns=NAME:.metadata.name,PHASE:.status.phase,PROVIDER ID:.spec.providerID";
    let mut kubectl = tools::command("kubectl").await?;
    kubectl.args(["--kubeconfig", &env.management.kubeconfig, "get", "machines", "-o", columns]);
    show(
        "kubectl get machines",
        &output(kubectl.arg("--cache-dir").arg(env.directory.join("kubectl"))).await?,
    );
    show("mooring vm list", &env.mooring(&["vm", "list"]).await?);

    step("Scale to four workers", async {
        cluster.scale_workers(4).await?;
        cluster.running(1, 4).await
    })
    .await?;

    let network = &cluster.workload()?.network;
    step("Cut the management cluster off from the workload cluster", async {
        network.cut(Cut::Everyone).await?;
        env.kube
            .condition(kind::VSPHERE_CLUSTER, &cluster.name, "WorkloadAPIReachable", "False")
            .await
    })
    .await?;
    let victim = cluster.workers().await?.pop().context("the cluster has no worker")?;
    step("Destroy a worker's VM in vCenter, and see its Machine go", async {
        env.vcenter.govc(&["vm.destroy", &victim]).await?;
        env.kube.gone(kind::MACHINE, &victim).await
    })
    .await?;
    show("mooring doctor", &doctor(env).await?);
    step("Heal the network: the successor runs, and the old Node is removed", async {
        network.heal().await?;
        cluster.running(1, 4).await
    })
    .await?;

    a_host_dies_and_returns(env, cluster).await?;

    step("Delete the cluster, and find no VM, object or session left", async {
        cluster.delete().await?;
        env.nothing_left().await
    })
    .await
}

async fn a_host_dies_and_returns(env: &ClusterEnv, cluster: &Cluster<'_>) -> Result<()> {
    let (host, victims) = (HOSTS[1], cluster.workers().await?.split_off(2));
    step(
        "Kill a host under two workers, with seconds in place of the usual five minutes' wait",
        async {
            let hasty = [
                "--dead-host-timeout=10s",
                "--node-lease-timeout=12s",
                "--workload-probe-interval=6s",
            ];
            env.reconciler.restart_with(&hasty).await?;
            for victim in &victims {
                env.vcenter.migrate(victim, host).await?;
            }
            env.vcenter.befall(host, HostEvent::Fail).await?;
            env.kube
                .complaint(
                    kind::VSPHERE_CLUSTER,
                    &cluster.name,
                    "HostsReachable",
                    &[&victims[0], &victims[1]],
                )
                .await
        },
    )
    .await?;
    show("mooring doctor", &doctor(env).await?);

    step("See both replaced, and their VMs owed", async {
        for victim in &victims {
            env.kube.gone(kind::MACHINE, victim).await?;
        }
        cluster.running(1, 4).await
    })
    .await?;
    step("Bring the host back, and see the owed VMs destroyed", async {
        env.vcenter.befall(host, HostEvent::Return).await?;
        eventually("the debts to be settled", async || {
            let left = env.left().await?;
            ensure!(left.is_empty(), "{left:?}");
            Ok(())
        })
        .await
    })
    .await
}

async fn doctor(env: &ClusterEnv) -> Result<String> {
    const NEEDS_A_PERSON: i32 = 3;
    let mut mooring = Command::new(product("mooring")?);
    mooring
        .args(["doctor", "--kubeconfig", &env.management.kubeconfig])
        .envs(env.client_environment());
    let ran = mooring.kill_on_drop(true).output().await?;
    let errors = String::from_utf8_lossy(&ran.stderr);
    ensure!(matches!(ran.status.code(), Some(0 | NEEDS_A_PERSON)), "mooring doctor: {errors}");
    Ok(String::from_utf8(ran.stdout)?)
}

fn show(command: &str, printed: &str) {
    println!("\n    $ {command}");
    printed.lines().for_each(|line| println!("    {line}"));
    println!();
}
