//! An object changes only its own VM, whatever it was copied from or made to say.

use anyhow::{Context, Result, ensure};
use mooring_lab::{ClusterEnv, Fixture, eventually, kubernetes::kind, vcenter::FOLDER};
use serde_json::json;

use crate::support::{
    OURS,
    backup::{self, Backup, Owners},
    changes_to,
    cli::{NEEDS_A_PERSON, mooring},
    govc, is_running, left, located, provision_all,
    repairs::{destroy, exactly, replaced},
    set_record, unlocated,
};

const BARE: [kind::Kind; 6] = [
    kind::SECRET,
    kind::CLUSTER,
    kind::VSPHERE_CLUSTER,
    kind::VSPHERE_VM,
    kind::VSPHERE_MACHINE,
    kind::MACHINE,
];

/// Tells a story about a second installation, with that one's checks.
async fn with(second: &ClusterEnv, story: impl Future<Output = Result<()>>) -> Result<()> {
    let outcome = second.unless_broken(story).await;
    let finished = second.finish(outcome.is_ok()).await;
    outcome.and(finished)
}

pub async fn a_copy_in_another_namespace_is_refused_until_a_person_hands_the_vm_over(
    env: &ClusterEnv,
) -> Result<()> {
    let (cluster, second) =
        tokio::try_join!(env.bare_cluster("c").create(), env.in_another_namespace())?;
    let vms = provision_all(&cluster, &["kept", "handed"]).await?;
    let changes = changes_to(env, &vms[0]).await?;
    backup::pause_everything(env).await?;
    let copies = Backup::take(env).await?;

    // The original is still paused, and defends its VMs all the same.
    let story = async {
        copies.restore(&second, &BARE, Owners::Stripped).await?;
        second.kube.patch(kind::CLUSTER, "c", json!({"spec": {"paused": false}})).await?;
        backup::machines_are_adopted(&second, "c").await?;
        for name in ["kept", "handed"] {
            env.kube.event(name, "KeeperDefended", &[&second.kube.namespace]).await?;
            let refusal = unlocated(&second, name, "VMRefused").await?;
            assert!(refusal.message.contains(&env.kube.namespace), "{refusal}");
        }
        cluster.set_paused(false).await?;

        let declined = mooring(&second, "adopt handed", "no\n").await?;
        assert!(
            declined.status == 1 && declined.said.contains(&env.kube.namespace),
            "{declined:?}"
        );
        let adopted = mooring(&second, "adopt handed", "yes\n").await?;
        assert_eq!(adopted.status, 0, "{adopted:?}");
        unlocated(env, "handed", "VMRefused").await?;
        located(&second, "handed").await?;

        second.kube.delete(kind::CLUSTER, "c").await?;
        second.kube.gone(kind::CLUSTER, "c").await?;
        left(&second, &["vm kept"]).await
    };
    with(&second, story).await?;
    assert_eq!(env.vcenter.vm_names().await?, ["kept"]);
    assert_eq!(changes_to(env, &vms[0]).await?, changes);
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_drill_in_another_management_cluster_cannot_touch_production(
    env: &ClusterEnv,
) -> Result<()> {
    let (cluster, second) = tokio::try_join!(env.bare_cluster("c").create(), env.second_env())?;
    let vm = cluster.provision("m").await?;
    let (copies, changes) = (Backup::take(env).await?, changes_to(env, &vm).await?);
    let story = async {
        // It is deleted before its bid can have been answered.
        env.reconciler_network.mute_watches(None).await?;
        copies.restore(&second, &BARE, Owners::Stripped).await?;
        second.kube.event("m", "KeeperWritten", &[]).await?;
        second.kube.delete(kind::CLUSTER, "c").await?;
        second.kube.gone(kind::CLUSTER, "c").await?;
        env.reconciler_network.heal().await?;
        left(&second, &["vm m"]).await?;
        located(env, "m").await?;
        assert_eq!(changes_to(env, &vm).await?, changes);

        // Both installations have the default owner name.
        govc(env, "vm.power -off m").await?;
        eventually("`orphans destroy` to name the keeper", async || {
            let refused = mooring(&second, "orphans destroy m --yes", "").await?;
            assert_eq!(refused.status, 1, "{refused:?}");
            ensure!(refused.said.contains("its keeper is"), "{refused:?}");
            Ok(())
        })
        .await?;
        deleting_a_crd_destroys_nothing(&second).await
    };
    with(&second, story).await?;
    cluster.delete().await?;
    assert_eq!(env.vcenter.vm_names().await?, ["survivor"]);
    Ok(())
}

/// It needs a management cluster that no other scenario uses.
async fn deleting_a_crd_destroys_nothing(env: &ClusterEnv) -> Result<()> {
    env.bare_cluster("own").create().await?.provision("survivor").await?;
    let crd = "vspheremachines.infrastructure.cluster.x-k8s.io";
    env.kube.delete(kind::CRD, crd).await?;
    env.kube.event("own", "VMAbandoned", &[crd]).await?;
    env.kube.gone(kind::CRD, crd).await?;
    is_running(env, "survivor").await
}

pub async fn a_forged_record_gets_no_vm(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    provision_all(&cluster, &["victim", "editor"]).await?;
    let key = format!("{OURS}/vm");
    let victim = env.kube.get(kind::VSPHERE_VM, "victim").await?;
    let record = victim["metadata"]["annotations"][&key].as_str();
    for edit in [record, None] {
        let refusal = env
            .kube
            .annotate(kind::VSPHERE_VM, "editor", &key, edit)
            .await
            .err()
            .context("it was admitted")?;
        assert!(refusal.to_string().contains("only Mooring's reconciler"), "{refusal}");
    }

    // A VM that is no machine at all is as safe as another machine's.
    govc(
        env,
        &format!(
            "vm.clone -vm node-template -pool {} -folder {FOLDER} -on=false database",
            mooring_lab::vcenter::RESOURCE_POOL
        ),
    )
    .await?;
    let database = env.vcenter.vm("database").await?;
    let forged = json!({"stage": "provisioned", "biosUuid": database.bios_uuid, "instanceUuid": database.instance_uuid}).to_string();
    for (name, record) in [("thief", record), ("database", Some(&forged))] {
        let mut spec = victim["spec"].clone();
        spec["biosUUID"].take();
        cluster
            .add(
                kind::VSPHERE_VM,
                name,
                json!({"metadata": {"annotations": {&key: record}}, "spec": spec}),
            )
            .await?;
        cluster.add_machine(name, json!({})).await?;
        unlocated(env, name, "VMRefused").await?;
        assert_eq!(env.kube.get(kind::VSPHERE_MACHINE, name).await?.text("/spec/providerID"), "");
        cluster.delete_machine(name).await?;
    }
    assert_eq!(env.vcenter.vm_names().await?, ["database", "editor", "victim"]);
    is_running(env, "victim").await
}

pub async fn a_record_that_cannot_be_read_is_reported_at_once(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    provision_all(&cluster, &["m", "other"]).await?;
    set_record(env, "m", Some(r#"{"stage":"fromALaterRelease"}"#)).await?;
    let far_future = r#"{"name":"x","time":"9999-12-30T00:00:00Z"}"#;
    cluster.set("ledger.loss.42000000-0000-4000-8000-000000000000", Some(far_future)).await?;
    let told = unlocated(env, "m", "RecordUnreadable").await?;
    let diagnosis = mooring(env, "doctor", "").await?;
    assert!(
        diagnosis.status == NEEDS_A_PERSON && diagnosis.printed.contains("RecordUnreadable"),
        "{diagnosis:?}"
    );
    cluster.delete_machine("other").await?;

    assert!(told.message.ends_with(&format!("annotate vspherevm m {OURS}/vm-")), "{told}");
    env.kube.annotate(kind::VSPHERE_VM, "m", &format!("{OURS}/vm"), None).await?;
    located(env, "m").await?;
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_running_machine_is_no_template(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("victim").await?;
    cluster.add_machine("thief", json!({"template": "victim", "cloneMode": "fullClone"})).await?;
    env.kube
        .complaint(kind::VSPHERE_MACHINE, "thief", "Ready", &["spec.template", "is a machine"])
        .await?;
    assert_eq!(env.vcenter.vm_names().await?, ["victim"]);
    Ok(())
}

pub async fn what_was_stored_survives_kubectl_replace(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let [worker] = exactly(cluster.deploy(1).await?)?;
    for (kind, name) in [
        (kind::VSPHERE_CLUSTER, "c"),
        (kind::VSPHERE_MACHINE, &worker),
        (kind::VSPHERE_VM, &worker),
    ] {
        let before = env.kube.get(kind, name).await?;
        env.kube.replace_with_its_spec(kind, name).await?;
        let after = env.kube.get(kind, name).await?;
        assert_eq!(after["metadata"]["finalizers"], before["metadata"]["finalizers"], "{kind}");
        for (key, value) in
            before["metadata"]["annotations"].as_object().context("no annotations")?
        {
            assert!(
                !key.starts_with(OURS) || after["metadata"]["annotations"][key] == *value,
                "{key} of {kind}"
            );
        }
    }
    destroy(env, &worker).await?;
    replaced(env, &worker, &[]).await.map(drop)
}
