//! Machines, where a real vCenter is less tidy than the simulator.

use std::time::Duration;

use anyhow::{Result, ensure};
use mooring_lab::{
    ClusterEnv, eventually,
    kubernetes::kind,
    throughout,
    vcenter::{Behaviour, Fault, FaultKind, NETWORK},
};
use serde_json::{Value, json};

use crate::support::{
    calls_of, govc,
    repairs::{exactly, guest},
};

pub async fn a_failed_clone_beside_an_orphaned_vm_is_retried(env: &ClusterEnv) -> Result<()> {
    env.vcenter.inject(Fault::task("NoDiskSpace").on("CloneVM_Task").times(1)).await?;
    let cluster = env.bare_cluster("c").create().await?;
    cluster.provision("m").await?;
    assert_eq!(calls_of(env, "CloneVM_Task").await?, 2);
    cluster.delete().await?;
    env.nothing_left().await
}

pub async fn a_question_is_shown_until_it_is_answered_or_its_machine_deleted(
    env: &ClusterEnv,
) -> Result<()> {
    env.vcenter.inject(Fault::new(FaultKind::Question)).await?;
    let cluster = env.bare_cluster("c").create().await?;
    let mut advice = String::new();
    for name in ["deleted", "answered"] {
        cluster.add_machine(name, json!({})).await?;
        let asked = ("QuestionPending", "QuestionPending");
        advice = env
            .kube
            .reason(kind::VSPHERE_MACHINE, name, asked, &["moved or copied"])
            .await?
            .message;
    }
    let command = advice.rsplit("govc ").next().unwrap_or_default();
    govc(env, &command.replace("KEY", "1")).await?;
    cluster.provisioned("answered").await?;
    assert!(
        env.kube.get(kind::VSPHERE_VM, "answered").await?.has("QuestionPending", "True").is_err()
    );

    cluster.delete().await?;
    assert_eq!(calls_of(env, "AnswerVM").await?, 1);
    env.nothing_left().await
}

pub async fn a_disk_that_storage_drs_moved_goes_with_its_vm(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let vm = cluster.provision("m").await?;
    let moved = env.vcenter.move_first_disk(&vm.reference).await?;
    cluster.delete_machine("m").await?;
    let edits = env.vcenter.requests("ReconfigVM_Task").await?;
    assert!(edits.iter().all(|edit| !edit.body.contains("deviceChange")), "{moved} was detached");
    assert_eq!((env.vcenter.vms().await?.len(), env.left().await?.len()), (0, 0));
    Ok(())
}

pub async fn a_node_whose_pods_crowd_out_its_nic_stays_ready(env: &ClusterEnv) -> Result<()> {
    let cluster = env.cluster("c").create().await?;
    cluster.running(1, 0).await?;
    let [name] = exactly(cluster.control_planes().await?)?;
    let before = env.kube.get(kind::VSPHERE_VM, &name).await?["status"]["addresses"].clone();
    guest(env, &name, |guest| guest.crowded = true).await?;
    eventually("the gateway to show no address", async || {
        let shown: Value =
            serde_json::from_str(&env.mooring(&["vm", "get", &name, "-o", "json"]).await?)?;
        ensure!(!shown["nics"].to_string().contains(before[0].as_str().unwrap()), "{shown}");
        Ok(())
    })
    .await?;
    throughout(Duration::from_secs(5), "the machine to stay ready", async || {
        let vm = env.kube.get(kind::VSPHERE_VM, &name).await?;
        ensure!(vm["status"]["addresses"] == before, "{}", vm["status"]);
        vm.has("Ready", "True").map(drop)
    })
    .await
}

pub async fn the_floating_address_is_not_a_machines(env: &ClusterEnv) -> Result<()> {
    let floating = "198.51.100.10";
    let behaviour = Behaviour { floating_address: Some(floating.into()), ..Behaviour::default() };
    env.vcenter.guests_behave("*", behaviour).await?;
    let endpoint = json!({"spec": {"controlPlaneEndpoint": {"host": floating}}});
    let cluster = env.bare_cluster("c").patch(kind::VSPHERE_CLUSTER, endpoint).create().await?;
    let vm = cluster.provision("m").await?;
    let status = &env.kube.get(kind::VSPHERE_VM, "m").await?["status"];
    assert!(status["network"].to_string().contains(floating), "{status}");
    assert_eq!(status["addresses"], json!([vm.address]));
    Ok(())
}

pub async fn more_than_vsphere_allows_is_refused_at_admission(env: &ClusterEnv) -> Result<()> {
    let cluster = env.bare_cluster("c").create().await?;
    let devices = |count| json!({"network": {"devices": vec![json!({"networkName": NETWORK, "dhcp4": true}); count]}});
    let refusal = cluster.add_machine("many", devices(11)).await.unwrap_err();
    assert!(format!("{refusal:#}").contains("at most 10"), "{refusal:#}");
    cluster.add_machine("m", devices(10)).await?;
    assert_eq!(cluster.provisioned("m").await?.macs.len(), 10);
    Ok(())
}

pub async fn machines_share_an_import_that_outlives_both_services(env: &ClusterEnv) -> Result<()> {
    env.vcenter.add_library("images").await?;
    env.vcenter.add_ovf_item("images", "node").await?;
    let slow =
        env.vcenter.inject(Fault::new(FaultKind::SlowClone).on("LibraryItem.deploy")).await?;
    let (cluster, names) = (env.bare_cluster("c").create().await?, ["a", "b", "c", "deleted"]);
    for name in names {
        cluster.add_machine(name, json!({"template": "library://images/node"})).await?;
    }
    env.kube.complaint(kind::VSPHERE_MACHINE, "deleted", "Ready", &["is importing"]).await?;
    env.vcenter.struck(slow).await?;
    cluster.delete_machine("deleted").await?;
    env.reconciler.kill().await?;
    env.gateway.kill().await?;
    // As they would expire.
    env.vcenter.end_sessions().await?;
    env.gateway.start().await?;
    env.reconciler.start().await?;
    env.vcenter.clear(slow).await?;

    for name in &names[..3] {
        cluster.provisioned(name).await?;
    }
    let imports = govc(env, "find /DC0 -type m -name mooring-import-*").await?;
    assert_eq!((imports.lines().count(), calls_of(env, "CloneVM_Task").await?), (1, 3));
    cluster.delete().await?;
    env.nothing_left().await
}
