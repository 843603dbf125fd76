//! `mooring history` and `mooring bundle`.

use anyhow::{Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    output,
    vcenter::{CLUSTER_USER, GATEWAY_USER},
};
use serde_json::json;
use tokio::process::Command;

use crate::support::{
    cli::{json_of, mooring},
    govc,
    repairs::replaced,
};

/// Waits until, for each list of words, some line of the history has them all.
async fn tells(env: &ClusterEnv, name: &str, expected: &[&[&str]]) -> Result<String> {
    eventually(&format!("the history of {name}"), async || {
        let told = mooring(env, &format!("history {name}"), "").await?;
        let has = |words: &&[&str]| {
            told.printed.lines().any(|line| words.iter().all(|word| line.contains(word)))
        };
        ensure!(told.status == 0 && expected.iter().all(has), "{}{}", told.printed, told.said);
        Ok(told.printed)
    })
    .await
}

pub async fn who_did_what_outlives_the_machines_and_both_services(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let lost = &cluster.deploy(1).await?.remove(0);
    tokio::try_join!(cluster.provision("deleted"), cluster.provision("left"))?;

    govc(env, &format!("vm.destroy {lost}")).await?;
    replaced(env, lost, &["was destroyed"]).await?;
    env.kube.gone(kind::MACHINE, lost).await?;
    for line in ["release Machine/deleted --yes", "abandon machines/left --yes"] {
        assert_eq!(mooring(env, line, "").await?.status, 0);
    }
    tokio::try_join!(cluster.delete_machine("deleted"), cluster.delete_machine("left"))?;
    tells(env, "c", &[&["VMAbandoned"], &["DestroyingVM"], &["`mooring abandon left`"]]).await?;
    cluster.delete().await?;

    tokio::try_join!(env.gateway.restart(), env.reconciler.restart())?;
    env.vcenter.forget_tasks().await?;
    let story = tells(
        env,
        lost,
        &[
            &["admin", "was destroyed or unregistered"],
            &["Mooring", "ReplacingMachine", "seen to be destroyed"],
        ],
    )
    .await?;
    assert!(
        story.matches("NotFoundByBIOSUUID").count() == 1
            && !story.contains("DestroyingVM")
            && !story.contains("abandon"),
        "{story}"
    );
    tells(
        env,
        "Machine/deleted",
        &[
            &["Mooring", "DestroyingVM"],
            &["a person", "ran `mooring release deleted`"],
            &[CLUSTER_USER.name, "was destroyed"],
        ],
    )
    .await?;
    tells(
        env,
        &format!("{}/c", env.kube.namespace),
        &[&[lost, "was destroyed"], &["a person", "`mooring abandon left`"]],
    )
    .await?;
    assert_eq!(mooring(env, "history typo", "").await?.status, 1);

    env.gateway.stop().await?;
    let (status, partial) = json_of(env, "history c").await?;
    assert!(
        status == 4
            && partial["notRead"][0].is_string()
            && partial["entries"][0]["source"] == "mooring",
        "{partial}"
    );
    Ok(())
}

pub async fn a_bundle_holds_no_secret(env: &ClusterEnv) -> Result<()> {
    const PLANTED: &str = "planted-secret-0123456789";
    let cluster = env
        .cluster("c")
        .edit(kind::KUBEADM_CONTROL_PLANE, |it| it["spec"]["kubeadmConfigSpec"]["postKubeadmCommands"] = json!([PLANTED]))
        .patch(kind::VSPHERE_MACHINE_TEMPLATE, json!({"spec": {"template": {"spec": {"customVMXKeys": {"guestinfo.token": PLANTED}}}}}))
        .patch(kind::VSPHERE_CLUSTER, json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": PLANTED}}}))
        .create()
        .await?;
    cluster.running(1, 0).await?;
    let machine = &cluster.control_planes().await?.remove(0);

    let (status, made) = json_of(env, "bundle c --file report.tar.gz").await?;
    assert!(status == 0 && made["notRead"].to_string().contains("logs and metrics"), "{made}");
    let read = async |members: &[&str]| {
        output(
            Command::new("tar").arg("-xzOf").arg(env.directory.join("report.tar.gz")).args(members),
        )
        .await
    };
    let history = format!("history/{}/c.json", env.kube.namespace);
    for file in ["doctor.json", &history, "objects/vspherevms.json", "objects/machines.json"] {
        assert!(read(&[&format!("mooring-bundle/{file}")]).await?.contains(machine), "{file}");
    }
    assert!(read(&["mooring-bundle/versions.json"]).await?.contains("v1.34"));

    let all = read(&[]).await?;
    let mut secrets = vec![
        PLANTED.to_owned(),
        CLUSTER_USER.password.to_owned(),
        GATEWAY_USER.password.to_owned(),
        "PRIVATE KEY".to_owned(),
    ];
    for secret in env.kube.list(kind::SECRET).await? {
        let values = secret["data"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, value)| value.as_str());
        for encoded in values.filter(|value| value.len() > 20) {
            secrets.extend([encoded.to_owned(), String::from_utf8(STANDARD.decode(encoded)?)?]);
        }
    }
    assert!(secrets.len() > 10 && secrets.iter().all(|secret| !all.contains(secret)));
    assert!(mooring(env, "bundle --file report.tar.gz", "").await?.said.contains("exists"));
    Ok(())
}
