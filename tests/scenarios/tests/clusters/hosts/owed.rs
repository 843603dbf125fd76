//! An owed VM outlasts the objects that it came from.

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, Fixture, eventually,
    kubernetes::{AddressPool, kind},
    vcenter::{CLUSTER_USER, HOSTS, HostEvent},
};
use serde_json::json;

use super::{TIMEOUT, be_hasty, pooled, put_on};
use crate::support::{cli::mooring, left, repairs::exactly};

pub async fn a_debt_and_its_address_follow_a_move(env: &ClusterEnv) -> Result<()> {
    be_hasty(env).await?;
    let plan = env.cluster("c").workers(1).patch(kind::VSPHERE_MACHINE_TEMPLATE, pooled());
    let (cluster, target) = tokio::try_join!(plan.create(), env.second_env())?;
    target.reconciler.restart_with(&["--keeper-probation=5s"]).await?;
    let _pools = [env, &target].map(|env| AddressPool::start(&env.kube));
    cluster.running(1, 1).await?;
    let [victim] = &exactly(cluster.workers().await?)?;
    put_on(env, HOSTS[1], &[victim]).await?;
    env.vcenter.befall(HOSTS[1], HostEvent::Fail).await?;
    env.kube.gone(kind::MACHINE, victim).await?;
    cluster.running(1, 1).await?;
    env.move_to(&target).await?;
    left(env, &[]).await?;

    let story = async {
        let address = format!("{victim}-0-0");
        left(&target, &[&format!("owed-vm {victim}")]).await?;
        target.kube.get(kind::IP_ADDRESS, &address).await?;
        env.vcenter.befall(HOSTS[1], HostEvent::Return).await?;
        left(&target, &[]).await?;
        target.kube.gone(kind::IP_ADDRESS, &address).await?;
        assert_eq!(env.vcenter.vms().await?.len(), 2);
        Ok(())
    };
    let outcome = target.unless_broken(story).await;
    let finished = target.finish(outcome.is_ok()).await;
    outcome.and(finished)
}

pub async fn a_debt_outlives_its_cluster_unless_a_person_strikes_it_out(
    env: &ClusterEnv,
) -> Result<()> {
    let file = env.directory.join("credentials.yaml");
    let login = json!({"username": CLUSTER_USER.name, "password": CLUSTER_USER.password, "servers": [env.vcenter.address]});
    std::fs::write(&file, login.to_string())?;
    env.reconciler
        .restart_with(&[TIMEOUT, &format!("--credentials-file={}", file.display())])
        .await?;
    let cluster = env
        .bare_cluster("c")
        .patch(kind::VSPHERE_CLUSTER, json!({"spec": {"identityRef": null}}))
        .create()
        .await?;
    let victims @ [owed, kept] = &exactly(cluster.deploy(2).await?)?;
    put_on(env, HOSTS[1], victims).await?;

    env.vcenter.befall(HOSTS[1], HostEvent::Isolate).await?;
    cluster.delete().await?;
    left(env, &[&format!("owed-vm {owed}"), &format!("owed-vm {kept}")]).await?;
    let struck = mooring(env, &format!("abandon {kept}"), "y\n").await?;
    ensure!(struck.printed.contains("no longer owed"), "{struck:?}");

    env.reconciler.kill().await?;
    env.reconciler.start().await?;
    env.vcenter.befall(HOSTS[1], HostEvent::Return).await?;
    left(env, &[&format!("vm {kept}")]).await?;
    assert_eq!(env.vcenter.vm_names().await?, [kept.as_str()]);
    eventually("the login to end with the debt", async || {
        let sessions = env.vcenter.sessions().await?;
        ensure!(!sessions.iter().any(|user| user == CLUSTER_USER.name), "{sessions:?}");
        Ok(())
    })
    .await
}
